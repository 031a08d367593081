"""A recording as windows of up to 30 seconds. Each costs the same, so long silences are taken out first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from earwitness.asr.pieces import RATE, Piece, pieces, quietest
from earwitness.asr.whisper.engine import FRAMES, HOP
from earwitness.audio.masks import runs

SECOND = RATE // HOP  # frames
_MARGIN = SECOND // 2  # kept on each side of speech
_NOISY = 0.1  # of the speech's power
_EARLIEST = 23 * SECOND  # a full window is cut after this


@dataclass(frozen=True)
class Window:
    """Frames of 20 ms, which need not have been neighbours in the recording."""

    frames: np.ndarray  # (T, HOP) samples
    places: np.ndarray  # (T,): which frame of the recording each is
    speech: np.ndarray  # (T,) mask
    ends: float | None = None  # in a recording's last window, its length in seconds
    language: str | None = None  # once the rest of the recording has shown it

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, part: slice | np.ndarray) -> Window:
        return Window(self.frames[part], self.places[part], self.speech[part])

    def __add__(self, other: Window) -> Window:
        pairs = (self.frames, other.frames), (self.places, other.places), (self.speech, other.speech)
        frames, places, speech = map(np.concatenate, pairs)
        return Window(frames, places, speech)

    @property
    def samples(self) -> np.ndarray:
        return self.frames.ravel()

    @property
    def speech_times(self) -> tuple[float, float]:
        return self.times(*np.flatnonzero(self.speech)[[0, -1]])

    def times(self, start: int, stop: int) -> tuple[float, float]:
        """Seconds in the recording of a span of these frames."""
        first, last = np.clip([start, max(start, stop - 1)], 0, len(self) - 1)
        return int(self.places[first]) / SECOND, int(self.places[last] + 1) / SECOND

    def pause(self, start: int, stop: int) -> int:
        """The middle of the longest pause between two frames, or else the quietest moment."""
        if pauses := runs(~self.speech[start:stop]):
            longest = max(pauses, key=lambda run: np.ptp(self.places[start:stop][run]))
            return start + (longest.start + longest.stop) // 2
        return quietest(self.samples, start * HOP, stop * HOP) // HOP


def _spoken(piece: Piece) -> Window:
    samples, offset = piece.samples[piece.own], piece.offset + piece.own.start
    frames = np.pad(samples, (0, -len(samples) % HOP)).reshape(-1, HOP)
    speech, near = np.zeros((2, len(frames)), bool)
    for start, end in np.rint(np.array(piece.speech()) * SECOND).astype(int):
        speech[start:end] = near[max(start - _MARGIN, 0) : end + _MARGIN] = True
    powers = frames.var(axis=1)
    for pause in runs(~near) if speech.any() else ():  # loud noise may hide words that Whisper can still hear
        near[pause] = powers[pause].mean() > _NOISY * powers[speech].mean()
    return Window(frames, offset // HOP + np.arange(len(frames)), speech)[near]


def windows(blocks: Iterable[np.ndarray], name: str = "") -> Iterator[Window]:
    """At least one window, of a stream of samples at RATE. The last may be empty."""
    held = None
    for piece in pieces(blocks, name):
        new = _spoken(piece)
        held = held + new if held else new
        while len(held) > FRAMES:
            cut = held.pause(_EARLIEST, min(FRAMES, len(held) - 2 * SECOND))  # a scrap is easily misheard
            yield held[:cut]
            held = held[cut:]
    assert held is not None
    yield replace(held, ends=piece.span[1])
