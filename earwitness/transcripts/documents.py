"""The formats that hold whole recordings, read into transcripts."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from earwitness.transcripts import formats, tables
from earwitness.transcripts.formats import Record, first_choice, parse_choices, parse_seconds
from earwitness.transcripts.tables import Row, first_key
from earwitness.transcripts.timed import STOPS, Segment, Transcript, Word, segment_of, transcript_of


def read_nist(lines: Iterable[str], path: Path, format: str, choices: bool) -> dict[str, Transcript]:
    """An stm or ctm file's recordings, with their channels merged by time.

    Alternatives stay as `{ a / b }` with `choices`; otherwise the first is taken.
    """

    def chosen(text: str) -> str:
        return text if choices or "{ " not in text else first_choice(parse_choices(text, str(path))).strip()

    channels: dict[str, list[Record]] = defaultdict(list)
    for record in formats.timed_records(lines, path):
        channels[record[0]].append(record)
    found: dict[str, list[Any]] = defaultdict(list)
    for channel, records in channels.items():
        parts = found[channel.split()[0]]
        if format == "ctm":
            words = formats.ctm_lines(records, path)
            parts += [Word(chosen(w.text), w.start, w.start + w.duration, None, w.confidence) for w in words]
        else:
            said = [
                line
                for record in records
                if (line := formats.stm_line(record, path)).text.lower() != formats.IGNORED
            ]
            parts += [segment_of(chosen(line.text), line.start, line.end, line.speaker) for line in said]
    ordered = {name: tuple(sorted(parts, key=lambda part: part.start)) for name, parts in found.items()}
    return {
        name: (transcript_of if format == "ctm" else Transcript)(parts) for name, parts in ordered.items()
    }


def _timed(row: Row, path: Path, unit: float = 1) -> tuple[Any, Any, str | None]:
    """A row's start, end and speaker."""
    (number, fields), keys = row, (tables.START_KEYS, tables.END_KEYS, tables.SPEAKER_KEYS)
    *times, speaker = (fields.get(first_key(fields, names) or "") or None for names in keys)
    start, end = (time and parse_seconds(time, f"{path}:{number}") * unit for time in times)
    return start, start if end is None else end, speaker


def read_nlp(rows: Iterable[Row], path: Path) -> Transcript:
    """Rev's scorer leaves punctuation out, so here it only ends sentences. Signs such as % are speech."""

    def spoken(marks: str) -> str:
        return "".join(mark for mark in marks if mark == "%" or unicodedata.category(mark) == "Sc")

    segments, words = [], []
    for row in rows:
        before, after = row[1].get("prepunctuation", ""), row[1].get("punctuation", "")
        words.append(Word(spoken(before) + row[1]["token"] + spoken(after), *_timed(row, path)))
        if after.endswith(STOPS):
            segments.append(words)
            words = []
    parts = (Segment(part[0].start, part[-1].end, tuple(part)) for part in [*segments, words] if part)
    return Transcript(tuple(parts))


def read_timed_table(rows: Sequence[Row], records: Iterable[Record], path: Path) -> dict[str, Transcript]:
    """A segment a row. Whisper's table has just start, end and text, in whole milliseconds."""
    whispers = all(
        list(f) == ["start", "end", "text"] and (f["start"] + f["end"]).isdecimal() for _, f in rows
    )
    found: dict[str, list[Segment]] = defaultdict(list)
    for row, (name, _, text, _) in zip(rows, records, strict=True):
        found[name].append(segment_of(text, *_timed(row, path, 0.001 if whispers else 1)))
    return {
        name: Transcript(tuple(sorted(parts, key=lambda part: part.start or 0)))
        for name, parts in found.items()
    }


def sentences(transcript: Transcript) -> Iterator[str]:
    """Its segments. Cues break anywhere, so in a punctuated text each runs on until one ends in a stop."""
    texts = [segment.text for segment in transcript.segments if segment.words]
    ends = [text.rstrip("\"'”’»)").endswith(STOPS) for text in texts]
    punctuated, first = 5 * sum(ends) >= len(ends), 0
    for stop, ended in enumerate(ends, 1):
        if ended or not punctuated or stop == len(ends):
            yield " ".join(texts[first:stop])
            first = stop
