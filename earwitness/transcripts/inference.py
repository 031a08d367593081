"""Telling a transcript's format from its first lines. What could be read two ways is refused."""

import re
from collections.abc import Callable, Sequence
from os.path import commonprefix
from pathlib import Path

from earwitness.errors import InputError
from earwitness.files import AUDIO_SUFFIXES, natural_key, unzipped
from earwitness.transcripts.formats import FILE_ID, is_comment, is_header
from earwitness.transcripts.marks import AUDIO_ENDING

WHOLE_FORMATS = ("srt", "vtt", "nlp", "json", "ctm", "stm")  # these hold whole recordings
_TIME = r"\s+-?\d+(?:\.\d*)?"
# Patterns are compiled when first used. Each shape has a mark that its lines must hold, to spare most texts.
_SHAPES = {
    "ctm": (".", rf"\s*\S+\s+\S+(?=.*\d\.\d){_TIME * 2}\s+\S+(?:\s+\S+){{0,3}}\s*$|.*<ALT\w*>$"),
    "stm": (".", rf"\s*\S+\s+\S+\s+\S+(?=\s+\d+(\.|\s+\d+\.)){_TIME * 2}(?!\S)"),
    "trn": (")", r".*\([^\s()]+( -?\d+)?\)\s*$"),
}
_OTHER_TABLE = rf'(?a)\s*"?([\w./-]*\d[\w./-]*|[\w ./-]+{AUDIO_ENDING})"?[,;|:][^\s\d]'
# It has a digit, an underscore or an audio extension, and is not a figure such as 3.5, 9:30, 1995 or 21st.
_ID = (
    r"(?!\d+([.,:]\d+)*(st|nd|rd|th|s|%)\W?$|\d+([.,:]\d+)+\W?$|(1[5-9]|20)\d\d\W?$)[\w/.]\S*?(?<=[\d_])"
    rf"|\S+{AUDIO_ENDING}$"
)
# No word looks like this, though some look like an id: Q3, COVID-19.
_CODE = (
    r"(?i)\S*(\d[-_/]\d+[-_]\d|[a-z]\d+[-_]\w*\d|_\w*\d|\d_|[a-z-]0\d|\d[a-z]+\d\w{3})"
    rf"|\S*{AUDIO_ENDING}$"
    r"|0\d*$|\d{5,}(?<!00)$|(utt|spk|clip|seg)\W?\d"
)
_NAMES_TEXT = (
    r'(?i)(^|[\t,;|])[ "]*[a-z_ -]*(text|trans|sent|ref|hyp|pred|truth|target|asr)[a-z_ ]*"?([\t,;|]|$)'
)
_CUE = r"\d+:[\d:.,]+\s*-->\s*[\d:.,]+(\s+\w+:\S+)*"
_MARKUP = {
    "rich text": ("{\\rtf", ""),
    "XML": ("<?xml", ""),
    "a Praat file": ('File type = "ooTextFile', ""),
    "RTTM": ("SPEAKER ", "<NA>"),
}  # how each starts, and what its first line holds
_LISTED = 8  # prose has one chance in 40,000 that this many first words are in order
MANY = 20  # this many different first words, the same on both sides, are no accident


class AmbiguousError(InputError):
    """A file that could be read in two ways."""

    def __init__(self, cause: str, remedy: str = "give `format=kaldi` if so, or else `format=lines`") -> None:
        super().__init__(f"{cause}; {remedy}")
        self.cause = cause


def shared_start(ids: Sequence[str]) -> str:
    return commonprefix(ids)  # noqa: RUF071 (by character is what is wanted)


def _share(test: Callable[[str], object], texts: Sequence[str]) -> float:
    return sum(map(bool, map(test, texts))) / max(len(texts), 1)


def _mostly(lines: Sequence[str], marks: str, pattern: str) -> bool:
    """Whether most lines match, which they can only if the text holds one of the `marks`."""
    return any(map("".join(lines).__contains__, marks)) and _share(re.compile(pattern).match, lines) > 0.5


def _is_id(word: str) -> bool:
    return not word.isalpha() and re.match(_ID, word) is not None


def filled(head: Sequence[str]) -> list[str]:
    """The lines that have text. Only their ends matter, and a whole call can be one line."""
    lines = (line if len(line) < 600 else f"{line[:300]} {line[-300:]}" for line in head)
    return [line for line in lines if not is_comment(line) and not is_header(line)]


def first_words(lines: Sequence[str]) -> list[str]:
    return [line.split(None, 1)[0] for line in lines]


def unclear_ids(path: Path) -> AmbiguousError:
    return AmbiguousError(f"{path}: cannot tell whether lines start with ids")


def evident_format(path: Path, head: Sequence[str]) -> str | None:
    """A format that no text could be taken for."""
    suffix, lines = unzipped(path).suffix.lower()[1:], [line.strip() for line in head[:20] if line.strip()]
    first = lines[0] if lines else ""
    if first.startswith(("[", "{")) and (suffix == "json" or re.match(r'[\[{]\s*([{"]|$)|\{\s*\}$', first)):
        return "jsonl" if suffix == "jsonl" or _is_manifest(lines) else "json"
    if suffix in (*WHOLE_FORMATS, "jsonl"):
        return suffix
    if first.startswith("WEBVTT"):
        return "vtt"
    if any("-->" in line and re.fullmatch(_CUE, line) for line in lines[:4]):
        return "srt"
    return "nlp" if first.startswith("token|") else None


def _is_manifest(lines: Sequence[str]) -> bool:
    """Whether JSON has an object on each line, and not one in all. NeMo names its manifests .json."""
    from earwitness.transcripts.tables import ID_KEYS

    if not (lines[0][0] == "{" and lines[0].endswith("}")):
        return False
    if len(lines) > 1:
        return lines[1][0] == "{"
    whole = re.search(r'"(clips|segments|results|response)"\s*:', lines[0])
    return not whole and any(f'"{key}"' in lines[0] for key in ID_KEYS)


def marked_format(path: Path, head: Sequence[str], turns: bool) -> str | None:
    """The format that a header shows, if any; or the lines' punctuation, unless that is of `turns`."""
    suffix, lines = unzipped(path).suffix.lower()[1:], filled(head)
    if suffix == "trn":
        return suffix
    for kind, (start, mark) in _MARKUP.items():
        if lines and lines[0].startswith(start) and mark in lines[0]:
            remedy = "give the words as plain text, or `format=lines` to read it as it stands"
            raise AmbiguousError(f"{path}: is {kind}, whose markup would count as words", remedy)
    table, tabbed = suffix in ("csv", "tsv"), _has_other_columns(lines)
    if table or any(re.search(_NAMES_TEXT, line[:2000]) for line in head[:6] if re.search("[\t,;|]", line)):
        from earwitness.transcripts.tables import find_header

        if (header := find_header(head, table)) and (table or tabbed or not is_header(head[0])):
            return "tsv" if header[1] == "\t" else "csv"
    if turns:
        return None
    commas = suffix == "csv" and _share(lambda line: re.search(r"[,;|]", line), lines) > 0.9
    if commas or _mostly(lines, ",;|:", _OTHER_TABLE):
        cause = f"{path}: looks like a CSV table, but no header names a column `text`"
        raise AmbiguousError(cause, "add one such as id,text, or give `format=lines` if it is all words")
    found = next((name for name, shape in _SHAPES.items() if _mostly(lines, *shape)), None)
    if found == "trn" and _are_asides(lines):
        return None
    if not found and tabbed:
        raise InputError(
            f"{path}: looks like a table with more than a one-word id and a text; keep just those columns, "
            "or add a header that names id and text"
        )
    return found


def _are_asides(lines: Sequence[str]) -> bool:
    """Whether the brackets that end lines hold words, as in: he left (quietly). An id is used once."""
    ends = [line.rstrip().rpartition("(")[2][:-1] for line in lines if re.match(_SHAPES["trn"][1], line)]
    if len(lines) < 3:
        return not any(map(_is_id, ends))
    return all(map(str.isalpha, ends)) and len(set(ends)) < len(lines)


def _has_other_columns(lines: Sequence[str]) -> bool:
    """Whether tabs make three or more columns, or two of which the first has spaces and is no file's name."""
    rows = [re.split(r"\t+", line.strip()) for line in lines if "\t" in line.strip()]
    widths = [len(row) for row in rows]
    if len(rows) < 2 or widths.count(max(widths)) <= 0.8 * len(lines):
        return False
    return max(widths) > 2 or any(" " in row[0].strip() and not re.match(FILE_ID, row[0]) for row in rows)


def has_spaced_ids(lines: Sequence[str]) -> bool:
    """Whether lines start with recordings' names, of which some hold a space."""
    if _share(lambda line: "." in line[:200], lines) < 1 or not (lines and re.match(FILE_ID, lines[0])):
        return False
    names = [named[1] for line in lines if (named := re.match(FILE_ID, line))]
    spaces = max(len(name.split()) - 1 for name in names)
    if len(lines) == 1:  # it may be a sentence about a file
        return 0 < spaces < 3 and re.search(r"\d\.", names[0]) is not None
    return spaces > 0 and len(names) == len(lines)


def _patterns(firsts: Sequence[str]) -> int:
    """How many signs of ids these words all have: a hyphen, and a stem."""
    hyphens, stem = all("-" in first[1:] for first in firsts), len(shared_start(firsts)) >= 3
    return hyphens + (stem and (hyphens or len(set(map(len, firsts))) == 1))  # not: the, then, there


def _in_order(firsts: list[str]) -> bool:
    return firsts in (sorted(firsts), sorted(firsts, key=natural_key))


def name_recordings(path: Path, firsts: Sequence[str]) -> bool:
    """Whether recordings of these names lie beside the file."""

    def exists(name: str) -> bool:
        plain = name.replace("-", "").isalnum() and len(name) < 60
        return plain and any(path.with_name(name + suffix).is_file() for suffix in AUDIO_SUFFIXES)

    return len(set(firsts)) == len(firsts) and all(map(exists, firsts))


def has_ids(path: Path, lines: Sequence[str], paired: bool = False) -> bool:
    """Whether lines start with ids. Less is asked of a `paired` file, as the other must share them."""
    firsts = first_words(lines)
    seconds = [fields[1] for line in lines if len(fields := line.split(None, 2)) > 1]
    if not seconds:
        return False
    if has_spaced_ids(lines) or (path.name == "text" and path.with_name("wav.scp").exists()):
        return True
    unique = len(set(firsts)) == len(firsts) > 1
    if len(set(firsts)) == 1 < len(lines) == len(set(filter(str.isdecimal, seconds))):
        raise AmbiguousError(
            f"{path}: cannot tell whether {firsts[0]} {seconds[0]} is an id",
            "if so, write ids without spaces; or else give `format=lines`",
        )
    tabbed = unique and all(
        line.split("\t")[:-1] == [first] for first, line in zip(firsts, lines, strict=True)
    )
    numbered = _share(str.isdecimal, firsts)
    if min(numbered, _share(str.isdecimal, seconds)) > 0.5:  # spoken digits
        raise unclear_ids(path)
    patterns = _patterns(firsts) if unique else 0
    likely = patterns and len(lines) > 3  # though so are: well-known, self-made, high-end, low-key
    if patterns == 2 or (likely and paired) or (unique and (likely or numbered == 1) and len(lines) >= MANY):
        return True
    if (tabbed and paired) or (unique and name_recordings(path, firsts)):
        return True
    if (share := _share(_is_id, firsts)) >= 0.9:
        if len(lines) == 1:
            return _lone_id(path, firsts[0], paired)
        if tabbed or likely or _listed(firsts) or len(set(firsts)) >= (2 if paired else MANY):
            return True
    if (share > 0.5 and len(set(firsts)) > 1) or tabbed or likely:
        raise unclear_ids(path)
    return False


def check_plain_ids(path: Path, lines: Sequence[str]) -> None:
    """Refuse a text that `transcribe` may have written, with ids that are plain words.

    One recording's line starts with its name, which is often the file's too. Many come in their names' order.
    """
    firsts = first_words(lines)
    if _share(lambda line: len(line.split(None, 1)) > 1, lines) < 0.9:  # a word list
        return
    named = len(firsts) == 1 and (firsts[0] == path.name.partition(".")[0] or name_recordings(path, firsts))
    if named or (len(set(firsts)) == len(firsts) >= _LISTED and _in_order(firsts)):
        raise AmbiguousError(f"{path}: cannot tell whether {firsts[0][:40]!r} is an id")


def _listed(firsts: list[str]) -> bool:
    """Whether a few first words are surely ids: no sentences start with 0, 1, 2 or with u1, u2."""
    numbers = [
        int(digits) for first in firsts if (digits := first.rstrip(".):")).isdecimal() and len(digits) < 9
    ]
    if len(numbers) == len(firsts) and min(numbers) < 2 and (0 in numbers or _in_order(firsts)):
        return True
    lettered = shared_start(firsts)[:1].islower() and len(set(firsts)) > 1
    return lettered or all(re.match(_CODE, first) for first in firsts)


def _lone_id(path: Path, first: str, paired: bool) -> bool:
    if re.match(_CODE, first):
        return True
    if re.fullmatch(r"\d{1,4}[a-zA-Z]*\W?|\d+-[a-zA-Z-]+\W?|[A-Z]+-\d+\W?|.*[,:;]", first):
        return False  # 20 years, 5-star, COVID-19
    if not paired and not first[0].isupper():
        raise unclear_ids(path)
    return paired
