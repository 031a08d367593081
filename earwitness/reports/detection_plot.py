"""Learning curves, and each configuration's balanced accuracy."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.deception.study import Result
from earwitness.reports import plotting
from earwitness.reports.findings import MEASURE, name


def draw(path: Path, results: Sequence[Result]) -> None:
    panels = 2 if results[0].fits else 1
    with plotting.figure(path, 5.5 * panels, max(3.6, 0.3 * len(results))) as canvas:
        axes = canvas.subplots(1, panels, squeeze=False)[0]
        if results[0].fits:
            _curves(axes[0], [result for result in results if result.fits])
        _scores(axes[-1], results)


def _curves(axes: Any, results: Sequence[Result]) -> None:
    for i, result in enumerate(results):
        training = np.mean([fit.history.training for fit in result.fits], axis=0)
        validation = np.mean([fit.history.validation for fit in result.fits], axis=0)
        epochs = np.arange(1, len(training) + 1)
        axes.plot(epochs, training, ":", color=f"C{i}", label=f"{name(result)}, training")
        axes.plot(epochs, validation, ".-", color=f"C{i}", label=f"{name(result)}, validation")
    folds = len(results[0].fits)
    title = "Learning curves" + f", mean of {folds} folds" * (folds > 1)
    axes.set(title=title, xlabel="epoch", ylabel="class-weighted loss (nats)", ylim=(0, None))
    axes.locator_params("x", integer=True)
    axes.legend(frameon=False)


def _scores(axes: Any, results: Sequence[Result]) -> None:
    for i, result in enumerate(results):
        estimate = result.estimates[MEASURE]
        axes.plot(estimate.interval(), [i, i], color=f"C{i}", clip_on=False)
        axes.plot(estimate.value, i, "o", color=f"C{i}", clip_on=False)
    axes.axvline(0.5, color="grey", linestyle="--", linewidth=1)
    axes.set_yticks(range(len(results)), [name(result) for result in results])
    axes.set(title="Test scores with 95% intervals", xlabel="balanced accuracy (chance is 0.5)")
    axes.set(xlim=(0, 1), ylim=(len(results) - 0.5, -0.5))
