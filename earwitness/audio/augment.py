"""Other rooms, speeds, channels and noise for a recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from earwitness.audio.blocks import Replay, trim
from earwitness.audio.reading import resample_blocks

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


def _measure(blocks: Iterable[np.ndarray]) -> tuple[int, float, float]:
    """The count of samples, their power and their peak."""
    count, energy, peak = 0, 1e-30, 0.0
    for block in blocks:
        count, energy = count + len(block), energy + _power(block) * len(block)
        peak = max(peak, float(block.max(initial=0)), -float(block.min(initial=0)))
    return count, energy / max(count, 1), peak


def _filtered(blocks: Iterable[np.ndarray], response: np.ndarray) -> Iterator[np.ndarray]:
    """`convolve` for a stream."""
    tail = np.zeros(0, np.float32)
    for block in filter(len, blocks):
        whole = convolve(block, response)
        whole[: len(tail)] += tail
        tail = whole[len(block) :]
        yield whole[: len(block)]
    yield tail


def _noisy(blocks: Iterable[np.ndarray], noise: np.ndarray) -> Iterator[np.ndarray]:
    """The noise repeats for as long as the blocks last."""
    for block in blocks:
        yield block + (noise[: len(block)] if len(block) <= len(noise) else np.resize(noise, len(block)))
        noise = np.roll(noise, -len(block))


def change_speed(audio: Replay, rate: int, speed: float) -> Replay:
    """As a tape does, so pitch changes too."""
    return Replay(lambda: resample_blocks(audio, rate * speed, rate))


def degrade(audio: Replay, rate: int, condition: Condition, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """A copy as loud as the original, or quieter if it would clip, and with the same timing."""
    count, power, peak = _measure(audio)
    copy, own, response = audio, power, condition.room
    delay = 0 if response is None else int(np.abs(response).argmax())  # of the direct sound
    if condition.cutoff:
        taps = low_pass(condition.cutoff, rate)
        response, delay = taps if response is None else convolve(response, taps), delay + len(taps) // 2
    if response is not None:
        copy = Replay(lambda: trim(_filtered(audio, response), delay, delay + count))
        _, own, peak = _measure(copy)
    if condition.snr is not None:
        bank = _noise(condition.cutoff, rate)
        noise = bank[rng.integers(len(bank) // 2) :][:count]
        copy = Replay(
            partial(_noisy, copy, noise * (own / _power(noise) / 10 ** (condition.snr / 10)) ** 0.5)
        )
        peak = _measure(copy)[2]
    gain = min((power / own) ** 0.5, PEAK / (peak or 1))
    return (block * gain for block in copy)
