"""Pairing a reference file's utterances with each system's, in memory that does not grow with the files."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from zlib import crc32

from earwitness.errors import InputError, note
from earwitness.files import read_lines
from earwitness.scoring import timed
from earwitness.scoring.evaluation import Batch
from earwitness.scoring.rules import Text
from earwitness.transcripts import formats
from earwitness.transcripts.formats import Record
from earwitness.transcripts.inference import infer_formats, shared_start

PART_BYTES = 1 << 23  # how much of the files is paired at a time
_HEAD_LINES = 300
_BLOCK_LINES = 5000


@dataclass
class Unpaired:
    """How many ids only one side has, and the first few."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, ids: set[str]) -> None:
        self.count += len(ids)
        self.examples = sorted([*self.examples, *ids])[:5]

    def __str__(self) -> str:
        return ", ".join(self.examples) + (", ..." if self.count > len(self.examples) else "")


class Transcripts:
    """A reference and its hypotheses. Iterate once for batches; `missing` and `extra` are then complete.

    Large files come in a scattered order, unless `in_order`, which holds them in memory.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        format: str | None = None,
        utt2spk: Path | None = None,
        in_order: bool = False,
    ) -> None:
        streams = [read_lines(path) for path in paths]
        self.paths, self.utt2spk = paths, utt2spk
        self._heads = [list(islice(stream, _HEAD_LINES)) for stream in streams]
        self._lines = list(map(chain, self._heads, streams))
        if not self._heads[0]:
            raise InputError(f"{paths[0]}: is empty; give a reference with at least one utterance")
        if format is None:
            self.formats = infer_formats(paths, self._heads)
        else:
            self.formats = [format] + ["ctm" if format == "stm" else format] * (len(paths) - 1)
        for i, (path, found) in enumerate(zip(paths, self.formats, strict=True)):
            if (found == "ctm") != (i > 0 and self.formats[0] == "stm") or (i > 0 and found == "stm"):
                raise InputError(
                    f"{path}: is {found}; an stm reference goes first, with ctm hypotheses after it"
                )
        if utt2spk and self.formats[0] == "stm":
            raise InputError(f"{utt2spk}: an stm reference names its own speakers; leave out --utt2spk")
        self._parts = 1 if in_order else 1 + sum(path.stat().st_size for path in paths) // PART_BYTES
        self.missing = [Unpaired() for _ in paths[1:]]
        self.extra = [Unpaired() for _ in paths[1:]]
        self.speakers_guessed = False  # from the ids

    def __iter__(self) -> Iterator[Batch]:
        return self._by_position() if self.formats[0] == "lines" else self._by_id()

    def _by_position(self) -> Iterator[Batch]:
        speakers = formats.read_kaldi(self.utt2spk) if self.utt2spk else {}
        done = 0
        while any(blocks := [list(islice(lines, _BLOCK_LINES)) for lines in self._lines]):
            if any(len(block) != len(blocks[0]) for block in blocks):
                sizes = [
                    done + len(b) + sum(1 for _ in rest) for b, rest in zip(blocks, self._lines, strict=True)
                ]
                odd = next(i for i, size in enumerate(sizes) if size != sizes[0])
                raise InputError(
                    f"{self.paths[odd]}: {sizes[odd]} lines, but {self.paths[0]} has {sizes[0]}; give each "
                    "utterance a line, blank if it is empty, or use --format kaldi if lines start with ids"
                )
            ids = list(map(str, range(done + 1, done + len(blocks[0]) + 1)))
            done += len(ids)
            yield Batch(ids, self._listed(ids, speakers) if self.utt2spk else None, blocks[0], blocks[1:])

    def _by_id(self) -> Iterator[Batch]:
        with ExitStack() as stack:
            sources = [self._records(i) for i in range(len(self.paths))]
            if self.utt2spk:
                sources.append(self._cased(formats.kaldi_records(read_lines(self.utt2spk), self.utt2spk)))
            shelves = [_shelve(records, self._parts, stack) for records in sources]
            bounds = [
                end(ids)
                for p in range(self._parts)
                if (ids := [r[0] for r in shelves[0](p)])
                for end in (min, max)
            ]
            if not bounds:
                raise InputError(f"{self.paths[0]}: has no utterances; check the file and --format")
            total, notes = 0, timed.Notes()
            for part in range(self._parts):
                reference, *hypotheses = (shelf(part) for shelf in shelves[: len(self.paths)])
                total += self._note_unpaired(reference, hypotheses)
                if self.formats[0] == "stm":
                    yield timed.pair(reference, hypotheses, self.paths, notes)
                else:
                    yield self._pair(reference, hypotheses, shelves[-1](part), shared_start(bounds))
        self._report(total, bounds[0])
        notes.report()

    def _records(self, i: int) -> Iterable[Record]:
        lines, path = self._lines[i], self.paths[i]
        if self.formats[i] == "kaldi":
            return self._cased(formats.kaldi_records(lines, path))
        if self.formats[i] == "trn":
            return self._cased(formats.trn_records(lines, path))
        if self.formats[i] == "jsonl":
            from earwitness.transcripts import manifests

            files = zip(self.paths, self._heads, self.formats, strict=True)
            id_key = manifests.id_key((other, head) for other, head, found in files if found == "jsonl")
            text_key = manifests.text_key(self._heads[i], path, hypothesis=i > 0)
            return self._cased(manifests.records(lines, path, id_key, text_key))
        return self._cased(formats.timed_records(lines, path))

    def _cased(self, records: Iterable[Record]) -> Iterable[Record]:
        """In NIST's formats, ids compare without case."""
        if "trn" not in self.formats and "stm" not in self.formats:
            return records
        return ((name.lower(), number, text, speaker) for name, number, text, speaker in records)

    def _pair(
        self, reference: list[Record], hypotheses: list[list[Record]], listed: list[Record], prefix: str
    ) -> Batch:
        ids = [record[0] for record in reference]
        texts = []
        for records, path, found in zip([reference, *hypotheses], self.paths, self.formats, strict=True):
            known: Mapping[str, Text] = formats.texts_by_id(records, path, ", or use --format lines")
            if found == "trn":
                known = {r[0]: formats.parse_choices(r[2], f"{path}:{r[1]}") for r in records}
            texts.append([known.get(name, "") for name in ids])
        if self.utt2spk:
            speakers = self._listed(ids, formats.texts_by_id(listed, self.utt2spk))
        else:
            speakers = [record[3] or _speaker_in_id(record[0], prefix) for record in reference]
            self.speakers_guessed |= not all(map(itemgetter(3), reference))
        return Batch(ids, speakers, texts[0], texts[1:])

    def _listed(self, ids: list[str], speakers: dict[str, str]) -> list[str | None]:
        names = [speakers.get(name, "").strip() for name in ids]
        if "" in names:
            raise InputError(f"{self.utt2spk}: no speaker for {ids[names.index('')]!r}; list every utterance")
        return list(names)

    def _note_unpaired(self, reference: list[Record], hypotheses: list[list[Record]]) -> int:
        wanted = {record[0] for record in reference}
        for records, missing, extra in zip(hypotheses, self.missing, self.extra, strict=True):
            if (given := {record[0] for record in records}) != wanted:
                missing.add(wanted - given)
                extra.add(given - wanted)
        return len(wanted)

    def _report(self, total: int, example: str) -> None:
        systems = list(zip(self.paths[1:], self.missing, self.extra, strict=True))
        for path, missing, extra in systems:
            if missing.count == total and extra.count:
                raise InputError(
                    f"{path}: shares no id with {self.paths[0]} ({extra.examples[0][:60]!r} against "
                    f"{example[:60]!r}); use the same ids, or --format lines if there are none"
                )
        for path, missing, extra in systems:
            if missing.count:
                note(f"{path}: {missing.count} missing, counted as deletions: {missing}")
            if extra.count:
                note(f"{path}: {extra.count} extra, not in the reference and not scored: {extra}")


_SEPARATOR = re.compile("[-_/]")


def _speaker_in_id(name: str, prefix: str) -> str | None:
    """By Kaldi's and NIST's custom: up to the first separator after the `prefix` that all ids share."""
    if separator := _SEPARATOR.search(name, len(prefix)):
        return name[: separator.start()]
    return _lone_speaker(prefix)


@cache
def _lone_speaker(prefix: str) -> str | None:
    """`spk1_001` and `spk1_002` are one speaker's; `utt_001` and `utt_002` name none."""
    lone = re.match(r"(.*\d.*)[-_]", prefix.rpartition("/")[2])
    return lone[1] if lone else None


def _shelve(records: Iterable[Record], parts: int, stack: ExitStack) -> Callable[[int], list[Record]]:
    """Deal records into parts by id, and return what fetches a part. Several parts wait on disk."""
    if parts == 1:
        return [list(records)].__getitem__
    import json
    from tempfile import TemporaryFile

    shelf = stack.enter_context(TemporaryFile())  # noqa: SIM115
    records = iter(records)
    offsets: list[list[int]] = [[] for _ in range(parts)]
    while block := list(islice(records, _BLOCK_LINES)):
        piles: list[list[Record]] = [[] for _ in range(parts)]
        for record in block:
            piles[crc32(record[0].encode(errors="replace")) % parts].append(record)
        for pile, places in zip(piles, offsets, strict=True):
            places.append(shelf.tell())
            shelf.write(json.dumps(pile).encode() + b"\n")

    def fetch(part: int) -> list[Record]:
        found: list[Record] = []
        for offset in offsets[part]:
            shelf.seek(offset)
            found += json.loads(shelf.readline())
        return found

    return fetch
