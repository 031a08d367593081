"""Stored models: named arrays and JSON settings in an .npz file, with a kind and a format version."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np

from earwitness.errors import InputError
from earwitness.outputs import atomic_write

MAX_BYTES = 4 << 30  # unpacked
_DAMAGE = (BadZipFile, ZlibError, EOFError, LookupError, TypeError, ValueError, RuntimeError, OSError)


def save_array(path: Path, array: np.ndarray) -> None:
    """Write an .npy file atomically. Given a real file, `numpy.save` can overlook a full disk."""
    np.save(whole := io.BytesIO(), array, allow_pickle=False)
    with atomic_write(path) as stream:
        stream.write(whole.getbuffer())


@dataclass(frozen=True)
class Archive:
    """One kind of stored file, and the newest version of it that this release knows."""

    kind: str
    version: int

    def save(self, path: str | Path, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        header = json.dumps({"kind": self.kind, "format_version": self.version, **settings})
        members: dict[str, Any] = {"header": np.array(header), **arrays}
        with atomic_write(path) as stream:
            np.savez(stream, **members)  # before numpy 2.2, `allow_pickle` would be stored as an array

    @contextmanager
    def open(self, path: str | Path) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
        """Yield (settings, arrays). A missing key or ValueError in the block is reported as damage."""
        with Path(path).open("rb") as stream:
            try:
                if sum(member.file_size for member in ZipFile(stream).infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to over {MAX_BYTES >> 30} GiB")
                stream.seek(0)
                stored = np.load(stream, allow_pickle=False)
                settings = json.loads(str(stored["header"]))
                self._check(path, settings)
                arrays = {name: np.asarray(stored[name]) for name in stored.files if name != "header"}
                if not all(np.isfinite(array).all() for array in arrays.values()):
                    raise ValueError("it holds NaN or infinite values")
                yield settings, arrays
            except InputError:
                raise
            except _DAMAGE as error:
                raise InputError(
                    f"{path}: damaged, or not an Earwitness {self.kind} file ({error}); make it again"
                ) from error

    def _check(self, path: str | Path, settings: dict[str, Any]) -> None:
        if settings["kind"] != self.kind:
            raise InputError(f"{path}: is a {settings['kind']} file; give a {self.kind} file")
        if settings["format_version"] > self.version:
            raise InputError(
                f"{path}: format version {settings['format_version']} is newer than this release's "
                f"{self.version}; upgrade Earwitness"
            )
