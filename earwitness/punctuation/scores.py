"""How well marks and case were restored: precision, recall and F1, with 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earwitness.punctuation.tokens import NAMES
from earwitness.statistics import Interval, estimates

_BLOCKS, _LEAST_BLOCK = 200, 100  # neighbours' errors are alike, so runs of words are the sample


@dataclass(frozen=True)
class Share:
    value: float
    interval: Interval


@dataclass(frozen=True)
class Detection:
    true: int  # how many the text has
    given: int
    precision: Share | None
    recall: Share | None
    f1: Share | None


def _detection(true: np.ndarray, given: np.ndarray, right: np.ndarray) -> Detection:
    starts = np.arange(0, len(true), max(_LEAST_BLOCK, len(true) // _BLOCKS))

    def share(hits: np.ndarray, trials: np.ndarray) -> Share | None:
        if not trials.any():
            return None
        a, b = (np.add.reduceat(each, starts, dtype=float) for each in (hits, trials))
        with np.errstate(invalid="ignore"):
            (found,) = estimates(lambda drawn: (drawn @ a / (drawn @ b))[:, None], len(starts), b.sum())
        return Share(found.value, found.interval())

    f1 = share(2 * right, true.astype(int) + given)
    return Detection(int(true.sum()), int(given.sum()), share(right, given), share(right, true), f1)


def compare(
    marks: np.ndarray, words: Sequence[str], given_marks: np.ndarray, given_words: Sequence[str]
) -> dict[str, Detection]:
    """For each mark, for all marks together, and for words with capitals, which must be exactly right."""
    right = (marks == given_marks) & (marks > 0)
    found = {
        name: _detection(marks == kind, given_marks == kind, right & (marks == kind))
        for kind, name in list(enumerate(NAMES))[1:]
    }
    true, given = (np.array([word != word.lower() for word in each]) for each in (words, given_words))
    same = np.array([a == b for a, b in zip(words, given_words, strict=True)])
    found["all marks"] = _detection(marks > 0, given_marks > 0, right)
    return found | {"capitals": _detection(true, given, true & same)}


def overall_f1(marks: np.ndarray, given: np.ndarray) -> float:
    return float(2 * ((marks == given) & (marks > 0)).sum() / max((marks > 0).sum() + (given > 0).sum(), 1))
