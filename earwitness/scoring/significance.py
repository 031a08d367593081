"""Whether one system is really better, on the evidence of the speakers that both were scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earwitness.scoring.evaluation import Tally
from earwitness.statistics import ALPHA, RESAMPLES, Interval, rate_margin

MIN_GROUPS = 6  # five coins agree one time in 16, so fewer groups can never reach p < 0.05


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    difference: float | None  # a's WER less b's; None without reference words
    resampled: str  # "speakers" or "utterances"
    groups: int
    interval: Interval | None = None  # 95%; None with too few groups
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
    margin, p = rate_margin(groups, seed, resamples)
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
