"""Pseudo-forced alignment: the stretches where timed, recognised words agree with an untimed text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq

from earwitness.asr.decoding import Search
from earwitness.asr.recogniser import Recogniser
from earwitness.errors import InputError
from earwitness.language import kneser_ney
from earwitness.text.normalize import Normalizer
from earwitness.transcripts.timed import Word

BIAS = 0.5  # z of the text's language model
_WORD_BONUS = 30.0  # q at that z: without it the model talks away spoken words that the text lacks
SHORTEST, LONGEST = 2.0, 20.0  # seconds of an utterance
MAX_PAIRS = 10**10  # words written times words heard; the alignment takes a bit for each
_MARGIN = 0.25  # seconds kept beside the first and last words, where the pause allows
_PAUSE = 0.2  # seconds between words that make a clean place to cut
_CUT_COST = 2.0  # seconds of speech worth giving up to cut at a pause rather than between joined words
_HOLE = 2.0  # seconds without words, which may hide sounds that the text lacks
_FEWEST = 3  # words in a row that are not chance
_PASSAGE = 10  # unmatched words in a row that are a missing passage, not a slip
_ANCHOR = 25  # words of a passage that agrees beyond chance
_RELATED = 0.2  # least share of the shorter side that agrees in runs, if the text is this recording's

Run = tuple[int, int, int]  # start among the words written, start among those heard, and length


@dataclass(frozen=True)
class Cut:
    start: float
    end: float
    text: str  # as written


@dataclass(frozen=True)
class Harvest:
    cuts: list[Cut]
    agreement: float  # share of the shorter side's words that agree in runs
    dropped: dict[str, float]  # seconds of the recording, by cause
    words_written: int
    words_kept: int
    seconds: float  # of the recording

    @property
    def seconds_kept(self) -> float:
        return sum(cut.end - cut.start for cut in self.cuts)

    @property
    def related(self) -> bool:
        return self.agreement >= _RELATED


class _Margins(NamedTuple):
    """In seconds, for n heard words."""

    starts: np.ndarray  # (n,) where an utterance would start, if at that word
    ends: np.ndarray  # (n,)
    pauses: np.ndarray  # (n + 1,) around the words


def biased_recogniser(model: str, written: list[str], bias: float = BIAS) -> Recogniser:
    """A recogniser that leans to the text's words: one long sentence, as a piece can start anywhere."""
    return Recogniser(model, kneser_ney.train([written]), Search(z=bias, q=_WORD_BONUS ** min(1, 2 * bias)))


def agreeing_runs(written: Sequence[str], heard: Sequence[str]) -> list[Run]:
    """The runs of a longest common subsequence."""
    if len(written) * len(heard) > MAX_PAIRS:
        raise InputError(
            f"{len(written):,} written against {len(heard):,} spoken words is over the limit of about "
            "100,000 each; split the recording and its text"
        )
    codes: dict[str, int] = {}
    a, b = ([codes.setdefault(word, len(codes)) for word in side] for side in (written, heard))
    blocks = LCSseq.editops(a, b).as_matching_blocks()
    # Ties scatter a run's last words over a gap beside it. Longer runs take them back first.
    runs = []
    for i, j, size in sorted(((block.a, block.b, block.size) for block in blocks), key=lambda run: -run[2]):
        if (seed := next((k for k in range(size) if a[i + k] == b[j + k]), None)) is None:
            continue
        i, j, size = i + seed, j + seed, 0
        while i and j and a[i - 1] == b[j - 1]:
            i, j = i - 1, j - 1
        while i + size < len(a) and j + size < len(b) and a[i + size] == b[j + size]:
            a[i + size], b[j + size] = -1, -2  # taken
            size += 1
        runs.append((i, j, size))
    return sorted(runs, key=lambda run: run[1])


def in_passages(runs: list[Run], least: float) -> list[Run]:
    """The runs that, with their close neighbours, hold `least` words. Any two texts share a few phrases."""
    passages: list[list[Run]] = []
    for i, j, size in (run for run in runs if run[2] >= _FEWEST):
        last_i, last_j, last_size = passages[-1][-1] if passages else (0, 0, -_PASSAGE)
        if max(i - last_i, j - last_j) - last_size >= _PASSAGE:
            passages.append([])
        passages[-1].append((i, j, size))
    return [run for passage in passages if sum(size for *_, size in passage) >= least for run in passage]


def _choose(starts: np.ndarray, ends: np.ndarray, costs: np.ndarray) -> Iterator[range]:
    """The words of each utterance, last first, that keep most speech less the cost of their cuts.

    `costs` has an entry for each of the n + 1 places around the words. By dynamic programming, `best[k]` is
    the most that the first k words can give. Word k - 1 is either dropped, or ends an utterance that began at
    some word f, which gives best[f] + (ends[k - 1] - starts[f]) - costs[f] - costs[k].
    """
    count = len(starts)
    best = np.zeros(count + 1)
    opening = np.zeros(count)  # the terms of that sum that depend on f
    began: dict[int, int] = {}  # k -> f, where an utterance ends in the best choice for k words
    earliest, too_late = starts.searchsorted(ends - LONGEST), starts.searchsorted(ends - SHORTEST, "right")
    for last in range(count):
        opening[last], best[last + 1] = best[last] - starts[last] - costs[last], best[last]
        low, high = earliest[last], min(too_late[last], last - _FEWEST + 2)
        if low < high:
            first = int(low + opening[low:high].argmax())
            if (value := opening[first] + ends[last] - costs[last + 1]) > best[last]:
                best[last + 1], began[last + 1] = value, first
    stop = count
    while stop:
        if stop in began:
            yield range(began[stop], stop)
        stop = began.get(stop, stop - 1)


def _utterances(
    run: Run, margins: _Margins, costs: np.ndarray, between_tokens: np.ndarray
) -> Iterator[range]:
    """The heard words of each utterance that is cut from a run. None holds a long pause."""
    first_written, first, size = run
    holes = first + 1 + np.flatnonzero(margins.pauses[first + 1 : first + size] > _HOLE)
    for low, high in pairwise([first, *holes.tolist(), first + size]):
        places = np.arange(low, high + 1)
        allowed = np.where(between_tokens[places - first + first_written], costs[places], np.inf)
        for chosen in _choose(margins.starts[low:high], margins.ends[low:high], allowed):
            yield range(low + chosen.start, low + chosen.stop)


def _split_words(timed: Sequence[Word], words: Normalizer) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Normalised words, their (n, 2) times, and whether each opens one of the recogniser's own words."""
    heard, times, opens = [], [], []
    for text, start, end in sorted(((w.text, *w.span) for w in timed), key=lambda word: word[1]):
        parts = words(text) or ["<sound>"] * any(map(str.isalnum, text))  # <unk> is speech the text lacks
        step = (end - start) / max(len(parts), 1)
        heard += parts
        times += [(start + k * step, start + (k + 1) * step) for k in range(len(parts))]
        opens += [k == 0 for k in range(len(parts))]
    return heard, np.array(times).reshape(-1, 2), np.array([*opens, True])


def _margins(times: np.ndarray, seconds: float) -> _Margins:
    starts, ends = times[:, 0], np.maximum.accumulate(times[:, 1])
    middles = np.r_[0, (ends[:-1] + starts[1:]) / 2, seconds]
    pauses = np.r_[np.inf, starts[1:] - ends[:-1], np.inf]
    padded = np.maximum(starts - _MARGIN, middles[:-1]), np.minimum(ends + _MARGIN, middles[1:])
    return _Margins(np.round(padded[0].clip(0, seconds), 3), np.round(padded[1].clip(0, seconds), 3), pauses)


def harvest(tokens: Sequence[str], timed: Sequence[Word], seconds: float, words: Normalizer) -> Harvest:
    """Cut a recording of `seconds`, in which `timed` were recognised, between a text's `tokens`."""
    spelt = [words(token) for token in tokens]
    written = [word for parts in spelt for word in parts]
    token_of = np.r_[np.repeat(np.arange(len(tokens)), [len(parts) for parts in spelt]), len(tokens)]
    between_tokens = np.diff(token_of, prepend=-1) > 0  # "$25" is three words, and must not be cut
    heard, times, opens = _split_words(timed, words)
    if not heard:
        return Harvest([], 0.0, {"no words heard": seconds}, len(written), 0, seconds)
    shorter = max(1, min(len(written), len(heard)))
    runs = in_passages(agreeing_runs(written, heard), min(_ANCHOR, shorter / 2))
    agreement = sum(size for *_, size in runs) / shorter
    margins = _margins(times, seconds)
    # A cut is nearly free in a pause, dear between joined words, and impossible inside a recognised word.
    costs = np.where(opens, 0.01 + _CUT_COST * (1 - margins.pauses / _PAUSE).clip(0), np.inf)
    cuts, agrees, kept = [], np.zeros(len(heard), bool), np.zeros(len(heard), bool)
    for run in runs if agreement >= _RELATED else []:
        first_written, first_heard, size = run
        agrees[first_heard : first_heard + size] = True
        for said in _utterances(run, margins, costs, between_tokens):
            own_tokens = token_of[np.array(said) - first_heard + first_written]
            text = " ".join(tokens[own_tokens[0] : own_tokens[-1] + 1])
            cuts.append(Cut(float(margins.starts[said[0]]), float(margins.ends[said[-1]]), text))
            kept[said] = True
    cuts.sort(key=lambda cut: cut.start)
    dropped = _causes(margins.ends - margins.starts, agrees, kept)
    dropped["no words heard"] = seconds - sum(dropped.values()) - sum(cut.end - cut.start for cut in cuts)
    return Harvest(cuts, agreement, dropped, len(written), int(kept.sum()), seconds)


def _causes(lengths: np.ndarray, agrees: np.ndarray, kept: np.ndarray) -> dict[str, float]:
    stretch = np.cumsum(agrees)  # one number for each stretch of disagreement
    absent = ~agrees & (np.bincount(stretch, ~agrees)[stretch] >= _PASSAGE)
    return {
        "passages not found in the text": float(lengths[absent].sum()),
        "words that differ from the text": float(lengths[~agrees & ~absent].sum()),
        "agreed, but too short or not at a pause": float(lengths[agrees & ~kept].sum()),
    }
