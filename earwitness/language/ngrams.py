"""A back-off n-gram model as a few flat arrays, and text as word ids."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

SPECIAL = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(3)  # their ids in every model
GAP, GAP_ID = "<gap>", -1  # stands for words that were said and are unknown; no n-gram spans it
NEVER = -99.0  # ARPA's log10 of zero
UNKNOWN_LETTER = -1.0  # log10 P of each letter of an unknown word, when hypotheses compete
MAX_ORDER = 10


@dataclass(frozen=True, eq=False)
class NgramModel:
    """Each n-gram is a node. Node 0 is the empty context, and node `1 + i` is word `i` alone.

    A node's key is `context node * len(words) + last word`. Keys rise with the node's number,
    so shorter n-grams come first, and a binary search finds any n-gram.
    """

    words: Sequence[str]
    sizes: Sequence[int]  # how many n-grams there are of each order
    keys: np.ndarray  # (nodes,) int64
    log_probs: np.ndarray  # (nodes,) log10 P(last word | context)
    backoffs: np.ndarray  # (nodes,) log10 weight of the shorter context, for words unseen after this one
    settings: dict[str, Any] = field(default_factory=dict)  # how its text was cleaned and split
    shorter: np.ndarray | None = None  # `Automaton.shorter`, if it was stored

    @property
    def order(self) -> int:
        return len(self.sizes)

    def written(self, token: int) -> str:
        """A word as a recogniser gives it. Other tools' models may be all in capitals."""
        return self.words[token] if self.settings.get("true_case") else self.words[token].lower()

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each word's id. In a model with capitals, the lower-case spelling finds the word too."""
        likeliest_last = np.argsort(self.log_probs[1 : 1 + len(self.words)]).tolist()
        return {self.words[i].lower(): i for i in likeliest_last} | dict(zip(self.words, count()))


def number_words(
    sentences: Iterable[Iterable[str]], words: Iterable[str] = ()
) -> tuple[list[str], np.ndarray]:
    """(vocabulary, ids of `<s> ... </s> <s> ... </s>`). The vocabulary starts with SPECIAL and `words`."""
    ids: dict[str, int] = defaultdict(count().__next__)
    for word in (*SPECIAL, *words):
        ids[word]
    ids[GAP] = GAP_ID
    tokens = array("i")
    for sentence in sentences:
        tokens.append(START)
        tokens.extend(map(ids.__getitem__, sentence))
        tokens.append(END)
    del ids[GAP]
    return list(ids), np.frombuffer(tokens, np.int32)
