"""Intervals on figures and on paired differences, from one resampling of speakers.

A speaker's results are alike, so speakers are the sample. Percentiles of the resamples would be too sure of
themselves when speakers are few or of unequal size, and have no width at 100%, so none are used.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

ALPHA = 0.05
RESAMPLES = 2000
_NORMAL_QUANTILE = 1.959964
_BLOCK_CELLS = 1 << 19

Interval = tuple[float, float]
Figures = Callable[[np.ndarray], np.ndarray]  # (resamples, speakers) times drawn -> (resamples, figures)


def resample(
    figures: Figures, counts: np.ndarray, seed: int, resamples: int
) -> tuple[np.ndarray, np.ndarray]:
    """The figures as observed, and on each resample that has them. `counts` is of speakers of each kind."""
    random, total, block = np.random.default_rng(seed), counts.sum(), max(_BLOCK_CELLS // len(counts), 1)
    sizes = (min(block, resamples - done) for done in range(0, resamples, block))
    drawn = np.concatenate([figures(random.multinomial(total, counts / total, n) * 1.0) for n in sizes])
    return figures(counts[None] * 1.0)[0], drawn[np.isfinite(drawn).all(axis=1)]


@dataclass(frozen=True)
class Estimate:
    """A share, such as an accuracy. Its 95% intervals widen (Bonferroni) if it is one of `comparisons`."""

    value: float
    resampled: np.ndarray  # its value on each resample of the speakers
    speakers: int
    most: float  # the largest believable number of independent trials

    def _reach(self, variance: float, comparisons: int) -> float:
        """Half of Student's interval. One speaker says nothing of others."""
        from scipy.special import stdtrit

        if (n := self.speakers) < 2:
            return math.inf
        return float(stdtrit(n - 1, 1 - ALPHA / 2 / comparisons) * math.sqrt(variance * n / (n - 1)))

    def interval(self, comparisons: int = 1) -> Interval:
        """Wilson's, at the number of trials that the spread of speakers implies (Korn and Graubard)."""
        from scipy.special import ndtri

        p, z = min(self.value, 1.0), float(ndtri(1 - ALPHA / 2 / comparisons))
        reach = self._reach(self.resampled.var(), comparisons)
        trials = min(self.most, p * (1 - p) * (z / reach) ** 2) if reach > 1e-6 else self.most
        middle, half = p * trials + z * z / 2, z * math.sqrt(p * (1 - p) * trials + z * z / 4)
        low, high = (float(end / (trials + z * z)) for end in (middle - half, middle + half))
        return max(0.0, min(low, p)), min(1.0, max(high, p))

    def minus(self, other: Estimate, comparisons: int = 1) -> Interval:
        """Of a difference on the same resamples. One trial's variance is added, as speakers agree by luck."""
        reach = self._reach((self.resampled - other.resampled).var() + self.most**-2, comparisons)
        return max(self.value - other.value - reach, -1.0), min(self.value - other.value + reach, 1.0)


def estimates(figures: Figures, speakers: int, *most: float) -> list[Estimate]:
    """Each of the figures, which are shares. The same number of speakers always gets the same resamples."""
    values, drawn = resample(figures, np.ones(speakers, int), 0, RESAMPLES // 2)  # enough for a variance
    return [Estimate(float(v), d, speakers, n) for v, d, n in zip(values, drawn.T, most, strict=True)]


def rate_margin(rows: np.ndarray, seed: int, resamples: int) -> tuple[float, float]:
    """Half the 95% interval of a difference of pooled rates, which may pass 1, and its two-sided p-value.

    `rows` is (speakers, 4): the trials and errors of a, then of b. Each resample's difference is divided by
    its own standard error, and those ratios stand in for Student's.
    """
    if not (differing := int((rows[:, :2] != rows[:, 2:]).any(axis=1).sum())):
        return 0.0, 1.0
    if (rows[:, 0] == rows[:, 2]).all():  # then errors that both make cancel, and more speakers are alike
        rows = rows - rows[:, 1::2].min(axis=1, keepdims=True) * [0, 1, 0, 1]
    # Alike rows are drawn together, so a million cost no more than a few thousand. (np.unique is slower.)
    rows = rows[np.lexsort(rows.T)]
    starts = np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)])
    kinds, counts = rows[starts], np.diff(starts, append=len(rows))

    def with_error(weights: np.ndarray) -> np.ndarray:
        totals = (weights @ kinds).T
        size_a, size_b = np.maximum(totals[::2], 1)
        rate_a, rate_b = totals[1] / size_a, totals[3] / size_b
        slopes = np.stack([-rate_a / size_a, 1 / size_a, rate_b / size_b, -1 / size_b], axis=1)
        variance = (weights * (slopes @ kinds.T) ** 2).sum(axis=1) + 1 / (size_a * size_b)  # one more trial's
        return np.stack([rate_a - rate_b, np.sqrt(variance)], axis=1)

    (difference, error), drawn = resample(with_error, counts, seed, resamples)
    ratios, observed = np.abs(drawn[:, 0] - difference) / drawn[:, 1], abs(difference) / error
    # Never surer than the normal curve, nor than tossing a coin for each speaker that differs.
    floor = max(math.erfc(observed / math.sqrt(2)), 0.5 ** (differing - 1))
    p_value = max((1 + (ratios >= observed).sum()) / (1 + resamples), floor)
    return float(error * max(np.quantile(ratios, 1 - ALPHA, method="higher"), _NORMAL_QUANTILE)), float(
        p_value
    )
