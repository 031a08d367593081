"""Removing hum and whine: tones that last under all of a recording's speech."""

import numpy as np

from earwitness.audio.pitch import RATE

_SIZE = 8192  # samples in a probe: half a second, so bins of 2 Hz
_MOMENT = 640  # samples: two periods of the mains
_PROBES = 7
_WINDOW = np.hanning(_SIZE).astype(np.float32)
_GROUP = 32  # bins that share a median
_PEAK = 6  # times that median
_AUDIBLE = 0.05  # of the speech's power. Fainter hum changes next to no answer.
_TOP = 2048  # bins, up to 4 kHz


def without_hum(samples: np.ndarray, start: int, stop: int) -> np.ndarray:
    """16 kHz samples less the tones that sound from `start` to `stop`, if they are loud enough to matter."""
    if stop - start < 3 * _SIZE:  # a vowel can hold its pitch for nearly this long
        start, stop = 0, len(samples)
    if (stop := min(stop, len(samples))) < 3 * _SIZE:
        return samples
    starts = np.linspace(start, stop - _SIZE, _PROBES).astype(int)
    probes = np.array([samples[first : first + _SIZE] for first in starts], np.float32) * _WINDOW
    sizes = np.abs(np.fft.rfft(probes, norm="forward")[:, :_TOP])
    least = sizes.min(axis=0)
    lines = least > _PEAK * np.median(least.reshape(-1, _GROUP), axis=1).repeat(_GROUP)
    lines &= least > 0.6 * np.median(sizes, axis=0)  # not a note or a beep that comes and goes
    lines[:10] = False  # an offset
    power = (least[lines] ** 2).sum()
    if not power > _AUDIBLE * (sizes**2).mean(axis=0).sum():
        return samples
    # A voice on one note stops between its words, and hum does not.
    moments = samples[start : stop - (stop - start) % _MOMENT].reshape(-1, _MOMENT)
    if moments.var(axis=1).min() < power / np.mean(_WINDOW**2) / 2:
        return samples
    size = 1 << len(samples).bit_length()
    spectrum = np.fft.rfft(samples.astype(np.float32), size, norm="ortho")
    spectrum *= np.interp(np.fft.rfftfreq(size, 1 / RATE), np.arange(_TOP) * RATE / _SIZE, ~lines, right=1)
    return np.fft.irfft(spectrum, size, norm="ortho")[: len(samples)]
