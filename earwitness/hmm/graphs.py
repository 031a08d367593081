"""A text as the chains that `viterbi` walks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earwitness.hmm.viterbi import Graph

NOISE, SILENCE = 0, 1  # the first phones of every model. NOISE stands for a word that has no pronunciation.
POSITIONS = 3  # in a phone


class Triphones(NamedTuple):
    """Each phone once for every pair of neighbours that it can have, also across words."""

    phones: np.ndarray  # (I, 3): left, own and right
    words: np.ndarray  # (I,): which word each is in, or -1 for silence
    follows: np.ndarray  # as in `Graph`
    opening: int

    def graph(self, tying: np.ndarray) -> Graph:
        """`tying` is (phones, phones, phones, POSITIONS): the state for each position of each triphone."""
        return Graph(tying[*self.phones.T].astype(np.int32), self.follows, self.words < 0, self.opening)


def triphones(words: Sequence[Sequence[Sequence[int]]]) -> Triphones:
    """For words that each have one or more pronunciations, with optional silence around every word.

    Silence may repeat, since it has clicks and breaths in any order.
    """
    phones, owners, after = [SILENCE], [-1], [list[int]()]  # node 0 is the start, and the last is the end

    def add(before: list[int], phone: int, owner: int) -> list[int]:
        for node in before:
            after[node].append(len(phones))
        phones.append(phone)
        owners.append(owner)
        after.append([])
        return [len(phones) - 1]

    ends = [0] * bool(words) + add([0], SILENCE, -1)
    for index, ways in enumerate(words):
        lasts = []
        for way in ways:
            nodes = ends
            for phone in way:
                nodes = add(nodes, phone, index)
            lasts += nodes
        ends = lasts + add(lasts, SILENCE, -1)
    (end,) = add(ends, SILENCE, -1)
    rows, spans = list[tuple[int, int, int]](), {}
    for left, nodes in enumerate(after):
        for own in nodes:
            spans[left, own] = len(rows), len(rows) + len(after[own])
            rows += [(left, own, right) for right in after[own]]
    follows = [(len(rows), len(rows) + 1) if right == end else spans[own, right] for _, own, right in rows]
    table = np.array(rows)
    return Triphones(
        np.array(phones, np.int16)[table],
        np.array(owners, np.int32)[table[:, 1]],
        np.array(follows, np.int32),
        int((table[:, 0] == 0).sum()),
    )


def ctc_graph(symbols: Sequence[int]) -> Graph:
    """Chain `2 k + 1` is symbol k, and the others are blanks, which only a doubled symbol needs."""
    states = np.zeros(2 * len(symbols) + 1, np.int32)
    states[1::2] = symbols
    nexts = np.arange(1, len(states) + 1)
    skips = (states != 0) & (states != np.r_[states, -1, -1][2:])
    follows = np.column_stack([nexts, nexts + 1 + skips]).astype(np.int32)
    return Graph(states[:, None].copy(), follows, np.zeros(len(states), bool), min(2, len(states)))
