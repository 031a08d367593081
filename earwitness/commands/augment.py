"""`earwitness augment`: a corpus with degraded copies of every recording."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from earwitness.commands import cli
from earwitness.corpus.finding import audio_files
from earwitness.pipelines.augmenting import Plan, augment_corpus
from earwitness.reports import augmenting as report


def _parser() -> cli.Parser:
    parser = cli.Parser(
        "earwitness augment",
        "Copy a corpus, adding a dry and a reverberant copy of each recording at each speed.\n"
        "Run it again to finish an interrupted job.",
        "python -m earwitness augment data -o augmented --snr 20",
    )
    add, share, speed = parser.add_argument, cli.number(float, 0, 1), cli.number(float, 0.5, 2)
    add("source", type=Path, metavar="DIR", help="a corpus: one folder per speaker")
    parser.add_output("-o", "--output", endings=None, required=True, metavar="OUT", help="a new folder")
    add("--speeds", type=speed, nargs="+", default=Plan.speeds, metavar="X", help="default: 0.9 1 1.1")
    add("--narrowband", type=share, default=Plan.narrowband, metavar="SHARE", help="copies to low-pass (0.5)")
    add("--snr", type=cli.number(float, -20, 100), metavar="DB", help="add white noise (default none)")
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--rooms",
        type=Path,
        nargs="+",
        default=[],
        metavar="PATH",
        help="impulse responses (default simulated)",
    )
    add("--no-reverb", action="store_true", help="make only the dry copies")
    parser.add_seed()
    parser.add_json()
    parser.add_workers()
    return parser


def main(argv: Sequence[str]) -> None:
    args = _parser().parse(argv)
    rooms = tuple(room.absolute() for path in args.rooms for room in audio_files(path) or [path])
    speeds = tuple(dict.fromkeys(args.speeds))
    plan = Plan(speeds, not args.no_reverb, rooms, args.narrowband, args.snr, args.seed)
    done = augment_corpus(args.source, args.output, plan, cli.workers(args))
    cli.show(args, asdict(done), report.text(done, plan, args.output))
