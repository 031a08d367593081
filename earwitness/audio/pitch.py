"""Pitch, as the comb of harmonics that best fits each frame's low spectrum."""

import numpy as np

from earwitness.audio.features import split_frames

RATE = 16_000  # Hz
PITCHES = np.geomspace(60, 420, 96)  # Hz
_THIN = 4  # harmonics under 2 kHz are enough, so four samples become one
_LENGTH, _SIZE = 200, 256  # a frame of 50 ms, and its FFT, in thinned samples
HERTZ = np.fft.rfftfreq(_SIZE, _THIN / RATE)  # of each bin
_WINDOW = np.hanning(_LENGTH).astype(np.float32)


def _combs() -> np.ndarray:
    """(bins, pitches): positive on a pitch's harmonics, negative between, and fading upwards."""
    hertz = HERTZ[:, None]
    harmonic = hertz / PITCHES
    teeth = np.cos(2 * np.pi * harmonic) * np.select([harmonic > 0.75, harmonic > 0.25], [1, 0.5])
    combs = teeth * np.sqrt((1 - hertz / hertz[-1]) / np.maximum(hertz, 100))
    return (combs / np.linalg.norm(combs.clip(0), axis=0)).astype(np.float32)


_COMBS = _combs()


def thin_frames(samples: np.ndarray, count: int, length: int) -> np.ndarray:
    """16 kHz samples -> `count` frames for `spectra`, centred on frames of `length` samples, 10 ms apart."""
    step, lead = RATE // 100 // _THIN, (_LENGTH - length // _THIN) // 2
    thinned = np.zeros((count - 1) * step + _LENGTH, np.float32)
    whole = len(samples) // _THIN
    for phase in range(_THIN):
        thinned[lead : lead + whole] += samples[phase::_THIN][:whole]
    return split_frames(thinned, _LENGTH, step)


def spectra(frames: np.ndarray) -> np.ndarray:
    """`thin_frames` -> their complex (T, bins) spectra, up to 2 kHz."""
    return np.fft.rfft(frames * _WINDOW, _SIZE, norm="forward")


def track(magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's index in PITCHES, and how well that fits: about 0.1 for noise, and 0.5 for a vowel."""
    fits = np.sqrt(magnitudes) @ _COMBS
    return fits.argmax(axis=1), fits.max(axis=1) / (np.sqrt(magnitudes.sum(axis=1)) + 1e-20)
