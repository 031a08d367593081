"""Reading text and listing folders, the same way everywhere."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import webencodings

from earwitness.errors import InputError

AUDIO_SUFFIXES = frozenset(
    ".wav .wave .flac .mp3 .mp2 .ogg .oga .opus .spx .sph .nist .wv1 .wv2 .aif .aiff .aifc .au .snd .caf "
    ".w64 .rf64 .voc .sf .ircam .m4a .m4b .aac .ac3 .wma .amr .awb .wv .mka "
    ".webm .mp4 .m4v .mov .mkv .avi .wmv .3gp .3gpp .ogv .mpg .mpeg .flv .mts .m2ts".split()
)
STDIN = "-"
_CHUNK_BYTES = 1 << 18
_LITTER = ("__MACOSX", "__pycache__")
_BACKUP = re.compile(r"\.~\d+~$")


def decode_lines(stream: BinaryIO, name: object) -> Iterator[str]:
    """Stream lines without their ends. Text is UTF-8, unless a byte-order mark says UTF-16."""
    remedy = "save it as plain text in UTF-8"
    done, rest = 0, ""
    try:
        chunks, _ = webencodings.iter_decode(iter(partial(stream.read, _CHUNK_BYTES), b""), "utf-8", "strict")
        for chunk in chunks:
            if "\0" in chunk:
                raise InputError(f"{name}: holds NUL bytes, so it is not UTF-8 text; {remedy}")
            # Files joined with `cat` keep their marks. A final CR may be half of a CRLF, so it waits.
            text = rest + chunk.replace("\ufeff", "")
            body = text.removesuffix("\r")
            *lines, rest = body.replace("\r\n", "\n").replace("\r", "\n").split("\n")
            rest += text[len(body) :]
            done += len(lines)
            yield from lines
    except UnicodeDecodeError as error:
        line = done + error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: not valid {error.encoding.upper()}; {remedy}") from error
    if rest:
        yield rest.removesuffix("\r")


@contextmanager
def open_bytes(path: str | Path) -> Iterator[Any]:
    """A file, or stdin for `-`, as a buffered stream. Gzip is unpacked, whatever the name."""
    file: Any
    with nullcontext(sys.stdin.buffer) if str(path) == STDIN else Path(path).open("rb") as file:
        if not file.peek(1).startswith(b"\x1f"):  # a pipe may not have gzip's second byte ready
            yield file
            return
        import gzip
        import zlib

        try:
            yield gzip.GzipFile(fileobj=file, mode="rb")
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{path}: damaged gzip file ({error}); copy it again") from error


def read_lines(path: str | Path) -> Iterator[str]:
    """Stream a text file's lines, blank ones included."""
    with open_bytes(path) as stream:
        yield from decode_lines(stream, path)


def unzipped(path: Path) -> Path:
    """A file's name without `.gz`."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sort key that puts `S-2` before `S-10`."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))], name


def list_folder(folder: Path) -> list[Path]:
    """A folder's entries in natural order, less what operating systems and tools leave behind."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder; check the path")
    entries = (path for path in folder.iterdir() if path.name[0] != "." and path.name not in _LITTER)
    entries = (path for path in entries if not _BACKUP.search(path.name))
    return sorted(entries, key=lambda path: natural_key(path.name))


def bundled(name: str) -> Path:
    """`data` or `samples`: inside the package when installed, beside it in a clone."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name
