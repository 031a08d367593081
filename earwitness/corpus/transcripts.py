"""Transcript files of `<i> [LABEL] <text>` lines."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from earwitness.corpus.speakers import COPY_MARK, Row, Speaker, as_index
from earwitness.errors import InputError, note
from earwitness.files import read_lines
from earwitness.outputs import write_text
from earwitness.transcripts.marks import is_label, without_audio_suffix

CLASSES = {"T": 0, "LU": 1, "LD": 1}
_NUMBER = re.compile(rf"[0-9]+({COPY_MARK}\S*)?")
_CODE = re.compile(r"\S*[-_]\S*\d\w*|[A-Za-z]+\d+")  # a-000 or clip3, for a recording that is not here


@dataclass(frozen=True)
class Line:
    text: str
    label: str | None = None  # upper case, as in `LU/HE:SURVIVAL`

    @property
    def lie(self) -> int | None:
        """1 for a lie, 0 for the truth, None without a label."""
        return CLASSES[self.label.partition("/")[0]] if self.label else None


def _index(field: str) -> str:
    return as_index(without_audio_suffix(field))


def _rows(path: Path) -> list[Row]:
    return [(number, fields) for number, line in enumerate(read_lines(path), 1) if (fields := line.split())]


def read_transcripts(speaker: Speaker, system: str | None = None) -> dict[str, Line]:
    """The reference's lines, or a system's, by index. A missing file has none."""
    path = speaker.systems.get(system) if system else speaker.reference
    if path is None:
        return {}
    recordings = speaker.ids or {utterance.index for utterance in speaker.utterances}
    lines: dict[str, Line] = {}
    titles, unlabelled = [], []
    rows = speaker.rows.get(path, []) if speaker.ids else _rows(path)
    coded = not any(_NUMBER.fullmatch(_index(fields[0])) for _, fields in rows)  # else S-1 is a title
    for number, fields in rows:
        index, where = _index(fields[0]), f"{path}:{number}"
        labelled = len(fields) > 1 and is_label(fields[1])
        if not (_NUMBER.fullmatch(index) or index in recordings or (coded and _CODE.fullmatch(index))):
            problem = (
                f"{where}: {fields[0][:40]!r} is not an index; start with a number or a recording's name"
            )
            if lines or labelled:
                raise InputError(problem)
            titles.append((where, problem))
            continue
        if index in lines:
            raise InputError(f"{where}: index {index} appears twice; give each line its own")
        if labelled and fields[1].upper().partition("/")[0] not in CLASSES:
            raise InputError(f"{where}: unknown label {fields[1]!r}; labels start with T/, LU/ or LD/")
        if len(fields) > 1 and not labelled:
            unlabelled.append(f"{where}: unknown label {fields[1][:40]!r}")
        lines[index] = Line(" ".join(fields[1 + labelled :]), fields[1].upper() if labelled else None)
    if unlabelled and any(line.label for line in lines.values()):
        raise InputError(f"{unlabelled[0]}; label every line or none, as in T/H:INTERACTIVE")
    if len(titles) > 1 and not lines:
        raise InputError(titles[0][1])
    for where, _ in titles:
        note(f"{where}: read as a title, as it has no index")
    return lines


def transcripts_path(folder: Path, system: str | None = None) -> Path:
    return folder / (f"transcripts.{system}.txt" if system else "transcripts.txt")


def write_transcripts(path: Path, lines: Iterable[tuple[str, Line]]) -> None:
    """Write (index, line) pairs atomically."""
    rows = (f"{index} {line.label or ''} {line.text}".split() for index, line in lines)
    write_text(path, "".join(" ".join(row) + "\n" for row in rows))
