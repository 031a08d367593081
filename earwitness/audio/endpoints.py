"""Where the speech is. Every threshold is relative to the clip itself, so volume does not matter."""

import numpy as np

from earwitness.audio.features import COURSE, LEAST_POWER, split_frames

DECIBEL = float(np.log(10) / 10)  # in units of natural log power
_NOTHING = float(np.log(LEAST_POWER)) + 1
_PADDING = 60 * DECIBEL  # this far under the peak is not the background that speech competes with
_STEADY, _STEADY_FRAMES = 2 * DECIBEL, 10  # a background holds its level this well, for this long
_PIECES = 5  # of a frame
_SHORTEST = 5  # frames of a sound; a click touches three


def frame_levels(samples: np.ndarray, rate: int) -> np.ndarray:
    """(N,) -> (T,) natural log power of the frames that `mfcc` makes.

    Power is taken about the mean of each 5 ms, which leaves out offset, hum and rumble.
    """
    frames = split_frames(samples, *COURSE.frame_samples(rate))
    size = frames.shape[1] // _PIECES
    pieces = frames[:, : _PIECES * size].reshape(-1, _PIECES, size)
    pieces = pieces - pieces[:, :, :1]  # makes a constant exactly zero
    sums = np.einsum("tpn->tp", pieces)
    power = np.einsum("tpn,tpn->t", pieces, pieces) - np.einsum("tp,tp->t", sums, sums) / size
    return np.log(np.maximum(power / (_PIECES * size), LEAST_POWER))


def speech_frames(levels: np.ndarray, depth: float = 35, margin: float = 4) -> np.ndarray:
    """(T,) mask of the sounds within `depth` dB of the peak and `margin` dB over the background.

    `levels` is natural log power: `frame_levels`, or column 0 of MFCCs. Only digital silence has no speech.
    """
    ranked = np.sort(levels)
    heard = ranked[ranked.searchsorted(_NOTHING) :]
    if not len(heard):
        return np.zeros(len(levels), bool)
    peak = float(heard[-min(_SHORTEST, len(heard))])
    heard = heard[heard.searchsorted(peak - _PADDING) :]
    threshold, background = max(peak - depth * DECIBEL, _NOTHING), float(heard[len(heard) // 10])
    # In a tightly cut clip the quietest frames are speech. They differ from a background in not being steady.
    steady = heard.searchsorted(background + _STEADY) - heard.searchsorted(background - _STEADY)
    if steady >= _STEADY_FRAMES and peak > background + 1.5 * margin * DECIBEL:
        threshold = max(threshold, background + margin * DECIBEL)
    loud = levels >= threshold
    lasting = loud & (_nearby(loud, _SHORTEST - 1) >= _SHORTEST)
    return _nearby(lasting, 1) > 0 if lasting.any() else loud


def _nearby(mask: np.ndarray, reach: int) -> np.ndarray:
    """How many frames are set within `reach` of each."""
    return np.correlate(mask, np.ones(2 * reach + 1), "full")[reach:-reach]


def endpoints(speech: np.ndarray) -> slice:
    """From the first frame of speech to the last."""
    frames = speech.nonzero()[0]
    return slice(frames[0], frames[-1] + 1) if len(frames) else slice(0, 0)
