"""Each word as a few rows of an embedding table, so that a word that is new still has most of its own."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from earwitness.text.standard import Memo

KINDS = 5  # of a word's own features
REPEATS = 4  # how many words ahead the same word is looked for, as in "we, we think"
_LEAST_COUNT, _MOST_OF_A_KIND = 2, 30_000
_DIGIT, _LETTERS = re.compile(r"\d"), re.compile(r"[^\W\d]+")


def _features(key: str) -> tuple[str, ...]:
    """The word, two endings, its start, and the shape of its figures. Each starts with its kind."""
    shape = _DIGIT.sub("0", _LETTERS.sub("a", key))
    return f"0{key}", f"1{key[-3:]}", f"2{key[-2:]}", f"3{key[:4]}", f"4{shape}"


@dataclass(frozen=True)
class Vocabulary:
    """The table's first KINDS rows stand for unknown features, and the next for patterns of repeats."""

    features: list[str]

    @classmethod
    def of(cls, keys: Sequence[str]) -> Vocabulary:
        counts = [Counter[str]() for _ in range(KINDS)]
        for key, times in Counter(keys).items():
            for kind, feature in zip(counts, _features(key), strict=True):
                kind[feature] += times
        common = (pair for kind in counts for pair in kind.most_common(_MOST_OF_A_KIND))
        return cls([feature for feature, times in common if times >= _LEAST_COUNT])

    @property
    def size(self) -> int:
        return KINDS + 2**REPEATS + len(self.features)

    @cached_property
    def _own_rows(self) -> Memo:
        rows = dict(zip(self.features, count(KINDS + 2**REPEATS)))
        return Memo(lambda key: [rows.get(feature, kind) for kind, feature in enumerate(_features(key))])

    def rows(self, keys: Sequence[str]) -> np.ndarray:
        """(words, KINDS + 1)"""
        numbers = dict(zip(dict.fromkeys(keys), count()))
        words = np.fromiter(map(numbers.__getitem__, keys), np.int32, len(keys))
        repeats = np.full(len(keys), KINDS, np.int32)
        for ahead in range(1, REPEATS + 1):
            repeats[:-ahead] += (words[:-ahead] == words[ahead:]) << ahead - 1
        own = np.array(list(map(self._own_rows.__getitem__, numbers)), np.int32).reshape(-1, KINDS)
        return np.column_stack([own[words], repeats])
