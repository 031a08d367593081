"""`@kernel`: a function that numba compiles once, caches on disk, and runs without the GIL."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


@cache
def _imports(path: Path) -> list[Path]:
    """The package's files that a file imports at its top."""
    lines = re.findall(r"^from (earwitness\S*) import (\(.*?\)|[^\n]*)", path.read_text("utf-8"), re.M | re.S)
    modules = (f"{module}.{name}" for module, names in lines for name in ("", *re.findall(r"\w+", names)))
    root = Path(__file__).parent.parent
    return [
        file for name in modules if (file := root.joinpath(*name.split(".")).with_suffix(".py")).is_file()
    ]


@cache
def _stamp(path: Path) -> int:
    """A checksum of a file and all that it imports, whose kernels and constants are compiled into its own."""
    files = [path]
    for file in files:
        files += [other for other in _imports(file) if other not in files]
    return crc32(b"".join(file.read_bytes() for file in files))


class _QuickCache(FunctionCache):
    """numba loads its whole compiler, and scipy.linalg, before it looks in the cache: 0.3 s a command.

    Compiled code needs only the memory runtime, unless it hashes strings, which no kernel may do.
    This leans on numba's internals, so pyproject.toml caps its version.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _stamp(Path(function.__code__.co_filename))  # numba's is of one file

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            try:
                return self._load_overload(signature, context)
            except AttributeError, ImportError:  # an older version's cache names a class that has gone
                self.flush()

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # on a full disk, the next run compiles again
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Any]) -> Any:
    compiled = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder is writable, so every run compiles
        compiled._cache = _QuickCache(function)
    return compiled


def borrowing(function: Callable[..., Any]) -> Any:
    """A kernel that makes no arrays, and so need not count references to them. That halves the time."""
    compiled = kernel(function)
    compiled.targetoptions["_nrt"] = False
    return compiled
