"""Frames that have been checked, with the centre and scale of each column."""

from collections.abc import Callable

import numpy as np

from earwitness.errors import InputError

_BLOCK = 4096  # frames

Moments = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # (T, d) -> each column's mean and variance


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    origin = values[0].astype(float)  # about a frame, a constant column is exactly 0
    first = second = np.zeros(len(origin))
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, len(values), _BLOCK):
            offsets = values[start : start + _BLOCK].astype(float, order="F") - origin
            first, second = first + offsets.sum(axis=0), second + np.einsum("td,td->d", offsets, offsets)
        return origin + first / len(values), second / len(values) - (first / len(values)) ** 2


def checked(values: np.ndarray) -> np.ndarray:
    """(T, d) features in float32 or float64."""
    values = np.asarray(values)
    if values.ndim != 2 or not values.size:
        raise InputError(f"features have shape {values.shape}; give frames x coefficients")
    return np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else np.float64)


def check_finite(values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise InputError("features hold NaN or infinite values; compute them again")


def check_width(width: int, means: np.ndarray) -> None:
    if np.shape(means)[-1] != width:
        raise InputError(f"frames of width {width} do not fit a mixture of {np.shape(means)[-2:]}")


class Columns:
    """(T, d) features, with each column's `centre` and `scale` (1 where it is constant)."""

    def __init__(self, values: np.ndarray, moments: Moments = _moments) -> None:
        self.values = checked(values)
        self.centre, variance = moments(self.values)
        check_finite(variance)
        self.scale = np.sqrt(np.where(variance > 0, variance, 1))

    def __len__(self) -> int:
        return len(self.values)
