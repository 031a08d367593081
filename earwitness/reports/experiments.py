"""gmmDiscussion.txt: the sweeps, and the handout's three questions, answered from one run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from earwitness.reports import layout, studies
from earwitness.reports.layout import paragraph
from earwitness.reports.plotting import figure
from earwitness.reports.studies import is_clear, table
from earwitness.speakers.methods import CODEBOOK_FRAMES
from earwitness.speakers.splits import Design
from earwitness.speakers.studies import Experiments, Point

NAMES = {
    "M": "M",
    "maxIter": "maxIter",
    "epsilon": "epsilon",
    "speakers": "speakers",
    "training_seconds": "seconds of training",
    "test_seconds": "seconds of test",
}


def trend(name: str, points: Sequence[Point]) -> str:
    worst, best = (pick(points, key=lambda point: point.accuracy) for pick in (min, max))
    if worst.accuracy == best.accuracy:
        return f"Accuracy is {best.accuracy:.1%} at every setting."
    below, above = (
        ", ".join(str(point.setting) for point in points if is_clear(point) and point.gain * sign > 0)
        for sign in (-1, 1)
    )
    return paragraph(
        f"Accuracy is highest at {name} = {best.setting} ({best.accuracy:.1%})",
        f"and lowest at {worst.setting} ({worst.accuracy:.1%}).",
        below and f"Clearly below the handout's settings: {below}.",
        above and f"Clearly above the handout's settings: {above}.",
        "" if below or above else "No setting differs clearly from the handout's.",
    )


def comparison(point: Point) -> str:
    low, high = (100 * end for end in point.gain_interval)
    verdict = "no clear difference" if not is_clear(point) else "better" if point.gain > 0 else "worse"
    return f"{point.accuracy:.1%}, or {100 * point.gain:+.1f} points ({low:+.1f} to {high:+.1f}): {verdict}"


def improving(result: Experiments) -> Iterator[str]:
    best = max(result.improvements, key=lambda point: point.accuracy)
    longest = result.sweeps["test_seconds"][-1]
    yield "1. How might accuracy be improved without more training data?"
    yield table("change", result.improvements)
    yield paragraph(
        "The model can be given more components, the features can say how the spectrum is moving (deltas),",
        "and pauses, which tell of the room more than the voice, can be dropped.",
        f"The best of these here is '{best.setting}', at {comparison(best)}.",
        "It was picked on these same tests, so its gain is a little optimistic." * (best.gain > 0),
        f"Testing on whole utterances gives {comparison(longest)}.",
        "`earwitness enroll` goes further, with wider features and a shared background model.",
    )


def rejecting(result: Experiments) -> Iterator[str]:
    rules = {
        "likelihood": "the best model's log-likelihood per frame",
        "margin": "the best model's margin over the mean of the others",
    }
    best = min(result.rejection, key=result.rejection.__getitem__)
    yield "2. When would the classifier decide that an utterance is from none of the trained speakers?"
    rows = ((rules[rule], f"{100 * rate:.1f}") for rule, rate in result.rejection.items())
    yield layout.table(("reject when this is under a threshold", "equal error rate %"), rows)
    yield paragraph(
        "As it stands, never: some model is always the likeliest. It needs a threshold, set on speakers left",
        "out of training. Each cut was tried with its speaker enrolled, and again as a stranger, with that",
        "model removed. The equal error rate is where as many strangers pass as enrolled speakers fail;",
        f"50% is chance. Here the lowest is {result.rejection[best]:.1%}, from {rules[best]}.",
        "A likelihood also depends on what was said and on the noise, which a margin partly cancels.",
        "`earwitness identify` uses such a margin, with a threshold calibrated at enrolment.",
    )


def replacing(result: Experiments) -> Iterator[str]:
    codebook, discriminant = result.alternatives
    yield "3. What else could identify speakers, without Gaussian mixtures?"
    yield table("method", result.alternatives)
    yield paragraph(
        f"One way keeps {CODEBOOK_FRAMES} typical frames of each speaker,",
        "and sums test frames' distances to the",
        f"nearest (vector quantisation). It gets {comparison(codebook)}.",
        "Another sums a cut up as the mean and spread of its features, and separates speakers with a linear",
        f"discriminant. It gets {comparison(discriminant)}.",
        "A neural speaker embedding is a third, not measured here: it needs many other speakers to train on.",
    )


def sections(result: Experiments) -> Iterator[str]:
    for key, points in result.sweeps.items():
        yield table(NAMES[key], points)
        yield trend(NAMES[key], points)
    for answer in (improving, rejecting, replacing):
        yield from answer(result)


def plot(path: Path, result: Experiments) -> None:
    with figure(path, 10, 6) as canvas:
        grid = canvas.subplots(2, 3, sharey=True)
        for axes, (key, points) in zip(grid.flat, result.sweeps.items(), strict=True):
            studies.draw(axes, points)
            axes.axhline(100 * result.baseline.accuracy, color="grey", linestyle=":")
            axes.set_xlabel(NAMES[key])
        canvas.supylabel("accuracy (%)")
        canvas.suptitle(f"{result.cut_seconds:g} s cuts, with 95% intervals; dotted: the handout's settings")


def text(result: Experiments, plan: Design) -> str:
    title = "Speaker identification with Gaussian mixtures"
    return "\n\n".join([title, studies.protocol(result, plan), *sections(result)])
