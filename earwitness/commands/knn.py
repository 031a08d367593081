"""Recognise digits and speakers by nearest neighbour, on raw samples, cepstra, MFCCs and with DTW.

A clip's digit is recognised without its speaker's clips, and its speaker without its digit's.
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from earwitness.commands import cli
from earwitness.errors import note
from earwitness.files import bundled
from earwitness.isolated.digits import load_recordings
from earwitness.isolated.study import FEATURES, study
from earwitness.reports.knn import report

EXAMPLE = "earwitness knn speechdata\nearwitness knn fsdd --digits 1 2 3 4 5 --takes 0 1 2 3 4 --features dtw"


def parser() -> cli.Parser:
    flags = cli.Parser("earwitness knn", __doc__, EXAMPLE)
    flags.add_argument(
        "folder", nargs="?", type=Path, metavar="DIR", help="clips named like A1a.wav or 7_jackson_32.wav"
    )
    flags.add_argument(
        "--features", nargs="+", choices=FEATURES, default=FEATURES, metavar="F", help="any of %(choices)s"
    )
    flags.add_argument(
        "-k",
        nargs="+",
        type=cli.number(int, 1, 100),
        default=(1, 5),
        help="neighbours that vote (default 1 5)",
    )
    flags.add_argument("--digits", nargs="+", default=(), metavar="D", help="use only these digits")
    flags.add_argument("--takes", nargs="+", default=(), metavar="T", help="use only these takes")
    flags.add_json()
    flags.add_workers()
    return flags


def main(argv: Sequence[str]) -> None:
    args = parser().parse(argv)
    if args.folder is None:
        note("using the bundled digits (synthetic speech); give DIR for your own")
    recordings = load_recordings(args.folder or bundled("samples") / "digits", args.digits, args.takes)
    results = study(recordings, args.features, sorted(set(args.k)), cli.workers(args))
    cli.show(args, [asdict(result) for result in results], report(results))
