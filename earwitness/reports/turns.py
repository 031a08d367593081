"""What `diarize` writes, and its timeline."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from earwitness.reports import layout
from earwitness.reports.plotting import figure
from earwitness.scoring.diarisation import COLLAR, TurnErrors, turn_errors
from earwitness.transcripts.rttm import Turn, rttm_lines, total_seconds

FORMAT_VERSION = 1  # of the JSON

Found = Mapping[str, Sequence[Turn]]


def errors(truths: Found, found: Found) -> TurnErrors:
    return sum((turn_errors(truths[name], turns) for name, turns in found.items()), TurnErrors())


def error_line(total: TurnErrors) -> str:
    if total.rate is None:
        return "The reference has no speech to score."
    missed, invented, confused = (
        part / total.speech for part in (total.missed, total.false_alarm, total.confused)
    )
    return (
        f"Diarisation error {total.rate:.1%} of {total.speech:.0f} s: {missed:.1%} missed, "
        f"{invented:.1%} false alarm, {confused:.1%} confused ({COLLAR} s collar, overlap skipped)."
    )


def _clock(seconds: float, places: int = 1) -> str:
    minutes, rest = divmod(round(seconds, places), 60)
    start = f"{minutes // 60:.0f}:{minutes % 60:02.0f}" if minutes >= 60 else f"{minutes:.0f}"
    return f"{start}:{rest:0{2 + places + bool(places)}.{places}f}"


def _text(name: str, turns: Sequence[Turn], listed: bool) -> str:
    if not (totals := total_seconds(turns)):
        return f"{name}: no speech\n"
    whole = sum(totals.values())
    parts = [f"{name}: {len(totals)} speaker{'s' * (len(totals) > 1)}"]
    if listed:
        rows = ((speaker, _clock(start), _clock(end)) for start, end, speaker in turns)
        parts.append(layout.table(("speaker", "from", "to"), rows))
    shares = ((speaker, _clock(seconds), f"{seconds / whole:.0%}") for speaker, seconds in totals.items())
    return "\n\n".join([*parts, layout.table(("speaker", "total", "share"), shares)]) + "\n"


def render(found: Found, format: str, total: TurnErrors | None = None) -> str:
    """As `text`, `totals`, `json` or `rttm`."""
    if format == "rttm":
        return "".join(line for name, turns in found.items() for line in rttm_lines(name, turns))
    if format == "json":
        clips = [
            {
                "id": name,
                "speakers": {speaker: round(seconds, 2) for speaker, seconds in total_seconds(turns).items()},
                "turns": [turn._asdict() for turn in turns],
            }
            for name, turns in found.items()
        ]
        scored = {"error": {"rate": total.rate, **asdict(total)}} if total else {}
        whole = {"format_version": FORMAT_VERSION, "clips": clips, **scored}
        return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"
    parts = [_text(name, turns, format == "text") for name, turns in found.items()]
    return "\n".join([*parts, error_line(total) + "\n"] if total else parts)


def plot(path: Path, name: str, turns: Sequence[Turn]) -> None:
    """A row for each speaker."""
    totals = total_seconds(turns)
    with figure(path, 10, 1.2 + 0.35 * max(len(totals), 1)) as canvas:
        axes = canvas.add_subplot(title=name if turns else f"{name}: no speech", xlabel="time")
        for row, speaker in enumerate(totals):
            spans = [(turn.start, turn.end - turn.start) for turn in turns if turn.speaker == speaker]
            axes.broken_barh(spans, (row - 0.35, 0.7), color=f"C{row}", linewidth=0)
        axes.set_yticks(
            range(len(totals)), [f"{speaker} ({_clock(own, 0)})" for speaker, own in totals.items()]
        )
        end = turns[-1].end if turns else 1
        step = next((step for step in (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800) if end < 12 * step), 3600)
        axes.set_xticks(ticks := range(0, int(end) + 1, step), [_clock(tick, 0) for tick in ticks])
        axes.set(xlim=(0, end), ylim=(len(totals) - 0.4, -0.6), axisbelow=True)
        axes.grid(axis="x", alpha=0.3)
