"""bonusPCA.txt: accuracy against the number of principal components."""

from collections.abc import Iterator
from pathlib import Path

from earwitness.reports import layout, studies
from earwitness.reports.layout import paragraph
from earwitness.reports.plotting import figure
from earwitness.speakers.splits import Design
from earwitness.speakers.studies import Projections


def sections(result: Projections) -> Iterator[str]:
    yield paragraph(
        f"W is the {result.width} x d' matrix of the leading eigenvectors of the covariance of all speakers'",
        "training frames, fitted again for each split. The mixtures are trained and tested on y = xW.",
    )
    rows = (
        (point.setting, f"{100 * share:.1f}", *studies.cells(point), f"{100 * whole.accuracy:.1f}")
        for point, share, whole in zip(result.points, result.explained, result.whole, strict=True)
    )
    yield layout.table(("d'", "explained variance %", *studies.HEADER, "whole utterances %"), rows)
    yield paragraph(*findings(result))


def findings(result: Projections) -> Iterator[str]:
    best = max(result.points, key=lambda point: point.accuracy)
    yield f"Accuracy is highest at d' = {best.setting}: {best.accuracy:.1%},"
    yield f"against {result.baseline.accuracy:.1%} with no projection."
    pairs = list(zip(result.points, result.explained, strict=True))
    if enough := [(point, share) for point, share in pairs if point.gain_interval[1] >= 0]:
        point, share = enough[0]
        yield f"The smallest d' that is not clearly worse than no projection is {point.setting}, which"
        yield f"explains {share:.1%} of the variance and gets {point.accuracy:.1%}."
    else:
        yield "Every d' tried is clearly worse than no projection."
    if best.setting == result.width:
        yield f"d' = {result.width} only rotates the features, but that changes a diagonal mixture."
    yield "PCA keeps the directions in which frames vary most, which need not be where speakers differ."


def plot(path: Path, result: Projections) -> None:
    with figure(path, 7, 4.5) as canvas:
        axes = canvas.add_subplot(xlabel="principal components kept, d'", ylabel="%", ylim=(0, 102))
        studies.draw(axes, result.points, f"accuracy on {result.cut_seconds:g} s cuts")
        studies.draw(axes, result.whole, "accuracy on whole utterances")
        axes.plot([100 * share for share in result.explained], "k--", label="explained variance")
        axes.axhline(
            100 * result.baseline.accuracy, color="grey", linestyle=":", label="cuts, with no projection"
        )
        axes.set_title("Speaker identification after PCA, with 95% intervals")
        axes.legend(loc="lower right")


def text(result: Projections, plan: Design) -> str:
    title = "Speaker identification after principal components analysis"
    return "\n\n".join([title, studies.protocol(result, plan), *sections(result)])
