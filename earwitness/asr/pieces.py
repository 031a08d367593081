"""A recording of any length as pieces that a network can take, cut in its pauses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from earwitness.audio.detection import find_speech, frame_levels, speech_and_music
from earwitness.errors import note

RATE = 16_000  # Hz
LONGEST = 30 * RATE
CONTEXT = RATE  # heard on each side of a cut
_CUT_BETWEEN = 14 * RATE, 26 * RATE
_FRAME = RATE // 100
_PAUSE_FRAMES = 31
_TUNE_SECONDS = 1
_BLUR = 0.04  # seconds by which the times of speech are too wide
_BLOCK, _LONG_SILENCE = RATE // 2, 4  # samples; blocks


@dataclass(frozen=True)
class Piece:
    samples: np.ndarray  # with context
    offset: int  # of `samples` in the recording
    own: slice  # the samples that belong to no other piece
    name: str = ""  # of the recording, for notes

    @property
    def span(self) -> tuple[float, float]:
        """Seconds in the recording of its own samples."""
        return (self.offset + self.own.start) / RATE, (self.offset + self.own.stop) / RATE

    def speech(self) -> list[tuple[float, float]]:
        """The times of speech in its own samples. A piece with none is passed over, so music is announced."""
        times, music = speech_and_music(self.samples[self.own])
        if not times and music >= _TUNE_SECONDS:
            start, end = self.span
            note(
                f"{self.name}: {start:.0f}-{end:.0f} s is not transcribed, as only music or tones were heard"
            )
        return times


def pieces(blocks: Iterable[np.ndarray], name: str = "") -> Iterator[Piece]:
    """At least one piece, of a stream of samples at RATE. A short clip stays whole."""
    held, offset, start = np.empty(0, np.float32), 0, 0
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > LONGEST:
            cut = quietest(held, *_CUT_BETWEEN)
            yield Piece(held[: cut + CONTEXT], offset, slice(start, cut), name)
            held, offset, start = held[cut - CONTEXT :], offset + cut - CONTEXT, CONTEXT
    yield Piece(held, offset, slice(start, len(held)), name)


def quietest(samples: np.ndarray, start: int, stop: int) -> int:
    """The sample in the middle of the quietest stretch. One this long is not the closure of a stop."""
    first = max(start - (reach := _PAUSE_FRAMES // 2 * _FRAME), 0)
    levels = np.exp(frame_levels(np.diff(samples[first : stop + reach]), RATE) / 2)
    loudness = np.convolve(np.pad(levels, _PAUSE_FRAMES // 2, "edge"), np.hanning(_PAUSE_FRAMES), "valid")
    inside = loudness[min((start - first) // _FRAME, len(loudness) - 1) :][: max((stop - start) // _FRAME, 1)]
    return start + (int(inside.argmin()) + 1) // 2 * 2 * _FRAME  # whole 20 ms, which every model's frames fit


def stretches(samples: np.ndarray) -> list[slice]:
    """The parts of a piece that are left when long silences are cut down to half a second beside speech."""
    times = np.array(find_speech(samples, RATE) or [(0, len(samples) / RATE)])
    spans = (times + np.array([_BLUR, -_BLUR])) * RATE // _BLOCK
    runs = np.split(spans.astype(int), np.flatnonzero(spans[1:, 0] - spans[:-1, 1] > _LONG_SILENCE) + 1)
    return [slice(max(run[0, 0] - 1, 0) * _BLOCK, (run[-1, 1] + 2) * _BLOCK) for run in runs]
