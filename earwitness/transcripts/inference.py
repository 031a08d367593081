"""Telling a transcript's format from its first lines. What could be read two ways is refused."""

import re
from collections.abc import Callable, Sequence
from os.path import commonprefix
from pathlib import Path

from earwitness.errors import InputError, note
from earwitness.transcripts.formats import is_comment, is_header

_TIME = r"\s+-?\d+(?:\.\d*)?"
_SHAPES = {
    "jsonl": re.compile(r'\s*[\[{]\s*[{"]|\s*[\[{]\s*$').match,
    "ctm": re.compile(rf"\s*\S+\s+\S+(?=.*\d\.\d){_TIME * 2}\s+\S+(?:\s+\S+){{0,3}}\s*$").match,
    "stm": re.compile(rf"\s*\S+\s+\S+\s+\S+(?=\s+\d+(\.|\s+\d+\.)){_TIME * 2}(?!\S)").match,
    "trn": re.compile(r"\([^\s()]+( -?\d+)?\)\s*$").search,
}
_OTHER_TABLE = re.compile(r'\s*"?[\w./-]*(\d[\w./-]*|\.wav|\.flac|\.mp3)"?[,;|:][^\s\d]', re.ASCII).match
# It has a digit, an underscore or an audio extension, and is not a figure such as 3.5, 9:30 or 21st.
_ID = re.compile(
    r"(?!\d+([.,:]\d+)*(st|nd|rd|th|s|%)\W?$|\d+([.,:]\d+)+\W?$)[\w/.]\S*?(?<=[\d_])|\S+\.(wav|flac|mp3|sph)$"
).match
_MANY = 20  # this many different first words, the same on both sides, are no accident


def shared_start(ids: Sequence[str]) -> str:
    return commonprefix(ids)  # noqa: RUF071 (by character is what is wanted)


def _share(test: Callable[[str], object], texts: Sequence[str]) -> float:
    return sum(map(bool, map(test, texts))) / max(len(texts), 1)


def _filled(head: Sequence[str]) -> list[str]:
    """The lines that have text. Only their ends matter, and a whole call can be one line."""
    lines = (line if len(line) < 600 else f"{line[:300]} {line[-300:]}" for line in head)
    return [line for line in lines if not is_comment(line) and not is_header(line)]


def _first_words(lines: Sequence[str]) -> list[str]:
    return [line.split(None, 1)[0] for line in lines]


def _ambiguous(path: Path) -> InputError:
    return InputError(
        f"{path}: cannot tell whether lines start with ids; give --format kaldi or --format lines"
    )


def _marked_format(path: Path, lines: Sequence[str]) -> str | None:
    """The format that a file's name or punctuation shows, if any."""
    if (suffix := path.suffix.lower()[1:]) in _SHAPES:
        return suffix
    if lines and _SHAPES["jsonl"](lines[0]):
        return "jsonl"
    if _share(_OTHER_TABLE, lines) > 0.5 or any(" --> " in line for line in lines[:4]):
        raise InputError(
            f"{path}: looks like a CSV table or subtitles; write `<id> <text>` lines, "
            "or give --format lines to score all of it as words"
        )
    found = next((name for name, test in _SHAPES.items() if _share(test, lines) > 0.5), None)
    if not found and _has_other_columns(lines):
        raise InputError(
            f"{path}: looks like a table with more than a one-word id and a text; keep just those columns"
        )
    return found


def _has_other_columns(lines: Sequence[str]) -> bool:
    """Whether tabs make three or more columns, or two of which the first has spaces."""
    rows = [re.split(r"\t+", line.strip()) for line in lines if "\t" in line.strip()]
    widths = [len(row) for row in rows]
    if len(rows) < 2 or widths.count(max(widths)) <= 0.8 * len(lines):
        return False
    return max(widths) > 2 or any(" " in row[0].strip() for row in rows)


def _named(lines: Sequence[str]) -> bool:
    """Whether the first words are ids made of letters: set off by a tab, or built on one pattern."""
    firsts = _first_words(lines)
    if not len(set(firsts)) == len(firsts) > 1:
        return False
    if all(line.split("\t")[:-1] == [first] for first, line in zip(firsts, lines, strict=True)):
        return True
    hyphens, stem = all("-" in first[1:] for first in firsts), len(shared_start(firsts)) >= 3
    stem &= hyphens or len(set(map(len, firsts))) == 1  # not: the, then, there
    return hyphens + stem + (len(firsts) > 3) >= 2


def _has_ids(path: Path, lines: Sequence[str], other: Sequence[str]) -> bool:
    firsts = _first_words(lines)
    seconds = [fields[1] for line in lines if len(fields := line.split(None, 2)) > 1]
    if not seconds:
        return False
    if len(lines) == 1 and re.fullmatch(r"\d{1,4}[a-zA-Z]*\W?", firsts[0]):  # 2020 was good
        if firsts[0] in _first_words(other):
            raise _ambiguous(path)
        return False
    share = 1 if _named(lines) else _share(_ID, firsts)
    spoken_digits = min(_share(str.isdecimal, firsts), _share(str.isdecimal, seconds)) > 0.5
    if spoken_digits or 0.5 < share < 0.9:
        raise _ambiguous(path)
    return share > 0.5


def _check_first_words(path: Path, reference: Sequence[str], hypothesis: Sequence[str]) -> None:
    """Ids can be plain words, such as names. Then each is used once, and the two sides share them."""
    said, heard = _first_words(reference), _first_words(hypothesis)
    if len(set(said)) == len(said) > 1 and sorted(said) == sorted(heard):
        if said != heard or (len(said) >= _MANY and any(len(line.split()) > 1 for line in reference)):
            raise _ambiguous(path)
        note(f"{path}: first words are scored; if they are ids, give --format kaldi")


def infer_formats(paths: Sequence[Path], heads: Sequence[Sequence[str]]) -> list[str]:
    """The format of the reference and of each hypothesis."""
    reference, *hypotheses = map(_filled, heads)
    marked = _marked_format(paths[0], reference)
    formats = [marked or ("kaldi" if _has_ids(paths[0], reference, hypotheses[0]) else "lines")]
    for path, lines in zip(paths[1:], hypotheses, strict=True):
        found = _marked_format(path, lines)
        if formats[0] == "lines":
            if found or _has_ids(path, lines, reference):
                raise InputError(
                    f"{path}: seems to have ids, but {paths[0]} has none; "
                    "give both ids, or use --format lines to score every word"
                )
            _check_first_words(path, reference, lines)
        formats.append(found or {"lines": "lines", "stm": "ctm"}.get(formats[0], "kaldi"))
    return formats
