"""Streams of samples: what decoders give, and the ways to regroup them."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

BLOCK = 1 << 20  # values that a decoder gives at a time
_HELD = 1 << 22  # samples that are kept rather than made again


class Block(NamedTuple):
    samples: np.ndarray  # (samples, channels)
    rate: int  # Hz
    start: float  # seconds
    recorded: int  # the recording's own rate, which this block's need not be

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.rate


def as_float(samples: np.ndarray) -> np.ndarray:
    """Floats or integer PCM -> float32, with full scale at 1."""
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return samples.astype(np.float32, copy=False)
    scale = np.float32(2.0 ** (1 - 8 * samples.dtype.itemsize))
    return samples.astype(np.float32) * scale - np.float32(samples.dtype.kind == "u")


class Replay:
    """A stream that can be read again. A short one is kept, and a long one is made anew each time."""

    def __init__(self, make: Callable[[], Iterable[np.ndarray]]) -> None:
        self._make = make

    def __iter__(self) -> Iterator[np.ndarray]:
        held, count = list[np.ndarray](), 0
        for block in self._make():
            count += len(block)
            held = [*held, block] if count <= _HELD else []
            yield block
        if count <= _HELD:
            self._make = lambda: held


def trim(blocks: Iterable[np.ndarray], start: int, stop: int) -> Iterator[np.ndarray]:
    """The samples from `start` up to `stop`."""
    for block in blocks:
        if len(part := block[max(start, 0) : max(stop, 0)]):
            yield part
        start, stop = start - len(block), stop - len(block)


def excerpts(blocks: Iterable[np.ndarray], spans: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
    """The samples of each (start, stop), in one pass and in the memory of a block. Starts must rise."""
    blocks, held, offset = iter(blocks), np.empty(0, np.float32), 0
    for start, stop in spans:
        while offset + len(held) < stop and (block := next(blocks, None)) is not None:
            past = min(start - offset, len(held))
            held, offset = np.concatenate([held[past:], block]), offset + past
        yield held[start - offset : stop - offset]


def recut(blocks: Iterable[np.ndarray], hop: int, overlap: int) -> Iterator[np.ndarray]:
    """Runs of `hop + overlap` samples that start `hop` apart. The last is the first that reaches the end."""
    held, count = [np.empty(0, np.float32)], 0
    for block in blocks:
        held.append(block)
        count += len(block)
        if count > hop + overlap:
            rest = np.concatenate(held)
            while len(rest) > hop + overlap:
                yield rest[: hop + overlap]
                rest = rest[hop:]
            held, count = [rest], len(rest)
    yield np.concatenate(held)


def framewise(
    measure: Callable[[np.ndarray], np.ndarray],
    blocks: Iterable[np.ndarray],
    length: int,
    step: int,
    count: int,
) -> np.ndarray:
    """What `measure` would give for all the samples, from about `count` frames at a time.

    It gives a row for each frame, and may look a step beyond the frame's ends.
    """
    result = bytearray()  # grows in place, where joining arrays would need the memory twice
    for window in recut(blocks, count * step, length + step):
        rows = measure(window)
        result += rows[bool(result) : count + 1].tobytes()
    result += rows[count + 1 :].tobytes()
    return np.frombuffer(result, rows.dtype).reshape(-1, *rows.shape[1:])
