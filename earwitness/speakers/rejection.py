"""Where to draw the line between an enrolled speaker and a stranger, and how well any line does."""

from dataclasses import dataclass

import numpy as np

FALSE_ACCEPT = 0.05
FALSE_ACCEPT_RANGE = (0.0001, 0.9999)
PRIOR_STRANGERS = (
    0.3,
    0.35,
)  # location and scale, in log odds; set for the false accepts of development splits
# The same with a pretrained network, to which narrowband voices all sound somewhat alike.
PRIOR_WITH_NETWORK, PRIOR_WITH_NETWORK_NARROW = (1.75, 0.55), (2.7, 0.55)
TYPICAL_SPEAKERS = 8  # what the prior counts for. A few speakers say little about strangers.
USUAL_FRAMES = 200  # of speech, in the clips that calibration tries
SHORT_CLIP_MARGIN = 4  # log odds by which strangers' best scores rise for each 1 / sqrt(frames)


@dataclass(frozen=True)
class Strangers:
    """A stranger's best score is the largest of many, so it is given a Gumbel distribution."""

    location: float
    scale: float

    def threshold(self, false_accept: float, frames: int = USUAL_FRAMES) -> float:
        """The score that this share of strangers' clips exceed. A short clip must score higher."""
        luck = SHORT_CLIP_MARGIN * max(0, frames**-0.5 - USUAL_FRAMES**-0.5)
        return self.location + self.scale * _gumbel(1 - false_accept) + luck


def _gumbel(share: float) -> float:
    return float(-np.log(-np.log(share)))


def fit_strangers(
    best: np.ndarray, speakers: int, typical: tuple[float, float] = PRIOR_STRANGERS
) -> Strangers:
    """Fit the median and the upper tail of strangers' `best` scores, which came from so many speakers."""
    if not len(best):
        return Strangers(*typical)
    middle, high = np.quantile(best, (0.5, 0.9))
    scale = (high - middle) / (_gumbel(0.9) - _gumbel(0.5))
    found = (middle - scale * _gumbel(0.5), scale)
    return Strangers(*np.average([found, typical], axis=0, weights=[speakers, TYPICAL_SPEAKERS]).tolist())


def error_curve(targets: np.ndarray, impostors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(false accept, false reject) rates at the corners of the DET curve, as the threshold rises."""
    targets, impostors = np.sort(targets), np.sort(impostors)
    values = np.unique(targets)
    # At each target's score, first with it accepted and then with it rejected.
    accepted, rejected = (
        np.column_stack([np.searchsorted(scores, values, side) for side in ("left", "right")]).ravel()
        / len(scores)
        for scores in (impostors, targets)
    )
    return np.r_[1, 1 - accepted, 0], np.r_[0, rejected, 1]


def equal_error_rate(targets: np.ndarray, impostors: np.ndarray) -> float:
    """The rate at which false accepts and false rejects are equal, between the curve's corners."""
    accepts, rejects = error_curve(targets, impostors)
    return float(np.interp(0, rejects - accepts, rejects))
