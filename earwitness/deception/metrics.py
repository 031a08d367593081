"""Accuracy, balanced accuracy and AUC, with intervals that treat speakers as the sample.

A score is the log-odds of the lie label, so above 0 predicts a lie. Percentiles of a bootstrap are
far too narrow for a handful of speakers, and have no width at 100%. So the bootstrap gives only
an effective sample size, for Wilson's interval (the approach of Korn and Graubard to survey data).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from earwitness.errors import InputError

MEASURES = ("accuracy", "balanced_accuracy", "auc")
RESAMPLES = 1000
SMOOTHING = 0.1  # of labels in the loss, so that one unusual speaker cannot dominate it
_DIVERGED = 100  # a loss in nats; guessing costs 0.69

Interval = tuple[float, float]


def class_weights(labels: np.ndarray) -> np.ndarray:
    """A weight for each example, of mean 1, under which the classes count equally."""
    return len(labels) / 2 / np.bincount(labels)[labels]


def balanced_loss(labels: np.ndarray, scores: np.ndarray) -> float:
    """The class-weighted cross-entropy with smoothed labels, in nats."""
    targets = labels * (1 - SMOOTHING) + SMOOTHING / 2
    with np.errstate(invalid="ignore"):  # the caller looks for NaN
        return float(np.mean(class_weights(labels) * (np.logaddexp(0, scores) - targets * scores)))


def probability(scores: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(scores / 2)) / 2


def expected_error(labels: np.ndarray, scores: np.ndarray) -> float:
    """The class-weighted probability given to the wrong label: a smooth form of the balanced error."""
    return float(np.mean(class_weights(labels) * np.abs(probability(scores) - labels)))


@dataclass(frozen=True)
class History:
    """Each epoch's losses, and its expected error on validation."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    error: list[float] = field(default_factory=list)

    def add(self, training_loss: float, labels: np.ndarray, scores: np.ndarray) -> None:
        """One more epoch, from validation's labels and scores."""
        self.training.append(training_loss)
        self.validation.append(balanced_loss(labels, scores))
        self.error.append(expected_error(labels, scores))
        if not (worst := np.maximum(training_loss, self.validation[-1])) < _DIVERGED:
            raise InputError(f"the loss diverged to {worst:.3g} in epoch {len(self.error)}; lower `lr`")

    @property
    def best_epoch(self) -> int:
        """By error, since one confident mistake makes the loss favour an epoch that has learnt little."""
        return 1 + int(np.argmin(self.error))


def majority_baseline(labels: np.ndarray) -> float:
    """The accuracy of always answering the commoner of these labels."""
    return float(np.bincount(labels).max() / len(labels))


@dataclass(frozen=True)
class Estimate:
    value: float
    resampled: np.ndarray  # its value on each resample of the speakers
    speakers: int
    most: float  # the largest believable number of independent trials

    def interval(self, comparisons: int = 1) -> Interval:
        """A 95% interval, widened (Bonferroni) if it is one of several. One speaker says nothing: (0, 1)."""
        from scipy.special import ndtri, stdtrit

        if self.speakers < 2:
            return 0.0, 1.0
        p, level, trials = self.value, 1 - 0.025 / comparisons, self.most
        z, t = ndtri(level), stdtrit(self.speakers - 1, level)
        if (variance := self.resampled.var() * self.speakers / (self.speakers - 1)) > 1e-12:
            trials = min(trials, p * (1 - p) / variance * (z / t) ** 2)
        middle, half = p * trials + z * z / 2, z * math.sqrt(p * (1 - p) * trials + z * z / 4)
        return max(0.0, float((middle - half) / (trials + z * z))), min(
            1.0, float((middle + half) / (trials + z * z))
        )

    def minus(self, other: "Estimate", comparisons: int = 1) -> Interval:
        """The interval of a difference on the same examples, from both intervals and their correlation."""
        a, b = self.resampled, other.resampled
        rho = np.corrcoef(a, b)[0, 1] if min(a.var(), b.var()) > 1e-12 else 0.0
        (low, high), (other_low, other_high) = self.interval(comparisons), other.interval(comparisons)

        def reach(u: float, v: float) -> float:
            return math.sqrt(max(0, u * u + v * v - 2 * rho * u * v))

        difference = self.value - other.value
        return (
            difference - reach(self.value - low, other_high - other.value),
            difference + reach(high - self.value, other.value - other_low),
        )


def estimate(labels: np.ndarray, scores: np.ndarray, speakers: Sequence[str]) -> dict[str, Estimate]:
    """Each of MEASURES, for labels of both classes. Resamples depend only on `labels` and `speakers`."""
    who = np.unique(speakers, return_inverse=True)[1]
    count, ranks = who.max() + 1, np.unique(scores, return_inverse=True)[1]
    right, cells = (scores > 0) == labels, 2 * ranks + labels

    def measure(weights: np.ndarray) -> tuple[float, float, float]:
        truths, lies = np.bincount(cells, weights, 2 * ranks.max() + 2).reshape(-1, 2).T  # by rank
        totals, hits = np.bincount(labels, weights), np.bincount(labels, weights * right)
        auc = (lies * (truths.cumsum() - truths / 2)).sum() / totals.prod()
        return hits.sum() / totals.sum(), (hits / totals).mean(), auc

    has = np.zeros((count, 2), bool)
    has[who, labels] = True
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    resampled = np.array([measure(draw[who]) for draw in draws if (draw @ has).all()])
    # A speaker whose utterances all share a label is one trial, however many they are.
    trials = np.bincount(labels, np.where(has.all(axis=1), 1, 1 / np.bincount(who))[who])
    balanced = 4 * trials.prod() / trials.sum()
    figures = zip(
        MEASURES, measure(np.ones(len(labels))), resampled.T, (trials.sum(), balanced, balanced), strict=True
    )
    return {name: Estimate(float(value), values, int(count), most) for name, value, values, most in figures}
