"""Interpolated modified Kneser-Ney estimation (Chen and Goodman), on sorted arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from earwitness.errors import InputError
from earwitness.language.ngrams import END, GAP_ID, NEVER, SPECIAL, START, UNKNOWN, NgramModel, number_words
from earwitness.workers import spread

Sentences = Iterable[Sequence[str]]

NO_WORDS = "the text has no words to learn from; give a text with a sentence on each line"
_PLAIN_DISCOUNTS = np.array([0, 0.5, 1, 1.5])  # for a text too small to estimate them from
_NOWHERE = np.empty(0, np.int32)
_HELD_OUT = 5  # every fifth in-domain sentence tunes the mixing weight


_BLOCK = 1 << 18  # tokens or n-grams that are worked on together, so that no temporary array is large


@dataclass
class _Level:
    """The distinct n-grams of one order. Contexts and suffixes are positions in the level below."""

    keys: np.ndarray  # sorted: the n-gram without its last word, times `size`, plus that word
    size: int  # of the vocabulary
    suffix: np.ndarray  # the n-gram without its first word
    seen: np.ndarray  # how often
    at: np.ndarray  # (tokens,) the n-gram that ends at each token, or -1. Kept only for adaptation.

    def counts(self, part: np.ndarray | None) -> np.ndarray:
        return self.seen if part is None else np.bincount(self.at[part] + 1, minlength=len(self.keys) + 1)[1:]

    def blocks(self) -> Iterator[tuple[slice, int, np.ndarray]]:
        """Runs of whole contexts: where each is, its first context, and its contexts counted from that."""
        starts = np.unique(self.keys.searchsorted(self.keys[::_BLOCK] // self.size * self.size))
        for start, stop in pairwise([*starts.tolist(), len(self.keys)]):
            contexts = self.keys[start:stop] // self.size
            yield slice(start, stop), int(contexts[0]), contexts - contexts[0]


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
    general = np.arange(len(tokens) + len(adapting)) < len(tokens) if len(adapting) else None
    tokens = np.concatenate([tokens, adapting])
    if vocabulary:
        words, tokens = _limit(words, tokens, vocabulary, adapting)
    levels = _collect(tokens, len(words), order, keep_places=general is not None)
    del tokens
    probs, settings = _estimate(levels, general), {}
    if general is not None:
        weight = settings["weight"] = _tune(levels, probs, ~general) if weight is None else weight
        pairs = zip(probs, _estimate(levels, ~general), strict=True)
        probs = [(1 - weight) * p + weight * q for p, q in pairs]
    kept = [level.seen > (prune if n else -1) for n, level in enumerate(levels)]
    if general is not None:
        kept = [keep | (level.counts(~general) > 0) for keep, level in zip(kept, levels, strict=True)]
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


def _spans(count: int) -> list[slice]:
    return [slice(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK)]


def _find(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each of `keys` is in `known`, or -1 for a negative one. Sorted, they are found faster."""
    places, ranking = np.empty(len(keys), np.int32), keys.argsort()
    places[ranking] = known.searchsorted(keys[ranking])
    return np.where(keys < 0, -1, places)


def _collect(tokens: np.ndarray, size: int, order: int, keep_places: bool) -> list[_Level]:
    """Every n-gram of the text, up to `order` or to the longest that it holds."""
    seen = sum(np.bincount(tokens[span] + 1, minlength=size + 1)[1:] for span in _spans(len(tokens)))
    levels = [_Level(np.arange(size), size, np.zeros(size, np.int32), np.asarray(seen), tokens)]
    while len(levels) < order and len(
        (level := _extend(levels[-1], tokens, keep_places, len(levels) + 1 == order)).keys
    ):
        levels.append(level)
    if not keep_places:
        levels[-1].at = _NOWHERE
    return levels


def _extend(below: _Level, tokens: np.ndarray, keep_places: bool, last: bool) -> _Level:
    """The level of n-grams that are one word longer."""
    size, before, spans = below.size, below.at, _spans(len(tokens) - 1)

    def keys_after(span: slice) -> np.ndarray:
        """Of the n-grams that end just after these tokens; negative where there is none."""
        words = tokens[1:][span]
        return np.where((words == START) | (words == GAP_ID), -1, before[span] * np.int64(size) + words)

    keys = np.empty(len(tokens) - 1, np.int64)
    spread(lambda span: np.copyto(keys[span], keys_after(span)), spans)
    keys.sort()
    keys = keys[keys.searchsorted(0) :]
    if not keep_places:
        below.at = _NOWHERE
        before = _NOWHERE if last else before
    new = np.concatenate([[len(keys) > 0], keys[1:] != keys[:-1]])[: len(keys)]
    keys = keys[new]
    seen = np.diff(np.flatnonzero(new).astype(np.int32), append=np.int32(len(new)))
    level = _Level(keys, size, np.empty(len(keys), np.int32), seen, _NOWHERE)

    def link(span: slice) -> None:
        contexts, words = np.divmod(keys[span], size)
        level.suffix[span] = _find(below.keys, below.suffix[contexts] * np.int64(size) + words)

    spread(link, _spans(len(keys)))
    if keep_places or not last:
        level.at = np.full(len(tokens), -1, np.int32)
        spread(lambda span: np.copyto(level.at[1:][span], _find(keys, keys_after(span))), spans)
    return level


def _discounts(counts: np.ndarray) -> np.ndarray:
    """What is taken from a count of 0, 1, 2, and 3 or more."""
    n = np.array([np.count_nonzero(counts == times) for times in range(1, 5)])
    if not n.all():
        return _PLAIN_DISCOUNTS
    k = np.arange(1, 4)
    discounts = k - (k + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:-1]
    return np.concatenate([[0], discounts]) if (discounts > 0).all() else _PLAIN_DISCOUNTS


def _estimate(levels: list[_Level], part: np.ndarray | None) -> list[np.ndarray]:
    """P(word | context) of every n-gram, seen or not, learnt from the tokens in `part`, or from all."""
    raw = [level.counts(part) for level in levels]
    probs = [np.array([1 / (len(raw[0]) - 1)])]  # uniform over all but <s>
    for n, (level, counts) in enumerate(zip(levels, raw, strict=True)):
        if n + 1 < len(levels):
            # Count the different words before it. Only one that starts with <s>, or follows a gap, has none.
            preceding = np.zeros(len(counts), np.int32)
            np.add.at(preceding, levels[n + 1].suffix, np.minimum(raw[n + 1], 1, dtype=np.int32))
            counts = np.where(preceding > 0, preceding, counts)
        if n == 0:
            counts[START] = 0
        discounts, own = _discounts(counts), np.empty(len(counts))
        for span, _, context in level.blocks():
            taken = discounts[np.minimum(counts[span], 3)]
            total, freed = np.bincount(context, counts[span]), np.bincount(context, taken)
            freed[total == 0] = total[total == 0] = 1  # an unseen context passes everything down
            own[span] = (counts[span] - taken + freed[context] * probs[-1][level.suffix[span]]) / total[
                context
            ]
        probs.append(own)
    probs[1][START] = 0
    return probs[1:]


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
    """The model's keys, log probabilities and back-off weights. Those make every context sum to one.

    It empties its lists as it goes, to make room.
    """
    starts = np.cumsum([0, 1, *map(np.count_nonzero, kept)]).tolist()  # the first node of each order
    keys, log_probs, backoffs = np.empty(starts[-1], np.int64), np.zeros(starts[-1]), np.zeros(starts[-1])
    keys[0] = -1
    for n in range(len(levels))[::-1]:
        level, own, keep, done = levels.pop(), probs.pop(), kept.pop(), starts[n + 1]
        level.seen = _NOWHERE
        nodes = starts[n] - 1 + kept[-1].cumsum(dtype=np.int32) if n else np.zeros(1, int)  # of the contexts
        for span, first, context in level.blocks():
            chosen = np.flatnonzero(keep[span])
            context, prob, into = context[chosen], own[span][chosen], slice(done, done := done + len(chosen))
            keys[into] = nodes[first + context] * np.int64(level.size) + level.keys[span][chosen] % level.size
            log_probs[into] = np.log10(np.maximum(prob, 10**NEVER))
            if n:
                lower = probs[-1][level.suffix[span][chosen]]
                left, left_below = (np.maximum(1 - np.bincount(context, p), 1e-15) for p in (prob, lower))
                backoffs[nodes[first + context]] = np.log10(left / left_below)[context]
    return keys, log_probs, backoffs
