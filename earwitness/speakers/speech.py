"""A recording's speech as rows of bytes, one per 10 ms: what voices are fitted to, and stored as.

A row holds the level in each of FILTERS triangular filters, then PITCH, VOICING and SPOKEN.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from earwitness.audio import pitch
from earwitness.audio.blocks import Replay, framewise, recut, trim
from earwitness.audio.detection import DECIBEL, voice_frames
from earwitness.audio.features import COURSE, LEAST_POWER, split_frames, triangles
from earwitness.audio.pitch import RATE
from earwitness.audio.reading import replay_audio, resample_blocks
from earwitness.audio.sources import Source, name_of
from earwitness.errors import InputError

LOWEST_RATE = 8000  # Hz
FILTERS = 48
EDGES = np.geomspace(700 + 40, 700 + 7800, FILTERS + 2) - 700  # Hz: 40 to 7,800, evenly spaced in mels
PITCH, VOICING, SPOKEN = range(FILTERS, FILTERS + 3)  # SPOKEN is 0 in a row that is only beside speech
STEP, ZERO = 0.4 * DECIBEL, 165  # a level's unit, and the level of the recording's mean speech power

_STRETCH_SECONDS = 300  # analysed together; only their rows are kept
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


def read_speech(source: Source, seconds: float | None = None) -> Speech:
    """The speech in a recording of any length, played so that it lasts `seconds` if those are given."""
    audio, rate = replay_audio(source)
    if seconds:
        played = round(sum(map(len, audio)) / seconds)
        rate = max(played, min(rate, LOWEST_RATE))  # slowing a copy must not get it refused
        audio = Replay(partial(resample_blocks, audio, played, rate))
    if rate < LOWEST_RATE:
        remedy = f"record at {LOWEST_RATE} Hz or more"
        raise InputError(f"{name_of(source)}: {rate} Hz is too low to tell voices apart; {remedy}")
    blocks = resample_blocks(_levelled(audio), rate, RATE)
    stretches = groupby(enumerate(recut(blocks, 5 * RATE, 0)), lambda block: block[0] * 5 // _STRETCH_SECONDS)
    parts = [part for _, own in stretches if (part := _stretch(map(itemgetter(1), own), rate)).frames]
    if len(parts) < 2:
        return parts[0] if parts else _NOTHING
    return Speech(
        np.concatenate([part.rows for part in parts]), max(parts, key=lambda part: part.frames).band
    )


def _stretch(blocks: Iterator[np.ndarray], rate: int) -> Speech:
    """The speech in a stream at RATE, which was recorded at `rate`."""
    measures = framewise(_measure, blocks, _SIZE, COURSE.frame_samples(RATE)[1], _BLOCK)
    power, (pitches, voicing, loudness) = measures[:, :FILTERS], measures[:, FILTERS:].T
    spoken = voice_frames(np.log(np.maximum(loudness, LEAST_POWER)), power[:, : NARROW.high], voicing)
    if not spoken.any():
        return _NOTHING
    spectrum, rows = power.mean(axis=0, where=spoken[:, None]), []
    kept = np.flatnonzero(np.convolve(spoken, np.ones(5), "same"))  # deltas reach two frames each way
    for part in np.array_split(kept, 1 + len(kept) // (8 * _BLOCK)):
        levels = np.log(power[part] / spectrum[: NARROW.high].mean() + 1e-20) / STEP + ZERO
        columns = np.column_stack([levels, pitches[part], 255 * voicing[part], spoken[part]])
        rows.append(np.rint(columns).clip(0, 255).astype(np.uint8))
    return Speech(np.concatenate(rows), _band(spectrum, rate))


def analyse(samples: np.ndarray, rate: int) -> Speech:
    """The speech in mono samples."""
    if samples.ndim != 1:
        raise InputError(f"samples of shape {samples.shape} are not one channel; mix down")
    return read_speech((samples, rate))


def _levelled(audio: Replay) -> Iterator[np.ndarray]:
    """The samples without the zeros at their ends, their offset or their scale, so that none matters."""
    start, stop, at, peak, total = 0, 0, 0, 0.0, 0.0
    for block in audio:
        if (sound := block != 0).any():
            start = start if stop else at + int(sound.argmax())
            stop = at + len(sound) - int(sound[::-1].argmax())
            peak, total = max(peak, float(block.max()), -float(block.min())), total + float(block.sum())
        at += len(block)
    return (block / peak - total / peak / (stop - start) for block in trim(audio, start, stop))


def _measure(samples: np.ndarray) -> np.ndarray:
    """Each frame's filter powers, pitch, voicing and loudness."""
    frames = split_frames(samples, _SIZE, COURSE.frame_samples(RATE)[1])
    power = np.abs(np.fft.rfft(frames * _WINDOW, norm="forward")) ** 2 @ _BANK
    pitches, voicing = pitch.track(pitch.thin_frames(samples, len(frames), _SIZE))
    return np.column_stack([power[:, :-1], pitches.astype(np.float32), voicing, power[:, -1]])


def _band(spectrum: np.ndarray, rate: int) -> Band:
    """The widest band that the mean spectrum fills. A telephone call may be saved at any rate."""
    levels = np.log(spectrum + 1e-30) / DECIBEL
    middle = levels[24:32].mean()  # 1.8 to 3.1 kHz
    if rate > 2 * EDGES[-1] and levels[42:46].mean() > middle - 30:  # 5.5 to 7 kHz
        return WIDE
    if levels[1:3].max() < levels[6:12].mean() - 28:  # under 200 Hz, against 300 to 700 Hz
        return TELEPHONE
    return NARROW if levels[NARROW.high - 1] > levels[NARROW.high - 4] - 6 else LOW_PASSED
