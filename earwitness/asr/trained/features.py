"""What a trained model hears: filter banks and pitch every 10 ms, and linear maps of their neighbourhood."""

import numpy as np

from earwitness.audio import pitch
from earwitness.audio.deltas import with_deltas
from earwitness.audio.detection import DECIBEL
from earwitness.audio.features import COURSE, dct_basis, filter_banks

BANDS = 40
WIDTH = BANDS + 2  # with pitch and voicing
REACH = 4  # frames on each side that a map sees
_EMPTY = 50 * DECIBEL  # under the speech's level: a band that the channel does not pass
_DEPTH = (
    26 * DECIBEL
)  # under a band's mean. What is fainter tells of the room, and all silence then looks alike.


def measure(samples: np.ndarray) -> np.ndarray:
    """16 kHz samples of one utterance -> (T, WIDTH), less the mean of its louder frames."""
    samples = samples / (np.abs(samples).max(initial=0) + np.float32(1e-20))
    banks = filter_banks(samples, BANDS)
    levels = np.log(np.exp(banks[:, : BANDS * 3 // 4]).mean(axis=1))
    loud = levels >= np.quantile(levels, 0.95) - 25 * DECIBEL
    banks = np.logaddexp(banks, levels[loud].mean() - _EMPTY)
    banks = np.logaddexp(banks - banks[loud].mean(axis=0), -_DEPTH)
    frames = pitch.thin_frames(samples, len(banks) + 1, COURSE.frame_samples(pitch.RATE)[0])[:-1]
    pitches, voicing = pitch.track(np.abs(pitch.spectra(frames)))
    voiced = np.flatnonzero(loud & (voicing >= min(0.3, voicing[loud].max())))
    tune = np.interp(
        np.arange(len(banks)), voiced, (pitches[voiced] - np.median(pitches[voiced])).clip(-24, 24)
    )
    return np.column_stack([banks / 3, tune / 8, 5 * voicing - 1]).astype(np.float32)


def mapped(frames: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(T, WIDTH) and (2 REACH + 1, WIDTH, d) -> (T, d). The end frames repeat."""
    padded, weights = (
        np.pad(frames.astype(np.float32), ((REACH, REACH), (0, 0)), "edge"),
        weights.astype(np.float32),
    )
    result = padded[: len(frames)] @ weights[0]
    for shift in range(1, len(weights)):
        result += padded[shift : shift + len(frames)] @ weights[shift]
    return result


def _cepstra(count: int) -> np.ndarray:
    """(WIDTH, count + 2): that many cepstra, then pitch and voicing."""
    return np.block([[dct_basis(BANDS)[:, :count], np.zeros((BANDS, 2))], [np.zeros((2, count)), np.eye(2)]])


def delta_map() -> np.ndarray:
    """13 cepstra, with their deltas and the deltas of those."""
    impulses = with_deltas(np.eye(2 * REACH + 1), 2)[REACH].reshape(3, -1)
    return np.einsum("os,wc->swoc", impulses, _cepstra(13)[:, :13]).reshape(2 * REACH + 1, WIDTH, -1)


def splice_map() -> np.ndarray:
    """Every frame in reach, side by side, for LDA to choose from."""
    return np.einsum("os,wc->swoc", np.eye(2 * REACH + 1), _cepstra(14)).reshape(2 * REACH + 1, WIDTH, -1)
