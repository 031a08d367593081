"""Written text as the words that a speaker would say, a sentence a line."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from itertools import pairwise
from typing import Any

from earwitness.language.figures import Speller, has_rules
from earwitness.language.ngrams import GAP
from earwitness.text.english import spoken
from earwitness.text.normalize import headwords
from earwitness.text.numbers import NUMBER_WORDS

FOREIGN = "und"  # the code for an undetermined language
_FOREIGN_SHARE = 0.03  # of words with letters outside ASCII; French has 0.15, and English next to none
_ENGLISH = NUMBER_WORDS | set("the and to you it with for this that are be on my".split())
_ENGLISH_SHARE, _ENOUGH_WORDS = 0.01, 200  # English has 0.15 of those words, and Dutch next to none
_DIGIT = re.compile(r"\d")
_MIXED = re.compile(r"[^\W\d]\d")  # l0lz and q3, but not 3rd or 5km
_EDGES = re.compile(r"^\W+|\W+$")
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
    return lambda line: plain(line) if GAP in (words := cleaner(line)) else words


def usual_cases(lines: Iterable[str], language: str | None) -> dict[str, str]:
    """The words that usually have capitals inside a sentence, each with its commonest such form."""
    inside = Counter(
        token
        for line in lines
        if not line.isupper()
        for before, token in pairwise(line.split())
        if before[-1].isalnum() or before[-1] == ","
    )
    plain, forms = headwords(language), Counter[tuple[str, str]]()
    for token, count in inside.items():
        if len(words := plain(token)) == 1 and len(form := _EDGES.sub("", token)) == len(words[0]):
            forms[words[0], form.replace("’", "'")] += count
    commonest = dict(sorted(forms, key=lambda pair: (forms[pair], pair[1])))  # lower case wins a tie
    return {word: form for word, form in commonest.items() if form != word and form.lower() == word}


class Cleaner:
    """Lower-cases, tokenises, spells numbers, and puts GAP for tokens that still hold digits or symbols.

    `settings` are a model's: its `language` if not English, and its text's `usage` of number words; or
    `raw`, to split on white space only. Without `gaps`, only English is spelt, and no GAP is put.
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.raw, language = bool(settings.get("raw")), str(settings.get("language", "en"))
        self.english = re.match(r"en(?![a-z])", language, re.IGNORECASE) is not None
        self.tokens, self._gaps = headwords(language), settings.get("gaps", True)
        self._spell = spoken if self.english else str.split
        ruled = self._gaps and not self.english and has_rules(language)
        self.speller = Speller(language, self.tokens, settings.get("usage", {})) if ruled else None
        self.dropped: Counter[str] = Counter()  # "tokens" and "sentences"

    def __call__(self, line: str) -> list[str]:
        if self.raw:
            return (
                [word for word in line.split() if word not in ("<s>", "</s>")]
                if "s>" in line
                else line.split()
            )
        if self._gaps and GAP in line:  # a text that was cleaned before
            return [word for part in line.split(GAP) for word in (GAP, *self(part))][1:]
        words = self.tokens(self.speller(line) if self.speller and _DIGIT.search(line) else line)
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
        sayable = [GAP if _MIXED.search(token) else token for token in tokens]
        if (self.english or not self._gaps) and not _DIGIT.search(
            " ".join(sayable)
        ):  # without a number, % or $ is not spoken
            sayable = [token for token in sayable if token[0].isalpha() or token in ("&", GAP)]
            self.dropped["tokens"] += len(tokens) - len(sayable)
        parts = " ".join(sayable).split(GAP)
        said = [
            word
            for part in (parts if self._gaps else [" ".join(parts)])
            for word in (GAP, *self._spell(part))
        ]
        words = [word if word.isalpha() or _is_word(word) else GAP for word in said[1:]]
        self.dropped["tokens"] += words.count(GAP) + (not self._gaps) * (len(parts) - 1)
        pairs = pairwise(["", *words])
        return [word for before, word in pairs if word != GAP or (self._gaps and before != GAP)]

    def sentences(
        self, lines: Iterable[str], known: Set[str] | None = None, limit: int = 1
    ) -> Iterator[list[str]]:
        """The lines that have words, less those with more than `limit` words that are not `known`."""
        for words in map(self, lines):
            if words.count(GAP) == len(words):
                continue
            if known is None or sum(word not in known and word != GAP for word in words) <= limit:
                yield words
            else:
                self.dropped["sentences"] += 1
