"""Whether a clip is a recording that was enrolled, even one that was thinned, cut or made louder."""

from collections.abc import Sequence

import numpy as np

from earwitness.speakers.speech import PITCH, VOICING, Speech

_RUN = 8  # rows whose pitch and voicing never agree by chance
_FACTORS = np.uint64(65_537) ** np.arange(_RUN, dtype=np.uint64)


def _marks(speech: Speech) -> np.ndarray:
    """A number for each run of rows."""
    values = speech.rows[:, PITCH].astype(np.uint64) << np.uint64(8) | speech.rows[:, VOICING]
    return np.unique(np.convolve(values, _FACTORS, "valid"))


def is_among(clip: Speech, recordings: Sequence[Speech]) -> bool:
    """Whether it shares half of its speech, or half of a recording's, with one of them."""
    own = _marks(clip)
    return any(
        2 * len(np.intersect1d(own, other, assume_unique=True)) > min(len(own), len(other))
        for other in map(_marks, recordings)
    )
