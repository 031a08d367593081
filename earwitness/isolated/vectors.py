"""A clip as one vector of fixed length: raw samples, real cepstra or MFCCs."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earwitness.audio.features import dct_basis, mel_edges, triangles

LENGTH = 10_000  # samples
WINDOWS = (100, 500, 10_000)
COEFFICIENTS = 12
BANDS = 26
FLOOR = np.float32(1e-6)  # under each logarithm
_POINTS = np.linspace(0, 1, LENGTH)


def resize(samples: np.ndarray) -> np.ndarray:
    """(N,) -> (LENGTH,) by linear interpolation, keeping both ends."""
    return np.interp(_POINTS * (len(samples) - 1), np.arange(len(samples)), samples).astype(np.float32)


def magnitudes(signals: np.ndarray, window: int) -> np.ndarray:
    """(clips, LENGTH) -> (clips, frames, window // 2 + 1) |FFT| of whole frames that overlap by 10%."""
    frames = sliding_window_view(signals, window, axis=1)[:, :: window - window // 10]
    # Without a norm, numpy takes its float64 loop, which is far slower.
    return np.abs(np.fft.rfft(frames, norm="forward")) * np.float32(window)


def real_cepstra(spectra: np.ndarray) -> np.ndarray:
    """`magnitudes` -> (clips, 12 * frames): the start of each frame's ifft(log |X|)."""
    return _stacked(np.log(np.maximum(spectra, FLOOR)), _cosines(spectra.shape[-1]))


def mel_cepstra(spectra: np.ndarray, rate: int) -> np.ndarray:
    """`magnitudes` -> (clips, 12 * frames): the start of each frame's idct(log(W |X|))."""
    bands = spectra.reshape(-1, spectra.shape[-1]) @ _bank(spectra.shape[-1], rate)
    inverse = dct_basis(BANDS).T[:, :COEFFICIENTS].astype(np.float32)
    return _stacked(np.log(np.maximum(bands, FLOOR)).reshape(len(spectra), -1, BANDS), inverse)


def _stacked(logs: np.ndarray, transform: np.ndarray) -> np.ndarray:
    return (logs.reshape(-1, len(transform)) @ transform).reshape(len(logs), -1)


def _folded(weights: np.ndarray) -> np.ndarray:
    """Weights on all N bins, (N, m) -> on the first N / 2 + 1, which the others mirror."""
    half = len(weights) // 2
    weights[1:half] += weights[:half:-1]
    return weights[: half + 1].astype(np.float32, order="C")


@lru_cache(len(WINDOWS))
def _cosines(bins: int) -> np.ndarray:
    size = 2 * (bins - 1)
    return _folded(np.cos(2 * np.pi / size * np.outer(np.arange(size), np.arange(COEFFICIENTS))) / size)


@lru_cache(len(WINDOWS))
def _bank(bins: int, rate: int) -> np.ndarray:
    """Triangles over every FFT bin: from 0 Hz to the sampling rate itself, not to half of it."""
    size = 2 * (bins - 1)
    return _folded(triangles(mel_edges(BANDS, rate), np.arange(size) * rate / size).T)


def squared_distances(first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
    """(n, d), (m, d) -> (n, m). Centre the vectors first: an offset costs float32 its digits."""
    second = first if second is None else second
    return np.vecdot(first, first)[:, None] + np.vecdot(second, second) - 2 * (first @ second.T)
