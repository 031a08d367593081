"""Scoring words with a back-off model, one at a time, in compiled loops."""

from typing import NamedTuple

import numpy as np

from earwitness.jit import kernel
from earwitness.language.ngrams import GAP_ID, START, NgramModel


class Automaton(NamedTuple):
    """A model as kernels take it. A state is the node of the longest context that still matters."""

    words: np.ndarray  # (nodes,) each node's last word
    children: np.ndarray  # (nodes + 1,) the n-grams that extend node i are children[i]:children[i + 1]
    shorter: np.ndarray  # (nodes,) the longest n-gram that the node ends with, itself aside
    log_probs: np.ndarray
    backoffs: np.ndarray


def automaton(model: NgramModel) -> Automaton:
    nodes = len(model.keys)
    words, children = np.empty(nodes, np.int32), np.empty(nodes + 1, np.int32)
    _index(model.keys, len(model.words), words, children)
    shorter = np.zeros(nodes, np.int32) if model.shorter is None else model.shorter
    lm = Automaton(words, children, shorter, model.log_probs, model.backoffs)
    if model.shorter is None:
        _link(lm)
    return lm


@kernel
def _index(keys: np.ndarray, size: int, words: np.ndarray, children: np.ndarray) -> None:
    words[0], node = size - 1, 1
    for context in range(len(children)):
        children[context] = node
        while node < len(keys) and keys[node] < (context + 1) * size:
            words[node] = keys[node] - context * size
            node += 1


@kernel
def advance(lm: Automaton, state: int, word: int) -> tuple[float, int]:
    """(log10 P(word | state), the state after it)."""
    cost, node = 0.0, 1 + word
    while state:
        low, high = lm.children[state], lm.children[state + 1]
        while low < high:
            middle = (low + high) >> 1
            if lm.words[middle] < word:
                low = middle + 1
            else:
                high = middle
        if low < lm.children[state + 1] and lm.words[low] == word:
            node = low
            break
        cost += lm.backoffs[state]
        state = lm.shorter[state]
    cost += lm.log_probs[node]
    while node and lm.children[node] == lm.children[node + 1] and lm.backoffs[node] == 0:
        node = lm.shorter[node]
    return cost, node


@kernel
def _link(lm: Automaton) -> None:
    for context in range(1, len(lm.words)):
        for node in range(lm.children[context], lm.children[context + 1]):
            lm.shorter[node] = advance(lm, lm.shorter[context], lm.words[node])[1]


@kernel
def token_scores(lm: Automaton, tokens: np.ndarray) -> np.ndarray:
    """log10 P of each token of `<s> ... </s> <s> ...`, with 0 for each `<s>` and gap."""
    scores, state = np.zeros(len(tokens)), 0
    for i, token in enumerate(tokens):
        if token == START:
            state = 1 + START
        elif token == GAP_ID:
            state = 0
        else:
            scores[i], state = advance(lm, state, token)
    return scores
