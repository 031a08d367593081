"""MFCCs, one array function per stage. The default recipe is the course's."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from earwitness.audio.blocks import framewise
from earwitness.audio.sources import Source
from earwitness.workers import LOCAL

FULL_SCALE = 32768  # features are of samples on the 16-bit scale
LEAST_POWER = float(np.finfo(np.float64).eps)  # stands in for zero under the logarithm
_BLOCK = 256  # frames whose spectra fit the cache together
_KALDI_RATE, _KALDI_SIZE = 16_000, 512  # Hz, and points in the FFT
_PART = 32 * _BLOCK  # frames for one thread


@dataclass(frozen=True)
class Recipe:
    frame_seconds: float = 0.025
    step_seconds: float = 0.010
    pre_emphasis: float = 0.97
    hamming: bool = False
    filters: int = 26
    coefficients: int = 13
    lifter: int = 22
    cepstral: bool = True  # or else the log bands themselves follow the energy

    def frame_samples(self, rate: int) -> tuple[int, int]:
        """A frame's length and step, rounded half up."""
        return int(self.frame_seconds * rate + 0.5), int(self.step_seconds * rate + 0.5)


COURSE = Recipe()


def count_frames(samples: int, length: int, step: int) -> int:
    """Frames that cover every sample; the last may need padding."""
    return 1 + max(0, -(-(samples - length) // step))


def split_frames(samples: np.ndarray, length: int, step: int) -> np.ndarray:
    """(N,) -> a read-only (frames, length) view, with the tail padded with zeros."""
    count = count_frames(len(samples), length, step)
    padded = np.zeros((count - 1) * step + length, samples.dtype)
    padded[: len(samples)] = samples[: len(padded)]
    return as_strided(padded, (count, length), (step * padded.itemsize, padded.itemsize), writeable=False)


def emphasise(samples: np.ndarray, start: int, stop: int, factor: float) -> np.ndarray:
    """`x[n] - factor * x[n - 1]` for n from `start` to `stop`."""
    part = samples[start:stop].astype(np.float32)
    part[1:] -= np.float32(factor) * part[:-1]
    if start:
        part[:1] -= np.float32(factor) * samples[start - 1]
    return part


def mel_edges(filters: int, top: float) -> np.ndarray:
    """`filters + 2` frequencies in Hz, from 0 to `top`, evenly spaced in mels."""
    return 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + top / 700), filters + 2) / 2595) - 1)


def triangles(edges: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(filters, points) unit-peak triangles: each spans three neighbouring edges."""
    low, peak, high = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    with np.errstate(divide="ignore", invalid="ignore"):  # low filters can share an edge
        sides = np.where(points < peak, (points - low) / (peak - low), (high - points) / (high - peak))
    return np.where((low <= points) & (points < high), sides, 0)


def dct_basis(size: int) -> np.ndarray:
    """The orthonormal DCT-II as a matrix: `x @ basis` transforms rows, and `x @ basis.T` undoes it."""
    basis = np.sqrt(2 / size) * np.cos(np.pi / size * np.outer(np.arange(size) + 0.5, np.arange(size)))
    basis[:, 0] /= np.sqrt(2)
    return basis


@lru_cache(16)
def _matrices(recipe: Recipe, rate: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Power spectrum -> bands, and log bands -> cepstra. An extra last band is the frame's energy."""
    edges = np.floor((size + 1) * mel_edges(recipe.filters, rate / 2) / rate)
    bins = np.arange(size // 2 + 1)
    bank = np.vstack([triangles(edges, bins), np.ones(len(bins))]).T * FULL_SCALE**2 / size
    if not recipe.cepstral:
        return np.ascontiguousarray(bank, np.float32), np.roll(np.eye(recipe.filters + 1), 1, axis=1)
    lift = 1 + recipe.lifter / 2 * np.sin(np.pi * np.arange(recipe.coefficients) / max(recipe.lifter, 1))
    cosines = np.zeros((recipe.filters + 1, recipe.coefficients))
    cosines[:-1, 1:] = (dct_basis(recipe.filters)[:, : recipe.coefficients] * lift)[:, 1:]
    cosines[-1, 0] = 1
    return np.ascontiguousarray(bank, np.float32), cosines


def mfcc(samples: np.ndarray, rate: int, recipe: Recipe = COURSE) -> np.ndarray:
    """Mono samples, full scale at 1 -> float32 (frames, coefficients). Column 0 is log energy."""
    length, step = recipe.frame_samples(rate)
    size = max(512, 1 << (length - 1).bit_length())  # never shorter than the frame
    bank, cosines = _matrices(recipe, rate, size)
    window = np.hamming(length).astype(np.float32) if recipe.hamming else np.float32(1)
    count = count_frames(len(samples), length, step)

    def compute(first: int) -> list[np.ndarray]:
        padded, blocks = np.zeros((min(count, _BLOCK), size), np.float32), []
        for start in range(first, min(first + _PART, count), _BLOCK):
            part = emphasise(samples, start * step, (start + _BLOCK - 1) * step + length, recipe.pre_emphasis)
            frames = split_frames(part, length, step)
            np.multiply(frames, window, out=padded[: len(frames), :length])
            # Without a norm, numpy takes its float64 loop, which is far slower.
            squares = np.fft.rfft(padded[: len(frames)], norm="forward").view(np.float32)
            np.square(squares, out=squares)
            bands = (squares[:, ::2] + squares[:, 1::2]) @ bank * size**2
            blocks.append(np.log(np.where(bands > 0, bands, np.float32(LEAST_POWER))) @ cosines)
        return blocks

    parts = LOCAL.map(compute, range(0, count, _PART))
    return np.concatenate([block for part in parts for block in part], dtype=np.float32)


@cache
def _kaldi_bank(bands: int) -> np.ndarray:
    """Kaldi's filters: triangles on the mel scale, from 20 Hz up."""
    mels = np.log1p(np.fft.rfftfreq(_KALDI_SIZE, 1 / _KALDI_RATE) / 700)
    edges = np.linspace(np.log1p(20 / 700), mels[-1], bands + 2)
    return np.ascontiguousarray(triangles(edges, mels).T * _KALDI_SIZE**2, np.float32)


def filter_banks(samples: np.ndarray, bands: int, hamming: bool = False) -> np.ndarray:
    """16 kHz samples -> (frames, bands), as Kaldi's `compute-fbank-feats` gives them without dither."""
    length, step = COURSE.frame_samples(_KALDI_RATE)
    frames = split_frames(samples, length, step)[: max(1, 1 + (len(samples) - length) // step)]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= np.float32(COURSE.pre_emphasis) * np.hstack([frames[:, :1], frames[:, :-1]])
    frames *= np.hamming(length) if hamming else np.hanning(length) ** 0.85
    power = np.abs(np.fft.rfft(frames, _KALDI_SIZE, norm="forward")) ** 2
    return np.log(np.maximum(power @ _kaldi_bank(bands), np.finfo(np.float32).eps))


def read_mfcc(source: Source, rate: int) -> np.ndarray:
    """The course's MFCCs of a recording of any length, at `rate` Hz."""
    from earwitness.audio.reading import stream_audio  # stored features need no decoder

    blocks = stream_audio(source, rate)
    return framewise(lambda part: mfcc(part, rate), blocks, *COURSE.frame_samples(rate), 2 * _PART - 2)
