"""Forced alignment: the likeliest path through a known text's sounds."""

from typing import NamedTuple

import numpy as np

from earwitness.hmm.emissions import Emissions, count_states, log_likelihood
from earwitness.jit import kernel


class Graph(NamedTuple):
    """I chains of L positions. Each position lasts one frame or more, and all steps are equally likely."""

    states: np.ndarray  # (I, L) int32: what each position emits
    follows: np.ndarray  # (I, 2) int32: the range of chains that may come next. Chain I is the end.
    repeats: np.ndarray  # (I,) mask of the chains that may also follow themselves
    opening: int  # so many chains, from the first, may start the path


@kernel
def viterbi(source: Emissions, start: int, stop: int, graph: Graph, beam: float) -> tuple[np.ndarray, float]:
    """Each frame's position, as `chain * L + place`, and the log-likelihood: -inf if no path was found.

    Paths that fall more than `beam` below the best are dropped.
    """
    chains, length = graph.states.shape
    emitted, size = graph.states.ravel(), chains * length
    trail, used = np.empty((8 * (stop - start) + size, 2), np.int32), 0  # a position, and its previous entry
    reached, origins = np.full(size + 1, -np.inf), np.empty(size + 1, np.int32)  # with the end
    active, following, scores = np.empty(size + 1, np.int32), np.empty(size + 1, np.int32), np.empty(size + 1)
    cached, when = np.empty(count_states(source)), np.full(count_states(source), -1)
    count = graph.opening
    for chain in range(count):
        active[chain], reached[chain * length], origins[chain * length] = chain * length, 0, -1
    for t in range(start, stop):
        best = -np.inf
        for k in range(count):
            position = active[k]
            scores[k], reached[position] = reached[position], -np.inf
            state = emitted[position]
            if when[state] != t:
                cached[state], when[state] = log_likelihood(source, t, state), t
            scores[k] += cached[state]
            best = max(best, scores[k])
        if used + count > len(trail):
            trail = np.concatenate((trail, trail))
        first, reached[size] = used, -np.inf
        for k in range(count):
            if scores[k] >= best - beam:
                trail[used, 0], trail[used, 1], scores[used - first] = (
                    active[k],
                    origins[active[k]],
                    scores[k],
                )
                used += 1
        count = 0
        for entry in range(first, used):
            position, score = trail[entry, 0], scores[entry - first]
            low, high = position + 1, position + 2
            if low % length == 0:
                low, high = (
                    graph.follows[position // length, 0] * length,
                    graph.follows[position // length, 1] * length,
                )
            repeats = (position + 1) % length == 0 and graph.repeats[position // length]
            for step in range(low - (1 + repeats) * length, high, length):
                # Before those that follow come the position itself, and the start of its own chain.
                target = step if step >= low else position if step == low - length else position + 1 - length
                if reached[target] == -np.inf and target < size:
                    following[count], count = target, count + 1
                if score > reached[target]:
                    reached[target], origins[target] = score, entry
        active, following = following, active
    path, entry = np.zeros(stop - start, np.int32), origins[size]
    for t in range(len(path) - 1 if reached[size] > -np.inf else -1, -1, -1):
        path[t], entry = trail[entry, 0], trail[entry, 1]
    return path, reached[size]


def align(source: Emissions, start: int, stop: int, graph: Graph, beam: float) -> tuple[np.ndarray, float]:
    """`viterbi`, tried again with a far wider beam if it must be."""
    path, score = viterbi(source, start, stop, graph, beam)
    return (path, score) if score > -np.inf else viterbi(source, start, stop, graph, 8 * beam)
