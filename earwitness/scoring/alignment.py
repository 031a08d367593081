"""Aligning two lists of words at unit costs, and the counts that come of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from rapidfuzz.distance import Levenshtein

from earwitness.errors import InputError

MAX_LENGTH = 1_000_000  # of one utterance: memory is linear, but time is still quadratic
_LONG = 1500  # below this, one call is quicker than windows
_WINDOW = 256
_RUN = 8  # hits in a row that make a safe place to cut
_editops: Any = Levenshtein.editops  # its stubs mix up the types of editops and opcodes

Edit = tuple[str, int, int]  # "replace", "insert" or "delete"; position in the reference; in the hypothesis


@dataclass(frozen=True)
class Counts:
    """Reference words (or characters) and their errors. Counts add, so pooled rates come from a sum."""

    words: int = 0
    substitutions: int = 0
    insertions: int = 0
    deletions: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(
            self.words + other.words,
            self.substitutions + other.substitutions,
            self.insertions + other.insertions,
            self.deletions + other.deletions,
        )

    def __radd__(self, start: int) -> Counts:
        return self if start == 0 else NotImplemented  # where `sum` begins

    @property
    def errors(self) -> int:
        return self.substitutions + self.insertions + self.deletions

    @property
    def hits(self) -> int:
        return self.words - self.substitutions - self.deletions

    @property
    def wer(self) -> float:
        """Errors a reference word: infinite if there are errors but no words."""
        return self.errors / self.words if self.words else inf if self.errors else 0.0

    @property
    def mer(self) -> float:
        """Match error rate: the share of aligned pairs that are errors."""
        return self.errors / (self.errors + self.hits) if self.errors else 0.0

    @property
    def wil(self) -> float:
        """Word information lost: one less the product of recall and precision."""
        if not self.hits:
            return float(self.errors > 0)
        return 1 - self.hits**2 / (self.words * (self.hits + self.substitutions + self.insertions))


@dataclass(frozen=True)
class Alignment:
    reference: Sequence[str]
    hypothesis: Sequence[str]
    edits: Sequence[Edit]

    @property
    def counts(self) -> Counts:
        kinds = [kind for kind, _, _ in self.edits]
        return Counts(len(self.reference), *map(kinds.count, ("replace", "insert", "delete")))

    def pairs(self) -> Iterator[tuple[int | None, int | None]]:
        """Every column as (reference position, hypothesis position). None is a gap."""
        i = j = 0
        for kind, at_reference, at_hypothesis in self.edits:
            yield from zip(range(i, at_reference), range(j, at_hypothesis), strict=True)
            yield (None if kind == "insert" else at_reference, None if kind == "delete" else at_hypothesis)
            i, j = at_reference + (kind != "insert"), at_hypothesis + (kind != "delete")
        yield from zip(range(i, len(self.reference)), range(j, len(self.hypothesis)), strict=True)

    def columns(self) -> list[tuple[str, str]]:
        """Every column as (said, heard). A gap is the empty string."""
        said, heard = self.reference, self.hypothesis
        return [("" if i is None else said[i], "" if j is None else heard[j]) for i, j in self.pairs()]


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> Alignment:
    """An alignment with the fewest errors, in memory that grows only with the lengths."""
    return Alignment(reference, hypothesis, fewest_edits(reference, hypothesis))


def fewest_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Edit]:
    if len(reference) < _LONG and len(hypothesis) < _LONG:
        return _editops(reference, hypothesis).as_list()
    if (longest := max(len(reference), len(hypothesis))) > MAX_LENGTH:
        raise InputError(f"{longest:,} words or characters in one utterance; split it below {MAX_LENGTH:,}")
    # Proving that a guess cannot be beaten takes a fifth of the time of finding the best path.
    guess = _piecewise_edits(reference, hypothesis)
    fewest = Levenshtein.distance(reference, hypothesis, score_cutoff=len(guess))
    if fewest == len(guess):
        return guess
    return _editops(reference, hypothesis, score_hint=fewest).as_list()


def _piecewise_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Edit]:
    """A valid alignment, nearly always a best one: a window at a time, cut inside long runs of hits."""
    edits: list[Edit] = []
    i = j = 0
    width = _WINDOW
    while True:
        piece = _editops(reference[i : i + width], hypothesis[j : j + width])
        found = piece.as_list()
        if i + width >= len(reference) and j + width >= len(hypothesis):
            return edits + [(kind, i + a, j + b) for kind, a, b in found]
        # Near the window's far end the path is bent by the cut, so it is not trusted.
        runs = (
            run for run in piece.as_matching_blocks() if width // 2 < run.a + run.size and run.a < width * 0.8
        )
        run = max(runs, key=lambda run: run.size, default=None)
        if run is None or run.size < _RUN:
            width *= 4
            continue
        edits += [(kind, i + a, j + b) for kind, a, b in found if a <= run.a]
        i, j, width = i + run.a + run.size // 2, j + run.b + run.size // 2, _WINDOW
