"""Aligning two lists of words at unit costs, and the counts that come of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

from rapidfuzz.distance import Levenshtein

Edit = tuple[str, int, int]  # "replace", "insert" or "delete"; position in the reference; in the hypothesis


@dataclass(frozen=True)
class Counts:
    """Reference words (or characters) and their errors. Counts add, so pooled rates come from a sum."""

    words: int = 0
    substitutions: int = 0
    insertions: int = 0
    deletions: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.words + other.words,
            self.substitutions + other.substitutions,
            self.insertions + other.insertions,
            self.deletions + other.deletions,
        )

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


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> Alignment:
    """An alignment with the fewest errors, in memory that grows only with the lengths."""
    return Alignment(reference, hypothesis, Levenshtein.editops(reference, hypothesis).as_list())
