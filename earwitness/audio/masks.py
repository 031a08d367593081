"""Operations on values and masks that have one row for each frame."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_SLOT = 10  # frames averaged for the background's level
_HOLD = 15  # slots; speech dips sooner than this at every frequency, so what does not is background
_WORD = 50  # frames of a clip that is cut too tightly to have a background


def runs(mask: np.ndarray, gap: int = 1) -> list[slice]:
    """The stretches of set frames, across gaps of under `gap` frames."""
    frames = np.flatnonzero(mask)
    breaks = np.flatnonzero(np.diff(frames) > gap)
    starts, ends = np.r_[frames[:1], frames[breaks + 1]], np.r_[frames[breaks], frames[-1:]]
    return list(map(slice, starts.tolist(), (ends + 1).tolist(), strict=True))


def total(values: np.ndarray, before: int, after: int) -> np.ndarray:
    """(T,) -> the sum from `before` frames back to `after` frames on."""
    return np.convolve(values, np.ones(before + after + 1, np.float32))[after : after + len(values)]


def highest(values: np.ndarray, before: int, after: int) -> np.ndarray:
    """(T,) -> the largest from `before` frames back to `after` frames on. No value may be negative."""
    result = np.concatenate([np.zeros(before, values.dtype), values, np.zeros(after, values.dtype)])
    width = 1
    while width <= before + after:  # each pass doubles the frames that a value stands for
        shift = min(width, before + after + 1 - width)
        result, width = np.maximum(result[:-shift], result[shift:]), width + shift
    return result


def near(mask: np.ndarray, reach: int) -> np.ndarray:
    return highest(mask, reach, reach)


def lasting(mask: np.ndarray, frames: int) -> np.ndarray:
    """The runs that are at least so many frames long."""
    return highest(total(mask, 0, frames - 1) == frames, frames - 1, 0)


def background(values: np.ndarray) -> np.ndarray:
    """(T, bands) -> each band's highest floor that holds for 1.5 s. It follows a change of noise at once."""
    if len(values) < _WORD:
        return 0 * values
    padded = np.concatenate([values, values[-2 : -2 - (-len(values) % _SLOT) : -1]])
    slots = padded.reshape(-1, _SLOT, values.shape[1]).mean(axis=1)
    hold = min(_HOLD, len(slots))
    floors = np.zeros((len(slots) + hold + 1, values.shape[1]), values.dtype)
    floors[hold:-hold] = sliding_window_view(slots, hold, axis=0).min(axis=2)
    return np.repeat(sliding_window_view(floors, hold + 2, axis=0).max(axis=2), _SLOT, axis=0)[: len(values)]
