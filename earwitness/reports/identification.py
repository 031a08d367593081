"""The evaluation that `identify` gives of labelled folders: its text and its DET plot."""

from collections.abc import Mapping
from pathlib import Path
from statistics import NormalDist

import numpy as np

from earwitness.errors import InputError
from earwitness.reports import layout
from earwitness.reports.plotting import figure
from earwitness.speakers.evaluation import Evaluation, Trials
from earwitness.speakers.rejection import equal_error_rate, error_curve

TICKS = (0.1, 0.5, 1, 2, 5, 10, 20, 40, 60)  # per cent


def text(result: Evaluation) -> str:
    rates = {
        "accuracy (the best-ranked speaker is right)": result.accuracy,
        "at the threshold: rightly named": result.accepted_right,
        "                  wrongly named": result.accepted_wrong,
        "                  called unknown (false reject)": result.false_reject,
        "                  strangers named (false accept)": result.false_accept,
        "equal error rate: verification": result.verification_eer,
        "                  open set": result.open_set_eer,
    }
    rows = ((name, f"{100 * rate:.1f}") for name, rate in rates.items() if rate is not None)
    counts = f"{result.enrolled_clips} clips of enrolled speakers and {result.stranger_clips} of strangers"
    parts = [
        counts + f", {result.no_speech} with no speech" * bool(result.no_speech),
        layout.table(("", "%"), rows),
    ]
    if result.confusions:
        parts.append(
            "\nConfusions\n" + layout.table(("speaker", "taken for", "clips"), result.confusions, left=2)
        )
    elif result.enrolled_clips:
        parts.append("\nNo confusions")
    return "\n".join(parts)


def plot(path: Path, trials: Mapping[str, Trials]) -> None:
    """False rejects against false accepts, on normal-deviate axes. Rates beyond them lie on the edge."""
    if not trials:
        raise InputError(f"{path}: a DET curve needs clips of an enrolled speaker and of others; add some")
    ticks = np.array(TICKS) / 100

    def deviates(rates: np.ndarray) -> np.ndarray:
        return np.array([NormalDist().inv_cdf(rate) for rate in np.clip(rates, ticks[0] / 2, 0.7)])

    limits = deviates(np.array([0, 1])) + np.array([-0.05, 0])
    with figure(path, 5, 5) as canvas:
        axes = canvas.add_subplot(title="Detection error trade-off", xlim=limits, ylim=limits, aspect=1)
        axes.plot(limits, limits, ":", color="grey")
        for kind, pair in trials.items():
            rate = np.array([equal_error_rate(*pair)])
            label = f"{kind}: equal error rate {rate[0]:.1%}"
            (curve,) = axes.plot(*map(deviates, error_curve(*pair)), label=label)
            axes.plot(deviates(rate), deviates(rate), "o", color=curve.get_color())
        for axis, name in ((axes.xaxis, "false accepts (%)"), (axes.yaxis, "false rejects (%)")):
            axis.set_ticks(deviates(ticks), [f"{tick:g}" for tick in TICKS])
            axis.set_label_text(name)
        axes.grid(alpha=0.3)
        axes.legend(loc="upper right")
