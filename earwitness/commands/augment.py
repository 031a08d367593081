"""`earwitness augment`: a corpus with degraded copies of every recording."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from earwitness.commands import cli
from earwitness.corpus.layout import find_recordings
from earwitness.pipelines.augmenting import Plan, augment_corpus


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
    rooms = tuple(room.audio for room in find_recordings(args.rooms) if room.audio)
    speeds = tuple(dict.fromkeys(args.speeds))
    plan = Plan(speeds, not args.no_reverb, rooms, args.narrowband, args.snr, args.seed)
    done = augment_corpus(args.source, args.output, plan, cli.workers(args))
    if args.json:
        return cli.print_json(asdict(done))
    print(f"{args.output} holds {done.originals} originals ({done.original_seconds / 3600:.3f} hours)")
    print(f"and {done.copies} copies ({done.copy_seconds / 3600:.3f} hours):")
    print(f"  speeds       {', '.join(f'{speed:g}' for speed in plan.speeds)}")
    print(f"  reverberant  {done.reverberant}, in {len(rooms) or 'simulated'} rooms")
    print(f"  narrowband   {done.narrowband}")
    print(f"  noise        {'none' if plan.snr is None else f'white, at {plan.snr:g} dB SNR'}")
