"""Written text as the words that a speaker would say, a sentence a line."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any

from earwitness.text.english import spoken
from earwitness.text.normalize import headwords
from earwitness.text.numbers import NUMBER_WORDS

FOREIGN = "und"  # the code for an undetermined language
_FOREIGN_SHARE = 0.03  # of words with letters outside ASCII; French has 0.15, and English next to none
_ENGLISH = NUMBER_WORDS | set("the and to you it with for this that are be on my".split())
_ENGLISH_SHARE, _ENOUGH_WORDS = 0.01, 200  # English has 0.15 of those words, and Dutch next to none
_DIGIT = re.compile(r"\d")
_MIXED = re.compile(r"[^\W\d]\d")  # l0lz and q3, but not 3rd or 5km
_BEFORE, _AFTER = 1, 2  # words around a figure, as in: a $5 million dollars


def _is_word(token: str) -> bool:
    """It may hold apostrophes and vowel marks."""
    return token[0].isalpha() and not _DIGIT.search(token)


def guess_language(lines: Iterable[str]) -> str:
    """`en`, or FOREIGN if its letters or its commonest words show that a text is not English."""
    words = [word for line in lines for word in headwords(None)(line) if word[0].isalpha()]
    foreign, english = sum(not word.isascii() for word in words), sum(word in _ENGLISH for word in words)
    lacks_english = len(words) >= _ENOUGH_WORDS and english < _ENGLISH_SHARE * len(words)
    return FOREIGN if lacks_english or foreign > max(english, _FOREIGN_SHARE * len(words)) else "en"


def is_unsure(lines: Iterable[str]) -> bool:
    """Whether a text has figures to spell, and nothing to show that it is English."""
    text = " ".join(lines)
    return bool(_DIGIT.search(text)) and _ENGLISH.isdisjoint(headwords(None)(text))


def said_words(language: str) -> Callable[[str], list[str]]:
    """A line's words as a language model has them. A figure that cannot be spelt stays: it was said."""
    cleaner, plain = Cleaner({"language": language}), headwords(language)

    def words(line: str) -> list[str]:
        before = cleaner.dropped.total()
        cleaned = cleaner(line)
        return cleaned if cleaner.dropped.total() == before else plain(line)

    return words


class Cleaner:
    """Lower-cases, tokenises, spells English numbers, and drops tokens that still hold digits or symbols.

    `settings` are a model's: its `language` if not English, or `raw` to split on white space only.
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.raw, language = bool(settings.get("raw")), str(settings.get("language", "en"))
        self.english = re.match(r"en(?![a-z])", language, re.IGNORECASE) is not None
        self._tokens = headwords(language)
        self._spell = spoken if self.english else str.split
        self.dropped: Counter[str] = Counter()  # "tokens" and "sentences"

    def __call__(self, line: str) -> list[str]:
        if self.raw:
            return [word for word in line.split() if word not in ("<s>", "</s>")]
        words = self._tokens(line)
        if "".join(words).replace("'", "").isalpha():
            return words
        # Spelling is slow, so it sees only each figure and the words that can change its reading.
        spans: list[list[int]] = []
        for i in [i for i, word in enumerate(words) if not (word.isalpha() or _is_word(word))]:
            if not spans or i - _BEFORE >= spans[-1][1]:
                spans.append([max(i - _BEFORE, 0), 0])
            spans[-1][1] = i + 1 + _AFTER
        for start, stop in reversed(spans):
            words[start:stop] = self._said(words[start:stop])
        return words

    def _said(self, tokens: list[str]) -> list[str]:
        kept = [token for token in tokens if not _MIXED.search(token)]
        if not _DIGIT.search(" ".join(kept)):  # without a number, % or $ is not spoken
            kept = [token for token in kept if token[0].isalpha() or token == "&"]
        said = self._spell(" ".join(kept))
        words = [word for word in said if word.isalpha() or _is_word(word)]
        self.dropped["tokens"] += len(tokens) - len(kept) + len(said) - len(words)
        return words

    def sentences(
        self, lines: Iterable[str], known: Set[str] | None = None, limit: int = 1
    ) -> Iterator[list[str]]:
        """The lines that have words, less those with more than `limit` words that are not `known`."""
        for words in filter(None, map(self, lines)):
            if known is None or sum(word not in known for word in words) <= limit:
                yield words
            else:
                self.dropped["sentences"] += 1
