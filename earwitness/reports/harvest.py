"""How much of a recording `harvest` kept, and why it dropped the rest."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from earwitness.pipelines.harvest import Harvest
from earwitness.reports import layout


def figures(found: Harvest) -> dict[str, Any]:
    hours = {"hours": found.seconds / 3600, "hours_kept": found.seconds_kept / 3600}
    return {**hours, "text_matches": found.related, **asdict(found)}


def report(found: Harvest, audio: Path, text: Path, output: Path) -> str:
    if not found.related:
        return (
            f"Nothing was kept: {text} does not seem to belong to {audio}.\n"
            f"Only {found.agreement:.1%} of the words agree in runs."
        )
    where = f"in {output}" if found.cuts else "so nothing was written"
    parts = {"kept": found.seconds_kept, **{f"dropped: {why}": time for why, time in found.dropped.items()}}
    rows = [(part, f"{t / 3600:.3f}", f"{t:.0f}", f"{t / found.seconds:.1%}") for part, t in parts.items()]
    return (
        f"Kept {len(found.cuts)} utterances, {where}.\n"
        f"They hold {found.words_kept} of the text's {found.words_written} words.\n\n"
        + layout.table(("recording", "hours", "seconds", "share"), rows)
    )
