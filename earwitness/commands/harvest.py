"""`earwitness harvest`: a corpus from a long recording and a text that roughly matches it."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from earwitness.asr.recogniser import WAV2VEC2
from earwitness.audio.reading import audio_info
from earwitness.commands import cli
from earwitness.corpus.writing import plan_job
from earwitness.pipelines.harvest import BIAS, Harvest, biased_recogniser, harvest
from earwitness.pipelines.harvest_files import read_heard, read_tokens, write_speaker
from earwitness.reports import layout
from earwitness.text.english import spoken
from earwitness.text.normalize import headwords


def _parser() -> cli.Parser:
    parser = cli.Parser(
        "earwitness harvest",
        "Cut the stretches where a recording and its inexact text agree into utterances of 2-20 seconds.\n"
        "Run it again to finish an interrupted job.",
        "python -m earwitness harvest debate.mp3 minutes.txt -o debate-corpus",
    )
    add = parser.add_argument
    add("audio", type=Path, metavar="AUDIO", help="a recording of any length")
    add("text", type=Path, metavar="TEXT", help="roughly what is said in it, without times")
    parser.add_output("-o", "--output", endings=None, required=True, metavar="DIR", help="a new folder")
    add("--language", default="en", metavar="CODE", help="of the text; English figures match words (en)")
    add(
        "--bias",
        type=cli.number(float, 0, 10),
        default=BIAS,
        metavar="Z",
        help=f"weight of a language model of the text; 0 is none ({BIAS})",
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("--model", default=WAV2VEC2, metavar="NAME", help=f"a CTC model's hub name or folder ({WAV2VEC2})")
    add("--ctm", type=Path, metavar="FILE", help="take timed words from this file, and run no model")
    parser.add_json()
    parser.add_workers()
    return parser


def _report(args: argparse.Namespace, found: Harvest, seconds: float) -> None:
    kept = sum(cut.end - cut.start for cut in found.cuts)
    if args.json:
        figures = {"hours": seconds / 3600, "hours_kept": kept / 3600, "text_matches": found.related}
        return cli.print_json(figures | asdict(found))
    if not found.related:
        print(f"Nothing was kept: {args.text} does not seem to belong to {args.audio}.")
        return print(f"Only {found.agreement:.1%} of the words agree in runs.")
    where = f"in {args.output}" if found.cuts else "so nothing was written"
    print(f"Kept {len(found.cuts)} utterances, {where}.")
    print(f"They hold {found.words_kept} of the text's {found.words_written} words.\n")
    parts = {"kept": kept, **{f"dropped: {cause}": time for cause, time in found.dropped.items()}}
    rows = [
        (part, f"{time / 3600:.3f}", f"{time:.0f}", f"{time / seconds:.1%}") for part, time in parts.items()
    ]
    print(layout.table(("recording", "hours", "seconds", "share"), rows))


def main(argv: Sequence[str]) -> None:
    args = _parser().parse(argv)
    words = spoken if args.language.lower()[:2] == "en" else headwords(args.language)
    tokens, seconds = read_tokens(args.text), audio_info(args.audio).seconds
    settings = {"command": "harvest", **{name: getattr(args, name) for name in ("language", "bias", "model")}}
    heard = read_heard(args.ctm, args.audio, seconds) if args.ctm else []
    job = plan_job(args.output, settings, filter(None, [args.audio, args.text, args.ctm]), (tokens, heard))
    if not args.ctm:
        recogniser = biased_recogniser(
            args.model, [word for token in tokens for word in words(token)], args.bias
        )
        heard = recogniser.transcribe(args.audio, cli.workers(args)).words
    found = harvest(tokens, heard, seconds, words)
    if found.cuts:
        job.begin()
        name = re.sub(r"\s+", "_", args.audio.stem).lstrip("._") or "speaker"  # a hidden folder is no speaker
        write_speaker(job, name, args.audio, found.cuts)
    _report(args, found, seconds)
