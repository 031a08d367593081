"""The one rule on writing: a file that held other bytes is kept as `NAME.~1~`, unless it is `Replaceable`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from earwitness.errors import InputError, note

# The endings that fit each kind of output. "" is a name without one, as Kaldi's `text`.
TEXT = (".txt", "", ".text", ".md", ".hyp", ".out", ".lex", ".dict", ".dic")
ARRAYS = (".npz",)
ARPA = (".arpa", ".arpa.gz", ".lm", ".lm.gz", ".npz", "")
PAGE = (".html", ".htm")
PICTURE = (".png", ".svg", ".pdf")

_CORPUS_FILES = ("transcripts.txt", "text", "utt2spk", "segments")


class Replaceable(Path):
    """A path, or a folder of them, whose old bytes need no keeping: the user said so, or they are our own."""


def forced(path: str | Path, force: bool = True) -> Path:
    return Replaceable(path) if force or isinstance(path, Replaceable) else Path(path)


def fits(path: Path, endings: Sequence[str]) -> bool:
    return any(path.name.lower().endswith(ending) if ending else not path.suffix for ending in endings)


def _check_target(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"{path}: its folder does not exist; create it first")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not an ordinary file; name a file to write")


def check_output(path: Path, endings: Sequence[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written, is misnamed, or is an input."""
    _check_target(path)
    if str(path) == "-":
        raise InputError("-: an output needs a file's name; give one, or leave the flag out")
    for other in filter(Path.exists, inputs) if path.exists() else ():
        inside = path.name.lower() in _CORPUS_FILES and path.resolve().is_relative_to(other.resolve())
        if inside or path.samefile(other):
            raise InputError(f"{path}: is also an input; choose another name for the output")
    if not fits(path, endings):
        usual = " or ".join(filter(None, endings[:2] if "" in endings else endings))
        raise InputError(f"{path}: its ending does not fit this output; choose a name that ends in {usual}")


def _back_up(target: Path, draft: Path) -> None:
    import filecmp
    import shutil

    filecmp.clear_cache()
    if not target.stat().st_size or filecmp.cmp(target, draft, shallow=False):
        return
    for number in count(1):
        backup = target.with_name(f"{target.name}.~{number}~")
        try:
            backup.touch(0o600, exist_ok=False)
        except FileExistsError:
            continue
        try:
            shutil.copy2(target, backup)
        except BaseException:
            backup.unlink()
            raise
        return note(f"the old {target} is kept as {backup.name}; `force` keeps none")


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
        if target.exists() and not isinstance(path, Replaceable):
            _back_up(target, draft)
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
        stream.write(text.encode(errors="replace"))


@contextmanager
def updating(path: str | Path) -> Iterator[None]:
    """Let one process at a time read a file, change it and write it back."""
    from filelock import SoftFileLock  # leaves no file behind, and takes over a dead process's

    target = Path(path).resolve()
    with SoftFileLock(target.with_name(f".{target.name}.lock")):
        yield
