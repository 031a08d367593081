"""A language model's tokens as a tree of a recogniser's letters."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from earwitness.errors import InputError
from earwitness.language.ngrams import SPECIAL, UNKNOWN, NgramModel
from earwitness.language.subwords import TAG, unmark

BLANK, SPACE = 0, 1  # the first symbols of every alphabet; the others are lower-case letters
UNLISTED, OUTSIDE, INSIDE = range(3)  # nodes: off the tree, before a word, and before a word's next token


class Tree(NamedTuple):
    children: np.ndarray  # (nodes, symbols) the node after each letter
    hope: np.ndarray  # (nodes,) the best 1-gram log10 probability at or under the node
    endings: np.ndarray  # (nodes + 1,) the letters up to node i spell tokens[endings[i] : endings[i + 1]]
    tokens: np.ndarray
    closes: np.ndarray  # for each of those, whether it ends its word
    log_shares: np.ndarray  # and log P(these letters | token)
    branching: int  # the most endings of one node, and one more
    tag: int  # the token that stands between words, or -1


class _Way(NamedTuple):
    """One way to write a token."""

    token: int
    letters: Sequence[str]  # or phones
    share: float
    own: bool  # whether those are the token's own letters
    firsts: list[bool]  # whether it may be first in a word,
    lasts: list[bool]  # and last


def _ways(model: NgramModel, spellings: Mapping[str, Mapping[Any, float]]) -> Iterator[_Way]:
    """Those of the likeliest tokens come first."""
    marking = model.settings.get("marking")
    ranking = np.argsort(-model.log_probs[1 : 1 + len(model.words)], kind="stable")
    tokens = ranking[ranking >= len(SPECIAL)].tolist()
    for token in tokens:
        unit, firsts, lasts = unmark(model.words[token], marking)
        unit = unit.lower()
        for letters, share in spellings.get(unit, {unit: 1}).items():
            yield _Way(token, letters, share, letters == unit, firsts, lasts)


def build_tree(
    model: NgramModel, alphabet: Sequence[str], spellings: Mapping[str, Mapping[Any, float]]
) -> Tree:
    """Case is ignored. Tokens with letters that the alphabet lacks cannot be heard, and are left out."""
    symbols = {letter: i for i, letter in enumerate(alphabet)}
    edges: dict[tuple[int, int], int] = {}
    hope = [model.log_probs[1 + UNKNOWN], 0.0, 0.0]
    ends, words = [], set()  # `words`: the nodes that spell a whole word of the model
    for token, letters, share, own, firsts, lasts in _ways(model, spellings):
        path = [symbols.get(letter, BLANK) for letter in letters]
        for node in (OUTSIDE if first else INSIDE for first in firsts if path and BLANK not in path):
            for symbol in path:
                if (node := edges.setdefault((node, symbol), len(hope))) == len(hope):
                    hope.append(model.log_probs[1 + token])
            ends += [(node, token, last, math.log(share)) for last in lasts]
            if own and True in lasts:
                words.add(node)
    if not edges:
        raise InputError(
            "the recogniser's letters spell no word of the language model; use models of one language"
        )
    children = np.full((len(hope), len(alphabet)), UNLISTED, np.int32)
    children[tuple(np.array(list(edges)).T)] = list(edges.values())
    ends += [(node, UNKNOWN, True, 0.0) for node in range(len(hope)) if node not in words]
    nodes, tokens, closes, log_shares = map(np.array, zip(*sorted(ends), strict=True))
    endings = np.searchsorted(nodes, np.arange(len(hope) + 1))
    tag = model.ids.get(TAG, -1) if model.settings.get("marking") == "tag" else -1
    branching = int(np.diff(endings).max()) + 1
    return Tree(children, np.array(hope), endings, tokens, closes, log_shares, branching, tag)
