"""A model's phones, and how any word is said in them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from earwitness.errors import InputError
from earwitness.hmm.graphs import NOISE, SILENCE
from earwitness.language.lexicon import Lexicon, Pronunciation, spell

MOST_PHONES = 200  # the tying has a cell for every three of them
_RESERVED = ("<noise>", "<silence>")
assert (NOISE, SILENCE) == (0, 1)


def _graphemes(word: str) -> Pronunciation | None:
    """A mark that has no composed form is a unit of its own, or Indic scripts would have hundreds."""
    units = spell("a" + word, ())  # a sub-word may start with a mark
    return (tuple("".join(units)[1:]) or None) if units else None


@dataclass(frozen=True)
class Phones:
    names: tuple[str, ...]
    lexicon: Lexicon | None  # None if each letter is a phone

    @classmethod
    def of(cls, words: Iterable[str], lexicon: Lexicon | None) -> Phones:
        """Those that the words use."""
        used = {name for word in words for way in cls((), lexicon).named_ways(word) for name in way}
        if len(used) > MOST_PHONES:
            raise InputError(
                f"the texts use {len(used)} different sounds or letters, over the limit of {MOST_PHONES}; "
                "give a `lexicon` that spells the words in fewer"
            )
        return cls((*_RESERVED, *sorted(used)), lexicon)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    def named_ways(self, word: str) -> dict[Pronunciation, float]:
        if self.lexicon is not None:
            return dict(self.lexicon.get(word, {}))
        return {letters: 1} if (letters := _graphemes(word)) else {}

    def known_ways(self, word: str) -> dict[Pronunciation, float]:
        """Its pronunciations in these phones, with their probabilities. An unheard accent is dropped."""

        def plain(name: str) -> str:
            return name if name in self._numbers or self.lexicon else unicodedata.normalize("NFD", name)[0]

        ways = {tuple(map(plain, way)): share for way, share in self.named_ways(word).items()}
        return {way: share for way, share in ways.items() if all(name in self._numbers for name in way)}

    def ways(self, word: str) -> list[list[int]]:
        """For alignment, where a word that cannot be said is noise."""
        return [[self._numbers[name] for name in way] for way in self.known_ways(word)] or [[NOISE]]

    def lacking(self, words: Iterable[str]) -> Counter[str]:
        return Counter({word: count for word, count in Counter(words).items() if not self.known_ways(word)})
