"""Accuracy, balanced accuracy and AUC, with intervals that treat speakers as the sample.

A score is the log-odds of the lie label, so above 0 predicts a lie.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from earwitness.errors import InputError
from earwitness.statistics import Estimate, estimates

MEASURES = ("accuracy", "balanced_accuracy", "auc")
SMOOTHING = 0.1  # of labels in the loss, so that one unusual speaker cannot dominate it
_DIVERGED = 100  # a loss in nats; guessing costs 0.69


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


def estimate(labels: np.ndarray, scores: np.ndarray, speakers: Sequence[str]) -> dict[str, Estimate]:
    """Each of MEASURES, for labels of both classes. Resamples depend only on `labels` and `speakers`."""
    who = np.unique(speakers, return_inverse=True)[1]
    count, ranks = int(who.max()) + 1, np.unique(scores, return_inverse=True)[1]
    right, cells = (scores > 0) == labels, 2 * ranks + labels

    def measure(draw: np.ndarray) -> tuple[float, float, float]:
        weights = draw[who]
        truths, lies = np.bincount(cells, weights, 2 * ranks.max() + 2).reshape(-1, 2).T  # by rank
        totals, hits = np.bincount(labels, weights), np.bincount(labels, weights * right)
        auc = (lies * (truths.cumsum() - truths / 2)).sum() / totals.prod()
        return hits.sum() / totals.sum(), (hits / totals).mean(), auc

    has = np.zeros((count, 2), bool)
    has[who, labels] = True
    # A speaker whose utterances all share a label is one trial, however many they are.
    trials = np.bincount(labels, np.where(has.all(axis=1), 1, 1 / np.bincount(who))[who])
    balanced = 4 * trials.prod() / trials.sum()
    with np.errstate(invalid="ignore"):  # a resample that lacks a class is left out
        found = estimates(partial(np.apply_along_axis, measure, 1), count, trials.sum(), balanced, balanced)
    return dict(zip(MEASURES, found, strict=True))
