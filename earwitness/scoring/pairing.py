"""Pairing a reference file's utterances with each system's, in memory that does not grow with the files."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from operator import itemgetter
from pathlib import Path
from zlib import crc32

from earwitness.errors import InputError, note
from earwitness.files import read_lines, unzipped
from earwitness.scoring import timed
from earwitness.scoring.evaluation import Batch
from earwitness.scoring.rules import Text
from earwitness.transcripts import formats
from earwitness.transcripts.formats import Record
from earwitness.transcripts.inference import shared_start
from earwitness.transcripts.marks import clip_name, nfc, without_audio_suffix
from earwitness.transcripts.reading import TranscriptFile
from earwitness.transcripts.sides import open_sides

PART_BYTES = 1 << 23  # how much of the files is paired at a time
_NIST = ("trn", "stm", "ctm")  # their texts may offer alternatives
_ZIP_RATIO = 4  # about what gzip makes of text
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


class Pairing:
    """A reference and its hypotheses. Iterate once for batches; `missing` and `extra` are then complete.

    Large files come in a scattered order, unless `in_order`, which holds them in memory.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        format: str | None = None,
        whole: bool = False,
        utt2spk: Path | None = None,
        in_order: bool = False,
    ) -> None:
        self.paths, self.whole, self.utt2spk = paths, whole, utt2spk
        self._files, self._given = open_sides(paths, format, whole), bool(format)
        self.formats = [file.format for file in self._files]
        if self.formats[0] == "ctm" and "stm" in self.formats:
            raise InputError(f"{paths[0]}: is ctm; an stm reference goes first, with ctm hypotheses after it")
        self._by_time = self.formats[0] == "stm" and set(self.formats[1:]) == {"ctm"} and not whole
        if utt2spk and self._by_time:
            raise InputError(f"{utt2spk}: an stm reference names its own speakers; leave out `utt2spk`")
        self._parts = 1 if in_order else 1 + len(paths) * max(map(_size, paths)) // PART_BYTES
        self.missing = [Unpaired() for _ in paths[1:]]
        self.extra = [Unpaired() for _ in paths[1:]]
        self.speakers_guessed = False  # from the ids

    def __iter__(self) -> Iterator[Batch]:
        if self._by_time:
            return self._by_id()
        keyed = [file for file in self._files if file.has_ids]
        timed = any(file.is_timed for file in self._files)
        several = [file for file in keyed if len(file.first_records) > 1]
        if len(keyed) == len(self._files):
            one = not any(file.is_timed for file in several) and (self.whole or (timed and not several))
            return self._as_document() if one else self._by_id()
        if self.whole or timed or (keyed and not several):
            return self._as_document()
        if keyed and not self._given:
            plain = next(file for file in self._files if not file.has_ids)
            raise InputError(
                f"{keyed[0].path}: seems to have ids, but {plain.path} has none; give both ids, or "
                f"`format={self.formats[0]},{self.formats[-1]}` to pair lines in order, "
                "or `format=lines` to score every word"
            )
        return self._by_position()

    def _by_position(self) -> Iterator[Batch]:
        speakers = formats.read_kaldi(self.utt2spk) if self.utt2spk else {}
        streams = [iter(file.sentences()) for file in self._files]
        done = 0
        while any(blocks := [list(islice(lines, _BLOCK_LINES)) for lines in streams]):
            if any(len(block) != len(blocks[0]) for block in blocks):
                sizes = [
                    done + len(b) + sum(1 for _ in rest) for b, rest in zip(blocks, streams, strict=True)
                ]
                odd = next(i for i, size in enumerate(sizes) if size != sizes[0])
                raise InputError(
                    f"{self.paths[odd]}: {sizes[odd]} lines, but {self.paths[0]} has {sizes[0]}; "
                    "give `whole` if they are of one recording, `format=kaldi` if lines start with ids, "
                    "or else a line to each utterance, blank if it is empty"
                )
            ids = list(map(str, range(done + 1, done + len(blocks[0]) + 1)))
            done += len(ids)
            yield Batch(ids, self._listed(ids, speakers) if self.utt2spk else None, blocks[0], blocks[1:])

    def _as_document(self) -> Iterator[Batch]:
        """Each file as the one text of a recording, however its lines are broken."""
        sides = [list(file.records()) for file in self._files]
        pairs = list(zip(self._files, sides, strict=True))
        names = [
            clip_name(side[0][0]) or file.stem for file, side in pairs if file.is_timed and len(side) == 1
        ]
        order = {clip_name(record[0]): i for i, record in enumerate(sides[0])}
        texts: list[Text] = []
        for file, records in pairs:
            if file.has_ids and len(records) > 1:
                if own := [record for record in records if clip_name(record[0]) in names]:
                    note(f"{file.path}: only {own[0][0]} is scored, as the other side holds that recording")
                    records = own
                elif file.is_timed or not self.whole:
                    remedy = "give the other side the same ids" + ", or `whole` to join them" * (
                        not file.is_timed
                    )
                    raise InputError(
                        f"{file.path}: has {len(records):,} ids, against one recording; {remedy}"
                    )
                elif order.keys() >= {clip_name(record[0]) for record in records}:
                    records = sorted(records, key=lambda record: order[clip_name(record[0])])
            text = " ".join(record[2] for record in records)
            texts.append(formats.parse_choices(text, str(file.path)) if file.format in _NIST else text)
        yield Batch([names[0] if names else self._files[0].stem], None, texts[:1], [[t] for t in texts[1:]])

    def _by_id(self) -> Iterator[Batch]:
        with ExitStack() as stack:
            sources = list(map(self._records, self._files))
            if self.utt2spk:
                sources.append(self._renamed(formats.kaldi_records(read_lines(self.utt2spk), self.utt2spk)))
            shelves = [_shelve(records, self._parts, stack) for records in sources]
            bounds = [
                end(ids)
                for p in range(self._parts)
                if (ids := [r[0] for r in shelves[0](p)])
                for end in (min, max)
            ]
            if not bounds:
                raise InputError(f"{self.paths[0]}: has no utterances; check the file and its `format`")
            total, notes = 0, timed.Notes()
            for part in range(self._parts):
                reference, *hypotheses = (shelf(part) for shelf in shelves[: len(self.paths)])
                total += self._note_unpaired(reference, hypotheses)
                if self._by_time:
                    yield timed.pair(reference, hypotheses, self.paths, notes)
                else:
                    yield self._pair(reference, hypotheses, shelves[-1](part), shared_start(bounds))
        self._report(total, bounds[0])
        notes.report()

    def _records(self, file: TranscriptFile) -> Iterable[Record]:
        return self._renamed(
            formats.timed_records(file.lines(), file.path) if self._by_time else file.records()
        )

    def _renamed(self, records: Iterable[Record]) -> Iterable[Record]:
        """Ids compare in NFC; in NIST's formats without case; and a recording's path equals its name."""
        if (
            not self._by_time
            and len({_id_style(f.first_records) for f in self._files if f.first_records}) > 1
        ):
            records = ((clip_name(name), number, text, speaker) for name, number, text, speaker in records)
        if "trn" in self.formats or "stm" in self.formats:
            records = ((name.lower(), number, text, speaker) for name, number, text, speaker in records)
        return (record if record[0].isascii() else (nfc(record[0]), *record[1:]) for record in records)

    def _pair(
        self, reference: list[Record], hypotheses: list[list[Record]], listed: list[Record], prefix: str
    ) -> Batch:
        ids = [record[0] for record in reference]
        texts = []
        for records, path, found in zip([reference, *hypotheses], self.paths, self.formats, strict=True):
            known: Mapping[str, Text] = formats.texts_by_id(records, path, ", or give `format=lines`")
            if found in _NIST:
                known = {r[0]: formats.parse_choices(r[2], f"{path}:{r[1]}") for r in records}
            texts.append([known.get(name, "") for name in ids])
        if self.utt2spk:
            speakers = self._listed(ids, formats.texts_by_id(listed, self.utt2spk))
        else:
            speakers = [record[3] or _speaker_in_id(record[0], prefix) for record in reference]
            self.speakers_guessed |= not all(map(itemgetter(3), reference))
        return Batch(ids, speakers, texts[0], texts[1:])

    def _listed(self, ids: list[str], speakers: dict[str, str]) -> list[str | None]:
        names = [nfc(speakers.get(name, "").strip()) for name in ids]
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
                    f"{example[:60]!r}); use the same ids, `format=lines` if there are none, "
                    "or `whole` if each file is of one recording"
                )
        for path, missing, extra in systems:
            if missing.count:
                note(f"{path}: {missing.count} missing, counted as deletions: {missing}")
            if extra.count:
                note(f"{path}: {extra.count} extra, not in the reference and not scored: {extra}")


def _size(path: Path) -> int:
    """Bytes of text, roughly. A pipe has no size, so it is taken to be like the other files."""
    return path.stat().st_size * (1 if unzipped(path) == path else _ZIP_RATIO) if path.is_file() else 0


def _id_style(records: Sequence[Record]) -> tuple[bool, bool, bool]:
    """Whether a file's ids have folders, an audio suffix, and spaces."""
    ids = [record[0] for record in records]
    joined = "".join(ids)
    return "/" in joined or "\\" in joined, without_audio_suffix(ids[0]) != ids[0], " " in joined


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
