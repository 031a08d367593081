"""Reading text, listing folders and writing files, the same way everywhere."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

import webencodings

from earwitness.errors import InputError, note

# The last few are audio that libsndfile cannot read: better refused than passed over.
AUDIO_SUFFIXES = frozenset(
    ".wav .wave .flac .mp3 .mp2 .ogg .oga .opus .sph .nist .wv1 .wv2 .aif .aiff .aifc .au .snd .caf .w64 "
    ".rf64 .voc .sf .ircam .m4a .aac .wma .amr .webm .mp4".split()
)
_CHUNK_BYTES = 1 << 18
_LITTER = ("__MACOSX", "__pycache__")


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


def read_lines(path: str | Path) -> Iterator[str]:
    """Stream a text file's lines, blank ones included."""
    with Path(path).open("rb") as stream:
        yield from decode_lines(stream, path)


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sort key that puts `S-2` before `S-10`."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))], name


def list_folder(folder: Path) -> list[Path]:
    """A folder's entries in natural order, less what operating systems and tools leave behind."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder; check the path")
    entries = (path for path in folder.iterdir() if path.name[0] != "." and path.name not in _LITTER)
    return sorted(entries, key=lambda path: natural_key(path.name))


def bundled(name: str) -> Path:
    """`data` or `samples`: inside the package when installed, beside it in a clone."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name


def _check_target(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"{path}: its folder does not exist; create it first")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not an ordinary file; name a file to write")


def check_output(path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any long work, a report or model that cannot be written or would replace an input."""
    _check_target(path := Path(path))
    if path.suffix.lower() in AUDIO_SUFFIXES:  # as after `-o *.wav`
        raise InputError(f"{path}: is a recording's name; choose another for the output")
    if not path.exists():
        return
    transcript = path.name.lower().startswith("transcripts.")  # an input if its corpus is
    for other in filter(Path.exists, map(Path, inputs)):
        if path.samefile(other) or (transcript and path.resolve().is_relative_to(other.resolve())):
            raise InputError(f"{path}: is also an input; choose another name for the output")


def back_up(path: Path, why: str) -> None:
    """Copy a file that is about to be replaced to `NAME.~1~`, or to the next free number."""
    import shutil

    names = (path.with_name(f"{path.name}.~{number}~") for number in count(1))
    note(f"{path} {why}, so it is kept as {shutil.copy2(path, next(n for n in names if not n.exists()))}")


@contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
    """A binary stream that replaces `path` only if the block ends without an error."""
    _check_target(Path(path))
    target = Path(path).resolve()
    draft = target.with_name(f".{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(target.stat().st_mode)  # a private file stays private
            yield stream
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_write(path) as stream:
        stream.write(text.encode())
