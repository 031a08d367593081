"""`earwitness harvest`: a corpus from a long recording and a text that roughly matches it."""

from collections.abc import Sequence
from pathlib import Path

from earwitness.asr.recogniser import WAV2VEC2
from earwitness.commands import cli
from earwitness.commands.lexicon import add_format
from earwitness.pipelines.harvest import BIAS
from earwitness.pipelines.harvest_files import harvest_recording
from earwitness.reports.harvest import figures, report


def _parser() -> cli.Parser:
    parser = cli.Parser(
        "earwitness harvest",
        "Cut the stretches where a recording and its inexact text agree into utterances of 2-20 seconds.\n"
        "Run it again to finish an interrupted job.",
        "python -m earwitness harvest debate.mp3 minutes.txt -o debate-corpus",
    )
    add = parser.add_argument
    add("audio", type=Path, metavar="AUDIO", help="a recording of any length")
    add(
        "text",
        type=Path,
        metavar="TEXT",
        help="roughly what is said in it: a text, subtitles or any transcript",
    )
    parser.add_output("-o", "--output", endings=None, required=True, metavar="DIR", help="a new folder")
    add(
        "--language",
        metavar="CODE",
        help="of the text; English figures match words (a trained model's, or en)",
    )
    add(
        "--bias",
        type=cli.number(float, 0, 10),
        default=BIAS,
        metavar="Z",
        help=f"weight of a language model of the text; 0 is none ({BIAS})",
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--model",
        default=WAV2VEC2,
        metavar="NAME",
        help=f"a CTC or trained model of that language ({WAV2VEC2})",
    )
    add("--ctm", type=Path, metavar="FILE", help="take timed words from this ctm or JSON, and run no model")
    add_format(parser)
    parser.add_json()
    parser.add_workers()
    return parser


def main(argv: Sequence[str]) -> None:
    args = _parser().parse(argv)
    options = {name: getattr(args, name) for name in ("language", "bias", "model", "ctm", "format")}
    found = harvest_recording(args.audio, args.text, args.output, workers=cli.workers(args), **options)
    if args.json:
        cli.print_json(figures(found))
    else:
        print(report(found, args.audio, args.text, args.output))
