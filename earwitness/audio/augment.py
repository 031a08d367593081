"""Other rooms, speeds, channels and noise for a recording."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from earwitness.audio.reading import resample

NARROWBAND_HZ = (3400, 3800)  # a telephone line; audio resampled to 8 kHz
PEAK = 0.999


@dataclass(frozen=True)
class Condition:
    """What happens to one copy."""

    room: np.ndarray | None = None  # an impulse response, at the recording's rate
    cutoff: int | None = None  # Hz
    snr: float | None = None  # dB


def simulate_room(rate: int, rng: np.random.Generator) -> np.ndarray:
    """A direct sound and a diffuse tail that falls by 60 dB in 0.2 to 0.8 s."""
    count = int(rng.uniform(0.2, 0.8) * rate)
    room = rng.standard_normal(count, np.float32) * np.exp(np.linspace(0, -6.9, count, dtype=np.float32))
    room[: rate // 400] = 0  # the first reflection takes a few milliseconds
    room[0] = np.sqrt(_power(room) * count) * 10 ** (rng.uniform(-6, 6) / 20)  # direct against reverberant
    return room


@lru_cache(16)
def low_pass(cutoff: int, rate: int) -> np.ndarray:
    """A linear-phase filter that is 80 dB down 160 Hz above `cutoff`."""
    times = np.arange(-(rate // 125), rate // 125 + 1)
    taps = np.sinc(2 * cutoff / rate * times) * np.kaiser(len(times), 8)
    return (taps / taps.sum()).astype(np.float32)


def convolve(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    """The full convolution, by overlap-add. scipy.signal takes longer to import than a small job to run."""
    size = max(1 << (2 * len(response)).bit_length(), 4096)
    hop = size - len(response)
    blocks: np.ndarray = np.zeros((-(-len(samples) // hop) + 1, size), np.float32)
    whole, rest = divmod(len(samples), hop)
    blocks[:whole, :hop] = samples[: whole * hop].reshape(whole, hop)
    blocks[whole, :rest] = samples[whole * hop :]
    spectra = np.fft.rfft(blocks[:-1], norm="forward")  # with a norm, numpy stays in float32
    spectra *= np.fft.rfft(response, size, norm="forward") * size**2
    np.fft.irfft(spectra, out=blocks[:-1])
    blocks[1:, : len(response)] += blocks[:-1, hop:]
    return blocks[:, :hop].ravel()[: len(samples) + len(response) - 1]


@lru_cache(8)
def _noise(cutoff: int | None, rate: int) -> np.ndarray:
    """White noise within the channel's band. Cutting pieces from it is quicker than drawing anew."""
    noise = np.random.default_rng(0).standard_normal(1 << 19, np.float32)
    return convolve(noise, low_pass(cutoff, rate)) if cutoff else noise


def _power(samples: np.ndarray) -> float:
    return max(float(np.square(samples).sum()) / max(len(samples), 1), 1e-30)


def change_speed(samples: np.ndarray, rate: int, speed: float) -> np.ndarray:
    """As a tape does, so pitch changes too."""
    return resample(samples, rate * speed, rate)


def degrade(samples: np.ndarray, rate: int, condition: Condition, rng: np.random.Generator) -> np.ndarray:
    """A copy as loud as the original, or quieter if it would clip, and with the same timing."""
    copy, response = samples, condition.room
    delay = 0 if response is None else int(np.abs(response).argmax())  # of the direct sound
    if condition.cutoff:
        taps = low_pass(condition.cutoff, rate)
        response, delay = taps if response is None else convolve(response, taps), delay + len(taps) // 2
    if response is not None:
        copy = convolve(copy, response)[delay : delay + len(copy)]
    power = _power(samples)
    copy = copy * (power / _power(copy)) ** 0.5
    if condition.snr is not None:
        bank = _noise(condition.cutoff, rate)
        noise = bank[rng.integers(len(bank) // 2) :]
        noise = noise[: len(copy)] if len(copy) <= len(noise) else np.resize(noise, len(copy))
        copy += noise * (power / _power(noise) / 10 ** (condition.snr / 10)) ** 0.5
    peak = float(np.abs(copy).max(initial=0))
    return copy * (PEAK / peak) if peak > PEAK else copy
