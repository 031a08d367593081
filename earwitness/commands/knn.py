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
from earwitness.isolated.study import FEATURES, Result, study
from earwitness.reports import layout

EXAMPLE = "earwitness knn speechdata\nearwitness knn fsdd --digits 1 2 3 4 5 --takes 0 1 2 3 4 --features dtw"
TITLES = {"digit": "Digit recognition, speaker left out", "speaker": "Speaker recognition, digit left out"}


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


def accuracy_table(results: Sequence[Result]) -> str:
    """A column for each kind of features; rows for all clips, each digit and each person."""
    first = results[0]
    rows = [
        ("overall", [result.accuracy for result in results]),
        *((f"digit {name}", [result.by_digit[name] for result in results]) for name in first.by_digit),
        *((f"person {name}", [result.by_person[name] for result in results]) for name in first.by_person),
    ]
    windows = ["window", *(result.window or "-" for result in results)]
    cells = ([name, *(f"{100 * share:.1f}" for share in shares)] for name, shares in rows)
    return layout.table(["features", *(result.features for result in results)], [windows, *cells])


def report(results: Sequence[Result]) -> str:
    first = results[0]
    parts = [f"{first.clips} clips of {len(first.by_digit)} digits by {len(first.by_person)} people"]
    for task, k in dict.fromkeys((result.task, result.k) for result in results):
        table = accuracy_table([result for result in results if (result.task, result.k) == (task, k)])
        parts.append(f"{TITLES[task]}: % correct by {k}-NN\n{table}")
    return "\n\n".join(parts)


def main(argv: Sequence[str]) -> None:
    args = parser().parse(argv)
    if args.folder is None:
        note("using the bundled digits (synthetic speech); give DIR for your own")
    recordings = load_recordings(args.folder or bundled("samples") / "digits", args.digits, args.takes)
    results = study(recordings, args.features, sorted(set(args.k)), cli.workers(args))
    if args.json:
        cli.print_json([asdict(result) for result in results])
    else:
        print(report(results))
