"""Rows with named fields: JSON-lines manifests, CSV and TSV with a header, and Rev's nlp.

The names vary, and a table of predictions often repeats the reference.
"""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from earwitness.errors import InputError, note
from earwitness.transcripts.formats import HYPOTHESIS_KEY, REFERENCE_KEY, TEXT_KEY, Record, parse_seconds
from earwitness.transcripts.marks import nfc, without_label

Row = tuple[int, dict[str, Any]]  # line number, fields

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


def json_rows(lines: Iterable[str], path: Path) -> Iterator[Row]:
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


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell[:1] == '"' and re.fullmatch(r'"([^"]|"")*+"', cell) else cell


def table_rows(lines: Iterable[str], path: Path, header: tuple[int, str, list[str]]) -> Iterator[Row]:
    above, delimiter, names = header
    body = islice(lines, above + 1, None)
    csv.field_size_limit(2**31 - 1)  # a whole call can be one cell
    # Common Voice and Rev leave quotation marks bare, so with their delimiters a quote opens no cell.
    bare = delimiter in "\t|"
    reader = csv.reader(
        (f"{line}\n" for line in body), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows = (list(map(_unquoted, line.split(delimiter))) for line in body) if bare else reader
    number = above + 1
    try:
        for cells in rows:
            first, number = number + 1, number + 1 if bare else above + 1 + reader.line_num
            if any(map(str.strip, cells[len(names) :])):
                if not re.fullmatch(_ANY_TEXT, names[-1]) or bare:
                    raise InputError(
                        f"{path}:{first}: more cells than the header has; quote the cell with {delimiter!r}"
                    )
                cells[len(names) - 1] = f"{delimiter} ".join(cells[len(names) - 1 :])
            if len(cells) == 1 < len(names) and len(cells[0].split()) > 2:
                raise InputError(f"{path}:{first}: has no {delimiter!r}; keep each row on one line")
            cells = [cell.strip() for cell in cells]
            repeated = (
                len(cells) > 1
                and cells[-1][:1].lower() == names[-1][:1]
                and _names("\t".join(cells), "\t") == names
            )
            if any(cells) and not repeated:  # files joined with `cat` repeat their header
                yield first, dict(zip(names, cells + [""] * (len(names) - len(cells)), strict=False))
    except csv.Error as error:
        raise InputError(
            f'{path}:{number + 1}: bad quoting ({error}); write a quote in a cell as ""'
        ) from error


def first_key(row: dict[str, Any], keys: Sequence[str]) -> str | None:
    return next((key for key in keys if key in row), None)


def id_keys(row: dict[str, Any]) -> list[str]:
    """The keys that could be a row's id, likeliest first."""
    return [key for key in ID_KEYS if isinstance(row.get(key), str | int)]


def text_key(head: Sequence[Row], path: Path, hypothesis: bool) -> str:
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


def records(rows: Iterable[Row], path: Path, id_key: str | None, text_key: str) -> Iterator[Record]:
    for number, entry in rows:
        if not isinstance(text := entry.get(text_key), str):
            raise InputError(f"{path}:{number}: no text; give a string under {text_key}")
        if id_key and (not isinstance(entry.get(id_key), str | int) or entry[id_key] == ""):
            raise InputError(f"{path}:{number}: no id; give a string or a whole number under {id_key}")
        name = str(entry[id_key]) if id_key else ""
        speaker = next((nfc(str(entry[k])) for k in _GROUP_KEYS if entry.get(k) not in (None, "")), None)
        if id_key == "audio_filepath" and entry.get("offset") not in (None, ""):  # a cut of a recording
            offset, speaker = parse_seconds(entry["offset"], f"{path}:{number}"), speaker or name
            name += f"@{offset}" * (offset > 0)
        yield name, number, without_label(text) if "/" in text else text, speaker
