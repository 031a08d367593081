"""Counting errors over many utterances: overall, by speaker, by utterance and by word."""

import heapq
import sys
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import astuple, dataclass, field
from itertools import chain, count, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from earwitness.errors import InputError
from earwitness.scoring.alignment import Alignment, Counts
from earwitness.scoring.rules import Aligned, Rules, Text

_SLICE_CHARACTERS = 16_000  # of text at a time, so that its words stay in the processor's cache
_MAX_CONFUSIONS = 200_000


class Batch(NamedTuple):
    """Utterances as parallel lists. `hypotheses` has one list for each system."""

    ids: Sequence[str]
    speakers: Sequence[str | None] | None
    references: Sequence[Text]
    hypotheses: Sequence[Sequence[Text]]


class Tally:
    """One system's errors. It keeps 16 bytes an utterance, and only the `keep` worst alignments."""

    def __init__(self, name: str, keep: float = 0) -> None:
        self.name, self.keep = name, keep
        self.rows = array("i")  # words, substitutions, insertions and deletions of each utterance
        self.substituted: Counter[str] = Counter()  # "said\theard": no token holds a tab
        self.inserted: Counter[str] = Counter()
        self.deleted: Counter[str] = Counter()
        self._worst: list[tuple[int, int, str, Alignment]] = []  # a heap of errors, -position, id, alignment

    def add(self, ids: Sequence[str], aligned: Aligned) -> None:
        if self.keep:
            self._keep_worst(ids, aligned)
        rows: list[int] = []
        substituted, inserted, deleted = [], [], []
        for said, heard, edits in zip(*aligned, strict=True):
            insertions = deletions = 0
            for kind, i, j in edits:
                if kind == "replace":
                    substituted.append(f"{said[i]}\t{heard[j]}")
                elif kind == "insert":
                    insertions += 1
                    inserted.append(heard[j])
                else:
                    deletions += 1
                    deleted.append(said[i])
            rows += len(said), len(edits) - insertions - deletions, insertions, deletions
        self.rows.fromlist(rows)
        _count(self.substituted, substituted)
        _count(self.inserted, inserted)
        _count(self.deleted, deleted)

    def record(self, counts: Counts, errors: Sequence[tuple[str | None, str | None]]) -> None:
        """One utterance that was scored elsewhere, and its errors as (said, heard)."""
        self.rows.extend(astuple(counts))
        _count(self.substituted, [f"{said}\t{heard}" for said, heard in errors if said and heard])
        _count(self.inserted, [heard for said, heard in errors if heard and not said])
        _count(self.deleted, [said for said, heard in errors if said and not heard])

    def _keep_worst(self, ids: Sequence[str], aligned: Aligned) -> None:
        for position, name, alignment in zip(
            count(len(self.rows) // 4), ids, map(Alignment, *aligned, strict=True)
        ):
            push = heapq.heappush if len(self._worst) < self.keep else heapq.heappushpop
            push(self._worst, (len(alignment.edits), -position, name, alignment))

    @property
    def total(self) -> Counts:
        return Counts(*(sum(self.rows[column::4]) for column in range(4)))

    def utterances(self) -> Iterator[Counts]:
        return map(Counts, *(self.rows[column::4] for column in range(4)), strict=True)

    def by_speaker(self, speakers: Sequence[str | None]) -> dict[str, Counts]:
        """Utterances of no known speaker are left out."""
        positions: dict[str | None, list[int]] = {}
        for position, speaker in enumerate(speakers):
            positions.setdefault(speaker, []).append(position)
        columns = [self.rows[column::4] for column in range(4)]
        return {
            speaker: Counts(*[sum(map(column.__getitem__, own)) for column in columns])
            for speaker, own in positions.items()
            if speaker is not None
        }

    def commonest(self, top: int) -> dict[str, list[tuple[str, str, int]]]:
        """The commonest (said, heard, times) of each kind of error."""
        return {
            "substitutions": [
                (*pair.partition("\t")[::2], n) for pair, n in self.substituted.most_common(top)
            ],
            "insertions": [("", word, n) for word, n in self.inserted.most_common(top)],
            "deletions": [(word, "", n) for word, n in self.deleted.most_common(top)],
        }

    def worst(self) -> list[tuple[str, Alignment]]:
        """The kept alignments, most errors first."""
        return [(name, alignment) for *_, name, alignment in sorted(self._worst, reverse=True)]

    def alignments(self) -> list[Alignment]:
        """The kept alignments, in the order they were scored."""
        return [kept[3] for kept in sorted(self._worst, key=lambda kept: -kept[1])]


def _count(counts: Counter[str], errors: list[str]) -> None:
    counts.update(errors)
    if len(counts) > _MAX_CONFUSIONS:  # forget the rarer half, to bound the memory
        kept = dict(counts.most_common(_MAX_CONFUSIONS // 2))
        counts.clear()
        counts.update(kept)


@dataclass
class Scoreboard:
    rules: Rules
    systems: list[Tally]
    keep_ids: bool = False
    ids: list[str] = field(default_factory=list)
    speakers: list[str | None] = field(default_factory=list)  # of each utterance

    @property
    def has_speakers(self) -> bool:
        """Whether any speaker has more than one utterance."""
        known = list(filter(None, self.speakers))
        return len(set(known)) < len(known)

    def add(self, batch: Batch) -> None:
        if self.keep_ids:
            self.ids += batch.ids
        self.speakers += [
            name and sys.intern(name) for name in batch.speakers or repeat(None, len(batch.ids))
        ]
        for part in _slices(batch.references):
            ids, texts = batch.ids[part], [texts[part] for texts in batch.hypotheses]
            try:
                for system, aligned in zip(
                    self.systems, self.rules.align_all(batch.references[part], texts), strict=True
                ):
                    system.add(ids, aligned)
            except InputError as error:  # past a size limit
                sizes = [
                    len(str(all_texts)) for all_texts in zip(batch.references[part], *texts, strict=True)
                ]
                raise InputError(f"utterance {ids[sizes.index(max(sizes))]}: {error}") from error


def _slices(texts: Sequence[Text]) -> Iterator[slice]:
    step = min(1 + _SLICE_CHARACTERS * len(texts) // (1 + sum(map(len, texts))), 500)
    return (slice(start, start + step) for start in range(0, len(texts), step))


def score(references: str | Iterable[str], hypotheses: str | Iterable[str], **rules: Any) -> Counts:
    """The pooled errors of one text against another, or of many, paired by position.

    The keywords are the fields of `Rules`: `normalize`, `unit`, `costs`, `language` and `drop_fillers`.
    """
    said, heard = _texts(references, "references"), _texts(hypotheses, "hypotheses")
    if len(said) != len(heard):
        raise InputError(f"{len(said)} references but {len(heard)} hypotheses; give one of each an utterance")
    chosen, words, kinds = Rules(**rules), 0, Counter[str]()
    for part in _slices(said):
        tokens, _, edits = next(chosen.align_all(said[part], [heard[part]]))
        words += sum(map(len, tokens))
        kinds.update(map(itemgetter(0), chain.from_iterable(edits)))
    return Counts(words, kinds["replace"], kinds["insert"], kinds["delete"])


def _texts(texts: str | Iterable[str], name: str) -> list[str]:
    if isinstance(texts, Mapping | Set):
        raise InputError(f"{name} are paired by position; give a list, not a {type(texts).__name__}")
    found = [texts] if isinstance(texts, str) else list(texts)
    if not all(map(isinstance, found, repeat(str))):
        raise InputError(f"{name} must be strings; give each utterance as one, empty if nothing was said")
    return found
