"""What `experiments` and `pca` share: flags, tables of accuracy, and where the report goes."""

import argparse
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from earwitness.commands import cli
from earwitness.corpus.layout import default_root
from earwitness.files import bundled
from earwitness.outputs import TEXT, write_text
from earwitness.reports import layout
from earwitness.speakers.splits import CUT, TRAIN, Design, design
from earwitness.speakers.studies import Point, Summary

HEADER = ("accuracy %", "95% interval", "against the handout's")


def parser(name: str, description: str | None, report: str) -> cli.Parser:
    flags = cli.Parser(
        f"earwitness {name}", description, f"earwitness {name} --source data --plot {name}.png"
    )
    flags.add_source()
    add = flags.add_argument
    flags.add_output("-o", "--output", endings=TEXT, default=report, help=f"the report (default {report})")
    add("--splits", type=cli.number(int, 1, 100), default=5, metavar="N", help="held-out choices (default 5)")
    add("--cut", type=cli.number(float, 0.01, 1e6), default=CUT, metavar="S", help="seconds in a test (1)")
    add(
        "--train",
        type=cli.number(float, 1, 1e6),
        default=TRAIN,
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


def deliver(args: argparse.Namespace, result: Summary, sections: Sequence[str]) -> None:
    """Write the report, and print it or its figures."""
    text = "\n\n".join(sections)
    write_text(args.output, text + "\n")
    if args.json:
        cli.print_json(asdict(result))
    else:
        print(text)
    cli.summary(f"Wrote {args.output}")


def paragraph(*sentences: str) -> str:
    return textwrap.fill(" ".join(filter(None, sentences)), 100)


def protocol(result: Summary, plan: Design) -> str:
    root = plan.speakers[0].folder.parent
    demo = " (the synthetic demo corpus)" * (root == bundled("data"))
    return paragraph(
        f"Corpus: {root.name}{demo}, with {result.speakers} speakers.",
        f"Each of {result.splits} splits holds out one utterance per speaker",
        f"(median {result.test_seconds:.1f} s), and trains on up to {plan.train:g} s of the rest",
        f"(median {result.training_seconds:.0f} s).",
        f"Tests are cuts of {result.cut_seconds:g} s, as whole utterances can be too easy to show a trend.",
        f"With the handout's settings (M = 8, maxIter = 20, epsilon = 0), {result.baseline.accuracy:.1%} of",
        f"{result.baseline.cuts} cuts are right. Intervals are over speakers. A difference from those",
        "settings is in points, and is starred if its paired 95% interval leaves out zero.",
    )


def is_clear(point: Point) -> bool:
    return not point.gain_interval[0] <= 0 <= point.gain_interval[1]


def cells(point: Point) -> tuple[str, ...]:
    """The columns under HEADER."""
    span = "{:.1f}-{:.1f}".format(*(100 * end for end in point.interval))
    return f"{100 * point.accuracy:.1f}", span, f"{100 * point.gain:+.1f}" + ("*" if is_clear(point) else " ")


def table(name: str, points: Sequence[Point]) -> str:
    return layout.table((name, *HEADER), ((point.setting, *cells(point)) for point in points))


def draw(axes: Any, points: Sequence[Point], label: str | None = None) -> None:
    """Accuracy with its interval, at evenly spaced settings."""
    places = range(len(points))
    axes.plot(places, [100 * point.accuracy for point in points], "o-", markersize=4, label=label)
    axes.fill_between(places, *([100 * point.interval[end] for point in points] for end in (0, 1)), alpha=0.2)
    axes.set_xticks(places, [str(point.setting) for point in points])
    axes.grid(alpha=0.3)
