"""Where the speech is. Every threshold is relative to the clip itself, so volume does not matter."""

import numpy as np

from earwitness.audio.features import COURSE, LEAST_POWER, split_frames

DECIBEL = np.log(10) / 10  # in units of natural log power
_EDGE = 3  # frames beside digital silence, which are partly silent themselves


def frame_levels(samples: np.ndarray, rate: int) -> np.ndarray:
    """(N,) -> (T,) natural log power of the frames that `mfcc` makes, with any offset removed."""
    frames = split_frames(samples, *COURSE.frame_samples(rate))
    return np.log(np.maximum(frames.var(axis=1), LEAST_POWER))


def speech_frames(levels: np.ndarray, depth: float = 35, margin: float = 4) -> np.ndarray:
    """(T,) mask of the frames within `depth` dB of the loudest and `margin` dB over the background.

    `levels` is natural log power: `frame_levels`, or column 0 of MFCCs. Only digital silence has no speech.
    """
    silent = levels < np.log(LEAST_POWER) + 1
    if silent.all():
        return ~silent
    near = np.convolve(silent, np.ones(2 * _EDGE + 1))[_EDGE:-_EDGE] > 0
    heard = np.sort(levels[~silent if near.all() else ~near])
    background, peak = heard[len(heard) // 10], heard[-1]
    above = min(background + margin * DECIBEL, (background + peak) / 2)
    return ~silent & (levels >= max(peak - depth * DECIBEL, above))


def endpoints(speech: np.ndarray) -> slice:
    """From the first frame of speech to the last."""
    frames = np.flatnonzero(speech)
    return slice(frames[0], frames[-1] + 1) if len(frames) else slice(0, 0)
