"""Score transcripts against a reference: which system is better, by how much, and where it fails."""

import argparse
import math
from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import Any

from earwitness.commands import cli
from earwitness.errors import note
from earwitness.files import natural_key
from earwitness.outputs import PAGE, atomic_write
from earwitness.reports import wer as wer_text
from earwitness.scoring.alignment import Counts
from earwitness.scoring.evaluation import Evaluation, Tally
from earwitness.scoring.pairing import Transcripts
from earwitness.scoring.rules import COSTS, UNITS, Rules
from earwitness.text.normalize import MODES
from earwitness.transcripts.formats import FORMATS

EXAMPLE = "earwitness wer samples/wer/reference.txt samples/wer/w*.txt --normalize english --html wer.html"
PAGE_UTTERANCES = 50  # of each system

Figures = dict[str, Any]


def add_normalizing(parser: cli.Parser, default: str) -> None:
    parser.add_argument("--normalize", choices=MODES, help=f"how text becomes words (default {default})")
    parser.add_argument(
        "--language", metavar="CODE", help="for standard: tr keeps I and İ apart; de reads 3,500 as a decimal"
    )
    parser.add_argument(
        "--drop-fillers", action="store_true", help="for english: leave out um, uh and their kind"
    )


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = cli.Parser("earwitness wer", __doc__, EXAMPLE)
    parser.add_argument("reference", type=Path, metavar="REF", help="what was said")
    parser.add_argument("hypotheses", type=Path, nargs="+", metavar="HYP", help="one file for each system")
    parser.add_argument("--format", choices=FORMATS, help="inferred if clear; stm takes ctm hypotheses")
    add_normalizing(parser, "standard, or none with --costs sclite")
    parser.add_argument("--unit", choices=UNITS, default="word", help="char gives the character error rate")
    parser.add_argument("--costs", choices=COSTS, default="unit", help="sclite gives that tool's counts")
    parser.add_argument(
        "--utt2spk", type=Path, metavar="FILE", help="`<id> <speaker>` lines, if ids don't tell"
    )
    parser.add_argument(
        "--resample",
        choices=("speakers", "utterances"),
        default="speakers",
        help="what the bootstrap treats as independent (default speakers, where known)",
    )
    parser.add_argument(
        "--by", choices=("speaker", "utterance"), action="append", default=[], help="add this table"
    )
    parser.add_argument(
        "--top", type=cli.number(int, 0), default=5, metavar="N", help="commonest errors to list (default 5)"
    )
    parser.add_argument("--align", action="store_true", help="show every utterance's aligned text")
    parser.add_output("--html", endings=PAGE, help="write a self-contained page")
    parser.add_json()
    parser.add_seed()
    return parser.parse(argv)


def system_names(paths: Sequence[Path]) -> list[str]:
    """The shortest names that tell the files apart."""
    for names in ([path.stem for path in paths], [path.name for path in paths], list(map(str, paths))):
        if len(set(names)) == len(names):
            return names
    return [f"{path} ({number})" for number, path in enumerate(paths, 1)]


def measures(counts: Counts, unit: str) -> Figures:
    rate = counts.wer if counts.wer < math.inf else None  # JSON has no infinity
    rates = {"wer": rate, "cer": rate} if unit == "char" else {"wer": rate}
    return {
        **vars(counts),
        "errors": counts.errors,
        "hits": counts.hits,
        **rates,
        "mer": counts.mer,
        "wil": counts.wil,
    }


def system_figures(system: Tally, result: Evaluation, args: argparse.Namespace) -> Figures:
    figures = {"name": system.name, **measures(system.total, args.unit)}
    figures["commonest"] = {
        kind: [{"reference": said, "hypothesis": heard, "count": times} for said, heard, times in found]
        for kind, found in system.commonest(args.top).items()
    }
    speakers = system.by_speaker(result.speakers) if result.has_speakers or "speaker" in args.by else {}
    figures["speakers"] = [
        {"name": name, **measures(speakers[name], args.unit)} for name in sorted(speakers, key=natural_key)
    ]
    if result.keep_ids:
        figures["utterances"] = [
            {"id": name, "speaker": speaker, **measures(counts, args.unit)}
            for name, speaker, counts in zip(result.ids, result.speakers, system.utterances(), strict=True)
        ]
    if args.align:
        for utterance, alignment in zip(figures["utterances"], system.alignments(), strict=True):
            utterance["alignment"] = alignment.columns()
    return figures


def comparisons(result: Evaluation, args: argparse.Namespace) -> list[Figures]:
    if len(result.systems) < 2:
        return []
    from earwitness.scoring import significance  # numpy takes longer to load than most runs

    speakers = result.speakers if args.resample == "speakers" else [None] * len(result.speakers)
    pairs = [(a, b, speakers) for a, b in combinations(result.systems, 2)]
    return [asdict(comparison) for comparison in significance.compare_pairs(pairs, args.seed)]


def main(argv: Sequence[str]) -> None:
    args = parse(argv)
    rules = Rules(args.normalize, args.unit, args.costs, args.language, args.drop_fillers)
    paths = [args.reference, *args.hypotheses]
    in_full = args.align or "utterance" in args.by
    transcripts = Transcripts(paths, args.format, args.utt2spk, in_order=in_full)
    keep = math.inf if args.align else PAGE_UTTERANCES if args.html else 0
    result = Evaluation(rules, [Tally(name, keep) for name in system_names(args.hypotheses)], in_full)
    for batch in cli.progress(transcripts, "scoring"):
        result.add(batch)
    figures = {
        "reference": str(args.reference),
        "format": transcripts.formats[0],
        **asdict(rules),
        "seed": args.seed,
        "utterances": len(result.speakers),
        "speakers_from_ids": transcripts.speakers_guessed and result.has_speakers,
        "systems": [
            {**system_figures(system, result, args), "missing": missing.count, "extra": extra.count}
            for system, missing, extra in zip(
                result.systems, transcripts.missing, transcripts.extra, strict=True
            )
        ],
        "comparisons": comparisons(result, args),
    }
    if "speaker" in args.by and not figures["systems"][0]["speakers"]:
        note(f"{args.reference} names no speakers; give --utt2spk FILE")
    if args.html:
        from earwitness.reports.wer_page import page

        with atomic_write(args.html) as stream:
            worst = [system.worst()[:PAGE_UTTERANCES] for system in result.systems]
            stream.write(page(figures, worst).encode(errors="replace"))
    if args.json:
        cli.print_json(figures)
    else:
        print(wer_text.report(figures, args.by))
