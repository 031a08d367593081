"""A recording's speech as rows of bytes, one per 10 ms: what voices are fitted to, and stored as.

A row holds the level in each of FILTERS triangular filters, then PITCH, VOICING and SPOKEN.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earwitness.audio import pitch
from earwitness.audio.endpoints import DECIBEL, endpoints, speech_frames
from earwitness.audio.features import COURSE, LEAST_POWER, split_frames, triangles
from earwitness.audio.pitch import RATE
from earwitness.audio.reading import read_audio, resample
from earwitness.errors import InputError

LOWEST_RATE = 8000  # Hz
FILTERS = 48
EDGES = np.geomspace(700 + 40, 700 + 7800, FILTERS + 2) - 700  # Hz: 40 to 7,800, evenly spaced in mels
PITCH, VOICING, SPOKEN = range(FILTERS, FILTERS + 3)  # SPOKEN is 0 in a row that is only beside speech
STEP, ZERO = 0.4 * DECIBEL, 165  # a level's unit, and the level of the recording's mean speech power
LEAST_FRAMES = 8  # of speech; the shortest words have more

_SIZE = 512  # samples in a frame
_BLOCK = 512  # frames whose spectra fit the cache together
_WINDOW = np.kaiser(_SIZE, 7).astype(np.float32)  # it leaks little, so an empty band shows as empty


class Band(NamedTuple):
    """The filters from `low` up to, but not including, `high`."""

    low: int
    high: int

    def holds(self, other: "Band") -> bool:
        return self.low <= other.low and other.high <= self.high

    def overlap(self, other: "Band") -> "Band":
        return Band(max(self.low, other.low), min(self.high, other.high))

    def __str__(self) -> str:
        return f"{EDGES[self.low]:.0f}-{EDGES[self.high + 1]:.0f} Hz"


WIDE, NARROW, LOW_PASSED, TELEPHONE = Band(0, FILTERS), Band(0, 35), Band(0, 33), Band(6, 33)
BANDS = (WIDE, NARROW, LOW_PASSED, TELEPHONE)  # each holds the next


@dataclass(frozen=True, eq=False)
class Speech:
    rows: np.ndarray  # uint8 (T, SPOKEN + 1); T is 0 if nobody spoke
    band: Band = WIDE  # what the sample rate and the channel let through
    copy: bool = False  # made by augmentation

    @property
    def frames(self) -> int:
        return int(np.count_nonzero(self.rows[:, SPOKEN]))

    @property
    def seconds(self) -> float:
        return self.frames * COURSE.step_seconds


_NOTHING = Speech(np.empty((0, SPOKEN + 1), np.uint8))


def _bank() -> np.ndarray:
    """Power spectrum -> pre-emphasised filters, and a last column for loudness that leaves out hum."""
    hertz = np.fft.rfftfreq(_SIZE, 1 / RATE)
    filters = triangles(EDGES, hertz)
    emphasis = np.abs(1 - COURSE.pre_emphasis * np.exp(2j * np.pi * hertz / RATE)) ** 2
    loudness = (hertz > 90) & (hertz < 3900)
    return np.vstack([filters / filters.sum(axis=1)[:, None] * emphasis, loudness]).T.astype(np.float32)


_BANK = _bank()


def read_speech(path: str | Path, seconds: float | None = None) -> Speech:
    """The speech in an audio file, played so that it lasts `seconds` if those are given."""
    samples, rate = read_audio(path)
    if seconds:
        played = round(len(samples) / seconds)
        rate = max(played, min(rate, LOWEST_RATE))  # slowing a copy must not get it refused
        samples = resample(samples, played, rate)
    try:
        return analyse(samples, rate)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def analyse(samples: np.ndarray, rate: int) -> Speech:
    """The speech in mono samples. Neither their scale nor zeros at their ends change the result."""
    if rate < LOWEST_RATE:
        raise InputError(f"{rate} Hz is too low to tell voices apart; record at {LOWEST_RATE} Hz or more")
    if samples.ndim != 1 or not np.isfinite(samples).all():
        raise InputError(f"samples of shape {samples.shape} are not one channel of finite values; mix down")
    sound = samples != 0
    if not sound.any():
        return _NOTHING
    samples = samples[sound.argmax() : len(sound) - sound[::-1].argmax()].astype(np.float32)
    samples /= max(samples.max(), -samples.min())
    samples -= samples.mean()
    power, pitches, voicing = _measure(resample(samples, rate, RATE))
    spoken = _spoken(np.log(np.maximum(power[:, -1], LEAST_POWER)))
    if spoken.sum() < LEAST_FRAMES or not _is_voice(power[spoken, : NARROW.high], voicing[spoken]):
        return _NOTHING
    spectrum = power[spoken, :FILTERS].mean(axis=0)
    kept = np.convolve(spoken, np.ones(5), "same") > 0  # deltas reach two frames each way
    levels = np.log(power[kept, :FILTERS] / spectrum[: NARROW.high].mean() + 1e-20) / STEP + ZERO
    rows = np.column_stack([levels, pitches[kept], 255 * voicing[kept], spoken[kept]])
    return Speech(np.rint(rows).clip(0, 255).astype(np.uint8), _band(spectrum, rate))


def _measure(samples: np.ndarray) -> list[np.ndarray]:
    """Each frame's filter powers, pitch and voicing."""
    frames = split_frames(samples, _SIZE, COURSE.frame_samples(RATE)[1])
    thinned, blocks = pitch.thin_frames(samples, len(frames), _SIZE), []
    for start in range(0, len(frames), _BLOCK):
        block = slice(start, start + _BLOCK)
        power = np.abs(np.fft.rfft(frames[block] * _WINDOW, norm="forward")) ** 2
        blocks.append((power @ _BANK, *pitch.track(thinned[block])))
    return [np.concatenate(column) for column in zip(*blocks, strict=True)]


def _spoken(levels: np.ndarray) -> np.ndarray:
    """Mask of speech. Faint ends go first: taken for the background, they would let the real one in."""
    sound, spoken = endpoints(levels > levels.max() - 45 * DECIBEL), np.zeros(len(levels), bool)
    spoken[sound] = speech_frames(levels[sound], margin=3)
    return spoken


def _is_voice(power: np.ndarray, voicing: np.ndarray) -> bool:
    """Speech has harmonics (noise has none), a broad spectrum (unlike a beep), and changes (unlike hum)."""
    spectrum = power.mean(axis=0)
    harmonic = np.sort(voicing)[-max(3, len(voicing) // 20)] > 0.19
    broad = (spectrum > 1e-3 * spectrum.max()).sum() > 16
    runs = power[: len(power) // 4 * 4].reshape(-1, 4, len(spectrum)).mean(axis=1)  # of 40 ms
    shapes = np.log(runs + 1e-3 * spectrum.mean() + 1e-30)
    changing = (shapes - shapes.mean(axis=1, keepdims=True)).std(axis=0).mean() > 0.25
    return bool(harmonic and broad and changing)


def _band(spectrum: np.ndarray, rate: int) -> Band:
    """The widest band that the mean spectrum fills. A telephone call may be saved at any rate."""
    levels = np.log(spectrum + 1e-30) / DECIBEL
    middle = levels[24:32].mean()  # 1.8 to 3.1 kHz
    if rate > 2 * EDGES[-1] and levels[42:46].mean() > middle - 30:  # 5.5 to 7 kHz
        return WIDE
    if levels[1:3].max() < levels[6:12].mean() - 28:  # under 200 Hz, against 300 to 700 Hz
        return TELEPHONE
    return NARROW if levels[NARROW.high - 1] > levels[NARROW.high - 4] - 6 else LOW_PASSED
