"""Streams of samples: what decoders give, and the ways to regroup them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

BLOCK = 1 << 20  # values that a decoder gives at a time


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


def windows(blocks: Iterable[np.ndarray], hop: int, overlap: int) -> Iterator[np.ndarray]:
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
