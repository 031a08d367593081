"""A recording's speech as rows of bytes, one per 10 ms: what voices are fitted to, and stored as.

A row holds the level in each of FILTERS triangular filters, then PITCH, VOICING and SPOKEN.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from earwitness.audio.blocks import Replay, framewise, recut, trim
from earwitness.audio.detection import DECIBEL, voice_frames
from earwitness.audio.features import COURSE, LEAST_POWER, count_frames, split_frames, triangles
from earwitness.audio.masks import near
from earwitness.audio.pitch import RATE
from earwitness.audio.reading import replay_audio, resample_blocks
from earwitness.audio.sounds import Sounds, cleaned
from earwitness.audio.sources import Source, name_of
from earwitness.errors import InputError
from earwitness.speakers.embedder import Embedder

LOWEST_RATE = 8000  # Hz
FILTERS = 48
EDGES = np.geomspace(700 + 40, 700 + 7800, FILTERS + 2) - 700  # Hz: 40 to 7,800, evenly spaced in mels
PITCH, VOICING, SPOKEN = range(FILTERS, FILTERS + 3)  # SPOKEN is 0 in a row that is only beside speech
LEVEL_STEP, MEAN_LEVEL = (
    0.4 * DECIBEL,
    165,
)  # a level's unit, and the level of the recording's mean speech power

_STRETCH_SECONDS = 120  # analysed together; only their rows are kept
VECTOR_FRAMES = 400  # the most that one of a network's vectors is of
_BREATH_FRAMES = 15  # frames
_USUAL_LEVEL = 0.05  # of full scale
_NO_VECTORS = np.empty((0, 0), np.float32)
_HOP = COURSE.frame_samples(RATE)[1]
_SIZE = 512  # samples in a frame
_BLOCK = 512  # frames whose spectra fit the cache together
_WINDOW = np.kaiser(_SIZE, 7).astype(np.float32)  # it leaks little, so an empty band shows as empty


class Band(NamedTuple):
    """The filters from `low` up to, but not including, `high`."""

    low: int
    high: int

    def holds(self, other: Band) -> bool:
        return self.low <= other.low and other.high <= self.high

    def overlap(self, other: Band) -> Band:
        return Band(max(self.low, other.low), min(self.high, other.high))

    def __str__(self) -> str:
        return f"{EDGES[self.low]:.0f}-{EDGES[self.high + 1]:.0f} Hz"


WIDE, EIGHT_KHZ, NARROW, LOW_PASSED = (Band(0, high) for high in (FILTERS, 36, 35, 33))
TELEPHONE = Band(6, 33)
BANDS = (WIDE, EIGHT_KHZ, NARROW, LOW_PASSED, TELEPHONE)  # each holds the next


@dataclass(frozen=True, eq=False)
class Speech:
    rows: np.ndarray  # uint8 (T, SPOKEN + 1); T is 0 if nobody spoke
    band: Band = WIDE  # what the sample rate and the channel let through
    copy: bool = False  # made by augmentation
    # (pieces, width): a pretrained network's unit vector for each equal piece of the rows, or none
    vectors: np.ndarray = field(default_factory=lambda: _NO_VECTORS)
    voices: int = 1  # how many it seems to hold, if they were counted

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


@dataclass(frozen=True)
class Stretch:
    """Up to two minutes of a recording, measured in frames of 10 ms."""

    samples: np.ndarray  # at RATE, with the recording's peak at 1
    first: int  # its first frame's place in the recording
    power: np.ndarray  # (T, FILTERS)
    levels: np.ndarray  # (T,) log loudness
    sounds: Sounds
    recorded: int  # Hz

    def rows(self, frames: np.ndarray, spoken: np.ndarray) -> np.ndarray:
        """The rows of these frames, at levels relative to those that the mask `spoken` picks from them."""
        unit, rows = self.power[frames[spoken], : NARROW.high].mean(), []
        for part, said in zip(
            *(np.array_split(a, 1 + len(a) // (8 * _BLOCK)) for a in (frames, spoken)), strict=True
        ):
            levels = np.log(self.power[part] / unit + 1e-20) / LEVEL_STEP + MEAN_LEVEL
            columns = np.column_stack(
                [levels, self.sounds.pitches[part], 255 * self.sounds.voicing[part], said]
            )
            rows.append(np.rint(columns).clip(0, 255).astype(np.uint8))
        return np.concatenate(rows)

    def band(self, frames: np.ndarray) -> Band:
        return _band(self.power[frames].mean(axis=0), self.recorded)

    def audio(self, frames: np.ndarray) -> np.ndarray:
        """The middle 10 ms of each of these frames, joined and brought to a usual level."""
        places = (frames[:, None] * _HOP + np.arange(_HOP) + (_SIZE - _HOP) // 2).ravel()
        samples = self.samples.take(places, mode="clip")
        return samples * (_USUAL_LEVEL / (samples.std() + 1e-20))


def read_stretches(source: Source, seconds: float | None = None) -> Iterator[Stretch]:
    """A recording of any length, played so that it lasts `seconds` if those are given."""
    audio, rate = replay_audio(source)
    if seconds:
        played = round(sum(map(len, audio)) / seconds)
        rate = max(played, min(rate, LOWEST_RATE))  # slowing a copy must not get it refused
        audio = Replay(partial(resample_blocks, audio, played, rate))
    if rate < LOWEST_RATE:
        remedy = f"record at {LOWEST_RATE} Hz or more"
        raise InputError(f"{name_of(source)}: {rate} Hz is too low to tell voices apart; {remedy}")
    start, blocks = _levelled(audio)
    first = round(start / rate / COURSE.step_seconds)
    for part in recut(resample_blocks(blocks, rate, RATE), _STRETCH_SECONDS * RATE, 0):
        samples, sounds = cleaned(part, count_frames(len(part), _SIZE, _HOP), _SIZE)
        measures = framewise(_measure, [samples], _SIZE, _HOP, _BLOCK)
        levels = np.log(np.maximum(measures[:, FILTERS], LEAST_POWER))
        yield Stretch(samples, first, measures[:, :FILTERS], levels, sounds, rate)
        first += len(part) // _HOP


def read_speech(source: Source, seconds: float | None = None, model: Embedder | None = None) -> Speech:
    """One voice's speech in a recording of any length, with a pretrained `model`'s vectors if it is given."""
    return joined([speech_of(stretch, model) for stretch in read_stretches(source, seconds)])


def joined(parts: Sequence[Speech]) -> Speech:
    parts = [part for part in parts if part.frames]
    if len(parts) < 2:
        return parts[0] if parts else _NOTHING
    band = max(parts, key=lambda part: part.frames).band
    vectors = np.concatenate([part.vectors for part in parts])
    return Speech(np.concatenate([part.rows for part in parts]), band, vectors=vectors)


def speech_of(stretch: Stretch, model: Embedder | None) -> Speech:
    spoken = voice_frames(stretch.levels, stretch.sounds)
    if not spoken.any():
        return _NOTHING
    kept = np.flatnonzero(near(spoken, 2))  # deltas reach two frames each way
    speech = Speech(stretch.rows(kept, spoken[kept]), stretch.band(np.flatnonzero(spoken)))
    if not model:
        return speech
    # The networks were trained on speech with its short pauses.
    heard = np.flatnonzero(
        near(spoken, _BREATH_FRAMES) & (spoken | ~stretch.sounds.tonal & ~stretch.sounds.bang)
    )
    pieces = np.array_split(heard, -(-len(heard) // VECTOR_FRAMES))
    return replace(speech, vectors=model.embed([stretch.audio(piece) for piece in pieces]))


def analyse(samples: np.ndarray, rate: int) -> Speech:
    """The speech in mono samples."""
    if samples.ndim != 1:
        raise InputError(f"samples of shape {samples.shape} are not one channel; mix down")
    return read_speech((samples, rate))


def _levelled(audio: Replay) -> tuple[int, Iterator[np.ndarray]]:
    """Where the sound starts, and its samples without end zeros, offset or scale, so that none matters."""
    start, stop, at, peak, total = 0, 0, 0, 0.0, 0.0
    for block in audio:
        if (sound := block != 0).any():
            start = start if stop else at + int(sound.argmax())
            stop = at + len(sound) - int(sound[::-1].argmax())
            peak, total = max(peak, float(block.max()), -float(block.min())), total + float(block.sum())
        at += len(block)
    return start, (block / peak - total / peak / (stop - start) for block in trim(audio, start, stop))


def _measure(samples: np.ndarray) -> np.ndarray:
    """Each frame's filter powers, and its loudness."""
    frames = split_frames(samples, _SIZE, _HOP)
    return np.abs(np.fft.rfft(frames * _WINDOW, norm="forward")) ** 2 @ _BANK


def _band(spectrum: np.ndarray, rate: int) -> Band:
    """The widest band that the mean spectrum fills. A telephone call may be saved at any rate."""
    levels = np.log(spectrum + 1e-30) / DECIBEL
    middle = levels[24:32].mean()  # 1.8 to 3.1 kHz
    if rate > 2 * EDGES[-1] and levels[42:46].mean() > middle - 30:  # 5.5 to 7 kHz
        return WIDE
    if levels[1:3].max() < levels[6:12].mean() - 28:  # under 200 Hz, against 300 to 700 Hz
        return TELEPHONE
    # From one filter to the next, a voice's level seldom falls by 8 dB, and then it does not go on falling.
    falls = -np.diff(levels[LOW_PASSED.high : EIGHT_KHZ.high])
    return LOW_PASSED if falls[0] > 8 and falls[1] > 12 else NARROW if falls[1] > 10 else EIGHT_KHZ
