"""The formats that have a record on each line: Kaldi's, and NIST's trn, stm and ctm."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from earwitness.errors import InputError, note
from earwitness.files import read_lines
from earwitness.transcripts.marks import AUDIO_ENDING, without_label

FORMATS = ("lines", "turns", "kaldi", "trn", "jsonl", "csv", "tsv", "stm", "ctm", "srt", "vtt", "nlp", "json")

Record = tuple[str, int, str, str | None]  # id, line number, text, speaker
Choices = list["str | list[Choices]"]  # stretches of text, and lists of alternatives

# The names of columns and of manifests' keys, as patterns.
TEXT_KEY = "(?:text|transcript|transcription|sentence)"
_SIDE = "(?:{0})(?:[_ -]?(?:{1}|str|output))?|{1}[_ -](?:{0})"
REFERENCE_KEY = _SIDE.format("ref|reference|target|gt|(?:ground[_ -]?)?truth", TEXT_KEY)
HYPOTHESIS_KEY = _SIDE.format("hyp|hypothesis|pred|predicted|prediction|asr|output|decoded", TEXT_KEY)
_HEADER = rf"(?i)\s*[a-z_ -]*(id|file|name|path)\s+({TEXT_KEY}|{REFERENCE_KEY}|{HYPOTHESIS_KEY})\s*"
FILE_ID = rf"\s*(\S.{{0,200}}?{AUDIO_ENDING})(?:\s+|$)(.*)"  # may hold spaces
IGNORED = "ignore_time_segment_in_scoring"
_MAX_NESTING = 50


class CtmLine(NamedTuple):
    start: float  # seconds
    duration: float
    text: str
    confidence: float | None = None


class StmLine(NamedTuple):
    speaker: str
    start: float  # seconds
    end: float
    text: str
    line: int


def is_comment(line: str) -> bool:
    """Whether NIST's formats pass over this line."""
    return not line or line.isspace() or line.lstrip().startswith(";;")


def is_header(line: str) -> bool:
    """Whether a line names the columns of an `<id> <text>` table."""
    return len(line.split(None, 4)) < 5 and re.fullmatch(_HEADER, line) is not None


def kaldi_records(lines: Iterable[str], path: Path, spaced: bool = False) -> Iterator[Record]:
    """With `spaced`, an id that is a recording's name runs up to its suffix."""
    for number, line in enumerate(lines, 1):
        if number == 1 and is_header(line):
            note(f"{path}:1: read as the names of the columns")
        elif (
            fields := named.groups() if spaced and (named := re.match(FILE_ID, line)) else line.split(None, 1)
        ):
            text = fields[1].rstrip() if len(fields) > 1 else ""
            yield fields[0], number, without_label(text) if "/" in text else text, None


def trn_records(lines: Iterable[str], path: Path) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if not is_comment(line):
            text, bracket, name = line.rstrip().rpartition("(")
            if not (bracket and name.endswith(")") and name[:-1].split()):
                raise InputError(f"{path}:{number}: no id; end each trn line with one, as in (spk1-001)")
            yield name[:-1].split()[0], number, text, None  # Sphinx adds a score after the id


def timed_records(lines: Iterable[str], path: Path) -> Iterator[Record]:
    """The lines of an stm or ctm file, each under the id `<recording> <channel>`."""
    for number, line in enumerate(lines, 1):
        if not is_comment(line):
            if len(fields := line.split(None, 2)) < 3:
                raise InputError(f"{path}:{number}: too few fields; start with recording, channel and times")
            yield f"{fields[0]} {fields[1]}", number, fields[2], None


def parse_seconds(field: Any, where: str) -> float:
    """From seconds, or from a clock's time such as 01:02:03,5."""
    try:
        parts = field.replace(",", ".").split(":") if isinstance(field, str) else [field]
        seconds = sum(float(part) * 60**i for i, part in enumerate(reversed(parts)))
    except ValueError, TypeError, OverflowError:
        seconds = math.nan
    if not 0 <= seconds < math.inf or len(parts) > 3:
        raise InputError(f"{where}: {str(field)[:40]!r} is not a time; give seconds, as in 1.25")
    return seconds


def _untagged(text: str) -> str:
    """In stm and ctm, a word may carry tags after a semicolon, and `\\;` is a real one."""
    return re.sub(r"(?<=[^\s\\]);[^\s{}]*", "", text).replace("\\;", ";") if ";" in text else text


def stm_line(record: Record, path: Path) -> StmLine:
    fields, where = record[2].split(), f"{path}:{record[1]}"
    if len(fields) < 3:
        raise InputError(
            f"{where}: not an stm line; write <recording> <channel> <speaker> <start> <end> <text>"
        )
    start, end = parse_seconds(fields[1], where), parse_seconds(fields[2], where)
    if end < start:
        raise InputError(f"{where}: the segment ends before it starts; give its end, not its duration")
    labelled = len(fields) > 3 and fields[3].startswith("<") and fields[3].endswith(">")
    return StmLine(fields[0], start, end, _untagged(" ".join(fields[3 + labelled :])), record[1])


def ctm_lines(records: Iterable[Record], path: Path) -> Iterator[CtmLine]:
    """One channel's words. Those from <ALT_BEGIN> to <ALT_END> become one, written `{ a / b }`."""
    choices: list[list[CtmLine]] = []
    start = 0.0
    for _, number, rest, _ in records:
        fields, where = rest.split(), f"{path}:{number}"
        if len(fields) < 3 or (len(fields) > 3 and not re.fullmatch(r"(?i)[-+.,\de]+|<?na>?|nan", fields[3])):
            raise InputError(
                f"{where}: not a ctm line; write <recording> <channel> <start> <duration> <one word>"
            )
        if (mark := fields[2].upper()) in ("<ALT_BEGIN>", "<ALT>", "<ALT_END>"):
            if bool(choices) == (mark == "<ALT_BEGIN>"):
                raise InputError(
                    f"{where}: {mark} is out of place; write <ALT_BEGIN>, <ALT>, <ALT_END> in turn"
                )
            if mark == "<ALT_END>":
                yield _alternation(choices, start)
            choices = [] if mark == "<ALT_END>" else [*choices, []]
        elif not (choices and mark == "@"):
            start, duration = parse_seconds(fields[0], where), parse_seconds(fields[1], where)
            sure = len(fields) > 3 and re.fullmatch(r"0(\.\d*)?|1(\.0*)?", fields[3])
            word = CtmLine(start, duration, _untagged(fields[2]), float(fields[3]) if sure else None)
            if choices:
                choices[-1].append(word)
            else:
                yield word
    if choices:
        raise InputError(f"{where}: an <ALT_BEGIN> is never closed; add <ALT_END>")


def _alternation(choices: list[list[CtmLine]], previous: float) -> CtmLine:
    """Its middle is that of its latest word, which is where sclite places it."""
    words = [word for choice in choices for word in choice]
    start = min((word.start for word in words), default=previous)
    middle = max((word.start + word.duration / 2 for word in words), default=previous)
    texts = (" ".join(word.text for word in choice) or "@" for choice in choices)
    return CtmLine(start, 2 * (middle - start), f"{{ {' / '.join(texts)} }}")


def parse_choices(text: str, where: str) -> str | Choices:
    """NIST text, in which `{ a / b }` offers alternatives and `@` is nothing. Plain text stays a string."""
    if "@" in text:
        text = re.sub(r"(?<![^\s{/])@(?![^\s}/])", " ", text)
    if "{" not in text:
        return text
    groups: list[list[Choices]] = [[[]]]  # the alternatives of each open brace
    for part in re.split(r"([{}/])", text):
        if part == "{" and len(groups) < _MAX_NESTING:
            groups.append([[]])
        elif part == "/" and len(groups) > 1:
            groups[-1].append([])
        elif part == "}" and len(groups) > 1:
            closed = groups.pop()
            groups[-1][-1].append(closed)
        elif groups[-1][-1] and isinstance(last := groups[-1][-1][-1], str):
            groups[-1][-1][-1] = last + part
        else:
            groups[-1][-1].append(part)
    if len(groups) > 1:
        raise InputError(f"{where}: a brace is never closed; write alternatives as {{ a / b }}")
    return groups[0][0]


def first_choice(text: str | Choices) -> str:
    if isinstance(text, str):
        return text
    return " ".join(part if isinstance(part, str) else first_choice(part[0]) for part in text)


def texts_by_id(records: list[Record], path: Path, hint: str = "") -> dict[str, str]:
    texts = {record[0]: record[2] for record in records}
    if len(texts) < len(records):
        first: dict[str, int] = {}
        name, number, *_ = next(record for record in records if first.setdefault(*record[:2]) != record[1])
        raise InputError(
            f"{path}:{number}: duplicate id {name[:60]!r}, first on line {first[name]}; "
            f"give each utterance its own{hint}"
        )
    return texts


def read_kaldi(path: str | Path) -> dict[str, str]:
    """The texts of an `<id> <text>` file, in its order."""
    return texts_by_id(list(kaldi_records(read_lines(path), Path(path))), Path(path))
