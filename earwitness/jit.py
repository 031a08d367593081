"""`@kernel`: a function that numba compiles once, caches on disk, and runs without the GIL."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _QuickCache(FunctionCache):
    """numba loads its whole compiler, and scipy.linalg, before it looks in the cache: 0.3 s a command.

    Compiled code needs only the memory runtime, unless it hashes strings, which no kernel may do.
    This leans on numba's internals, so pyproject.toml caps its version.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # on a full disk, the next run compiles again
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Any]) -> Any:
    compiled = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder is writable, so every run compiles
        compiled._cache = _QuickCache(function)
    return compiled
