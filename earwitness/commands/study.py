"""What `experiments` and `pca` share: flags, and where the report goes."""

import argparse
from collections.abc import Callable
from dataclasses import asdict

from earwitness.commands import cli
from earwitness.corpus.layout import default_root
from earwitness.outputs import TEXT, write_text
from earwitness.speakers.splits import CUT_SECONDS, TRAIN_SECONDS, Design, design
from earwitness.speakers.studies import Summary


def parser(name: str, description: str | None, report: str) -> cli.Parser:
    flags = cli.Parser(
        f"earwitness {name}", description, f"earwitness {name} --source data --plot {name}.png"
    )
    flags.add_source()
    add = flags.add_argument
    flags.add_output("-o", "--output", endings=TEXT, default=report, help=f"the report (default {report})")
    add("--splits", type=cli.number(int, 1, 100), default=5, metavar="N", help="held-out choices (default 5)")
    add(
        "--cut",
        type=cli.number(float, 0.01, 1e6),
        default=CUT_SECONDS,
        metavar="S",
        help="seconds in a test (1)",
    )
    add(
        "--train",
        type=cli.number(float, 1, 1e6),
        default=TRAIN_SECONDS,
        metavar="S",
        help="seconds to train on (120)",
    )
    flags.add_plot("the accuracies")
    flags.add_seed()
    flags.add_json()
    flags.add_workers()
    return flags


def prepare(args: argparse.Namespace) -> Design:
    return design(cli.corpus_root(args.source, default_root()), args.splits, args.seed, args.cut, args.train)


def deliver(args: argparse.Namespace, result: Summary, text: str, plot: Callable[..., None]) -> None:
    """Write the report and the plot, and print the report or its figures."""
    if args.plot:
        plot(args.plot, result)
    write_text(args.output, text + "\n")
    cli.show(args, asdict(result), text)
    cli.summary(f"Wrote {args.output}")
