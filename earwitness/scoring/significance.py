"""Whether one system is really better: a studentised bootstrap over speakers.

The plain percentile bootstrap is too sure of itself when speakers are few or of unequal size. So each
resample's difference is divided by its own standard error, and the interval comes from those ratios.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earwitness.scoring.evaluation import Tally

MIN_GROUPS = 6  # five coins agree one time in 16, so fewer groups can never reach p < 0.05
ALPHA = 0.05
RESAMPLES = 2000
_NORMAL_QUANTILE = 1.959964
_BLOCK_CELLS = 1 << 19


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    difference: float | None  # a's WER less b's; None without reference words
    resampled: str  # "speakers" or "utterances"
    groups: int
    interval: tuple[float, float] | None = None  # 95%; None with too few groups
    p_value: float | None = None
    p_adjusted: float | None = None  # Holm's, for the number of pairs compared
    significant: bool = False


def compare(
    a: Tally, b: Tally, speakers: Sequence[str | None], seed: int = 0, resamples: int = RESAMPLES
) -> Comparison:
    """Two systems on the same utterances, each with its speaker. One of no known speaker stands alone."""
    groups = _groups(a.rows, b.rows, speakers)
    count = int((groups[:, 0] > 0).sum())
    resampled = "speakers" if len(groups) < len(speakers) else "utterances"
    words_a, errors_a, words_b, errors_b = groups.sum(axis=0).tolist()
    difference = errors_a / words_a - errors_b / words_b if words_a and words_b else None
    if difference is None or count < MIN_GROUPS:
        return Comparison(a.name, b.name, difference, resampled, count)
    margin, p = _bootstrap(groups, np.random.default_rng(seed), resamples)
    interval = (difference - margin, difference + margin)
    return Comparison(a.name, b.name, difference, resampled, count, interval, p, p, p < ALPHA)


def compare_pairs(
    pairs: Sequence[tuple[Tally, Tally, Sequence[str | None]]], seed: int = 0
) -> list[Comparison]:
    """`compare` for each, with Holm's correction: among many pairs, some would differ by chance."""
    resamples = max(RESAMPLES, 50 * len(pairs))  # so that a corrected p can still be small
    found = [compare(*pair, seed, resamples) for pair in pairs]
    tested = sorted((each.p_value, i) for i, each in enumerate(found) if each.p_value is not None)
    level = 0.0
    for rank, (p_value, i) in enumerate(tested):
        level = min(1.0, max(level, p_value * (len(tested) - rank)))
        found[i] = replace(found[i], p_adjusted=level, significant=level < ALPHA)
    return found


def _groups(a: Sequence[int], b: Sequence[int], speakers: Sequence[str | None]) -> np.ndarray:
    """(groups, 4): the words and errors of a, then of b."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(speakers))}
    index = np.fromiter(map(numbers.__getitem__, speakers), np.int64)
    if None in numbers:
        alone = index == numbers[None]
        index[alone] = [numbers[None], *range(len(numbers), len(numbers) + alone.sum() - 1)]
    rows = [np.reshape(counts, (-1, 4)) for counts in (a, b)]
    columns = (column for each in rows for column in (each[:, 0], each[:, 1:].sum(axis=1)))
    return np.stack([np.bincount(index, column) for column in columns], axis=1)


def _estimate(weights: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The difference and its standard error, for each row of (resamples, groups) weights."""
    words_a, errors_a, words_b, errors_b = (weights @ groups).T
    words_a, words_b = np.maximum(words_a, 1), np.maximum(words_b, 1)
    rate_a, rate_b = errors_a / words_a, errors_b / words_b
    slopes = np.stack([-rate_a / words_a, 1 / words_a, rate_b / words_b, -1 / words_b], axis=1)
    # One error's worth of variance is added, so that groups that happen to agree leave some doubt.
    variance = (weights * (slopes @ groups.T) ** 2).sum(axis=1) + 1 / (words_a * words_b)
    return rate_a - rate_b, np.sqrt(variance)


def _bootstrap(groups: np.ndarray, random: np.random.Generator, resamples: int) -> tuple[float, float]:
    """Half the width of the 95% interval, and the two-sided p-value."""
    differing = int((groups[:, :2] != groups[:, 2:]).any(axis=1).sum())
    if not differing:
        return 0.0, 1.0
    if (groups[:, 0] == groups[:, 2]).all():  # then errors that both make cancel, and more groups are alike
        groups[:, 1::2] -= groups[:, 1::2].min(axis=1, keepdims=True)
    # Alike groups are drawn together, so a million utterances cost no more than a few thousand.
    kinds, counts = _distinct(groups)
    (difference,), (error,) = _estimate(counts[None].astype(float), kinds)
    ratios, block = [], max(_BLOCK_CELLS // len(kinds), 1)
    for done in range(0, resamples, block):
        weights = random.multinomial(len(groups), counts / len(groups), min(block, resamples - done))
        differences, errors = _estimate(weights.astype(float), kinds)
        ratios.append(np.abs(differences - difference) / errors)
    drawn, observed = np.concatenate(ratios), abs(difference) / error
    # Never surer than the normal curve, nor than tossing a coin for each group that differs.
    floor = max(math.erfc(observed / math.sqrt(2)), 0.5 ** (differing - 1))
    p_value = max((1 + (drawn >= observed).sum()) / (1 + resamples), floor)
    critical = max(np.quantile(drawn, 1 - ALPHA, method="higher"), _NORMAL_QUANTILE)
    return float(critical * error), float(p_value)


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(rows, axis=0, return_counts=True)`, ten times as fast."""
    rows = rows[np.lexsort(rows.T)]
    starts = np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)])
    return rows[starts], np.diff(starts, append=len(rows))
