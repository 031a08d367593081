"""A recording of any length as pieces that a network can take, cut in its pauses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE = 16_000  # Hz
LONGEST = 30 * RATE
CONTEXT = RATE  # heard on each side of a cut
_CUT_BETWEEN = 14 * RATE, 26 * RATE
_FRAME = RATE // 100
_PAUSE_FRAMES = 31
_SMOOTHED_FRAMES = 10
_STEADY_DB = 7  # noise changes a band's share by 3 to 6 dB; speech in noise as loud as itself, by 9 or more
_WORD_FRAMES = 40  # a shorter sound may be one vowel, so it need change less
_FAINT_DB = 25
_BLOCK, _LONG_SILENCE = RATE // 2, 4  # samples; blocks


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
    """Whether the spectrum keeps one shape, as in silence, hiss and hum. That of speech changes."""
    if len(samples) < (_SMOOTHED_FRAMES + 2) * _FRAME:
        return True
    frames = sliding_window_view(np.diff(samples), 2 * _FRAME)[::_FRAME] * np.hanning(2 * _FRAME)
    powers = np.abs(np.fft.rfft(frames)[:, 2:82]) ** 2  # every 50 Hz, from 100 to 4,100
    bands = powers.reshape(-1, 8, 10).sum(axis=2)
    bands = sliding_window_view(bands, _SMOOTHED_FRAMES, axis=0).sum(axis=2)
    totals = bands.sum(axis=1)
    heard = totals > 1e-6 * totals.max()  # digital silence has no shape
    if not heard.any():
        return True
    shapes = 10 * np.log10(bands[heard] / totals[heard, None] + 1e-5)
    change = np.ptp(shapes - shapes.mean(axis=1, keepdims=True), axis=0).max()
    return bool(change < _STEADY_DB * min(1, len(shapes) / _WORD_FRAMES))


def stretches(samples: np.ndarray) -> list[slice]:
    """The parts of a piece that are left when long silences are cut down to half a second beside sound."""
    blocks = [samples[start : start + _BLOCK] for start in range(0, len(samples), _BLOCK)]
    powers = np.array([np.diff(block, prepend=block[0]).var() for block in blocks])
    heard = [power >= powers.max() / 100 or not is_steady(b) for b, power in zip(blocks, powers, strict=True)]
    sounds = np.flatnonzero(heard)
    runs = np.split(sounds, np.flatnonzero(np.diff(sounds) > _LONG_SILENCE) + 1)
    return [slice(max(run[0] - 1, 0) * _BLOCK, (run[-1] + 2) * _BLOCK) for run in runs]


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
