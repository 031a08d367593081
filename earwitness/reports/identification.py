"""What `enroll` and `identify` print, and the DET plot."""

from collections.abc import Mapping
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

from earwitness.errors import InputError
from earwitness.reports import layout
from earwitness.reports.plotting import figure
from earwitness.speakers.evaluation import Performance, Trials
from earwitness.speakers.rejection import equal_error_rate, error_curve
from earwitness.speakers.voices import Answer, Voices

TICKS = (0.1, 0.5, 1, 2, 5, 10, 20, 40, 60)  # per cent


def enrolled(voices: Voices) -> dict[str, Any]:
    speakers = [
        {"speaker": name, "recordings": len(own), "seconds": round(sum(s.seconds for s in own), 1)}
        for name, own in voices.speech.items()
    ]
    settings = {"band": str(voices.band), "false_accept": voices.false_accept, "threshold": voices.threshold}
    return {"speakers": speakers, **settings, "model": voices.model and voices.model.source}


def enrolled_text(figures: dict[str, Any], path: Path) -> str:
    rows = [list(row.values()) for row in figures["speakers"]]
    return (
        layout.table(("speaker", "recordings", "seconds of speech"), rows)
        + f"\n\n{path} holds {len(rows)} speaker{'s' * (len(rows) > 1)}, heard on {figures['band']}.\n"
        f"The threshold, {figures['threshold']:.2f}, "
        f"should pass {100 * figures['false_accept']:g}% of strangers."
    )


def entry(file: str, answer: Answer | None) -> dict[str, Any]:
    """One item of the JSON list."""
    if answer is None:
        return {
            "file": file,
            "speaker": None,
            "ranking": [],
            "verdict": "unreadable",
            "threshold": None,
            "voices": 0,
        }
    verdict = "identified" if answer.speaker else "unknown" if answer.ranking else "no speech"
    found = {"speaker": answer.speaker, "ranking": answer.ranking}
    return {
        "file": file,
        **found,
        "verdict": verdict,
        "threshold": answer.threshold,
        "voices": answer.voices * bool(answer.ranking),
    }


def line(item: dict[str, Any]) -> str:
    ranking = ", ".join(f"{name} {score:.2f}" for name, score in item["ranking"])
    several = f"  more than one voice: about {item['voices']}; see diarize" * (item["voices"] > 1)
    return (
        f"{item['file']}: {item['speaker'] or item['verdict']}" + f"  ({ranking})" * bool(ranking) + several
    )


def text(result: Performance, left_out: int = 0) -> str:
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
        counts
        + f", {result.no_speech} with no speech" * bool(result.no_speech)
        + f"; {left_out} enrolled clips left out" * bool(left_out),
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
