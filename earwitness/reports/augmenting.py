"""What `augment` wrote."""

from pathlib import Path

from earwitness.pipelines.augmenting import Outcome, Plan


def text(done: Outcome, plan: Plan, folder: Path) -> str:
    return (
        f"{folder} holds {done.originals} originals ({done.original_seconds / 3600:.3f} hours)\n"
        f"and {done.copies} copies ({done.copy_seconds / 3600:.3f} hours):\n"
        f"  speeds       {', '.join(f'{speed:g}' for speed in plan.speeds)}\n"
        f"  reverberant  {done.reverberant}, in {len(plan.rooms) or 'simulated'} rooms\n"
        f"  narrowband   {done.narrowband}\n"
        f"  noise        {'none' if plan.snr is None else f'white, at {plan.snr:g} dB SNR'}"
    )
