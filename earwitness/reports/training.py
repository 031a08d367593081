"""What `am train` prints."""

from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.reports import layout

if TYPE_CHECKING:
    from earwitness.asr.trained.recipe import Stage, Training


def stage_line(stage: Stage) -> str:
    return (
        f"{stage.name}: {stage.accuracy:.1%} of held-out frames have the right sound ({stage.seconds:.0f} s)"
    )


def text(done: Training, path: Path) -> str:
    rows = ((s.name, s.states, f"{100 * s.accuracy:.1f}", f"{s.seconds:.0f}") for s in done.stages)
    return (
        layout.table(("stage", "states", "held-out frames right, %", "seconds"), rows)
        + "\n\n"
        + layout.paragraph(
            f"{path} has {done.phones} sounds, from "
            f"{done.utterances:,} utterances ({60 * done.hours:.0f} min).",
            f"Utterances left out: {len(done.left_out)}." * bool(done.left_out),
            f"Words with no pronunciation, taken as noise: {len(done.lacking)}." * bool(done.lacking),
        )
    )
