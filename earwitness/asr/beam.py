"""CTC beam search for the words W that maximise log P(X|W) + z log P(W) + |W| log q."""

import math
from typing import Any, NamedTuple

import numpy as np

from earwitness.asr.tree import BLANK, INSIDE, OUTSIDE, SPACE, UNLISTED, Tree
from earwitness.jit import borrowing, kernel
from earwitness.language.lookup import Automaton, advance
from earwitness.language.ngrams import END, START, UNKNOWN, UNKNOWN_LETTER

# A hypothesis is a text and the symbol of its latest frame. It stands for all alignments with those.
_HYPOTHESIS = np.dtype(
    [
        ("past", np.int64),  # a hash of its finished tokens
        ("name", np.int64),  # of those and the letters since
        ("symbol", np.int64),
        ("node", np.int64),  # of the spelling tree
        ("state", np.int64),  # of the language model
        ("letters", np.int64),  # since the word began
        ("acoustic", np.float64),  # log P(X|W)
        ("prior", np.float64),  # z log P(W) + |W| log q, over finished tokens
        ("score", np.float64),  # both, and the best that the unfinished token can hope for
        ("share", np.float64),  # the largest part of `acoustic` that one step gave. That step:
        ("parent", np.int32),  # came from this hypothesis of the frame before,
        ("closed", np.int32),  # and ended a word with this token, or -1
    ],
    align=True,
)
_LN10 = math.log(10)
_MIX = 6364136223846793005  # an odd multiplier that spreads bits


class Limits(NamedTuple):
    z: float
    log_q: float
    width: int  # hypotheses kept at each frame
    margin: float  # how far below the best they may score
    nbest: int  # results wanted


@kernel
def search(log_probs: np.ndarray, tree: Tree, lm: Automaton, how: Limits) -> tuple[np.ndarray, np.ndarray]:
    """(T, symbols) -> best first, each frame's symbol and `closed` (n, T + 1, 2), and log P(X|W) (n,)."""
    frames, symbols = log_probs.shape
    beam = np.zeros(how.width, _HYPOTHESIS)
    fresh = np.empty(how.width * symbols * tree.branching + 1, _HYPOTHESIS)
    trail = np.empty((frames + 1, how.width, 3), np.int32)
    beam[0].node, beam[0].state = OUTSIDE, advance(lm, 1 + START, tree.tag)[1] if tree.tag >= 0 else 1 + START
    closing = np.full(symbols, -np.inf, np.float32)  # an extra frame that ends the last word
    closing[SPACE], alive = 0, 1
    for t in range(frames + 1):
        made = _extend(beam[:alive], log_probs[t] if t < frames else closing, tree, lm, how, fresh)
        if t == frames:
            for h in fresh[:made]:
                h.score += how.z * _LN10 * advance(lm, h.state, END)[0]
        alive = _prune(fresh[: _merge(fresh[:made])], how, beam)
        for k in range(alive):
            trail[t, k, 0], trail[t, k, 1], trail[t, k, 2] = beam[k].symbol, beam[k].closed, beam[k].parent
    paths, acoustic = np.empty((alive, frames + 1, 2), np.int32), np.empty(alive)
    for k in range(alive):
        acoustic[k], at = beam[k].acoustic, k
        for t in range(frames, -1, -1):
            paths[k, t, 0], paths[k, t, 1], at = trail[t, at, 0], trail[t, at, 1], trail[t, at, 2]
    return paths, acoustic


@borrowing
def _extend(
    beam: np.ndarray, frame: np.ndarray, tree: Tree, lm: Automaton, how: Limits, fresh: np.ndarray
) -> int:
    """Put in `fresh` each way to follow a hypothesis with a symbol, if it scores within the margin."""
    made, floor, likeliest = 0, -1e30, 0
    for symbol in range(len(frame)):
        likeliest = symbol if frame[symbol] > frame[likeliest] else likeliest
    for parent in range(len(beam)):
        old = beam[parent]
        for turn in range(likeliest, likeliest + len(frame)):  # the likeliest first, to raise the floor
            symbol = turn if turn < len(frame) else turn - len(frame)
            if old.score + frame[symbol] < floor:
                continue
            stays = symbol in (BLANK, old.symbol) or (symbol == SPACE and old.node == OUTSIDE)
            first, last = tree.endings[old.node], tree.endings[old.node + 1]
            for ending in range(last if stays else first, last + 1):  # `last` stands for ending no token
                if not stays and (symbol == SPACE) != (ending < last and tree.closes[ending]):
                    continue
                fresh[made] = old
                new = fresh[made]
                new.acoustic, new.parent, new.closed = old.acoustic + frame[symbol], parent, -1
                if ending < last:
                    _end_token(new, ending, tree, lm, how)
                if not stays and symbol != SPACE:
                    _add_letter(new, symbol, tree, how)
                new.symbol, new.share = SPACE if new.node == OUTSIDE else symbol, new.acoustic
                new.score = new.acoustic + new.prior + how.z * _LN10 * tree.hope[new.node]
                if new.score >= floor:
                    made, floor = made + 1, max(floor, new.score - how.margin)
    return made


@borrowing
def _add_letter(h: Any, letter: int, tree: Tree, how: Limits) -> None:
    listed, h.node = h.node != UNLISTED, tree.children[h.node, letter]
    h.name, h.letters = mixed_hash(h.name, letter), h.letters + 1
    if h.letters == 1:
        h.prior += how.log_q
    if h.node == UNLISTED:  # on leaving the tree, pay for the earlier letters too
        h.prior += how.z * _LN10 * UNKNOWN_LETTER * (h.letters if listed else 1)


@borrowing
def _end_token(h: Any, ending: int, tree: Tree, lm: Automaton, how: Limits) -> None:
    token = tree.tokens[ending]
    cost, h.state = advance(lm, h.state, token)
    if token == UNKNOWN and h.node != UNLISTED:
        cost += UNKNOWN_LETTER * h.letters
    h.name = h.past = mixed_hash(h.name if token == UNKNOWN else h.past, -2 - token)
    h.node = INSIDE
    if tree.closes[ending]:
        h.node, h.letters, h.closed = OUTSIDE, 0, token
        if tree.tag >= 0:
            more, h.state = advance(lm, h.state, tree.tag)
            cost += more
    h.acoustic += tree.log_shares[ending]
    h.prior += how.z * _LN10 * cost


@kernel
def _merge(fresh: np.ndarray) -> int:
    """Sum the alignments of each hypothesis. Those left move to the front; returns their number."""
    groups, count = np.empty(len(fresh), np.int64), 0
    for i in range(len(fresh)):
        groups[i] = mixed_hash(fresh[i].name, fresh[i].symbol)
    for i, group in enumerate(numbered(groups)):
        h, kept = fresh[i], fresh[group]
        if group == count:
            fresh[count], count = h, count + 1
            continue
        gain = np.logaddexp(kept.acoustic, h.acoustic) - kept.acoustic
        kept.acoustic, kept.score = kept.acoustic + gain, kept.score + gain
        if h.share > kept.share:
            kept.share, kept.parent, kept.closed = h.share, h.parent, h.closed
    return count


@kernel
def _prune(fresh: np.ndarray, how: Limits, beam: np.ndarray) -> int:
    """Fill `beam` with the best. Of those that differ only in a forgotten past, `nbest` are enough."""
    futures, costs = np.empty(len(fresh), np.int64), np.empty(len(fresh))
    for n, h in enumerate(fresh):
        futures[n], costs[n] = mixed_hash(mixed_hash(mixed_hash(0, h.state), h.node), h.symbol), -h.score
    futures, taken, alive = numbered(futures), np.zeros(len(fresh), np.int64), 0
    for i in np.argsort(costs):
        if alive == how.width or (alive and fresh[i].score < beam[0].score - how.margin):
            break
        if taken[futures[i]] < how.nbest:
            taken[futures[i]] += 1
            beam[alive], alive = fresh[i], alive + 1
    return alive


@kernel
def mixed_hash(name: int, more: int) -> int:
    mixed = (name + 2 * more + 1) * _MIX
    return mixed ^ (mixed >> 29)


@kernel
def numbered(hashes: np.ndarray) -> np.ndarray:
    """Number equal hashes alike, in order of first appearance."""
    size = 4 << int(math.log2(len(hashes)))
    slots, groups, count = np.full(size, -1), np.empty(len(hashes), np.int64), 0
    for i, value in enumerate(hashes):
        slot = value & (size - 1)
        while slots[slot] >= 0 and hashes[slots[slot]] != value:
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            slots[slot], groups[i], count = i, count, count + 1
        else:
            groups[i] = groups[slots[slot]]
    return groups
