"""Feature files: one array of frames x coefficients, as .npy."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import numpy as np

from earwitness.errors import InputError
from earwitness.outputs import atomic_write

MAX_VALUE = 1e12
_MARK = b"\nearwitness mfcc 1\n"  # the format version. It follows the array, where numpy does not look.


@contextmanager
def _array_file(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, SyntaxError, TokenError, MemoryError, OverflowError) as error:
        raise InputError(
            f"{path}: pickled, truncated or not a NumPy array; save a float array with numpy.save"
        ) from error


def _checked(stored: np.ndarray, path: Path) -> np.ndarray:
    if stored.ndim != 2 or stored.dtype.kind not in "fiu" or not stored.size:
        raise InputError(f"{path}: holds {stored.dtype} of shape {stored.shape}; save frames x 13 floats")
    return stored


def map_features(path: Path) -> np.ndarray:
    """The array, of which only the parts that are used get read."""
    with _array_file(path):
        stored = np.asarray(np.lib.format.open_memmap(path, "r"))
    return _checked(stored, path)


def read_features(path: Path) -> np.ndarray:
    with _array_file(path), path.open("rb") as stream:
        stored = np.lib.format.read_array(stream, allow_pickle=False)
    with np.errstate(over="ignore"):
        frames = np.asarray(_checked(stored, path), np.float32, order="C")
    if not -MAX_VALUE < frames.min() <= frames.max() < MAX_VALUE:
        frame = np.flatnonzero(~(np.abs(frames) < MAX_VALUE).all(axis=1))[0]
        raise InputError(
            f"{path}: frame {frame} has a NaN, infinite or huge value; compute the features again"
        )
    return frames


def write_features(path: Path, frames: np.ndarray) -> None:
    np.save(
        whole := io.BytesIO(), frames, allow_pickle=False
    )  # given a real file, it can overlook a full disk
    with atomic_write(path) as stream:
        stream.write(whole.getvalue() + _MARK)


def is_ours(path: Path) -> bool:
    """Whether `write_features` wrote it, so that it is known to be the course's kind."""
    with path.open("rb") as stream:
        stream.seek(-len(_MARK), os.SEEK_END)
        return stream.read() == _MARK
