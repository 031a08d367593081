"""Viterbi beam search for the words W that maximise log P(X|W) + z log P(W) + |W| log q.

It walks the CTC search's tree and language model. A hypothesis is one phone further along the tree than the
phone it is playing, so it always knows that phone's right neighbour, also across words.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from earwitness.asr.beam import mixed_hash, numbered
from earwitness.asr.tree import INSIDE, OUTSIDE, Tree
from earwitness.hmm.emissions import Emissions, count_states, log_likelihood
from earwitness.hmm.graphs import POSITIONS, SILENCE
from earwitness.jit import borrowing, kernel
from earwitness.language.lookup import Automaton, advance
from earwitness.language.ngrams import END, START, UNKNOWN

_HYPOTHESIS = np.dtype(
    [
        ("score", np.float64),  # `prior`, log P(X|W), and the best that the unfinished token can hope for
        ("prior", np.float64),  # z log P(W) + |W| log q, over finished tokens
        ("past", np.int64),  # a hash of its tokens
        ("future", np.int64),  # a hash of all that its future depends on, but for `position`
        ("node", np.int32),
        ("state", np.int32),  # of the language model
        ("record", np.int32),  # of its latest phone in the trail
        (
            "ending",
            np.int32,
        ),  # if this phone is not in the trail yet: the tree's ending that it reaches, or -1
        ("left", np.int16),
        ("phone", np.int16),
        ("right", np.int16),
        ("position", np.int16),  # POSITIONS before it has entered the phone
    ],
    align=True,
)
_RECORDED = -2  # as `ending`
_LN10 = math.log(10)


class Network(NamedTuple):
    """The ways on from each node of a tree, best first: those of node i are starts[i]:starts[i + 1]."""

    tree: Tree
    starts: np.ndarray
    phones: np.ndarray
    nodes: np.ndarray
    tying: np.ndarray
    steps: np.ndarray  # as in `AcousticModel`, times `Weights.scale`


def network_of(tree: Tree, tying: np.ndarray, steps: np.ndarray) -> Network:
    parents, phones = np.nonzero(tree.children)
    nodes = tree.children[parents, phones]
    order = np.lexsort([-tree.hope[nodes], parents])
    starts = np.searchsorted(parents, np.arange(len(tree.hope) + 1))
    return Network(tree, starts, phones[order], nodes[order], np.ascontiguousarray(tying), steps)


class Weights(NamedTuple):
    scale: float  # of the frames' log-likelihoods
    word_cost: float  # the acoustic model's own log factor for each word
    z: float
    log_q: float
    width: int  # hypotheses kept at each frame
    margin: float  # how far below the best they may score
    pasts: int  # up to so many that differ only in their past are kept apart, for an n-best list


@kernel
def search(
    source: Emissions, net: Network, lm: Automaton, how: Weights
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The trail, and for each finished hypothesis, best first, its last record and log P(X|W).

    A record is of one phone: the record before it, its first frame, the phone, and its `ending`.
    """
    room = 12 * how.width + 4 * len(net.tying) * net.tree.branching
    beam, entering, fresh = (
        np.zeros(room, _HYPOTHESIS),
        np.empty(room, _HYPOTHESIS),
        np.empty(room, _HYPOTHESIS),
    )
    trail, used = np.empty((4 * room, 4), np.int32), 0
    cached, when = np.empty(count_states(source)), np.full(count_states(source), -1)
    first = beam[0]
    first.node, first.state, first.record, first.phone, first.right = (
        OUTSIDE,
        _opening(net, lm),
        -1,
        SILENCE,
        SILENCE,
    )
    waiting = _leave(first, 0.0, -np.inf, net, lm, how, entering, 0)
    for k in range(waiting):  # the first silence may take no time
        waiting = _leave(entering[k], 0.0, -np.inf, net, lm, how, entering, waiting)
    alive = 0
    for t in range(len(source.frames)):
        made, floor = _step(beam[:alive], source, t, cached, when, net, how, fresh, 0, -np.inf)
        made, floor = _step(entering[:waiting], source, t, cached, when, net, how, fresh, made, floor)
        alive, floor = _prune(fresh[:made], floor, how, beam)
        if used + alive > len(trail):
            trail = np.concatenate((trail, trail))
        waiting = 0
        for k in range(alive):
            h = beam[k]
            if h.ending != _RECORDED:
                trail[used, 0], trail[used, 1], trail[used, 2], trail[used, 3] = (
                    h.record,
                    t,
                    h.phone,
                    h.ending,
                )
                h.record, h.ending, used = used, _RECORDED, used + 1
            cost = net.steps[h.position, POSITIONS]
            if h.score + cost >= floor:
                waiting = _leave(h, cost, floor, net, lm, how, entering, waiting)
    totals, acoustic = np.empty(alive), np.empty(alive)
    for k in range(alive):
        h = beam[k]
        acoustic[k] = h.score - h.prior - how.z * _LN10 * net.tree.hope[h.node]
        # One that is cut off in a word, or early in a phone, counts only if there is no other.
        ending = net.steps[h.position, POSITIONS] * (h.phone != SILENCE) - 1e6 * (h.node != OUTSIDE)
        totals[k] = h.score + ending + how.z * _LN10 * advance(lm, h.state, END)[0]
    order = np.argsort(-totals)
    order = order[: max(1, (totals > totals.max() - 2 * how.margin).sum())]
    return trail[:used], beam[order]["record"].copy(), acoustic[order]


@borrowing
def _opening(net: Network, lm: Automaton) -> int:
    return advance(lm, 1 + START, net.tree.tag)[1] if net.tree.tag >= 0 else 1 + START


@borrowing
def _step(
    old: np.ndarray,
    source: Emissions,
    t: int,
    cached: np.ndarray,
    when: np.ndarray,
    net: Network,
    how: Weights,
    fresh: np.ndarray,
    made: int,
    floor: float,
) -> tuple[int, float]:
    """Add to `fresh` each way to hear frame `t` within a phone."""
    for k in range(len(old)):
        h = old[k]
        for position in range(h.position % POSITIONS, POSITIONS):
            score = h.score + net.steps[h.position, position]
            if score < h.score - 2 * how.margin:
                continue
            state = net.tying[h.left, h.phone, h.right, position]
            if when[state] != t:
                cached[state], when[state] = how.scale * log_likelihood(source, t, state), t
            score = score + cached[state]
            if score >= floor and made < len(fresh):
                fresh[made] = h
                fresh[made].score, fresh[made].position = score, position
                made, floor = made + 1, max(floor, score - how.margin)
    return made, floor


@borrowing
def _leave(
    h: Any, cost: float, floor: float, net: Network, lm: Automaton, how: Weights, out: np.ndarray, made: int
) -> int:
    """Add to `out` each way to go on to the next phone, by choosing the one after that."""
    tree, z = net.tree, how.z * _LN10
    score = h.score + cost - z * tree.hope[h.node]
    made = _branch(h, h.node, h.state, -1, score, 0.0, floor, net, how, out, made)
    for ending in range(tree.endings[h.node], tree.endings[h.node + 1]):
        token = tree.tokens[ending]
        if token == UNKNOWN:
            continue
        gain, state = advance(lm, h.state, token)
        if tree.closes[ending] and tree.tag >= 0:
            more, state = advance(lm, state, tree.tag)
            gain += more
        root, said = OUTSIDE if tree.closes[ending] else INSIDE, score + tree.log_shares[ending]
        made = _branch(h, root, state, ending, said, z * gain, floor, net, how, out, made)
    if h.phone == h.right == SILENCE and h.state != _opening(net, lm):  # a long pause may end a sentence
        gain = z * advance(lm, h.state, END)[0]
        made = _branch(h, OUTSIDE, _opening(net, lm), -1, score, gain, floor, net, how, out, made)
    return made


@borrowing
def _branch(
    h: Any,
    node: int,
    state: int,
    ending: int,
    score: float,
    gain: float,
    floor: float,
    net: Network,
    how: Weights,
    out: np.ndarray,
    made: int,
) -> int:
    """Follow each way on from `node`. `gain` is what the language model has just added."""
    past = h.past if ending < 0 else mixed_hash(h.past, net.tree.tokens[ending])
    for way in range(net.starts[node] - (node == OUTSIDE), net.starts[node + 1]):
        silent = way < net.starts[node]
        right, child = (SILENCE, OUTSIDE) if silent else (net.phones[way], net.nodes[way])
        starts = node == OUTSIDE and not silent
        prior = gain + how.log_q * starts
        total = score + prior + how.word_cost * starts + how.z * _LN10 * net.tree.hope[child]
        if made == len(out) or (total < floor and not silent):
            break
        if total >= floor:
            new, made = out[made], made + 1
            new.score, new.prior, new.past, new.record, new.ending = (
                total,
                h.prior + prior,
                past,
                h.record,
                ending,
            )
            new.node, new.state, new.position = child, state, POSITIONS
            new.left, new.phone, new.right = h.phone, h.right, right
            states = 0
            for position in range(POSITIONS):
                states = states << 16 | net.tying[h.phone, h.right, right, position]
            new.future = mixed_hash(mixed_hash(mixed_hash(states, child), state), past % how.pasts)
    return made


@kernel
def _prune(fresh: np.ndarray, floor: float, how: Weights, beam: np.ndarray) -> tuple[int, float]:
    """Fill `beam` with the best of each future, if it is good enough. Returns their number, and the floor."""
    kept, futures, count = np.empty(len(fresh), np.int64), np.empty(len(fresh), np.int64), 0
    for i in range(len(fresh)):
        if fresh[i].score >= floor:
            kept[count], futures[count], count = i, mixed_hash(fresh[i].future, fresh[i].position), count + 1
    groups = 0
    for i, group in enumerate(numbered(futures[:count])):
        if group == groups or fresh[kept[i]].score > fresh[kept[group]].score:
            kept[group], groups = kept[i], max(groups, group + 1)
    if groups > how.width:  # a histogram finds the floor that leaves about so many
        bins = np.zeros(257, np.int64)
        for i in kept[:groups]:
            bins[min(256, int((fresh[i].score - floor) / how.margin * 256))] += 1
        cut = 0
        while groups - bins[: cut + 1].sum() > how.width:
            cut += 1
        floor += cut * how.margin / 256
    alive = 0
    for i in kept[:groups]:
        if fresh[i].score >= floor:
            beam[alive], alive = fresh[i], alive + 1
    return alive, floor
