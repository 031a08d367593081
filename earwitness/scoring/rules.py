"""How two texts become an alignment: the normaliser, the unit and the costs together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from earwitness.errors import InputError
from earwitness.scoring.alignment import Alignment, Edit, align, fewest_edits
from earwitness.text.normalize import Normalizer, normalizer
from earwitness.text.standard import is_unspaced
from earwitness.transcripts.formats import Choices

UNITS = ("word", "char")
COSTS = {"unit": (1, 1), "sclite": (4, 3)}  # of a substitution; of an insertion or deletion

Text = str | Choices
# Many alignments as three parallel lists, which saves making an object for each.
Aligned = tuple[list[Sequence[str]], list[Sequence[str]], list[Sequence[Edit]]]


@dataclass(frozen=True)
class Rules:
    normalize: str | None = None  # standard; but none at sclite's costs, as that tool scores words as written
    unit: str = "word"
    costs: str = "unit"
    language: str | None = None
    drop_fillers: bool = False

    def __post_init__(self) -> None:
        if self.normalize is None:
            as_written = self.costs == "sclite" and not self.language
            object.__setattr__(self, "normalize", "none" if as_written else "standard")
        for name, value, allowed in [("unit", self.unit, UNITS), ("costs", self.costs, COSTS)]:
            if value not in allowed:
                raise InputError(f"unknown {name} {value!r}; choose from {', '.join(allowed)}")
        self.words("")  # checks the other options

    @cached_property
    def words(self) -> Normalizer:
        split = normalizer(str(self.normalize), self.language, self.drop_fillers)
        return _caseless if (self.normalize, self.costs) == ("none", "sclite") else split

    def characters(self, text: str) -> str:
        return self._join(self.words(text))

    def _join(self, words: Sequence[str]) -> str:
        """One space between words, but none where the normaliser cut up a script that has no spaces."""
        text = " ".join(words)
        if text.isascii() or self.normalize in ("none", "handout"):
            return text
        loose = [is_unspaced(word[0]) for word in words]
        return "".join(
            " " * (i > 0 and not (loose[i - 1] or loose[i])) + word for i, word in enumerate(words)
        )

    def both(self, reference: str, hypothesis: str) -> tuple[list[str], list[str]]:
        """The words of two texts. In English, some spellings prove the same only when side by side."""
        said, heard = self.words(reference), self.words(hypothesis)
        return said, self._respelt(said, heard, reference, hypothesis)

    def _respelt(self, said: Sequence[str], heard: list[str], *texts: Text) -> list[str]:
        if self.normalize != "english" or said == heard:
            return heard
        from earwitness.text.variants import respell

        return respell(said, heard, fewest_edits(said, heard), *map(_all_text, texts))

    def align(self, reference: Text, hypothesis: Text) -> Alignment:
        said: Sequence[str]
        heard: Sequence[str]
        if isinstance(reference, str) and isinstance(hypothesis, str):
            said, heard = self.both(reference, hypothesis)
        else:
            chosen = self._cheapest(reference, hypothesis, self.words)  # picks the alternatives
            said = chosen.reference
            heard = self._respelt(said, list(chosen.hypothesis), reference, hypothesis)
            if self.unit == "word" and heard == chosen.hypothesis:
                return chosen
        if self.unit == "char":
            said, heard = self._join(said), self._join(heard)
        if self.costs == "unit":
            return align(said, heard)
        if isinstance(said, str) and isinstance(heard, str):
            return self._cheapest(said, heard, str)
        return self._cheapest(" ".join(said), " ".join(heard), str.split)

    def _cheapest(
        self, reference: Text, hypothesis: Text, split: Callable[[str], Sequence[str]]
    ) -> Alignment:
        from earwitness.scoring.lattice import align_choices

        return align_choices(reference, hypothesis, split, COSTS[self.costs])

    def align_all(self, references: Sequence[Text], systems: Sequence[Sequence[Text]]) -> Iterator[Aligned]:
        """What `align` gives for each system's texts, with no Python call a pair where that can be done."""
        plain = all(list not in map(type, texts) for texts in (references, *systems))
        if self.costs == "unit" and self.normalize != "english" and plain:
            split: Any = self.words if self.unit == "word" else self.characters
            said = list(map(split, references))
            for texts in systems:
                heard = list(map(split, texts))
                yield said, heard, list(map(fewest_edits, said, heard, strict=True))
        else:
            for texts in systems:
                yield as_lists(list(map(self.align, references, texts, strict=True)))


def as_lists(found: Sequence[Alignment]) -> Aligned:
    return (
        [each.reference for each in found],
        [each.hypothesis for each in found],
        [each.edits for each in found],
    )


def _all_text(text: Any) -> str:
    return text if isinstance(text, str) else " ".join(map(_all_text, text))


def _caseless(text: str) -> list[str]:
    """sclite ignores the case of ASCII letters, and only of those."""
    return text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass").split()
