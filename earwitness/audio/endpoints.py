"""Where the speech is. Every threshold is relative to the clip itself, so volume does not matter."""

import numpy as np

from earwitness.audio.features import COURSE, LEAST_POWER, split_frames

DECIBEL = float(np.log(10) / 10)  # in units of natural log power
SILENCE = float(np.log(LEAST_POWER))  # the level of a constant
_PADDING = 60 * DECIBEL  # this far under the peak is not the background that speech competes with
_STEADY, _STEADY_FRAMES = 2 * DECIBEL, 10  # a background holds its level this well, for this long
_SHORTEST = 5  # frames of a sound; a click touches three
_PIECES = 5  # of a frame
_BLOCK = 1024  # frames that fit the cache together


def frame_levels(samples: np.ndarray, rate: int) -> np.ndarray:
    """(N,) -> (T,) natural log power of the frames that `mfcc` makes.

    Power is taken about the mean of each 5 ms, which leaves out offset, hum and rumble.
    """
    frames = split_frames(samples, *COURSE.frame_samples(rate))
    size, power = frames.shape[1] // _PIECES, []
    for start in range(0, len(frames), _BLOCK):
        pieces = frames[start : start + _BLOCK, : _PIECES * size].reshape(-1, _PIECES, size)
        pieces = pieces - pieces[:, :, :1]  # makes a constant exactly zero
        sums = np.einsum("tpn->tp", pieces)
        power.append(np.einsum("tpn,tpn->t", pieces, pieces) - np.einsum("tp,tp->t", sums, sums) / size)
    return np.log(np.maximum(np.concatenate(power) / (_PIECES * size), LEAST_POWER))


def speech_frames(levels: np.ndarray, depth: float = 35, margin: float = 4) -> np.ndarray:
    """Mask of the sounds within `depth` dB of the peak and at least `margin` dB over the background.

    `levels` is natural log power: `frame_levels`, or column 0 of MFCCs. It is (T,), or (T, clips)
    padded with SILENCE. Only a clip of digital silence has no speech.
    """
    heard, ranked = levels > SILENCE + 1, np.sort(levels, axis=0)[::-1]

    def loudest(rank: np.ndarray) -> np.ndarray:
        return np.take_along_axis(ranked, rank[None] - 1, axis=0)

    peak = loudest(np.minimum(heard.sum(axis=0), _SHORTEST))
    count = (heard & (levels > peak - _PADDING)).sum(axis=0)
    background = loudest(count - count // 10)
    # In a tightly cut clip the quietest frames are speech. Unlike a background, they are not steady.
    steady = (np.abs(levels - background) < _STEADY).sum(axis=0) >= _STEADY_FRAMES
    noisy = steady & (peak > background + 1.5 * margin * DECIBEL)
    # Where there is room, a wider margin keeps out noise that swells.
    above = background + np.maximum(margin * DECIBEL, (peak - background) / 4)
    loud = heard & (levels >= peak - depth * DECIBEL) & (~noisy | (levels >= above))
    lasting = loud & (_nearby(loud, _SHORTEST - 1) >= _SHORTEST)
    return np.where(lasting.any(axis=0), heard & (_nearby(lasting, 1) > 0), loud)


def _nearby(mask: np.ndarray, reach: int) -> np.ndarray:
    """How many frames are set within `reach` of each."""
    counts = mask.astype(np.int8)
    for shift in range(1, reach + 1):
        counts[shift:] += mask[:-shift]
        counts[:-shift] += mask[shift:]
    return counts


def endpoints(speech: np.ndarray) -> slice:
    """(T,) mask -> from the first frame of speech to the last."""
    frames = np.flatnonzero(speech)
    return slice(frames[0], frames[-1] + 1) if len(frames) else slice(0, 0)
