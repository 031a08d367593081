"""What the reports of `experiments` and `pca` share: the protocol, and accuracies as tables and curves."""

from collections.abc import Sequence
from typing import Any

from earwitness.files import bundled
from earwitness.reports import layout
from earwitness.reports.layout import paragraph
from earwitness.speakers.splits import Design
from earwitness.speakers.studies import Point, Summary

HEADER = ("accuracy %", "95% interval", "against the handout's")


def protocol(result: Summary, plan: Design) -> str:
    root = plan.speakers[0].root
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
