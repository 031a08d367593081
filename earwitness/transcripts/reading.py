"""The one way in for transcripts: any format, from a file, a gzipped one or stdin."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.errors import InputError, notes
from earwitness.files import read_lines, unzipped
from earwitness.transcripts import formats, inference
from earwitness.transcripts.formats import FORMATS, Record
from earwitness.transcripts.inference import WHOLE_FORMATS, AmbiguousError
from earwitness.transcripts.marks import clip_name, nfc
from earwitness.transcripts.turns import Prefixes, find_prefixes

if TYPE_CHECKING:  # the other formats' readers load when they are needed, since `wer` can take just 50 ms
    from earwitness.transcripts.tables import Row
    from earwitness.transcripts.timed import Transcript

PLAIN = ("lines", "turns")
_TABLES = ("jsonl", "csv", "tsv")
_HEAD_LINES = 300


class TranscriptFile:
    """A file whose first lines have been looked at. Read it once, by `records`, `texts` or `transcripts`.

    A `format` gives way to subtitles, JSON and the like, so that one can be given for several files.
    If the file has no marks of a format, it is `open`: taken as `lines` until the caller finds ids in it.
    """

    def __init__(self, path: str | Path, format: str | None = None, hypothesis: bool = False) -> None:
        if format not in (None, *FORMATS):
            raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
        self.path, self.hypothesis, stream = Path(path), hypothesis, read_lines(path)
        self.head = list(islice(stream, _HEAD_LINES))
        self._lines: Iterable[str] = chain(self.head, stream)
        evident = None if format == "jsonl" else inference.evident_format(self.path, self.head)
        self._given = format
        found = evident if evident in WHOLE_FORMATS else format or evident
        turns = not found and (self._found[0].times or self._found[0].dialogue)
        found = found or inference.marked_format(self.path, self.head, turns)
        self.open = not (found or turns)
        self.format = found or ("turns" if any(self._found[0]) else "lines")

    @cached_property
    def _found(self) -> tuple[Prefixes, str | None]:
        return find_prefixes(self.head)

    @cached_property
    def filled(self) -> list[str]:
        return inference.filled(self.head)

    @property
    def stem(self) -> str:
        return clip_name(unzipped(self.path).stem)

    def find_ids(self, paired: bool = False) -> "TranscriptFile":
        """Settle an open format from the file alone."""
        if self.open and inference.has_ids(self.path, self.filled, paired):
            self.format = "kaldi"
        elif self.open and (name := self._found[1]):
            remedy = "give `format=turns` if so, or else `format=lines`"
            raise AmbiguousError(f"{self.path}: cannot tell whether {name}: names a speaker", remedy)
        return self

    @cached_property
    def _first_rows(self) -> "list[Row]":
        rows: list[Row] = []
        with suppress(InputError):  # the head may end inside a cell; a real fault comes again in reading
            rows.extend(self._rows(self.head))
        return rows or list(self._rows(self.head))

    @cached_property
    def id_keys(self) -> list[str]:
        """The fields of a table that could be its id. The first is used."""
        if self.format not in _TABLES or not self._first_rows:
            return []
        from earwitness.transcripts.tables import id_keys

        number, row = self._first_rows[0]
        keys = id_keys(row)
        if not keys and self.format == "jsonl":
            raise InputError(f"{self.path}:{number}: no id; give one under id, key, audio_filepath or path")
        first = next(iter(row))
        values = [fields.get(first) for _, fields in self._first_rows]
        if (
            not keys
            and first not in (self._text_key, *self._described)
            and len(set(values)) == len(values)
            and all(len(str(v).split()) < 4 for v in values)
        ):
            return [first]  # under a name of the user's own
        return keys

    @property
    def _described(self) -> list[str]:
        from earwitness.transcripts.tables import SPEAKER_KEYS, START_KEYS

        return [*SPEAKER_KEYS, *START_KEYS]

    @cached_property
    def _text_key(self) -> str:
        from earwitness.transcripts.tables import text_key

        return text_key(self._first_rows, self.path, self.hypothesis)

    @cached_property
    def is_timed(self) -> bool:
        """Whether its lines are cues or segments of whole recordings, and not utterances to pair."""
        if self.format in ("csv", "tsv") and self._first_rows:
            from earwitness.transcripts.tables import START_KEYS, first_key

            ids = [row[key] for key in self.id_keys[:1] for _, row in self._first_rows]
            return bool(first_key(self._first_rows[0][1], START_KEYS)) and (
                not ids or len(set(ids)) < len(ids)
            )
        return self.format in WHOLE_FORMATS or (self.format == "turns" and self._found[0].times)

    @property
    def has_ids(self) -> bool:
        if self.format == "json":
            return "" not in self._documents
        return self.format in ("kaldi", "trn", "jsonl", "ctm", "stm") or bool(self.id_keys)

    def _rows(self, lines: Iterable[str]) -> "Iterator[Row]":
        from earwitness.transcripts import tables

        if self.format == "jsonl":
            return tables.json_rows(lines, self.path)
        if not self.filled and not any(map(str.strip, self.head)):
            return iter(())
        header, wanted = tables.find_header(self.head, True), "token" if self.format == "nlp" else "text"
        if not header or ("token" in header[2]) < (self.format == "nlp"):
            raise InputError(f"{self.path}:1: no header names a column {wanted}; add one above the rows")
        return tables.table_rows(lines, self.path, header)

    def _utterances(self, lines: Iterable[str], rows: "Iterable[Row] | None" = None) -> Iterator[Record]:
        if self.format == "kaldi":
            return formats.kaldi_records(lines, self.path, inference.has_spaced_ids(self.filled))
        if self.format == "trn":
            return formats.trn_records(lines, self.path)
        from earwitness.transcripts import tables

        key = self.id_keys[0] if self.id_keys else None
        return tables.records(self._rows(lines) if rows is None else rows, self.path, key, self._text_key)

    @cached_property
    def first_records(self) -> list[Record]:
        """As `records` starts, with speakers' names still in the texts."""
        if self.is_timed or self.format in PLAIN:
            return list(self.records()) if self.format in WHOLE_FORMATS + _TABLES else []
        with notes():
            return list(self._utterances(self.head, self._first_rows if self.format in _TABLES else None))

    @property
    def opening(self) -> list[str]:
        """The starts of its first texts that have words."""
        plain = self.format in PLAIN
        texts = map(self._prefixes.speech, self.filled) if plain else (r[2] for r in self.first_records)
        return [text[:300] for text in texts if text.strip()]

    def _spoken(self, records: Iterator[Record], first: Sequence[Record]) -> Iterator[Record]:
        if not any(prefixes := find_prefixes([record[2] for record in first])[0]):
            return records
        split = ((record, *prefixes.split(record[2])) for record in records)
        return ((record[0], record[1], text, record[3]) for record, _, text in split)

    @property
    def _prefixes(self) -> Prefixes:
        if self.format == "lines":
            return Prefixes()
        prefixes, doubt = self._found
        return prefixes._replace(every_name=(self._given == "turns" and not prefixes.dialogue) or bool(doubt))

    def lines(self) -> Iterable[str]:
        """Each utterance's text, as it is written, with blank lines. An stm or ctm file's own lines."""
        if self.format in (*PLAIN, "stm", "ctm"):
            return map(self._prefixes.speech, self._lines) if self.format == "turns" else self._lines
        return (record[2] for record in self.records())

    def records(self) -> Iterator[Record]:
        """Each utterance, or each recording of a timed format. NIST's alternatives stay in the text."""
        if self.format in PLAIN:
            return (("", number, text, None) for number, text in enumerate(self.lines(), 1))
        if self.is_timed:
            return ((name, 1, clip.text, None) for name, clip in self._documents.items())
        return self._spoken(self._utterances(self._lines), self.first_records)

    @cached_property
    def _documents(self) -> "dict[str, Transcript]":
        return self._read_documents(choices=True)

    def _read_documents(self, choices: bool) -> "dict[str, Transcript]":
        from earwitness.transcripts import cues, documents, services

        if self.format in ("stm", "ctm"):
            self._lines = list(self._lines)
            return documents.read_nist(self._lines, self.path, self.format, choices)
        if self.format == "json":
            return services.read_json(self._lines, self.path)
        if self.format == "nlp":
            return {"": documents.read_nlp(self._rows(self._lines), self.path)}
        if self.format in _TABLES:
            rows = list(self._rows(self._lines))
            records = list(self._utterances((), rows))
            return documents.read_timed_table(rows, self._spoken(iter(records), records), self.path)
        return {"": cues.read_subtitles(self._lines, self.path)}

    def transcripts(self) -> "dict[str, Transcript]":
        """What was said, by id. A file without ids holds one recording, which has the file's name."""
        from earwitness.transcripts.timed import Transcript, segment_of

        if self.format in ("stm", "ctm"):
            found = self._read_documents(choices=False)
        elif self.is_timed and self.format not in PLAIN:
            found = self._documents
        elif self.format in PLAIN:
            turns = map(self._prefixes.split, self._lines)
            found = {
                "": Transcript(tuple(segment_of(text, speaker=name) for name, text in turns if text.strip()))
            }
        else:
            records = list(self._chosen())
            if self.has_ids:
                formats.texts_by_id(records, self.path)  # no id may come twice
            parts = [(name, segment_of(text, speaker=speaker)) for name, _, text, speaker in records]
            found = (
                {name: Transcript((part,)) for name, part in parts}
                if self.has_ids
                else {"": Transcript(tuple(part for _, part in parts))}
            )
        return {nfc(name) or self.stem: transcript for name, transcript in found.items()}

    def _chosen(self) -> Iterator[Record]:
        for name, number, text, speaker in self.records():
            if self.format == "trn":
                text = formats.first_choice(formats.parse_choices(text, f"{self.path}:{number}"))
            yield nfc(name), number, text, speaker

    def texts(self) -> dict[str, str]:
        """The texts of `transcripts`, without the cost of an object a word."""
        if self.is_timed or not self.has_ids:
            return {name: transcript.text for name, transcript in self.transcripts().items()}
        return formats.texts_by_id(list(self._chosen()), self.path)

    def sentences(self) -> Iterable[str]:
        """The speech alone: each line, utterance or sentence. Only timed formats are held in memory."""
        if self.format in PLAIN:
            return self.lines()
        if not self.is_timed:
            return (record[2] for record in self._chosen())
        from earwitness.transcripts.documents import sentences

        return chain.from_iterable(map(sentences, self.transcripts().values()))


def read_transcript_file(path: str | Path, format: str | None = None) -> "dict[str, Transcript]":
    """A file's transcripts by id, in any of `FORMATS`. One that has no ids is named after the file."""
    return TranscriptFile(path, format).find_ids().transcripts()
