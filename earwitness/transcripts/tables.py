"""Rows with named fields: JSON-lines manifests, CSV and TSV with a header, and Rev's nlp.

The names vary, and a table of predictions often repeats the reference.
"""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from earwitness.errors import InputError, note
from earwitness.transcripts.formats import HYPOTHESIS_KEY, REFERENCE_KEY, TEXT_KEY, Record, parse_seconds
from earwitness.transcripts.marks import nfc, without_label

Row = tuple[int, dict[str, Any]]  # line number, fields
Cells = tuple[int, list[str]]

ID_KEYS = (
    "id utt_id utterance_id utt key audio_filepath audio path file file_name filename wav_filename "
    "audio_path audio_file file_path filepath wav wav_path clip clip_id audio_id file_id segment_id uttid"
).split()
SPEAKER_KEYS = "speaker speaker_id spk spk_id client_id".split()
_GROUP_KEYS = [*SPEAKER_KEYS, "recording_id", "recording"]
START_KEYS = "start start_time starttime begin ts".split()
END_KEYS = "end end_time endtime stop endts".split()
_ANY_TEXT = f"{TEXT_KEY}|{REFERENCE_KEY}|{HYPOTHESIS_KEY}"
_TITLE_LINES = 5  # that may stand above a header


def _json_rows(lines: Iterable[str], path: Path) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                entry = json.loads(line)
            except (ValueError, RecursionError) as error:
                cause = f"not valid JSON ({error})"
                raise InputError(f"{path}:{number}: {cause}; put one object on each line") from error
            if not isinstance(entry, dict):
                raise InputError(f"{path}:{number}: not a JSON object; put one object on each line")
            yield number, entry


def _names(line: str, delimiter: str) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().lower()) for cell in line.split(delimiter)]


def find_header(head: Sequence[str], expected: bool) -> tuple[int, str, list[str]] | None:
    """The lines above a table's header, its delimiter and its names.

    Unless a table is `expected`, one known name is not enough, as prose may have it between commas.
    """
    for above, line in enumerate(head[: _TITLE_LINES + 1]):
        for delimiter in filter(line.__contains__, "\t,;|") if len(line) < 2000 else ():
            names = _names(line, delimiter)
            if any(re.fullmatch(f"{_ANY_TEXT}|token", name) for name in names):
                known = [*ID_KEYS, *_GROUP_KEYS, *START_KEYS]
                if expected or sum(n in known or bool(re.fullmatch(_ANY_TEXT, n)) for n in names) > 1:
                    return above, delimiter, names
    if expected and head and re.fullmatch(_ANY_TEXT, (names := _names(head[0], ","))[0]):
        return 0, ",", names
    return None


def _quoted_rows(lines: Iterable[str], path: Path, above: int, delimiter: str) -> Iterator[Cells]:
    ended = (f"{line}\n" for line in lines)
    reader, number = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True), above + 1
    try:
        for cells in reader:
            yield number, cells
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f'{path}:{number}: bad quoting ({error}); write a quote in a cell as ""') from error


def _loose_rows(lines: Iterable[str], above: int, delimiter: str, width: int) -> Iterator[Cells]:
    """Common Voice and Rev leave quotation marks bare, so those quote a cell only if the row then fits."""

    def cells(row: str) -> list[str]:
        with suppress(csv.Error):
            if (
                '"' in row
                and len(found := next(csv.reader([row], delimiter=delimiter, strict=True))) == width
            ):
                return found
        return row.split(delimiter)

    first, row = above, ""
    for number, line in enumerate(lines, above + 1):
        if row.count('"') % 2 and line.count(delimiter) < width - 1:
            row += f"\n{line}"
        else:
            yield first, cells(row)
            first, row = number, line
    yield first, cells(row)


def _table_rows(lines: Iterable[str], path: Path, header: tuple[int, str, list[str]]) -> Iterator[Row]:
    above, delimiter, names = header
    body, width, loose = islice(lines, above + 1, None), len(names), delimiter in "\t|"
    csv.field_size_limit(2**31 - 1)  # a whole call can be one cell
    rows = (
        _loose_rows(body, above + 1, delimiter, width)
        if loose
        else _quoted_rows(body, path, above + 1, delimiter)
    )
    for number, cells in rows:
        if any(map(str.strip, cells[width:])):
            if loose or not re.fullmatch(_ANY_TEXT, names[-1]):
                cause = "more cells than the header has"
                raise InputError(f"{path}:{number}: {cause}; quote the cell that holds {delimiter!r}")
            # The reader dropped any space after the delimiter, and only a figure such as 1,000 has none.
            cells[width - 1] = re.sub(r"(?<=\d), (?=\d{3}\b)", ",", f"{delimiter} ".join(cells[width - 1 :]))
        if len(cells) == 1 < width and len(cells[0].split()) > 2:
            raise InputError(f"{path}:{number}: has no {delimiter!r}; keep each row on one line")
        cells = [cell.strip() for cell in cells]
        # Files joined with `cat` repeat their header.
        if any(cells) and not (len(cells[-1]) == len(names[-1]) and _names("\t".join(cells), "\t") == names):
            yield number, dict(zip(names, cells + [""] * (width - len(cells)), strict=False))


def first_key(row: dict[str, Any], keys: Sequence[str]) -> str | None:
    return next((key for key in keys if key in row), None)


def _text_key(head: Sequence[Row], path: Path, hypothesis: bool) -> str:
    """The key that names this side, or else the only plain one, or else the only one of the other side."""
    side, named = ("hypothesis", HYPOTHESIS_KEY) if hypothesis else ("reference", REFERENCE_KEY)
    keys = dict.fromkeys(key for _, entry in head for key in entry)
    texts = {key: [entry.get(key) for _, entry in head] for key in keys}
    own, plain, either = (
        [k for k in texts if re.fullmatch(kind, k, re.I)] for kind in (named, TEXT_KEY, _ANY_TEXT)
    )
    key, *rivals = own or plain or ([] if hypothesis else either) or ["text"]
    if hypothesis and plain and not own:  # it may be the reference, beside a key such as "whisper"
        others = (other for other in texts if not re.fullmatch(REFERENCE_KEY, other, re.I))
        rivals += [other for other in others if _alike(texts[key], texts[other])]
    if rival := next((other for other in rivals if texts[other] != texts[key]), None):
        raise InputError(f'{path}: "{key}" or "{rival}" could be the {side}; name only that one "{side}"')
    if not (own or plain or hypothesis) and either:
        note(f'{path}: has no reference text, so "{key}" is read')
    return key


def _alike(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether two columns share so many words that they seem to be of the same speech."""
    said, other = (
        {(i, word) for i, text in enumerate(column) if isinstance(text, str) for word in text.lower().split()}
        for column in (first, second)
    )
    return 3 * len(said & other) > max(len(said), len(other))


class Table:
    """Which of a file's fields are its id and its text, to judge by its first lines."""

    def __init__(self, path: Path, format: str, head: Sequence[str], hypothesis: bool) -> None:
        self.path, self.format, self._head, self._hypothesis = path, format, head, hypothesis
        self.first_rows: list[Row] = []
        try:
            self.first_rows.extend(self.rows(head))
        except InputError:
            if not self.first_rows:  # or the head may end inside a cell; a real fault comes again in reading
                raise
        self.id_keys = self._id_keys() if self.first_rows and format != "nlp" else []  # the first is used

    def rows(self, lines: Iterable[str]) -> Iterable[Row]:
        if self.format == "jsonl":
            return _json_rows(lines, self.path)
        if not any(map(str.strip, self._head)):
            return ()
        header, wanted = find_header(self._head, True), "token" if self.format == "nlp" else "text"
        if not header or (self.format == "nlp" and wanted not in header[2]):
            raise InputError(f"{self.path}:1: no header names a column {wanted}; add one above the rows")
        return _table_rows(lines, self.path, header)

    def _id_keys(self) -> list[str]:
        number, row = self.first_rows[0]
        if keys := [key for key in ID_KEYS if isinstance(row.get(key), str | int)]:
            return keys
        if self.format == "jsonl":
            raise InputError(f"{self.path}:{number}: no id; give one under id, key, audio_filepath or path")
        first = next(iter(row))  # under a name of the user's own, if its cells are short and all differ
        cells = [fields[first] for _, fields in self.first_rows]
        known = first in SPEAKER_KEYS + START_KEYS or re.fullmatch(_ANY_TEXT, first)
        names = len(set(cells)) == len(cells) and all(len(cell.split()) < 4 for cell in cells)
        return [first] if names and not known else []

    @property
    def is_timed(self) -> bool:
        """Whether rows are timed parts of recordings, and have no ids of their own."""
        if self.format == "jsonl" or not self.first_rows or not first_key(self.first_rows[0][1], START_KEYS):
            return False
        ids = [row[key] for key in self.id_keys[:1] for _, row in self.first_rows]
        return not ids or len(set(ids)) < len(ids)

    @cached_property
    def text_key(self) -> str:
        return _text_key(self.first_rows, self.path, self._hypothesis)

    def records(self, rows: Iterable[Row]) -> Iterator[Record]:
        id_key = self.id_keys[0] if self.id_keys else None
        for number, entry in rows:
            if not isinstance(text := entry.get(self.text_key), str):
                raise InputError(f"{self.path}:{number}: no text; give a string under {self.text_key}")
            if id_key and (not isinstance(entry.get(id_key), str | int) or entry[id_key] == ""):
                raise InputError(
                    f"{self.path}:{number}: no id; give a string or a whole number under {id_key}"
                )
            name = str(entry[id_key]) if id_key else ""
            speaker = next((nfc(str(entry[k])) for k in _GROUP_KEYS if entry.get(k) not in (None, "")), None)
            if id_key == "audio_filepath" and entry.get("offset") not in (None, ""):  # a cut of a recording
                offset, speaker = parse_seconds(entry["offset"], f"{self.path}:{number}"), speaker or name
                name += f"@{offset}" * (offset > 0)
            yield name, number, without_label(text) if "/" in text else text, speaker
