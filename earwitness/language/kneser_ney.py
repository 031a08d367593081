"""Interpolated modified Kneser-Ney estimation (Chen and Goodman), on sorted arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from earwitness.errors import InputError
from earwitness.language.ngrams import END, GAP_ID, NEVER, SPECIAL, START, UNKNOWN, NgramModel, number_words

Sentences = Iterable[Sequence[str]]

NO_WORDS = "the text has no words to learn from; give a text with a sentence on each line"
_PLAIN_DISCOUNTS = np.array([0, 0.5, 1, 1.5])  # for a text too small to estimate them from
_HELD_OUT = 5  # every fifth in-domain sentence tunes the mixing weight


@dataclass(frozen=True)
class _Level:
    """The distinct n-grams of one order, sorted. `context` and `suffix` index the level below."""

    context: np.ndarray  # the n-gram without its last word
    word: np.ndarray
    suffix: np.ndarray  # the n-gram without its first word
    at: np.ndarray  # (tokens,) the n-gram that ends at each token, or -1

    def counts(self, part: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(self.at[part] + 1, minlength=len(self.word) + 1)[1:]


def train(
    sentences: Sentences,
    order: int = 3,
    *,
    vocabulary: int | None = None,
    prune: int = 0,
    in_domain: Sentences | None = None,
    weight: float | None = None,
    extra_words: Iterable[str] = (),
) -> NgramModel:
    """Estimate a model from lists of words.

    Words past the `vocabulary` commonest become `<unk>`. Longer n-grams seen at most `prune` times
    are dropped. A model of `in_domain` is mixed in with `weight`, which by default is tuned on a
    held-out part of it; neither limit touches what it holds. `extra_words` are known though unseen.
    """
    words, tokens = number_words(sentences, extra_words)
    words, adapting = number_words(in_domain or (), words)
    if tokens.max(initial=0) <= END or (in_domain is not None and adapting.max(initial=0) <= END):
        raise InputError(NO_WORDS)
    general = np.arange(len(tokens) + len(adapting)) < len(tokens)
    tokens = np.concatenate([tokens, adapting])
    if vocabulary:
        words, tokens = _limit(words, tokens, vocabulary, adapting)
    levels = _collect(tokens, len(words), order)
    probs = _estimate(levels, general if len(adapting) else slice(None))
    settings = {}
    if len(adapting):
        weight = settings["weight"] = _tune(levels, probs, ~general) if weight is None else weight
        probs = [
            (1 - weight) * p + weight * q for p, q in zip(probs, _estimate(levels, ~general), strict=True)
        ]
    kept = [np.ones(len(level.word), bool) for level in levels]
    if prune:
        kept[1:] = [(level.counts() > prune) | (level.counts(~general) > 0) for level in levels[1:]]
    return NgramModel(words, [int(keep.sum()) for keep in kept], *_tabulate(levels, probs, kept), settings)


def _limit(
    words: list[str], tokens: np.ndarray, size: int, spared: np.ndarray
) -> tuple[list[str], np.ndarray]:
    counts = np.bincount(tokens[tokens != GAP_ID], minlength=len(words))[len(SPECIAL) :]
    commonest = np.argsort(-counts, kind="stable")[:size] + len(SPECIAL)
    kept = np.unique(np.concatenate([np.arange(len(SPECIAL)), commonest, spared[spared != GAP_ID]]))
    renumber = np.full(len(words) + 1, UNKNOWN, np.int32)
    renumber[kept], renumber[GAP_ID] = np.arange(len(kept)), GAP_ID
    return [words[i] for i in kept], renumber[tokens]


def _collect(tokens: np.ndarray, size: int, order: int) -> list[_Level]:
    """Every n-gram of the text, up to `order` or to the longest that it holds."""
    root = np.zeros(size, np.int32)
    levels = [_Level(root, np.arange(size), root, tokens)]
    inside = (tokens[1:] != START) & (tokens[1:] != GAP_ID)
    while len(levels) < order and len(before := np.flatnonzero(inside & (levels[-1].at[:-1] >= 0))):
        below = levels[-1].at
        keys = below[before] * np.int64(size) + tokens[1:][before]
        ranking = keys.argsort()
        keys, ends = keys[ranking], before[ranking] + 1
        new = np.concatenate([[True], keys[1:] != keys[:-1]])
        at = np.full(len(tokens), -1, np.int32)
        at[ends] = new.cumsum(dtype=np.int32) - 1
        ends = ends[new]
        levels.append(_Level(below[ends - 1], tokens[ends], below[ends], at))
    return levels


def _discounts(counts: np.ndarray) -> np.ndarray:
    """What is taken from a count of 0, 1, 2, and 3 or more."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]  # how many n-grams have counts 1 to 4
    if not n.all():
        return _PLAIN_DISCOUNTS
    k = np.arange(1, 4)
    discounts = k - (k + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:-1]
    return np.concatenate([[0], discounts]) if (discounts > 0).all() else _PLAIN_DISCOUNTS


def _estimate(levels: list[_Level], part: np.ndarray | slice) -> list[np.ndarray]:
    """P(word | context) of every n-gram, seen or not, learnt from the tokens in `part`."""
    raw = [level.counts(part) for level in levels]
    lower = np.array([1 / (len(raw[0]) - 1)])  # uniform over all but <s>
    probs = []
    for n, (level, counts) in enumerate(zip(levels, raw, strict=True)):
        if n + 1 < len(levels):
            # Count the different words before it. Only one that starts with <s>, or follows a gap, has none.
            preceding = np.bincount(levels[n + 1].suffix[raw[n + 1] > 0], minlength=len(counts))
            counts = np.where(preceding > 0, preceding, counts)
        if n == 0:
            counts[START] = 0
        taken = _discounts(counts)[np.minimum(counts, 3)]
        total, freed = np.bincount(level.context, counts), np.bincount(level.context, taken)
        freed[total == 0] = total[total == 0] = 1  # an unseen context passes everything down
        lower = (counts - taken + freed[level.context] * lower[level.suffix]) / total[level.context]
        probs.append(lower)
    probs[0][START] = 0
    return probs


def _tune(levels: list[_Level], general: list[np.ndarray], in_domain: np.ndarray) -> float:
    """The in-domain model's weight that makes held-out in-domain sentences likeliest, by EM."""
    tokens = levels[0].at
    held = in_domain & ((in_domain & (tokens == START)).cumsum() % _HELD_OUT == 0)
    if not held.any():
        return 0.5
    scored = np.flatnonzero(held & (tokens != START) & (tokens != GAP_ID))
    p, q = np.zeros((2, len(scored)))
    for level, ours, theirs in zip(levels, _estimate(levels, in_domain & ~held), general, strict=True):
        found = level.at[scored] >= 0  # the longest n-gram has the last say
        p[found], q[found] = ours[level.at[scored][found]], theirs[level.at[scored][found]]
    weight = 0.5
    for _ in range(100):
        weight = float(np.mean(weight * p / (weight * p + (1 - weight) * q)))
    return round(float(np.clip(weight, 0.01, 0.99)), 3)


def _tabulate(
    levels: list[_Level], probs: list[np.ndarray], kept: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The model's keys, log probabilities and back-off weights. Those make every context sum to one."""
    size = len(probs[0])
    keys, chosen, weights = [np.array([-1]), np.arange(size)], [np.ones(1), probs[0]], [np.ones(1)]
    for n, level in enumerate(levels[1:], 1):
        keep, contexts = kept[n], len(kept[n - 1])
        context, prob = level.context[keep], probs[n][keep]
        node = sum(map(len, keys[:-1])) + kept[n - 1].cumsum() - 1
        keys.append(node[context] * size + level.word[keep])
        chosen.append(prob)
        left = 1 - np.bincount(context, prob, contexts)
        left_below = 1 - np.bincount(context, probs[n - 1][level.suffix[keep]], contexts)
        weights.append((np.maximum(left, 1e-15) / np.maximum(left_below, 1e-15))[kept[n - 1]])
    weights.append(np.ones(len(keys[-1])))
    log_probs = np.log10(np.maximum(np.concatenate(chosen), 10**NEVER))
    return np.concatenate(keys), log_probs, np.log10(np.concatenate(weights))
