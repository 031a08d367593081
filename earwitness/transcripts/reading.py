"""The one way in for transcripts: any format, from a file, a gzipped one or stdin."""

from __future__ import annotations  # so that `inspect.signature` needs no slow import

from collections.abc import Iterable, Iterator, Sequence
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
    from earwitness.transcripts.tables import Table
    from earwitness.transcripts.timed import Transcript

PLAIN = ("lines", "turns")
TABLES = ("jsonl", "csv", "tsv")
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

    def find_ids(self, paired: bool = False) -> TranscriptFile:
        """Settle an open format from the file alone."""
        if self.open and inference.has_ids(self.path, self.filled, paired):
            self.format = "kaldi"
        elif self.open and (name := self._found[1]):
            remedy = "give `format=turns` if so, or else `format=lines`"
            raise AmbiguousError(f"{self.path}: cannot tell whether {name}: names a speaker", remedy)
        return self

    @cached_property
    def table(self) -> Table:
        from earwitness.transcripts.tables import Table

        return Table(self.path, self.format, self.head, self.hypothesis)

    @property
    def is_timed(self) -> bool:
        """Whether its lines are cues or segments of whole recordings, and not utterances to pair."""
        if self.format in TABLES:
            return self.table.is_timed
        return self.format in WHOLE_FORMATS or (self.format == "turns" and self._found[0].times)

    @property
    def has_ids(self) -> bool:
        if self.format in TABLES:
            return bool(self.table.id_keys) or not self.table.first_rows
        if self.format == "json":
            return "" not in self._documents
        return self.format in ("kaldi", "trn", "ctm", "stm")

    def _utterances(self, lines: Iterable[str]) -> Iterator[Record]:
        if self.format == "kaldi":
            return formats.kaldi_records(lines, self.path, inference.has_spaced_ids(self.filled))
        if self.format == "trn":
            return formats.trn_records(lines, self.path)
        return self.table.records(self.table.first_rows if lines is self.head else self.table.rows(lines))

    @cached_property
    def first_records(self) -> list[Record]:
        """As `records` starts, with speakers' names still in the texts. Plain text has none."""
        if self.format in PLAIN:
            return []
        if self.is_timed:
            return list(self.records())
        with notes():  # they come again in reading
            return list(self._utterances(self.head))

    @property
    def opening(self) -> list[str]:
        """The starts of its first texts that have words."""
        plain = self.format in PLAIN
        texts = map(self._prefixes.speech, self.filled) if plain else (r[2] for r in self.first_records)
        return [text[:300] for text in texts if text.strip()]

    def _spoken(self, records: Iterator[Record], first: Sequence[Record]) -> Iterator[Record]:
        if not any(prefixes := find_prefixes([record[2] for record in first])[0]):
            return records
        return ((name, number, prefixes.speech(text), speaker) for name, number, text, speaker in records)

    @property
    def _prefixes(self) -> Prefixes:
        if self.format == "lines":
            return Prefixes()
        prefixes, doubt = self._found
        return prefixes._replace(every_name=(self._given == "turns" and not prefixes.dialogue) or bool(doubt))

    def lines(self) -> Iterable[str]:
        """Its lines, blank ones included, less the times and names that `turns` start with."""
        return map(self._prefixes.speech, self._lines) if self.format == "turns" else self._lines

    def split_lines(self) -> Iterator[tuple[str, str]]:
        """Of `kaldi` or `turns`: each line's id, name or time as it is written, and its speech."""
        for line in self._lines:
            if self.format == "kaldi":
                speech = "".join(text for _, _, text, _ in self._utterances([line]))
            else:
                speech = self._prefixes.speech(line)
            start = line.rfind(speech) if speech.strip() and speech in line else len(line)
            yield line[:start], line[start:]

    def records(self) -> Iterator[Record]:
        """Each utterance, or each recording of a timed format. NIST's alternatives stay in the text."""
        if self.format in PLAIN:
            return (("", number, text, None) for number, text in enumerate(self.lines(), 1))
        if self.is_timed:
            return ((name, 1, clip.text, None) for name, clip in self._documents.items())
        return self._spoken(self._utterances(self._lines), self.first_records)

    @cached_property
    def _documents(self) -> dict[str, Transcript]:
        return self._read_documents(choices=True)

    def _read_documents(self, choices: bool) -> dict[str, Transcript]:
        from earwitness.transcripts import cues, documents, services

        if self.format in ("stm", "ctm"):
            self._lines = list(self._lines)
            return documents.read_nist(self._lines, self.path, self.format, choices)
        if self.format == "json":
            return services.read_json(self._lines, self.path)
        if self.format == "nlp":
            return {"": documents.read_nlp(self.table.rows(self._lines), self.path)}
        if self.format in TABLES:
            rows = list(self.table.rows(self._lines))
            records = list(self.table.records(rows))
            return documents.read_timed_table(rows, self._spoken(iter(records), records), self.path)
        return {"": cues.read_subtitles(self._lines, self.path)}

    def transcripts(self) -> dict[str, Transcript]:
        """What was said, by id. A file without ids holds one recording, which has the file's name."""
        from earwitness.transcripts.timed import Transcript, segment_of

        if self.format in PLAIN:
            turns = map(self._prefixes.split, self._lines)
            parts = tuple(segment_of(text, speaker=name) for name, text in turns if text.strip())
            return {self.stem: Transcript(parts)}
        if self.is_timed:
            found = self._read_documents(choices=False) if self.format in ("stm", "ctm") else self._documents
        else:
            records = list(self._chosen())
            parts = tuple(segment_of(text, speaker=speaker) for _, _, text, speaker in records)
            if not self.has_ids:
                return {self.stem: Transcript(parts)}
            names = formats.texts_by_id(records, self.path)
            found = {name: Transcript((part,)) for name, part in zip(names, parts, strict=True)}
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


def read_transcript_file(path: str | Path, format: str | None = None) -> dict[str, Transcript]:
    """A file's transcripts by id, in any of `FORMATS`. One that has no ids is named after the file."""
    return TranscriptFile(path, format).find_ids().transcripts()
