"""Written text as the words that a speaker would say, a sentence a line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from earwitness.scoring.normalize import normalizer

FOREIGN = "und"  # the code for an undetermined language
_FOREIGN_SHARE = 0.03  # of words with letters outside ASCII; French has 0.15, and English next to none
_MIXED = re.compile(r"[^\W\d]\d")  # l0lz and q3, but not 3rd or 5km


def guess_language(lines: Iterable[str]) -> str:
    """`en`, or FOREIGN if its letters show that a text is not English."""
    words = [word for line in lines for word in normalizer("standard")(line)]
    foreign = sum(not word.isascii() and word[0].isalpha() for word in words)
    return FOREIGN if foreign > _FOREIGN_SHARE * len(words) else "en"


class Cleaner:
    """Lower-cases, tokenises, spells English numbers, and drops tokens that still hold digits or symbols.

    `settings` are a model's: its `language` if not English, or `raw` to split on white space only.
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.raw, language = bool(settings.get("raw")), str(settings.get("language", "en"))
        self.english = re.match(r"en(?![a-z])", language, re.IGNORECASE) is not None
        self._tokens = normalizer("standard", language)
        self.dropped: Counter[str] = Counter()  # "tokens" and "sentences"

    def __call__(self, line: str) -> list[str]:
        if self.raw:
            return [word for word in line.split() if word not in ("<s>", "</s>")]
        words = self._tokens(line)
        if "".join(words).replace("'", "").isalpha():
            return words
        kept = [word for word in words if not _MIXED.search(word)]
        self.dropped["tokens"] += len(words) - len(kept)
        if self.english:
            from earwitness.scoring.english import spoken

            kept = spoken(" ".join(kept))
        words = [
            word for word in kept if word.isalpha() or (word[0].isalpha() and not re.search(r"\d", word))
        ]
        self.dropped["tokens"] += len(kept) - len(words)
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
