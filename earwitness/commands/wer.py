"""Score transcripts against a reference: which system is better, by how much, and where it fails."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

from earwitness.commands import cli
from earwitness.errors import note
from earwitness.outputs import PAGE, write_text
from earwitness.reports.wer import report
from earwitness.reports.wer_figures import wer_figures
from earwitness.scoring.files import score_files
from earwitness.scoring.rules import COSTS, UNITS
from earwitness.text.normalize import MODES
from earwitness.transcripts.formats import FORMATS

EXAMPLE = "earwitness wer samples/wer/reference.txt samples/wer/w*.txt --normalize english --html wer.html"
PAGE_UTTERANCES = 50  # of each system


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
    parser.add_argument(
        "hypotheses", type=Path, nargs="+", metavar="HYP", help="one file for each system; - is stdin"
    )
    parser.add_argument(
        "--format", metavar="REF[,HYP]", help=f"inferred if clear; one or two of {', '.join(FORMATS)}"
    )
    parser.add_argument(
        "--whole", action="store_true", help="score each file as one recording, however its lines are broken"
    )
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


def main(argv: Sequence[str]) -> None:
    args = parse(argv)
    passed = ("format", "whole", "utt2spk", "normalize", "unit", "costs", "language", "drop_fillers")
    scored = score_files(
        args.reference,
        *args.hypotheses,
        by_utterance=args.align or "utterance" in args.by,
        alignments=math.inf if args.align else PAGE_UTTERANCES if args.html else 0,
        progress=lambda batches: cli.progress(batches, "scoring"),
        **{name: getattr(args, name) for name in passed},
    )
    figures = wer_figures(scored, args.top, "speaker" in args.by, args.resample, args.seed)
    if "speaker" in args.by and not figures["systems"][0]["speakers"]:
        note(f"{args.reference} names no speakers; give `utt2spk`")
    if args.html:
        from earwitness.reports.wer_page import page

        worst = [system.worst()[:PAGE_UTTERANCES] for system in scored.board.systems]
        write_text(args.html, page(figures, worst))
    if args.json:
        cli.print_json(figures)
    else:
        print(report(figures, args.by))
