"""A recording of any length as pieces that a network can take, cut in its pauses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

RATE = 16_000  # Hz
LONGEST = 30 * RATE
CONTEXT = RATE  # heard on each side of a cut
_CUT_BETWEEN = 14 * RATE, 26 * RATE
_FRAME = RATE // 100
_PAUSE_FRAMES = 31
_STEADY_DB = 3
_FAINT_DB = 25


@dataclass(frozen=True)
class Piece:
    samples: np.ndarray  # with context
    offset: int  # of `samples` in the recording
    own: slice  # the samples that belong to no other piece

    @property
    def span(self) -> tuple[float, float]:
        """Seconds in the recording of its own samples."""
        return (self.offset + self.own.start) / RATE, (self.offset + self.own.stop) / RATE


def pieces(blocks: Iterable[np.ndarray]) -> Iterator[Piece]:
    """At least one piece, of a stream of samples at RATE. A short clip stays whole."""
    held, offset, start = np.empty(0, np.float32), 0, 0
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > LONGEST:
            cut = _CUT_BETWEEN[0] + _pause(held[slice(*_CUT_BETWEEN)])
            yield Piece(held[: cut + CONTEXT], offset, slice(start, cut))
            held, offset, start = held[cut - CONTEXT :], offset + cut - CONTEXT, CONTEXT
    yield Piece(held, offset, slice(start, len(held)))


def _powers(samples: np.ndarray) -> np.ndarray:
    """Of each 10 ms. Differencing takes out offsets and rumble."""
    return np.diff(samples[: len(samples) // _FRAME * _FRAME].astype(float).reshape(-1, _FRAME)).var(axis=1)


def _pause(samples: np.ndarray) -> int:
    """The middle of the quietest stretch. One this long is not the closure of a stop."""
    loudness = np.convolve(np.sqrt(_powers(samples)), np.hanning(_PAUSE_FRAMES), "valid")
    return (int(loudness.argmin()) + _PAUSE_FRAMES // 2) * _FRAME


def is_steady(samples: np.ndarray) -> bool:
    """Whether the level never moves as speech does: silence, hiss, hum, or under a tenth of a second."""
    if len(samples) < 10 * _FRAME:
        return True
    levels = np.convolve(_powers(samples), np.ones(5), "valid")
    return bool(levels.max() <= levels.min() * 10 ** (_STEADY_DB / 10) + 1e-10)


def loud_part(samples: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    """A word's span of samples without the pauses around it, or scraps of its neighbours beyond them."""
    start, stop = min(start, len(samples)), min(stop, len(samples))
    if stop - start < _FRAME:
        return start, stop
    powers = _powers(samples[start:stop])
    loud = np.flatnonzero(powers >= powers.max() / 10 ** (_FAINT_DB / 10))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > _PAUSE_FRAMES // 2) + 1)
    own = [run for run in runs if 2 * len(run) >= max(map(len, runs))]
    return start + int(own[0][0]) * _FRAME, start + int(own[-1][-1] + 1) * _FRAME
