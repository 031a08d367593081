"""The line that closes a run of the GMM scripts."""

from collections.abc import Sequence


def accuracy(verdicts: Sequence[int], speakers: int) -> str:
    if speakers == 1:
        return "Accuracy means nothing with one speaker, who cannot be mistaken for another; add more"
    return f"Accuracy: {sum(verdicts) / len(verdicts):.3f} ({sum(verdicts)} of {len(verdicts)})"
