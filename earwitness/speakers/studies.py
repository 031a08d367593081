"""The handout's experiments (section 2.4) and its study of principal components (section 4.2)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

from earwitness.errors import InputError, note
from earwitness.speakers.rejection import equal_error_rate
from earwitness.speakers.splits import Design, Rankings, Results, Trial, run
from earwitness.statistics import Interval, estimates
from earwitness.workers import LOCAL, Workers

COMPONENTS = (1, 2, 4, 8, 16, 32, 64)
ITERATIONS = (0, 1, 2, 5, 10, 20, 50)
EPSILONS = (0, 1, 10, 100, 1000, 10_000)
TRAINING_SECONDS = (1, 2, 5, 10, 30, 60, 120, None)
TEST_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, None)
IMPROVEMENTS: dict[str, dict[str, Any]] = {
    "32 components": {"M": 32},
    "deltas": {"deltas": True},
    "pauses dropped": {"drop_pauses": True},
    "32 components and deltas": {"M": 32, "deltas": True},
}
ALTERNATIVES = {"nearest stored frame": "codebook", "linear discriminant": "discriminant"}

Setting = float | str


@dataclass(frozen=True)
class Point:
    """Accuracy at one setting. Every speaker counts equally, and intervals (95%) are over speakers."""

    setting: Setting
    accuracy: float
    interval: Interval
    gain: float  # over the handout's settings, on the same speakers
    gain_interval: Interval
    splits: list[float]  # the accuracy in each
    cuts: int


@dataclass(frozen=True)
class Summary:
    speakers: int
    splits: int
    cut_seconds: float
    training_seconds: float  # the median, of a speaker
    test_seconds: float  # the median, of a held-out utterance
    baseline: Point


@dataclass(frozen=True)
class Experiments(Summary):
    sweeps: dict[str, list[Point]]
    improvements: list[Point]
    rejection: dict[str, float]  # each rule's equal error rate
    alternatives: list[Point]


@dataclass(frozen=True)
class Projections(Summary):
    width: int
    points: list[Point]  # the setting is d'
    explained: list[float]  # share of the training frames' variance, at each point
    whole: list[Point]  # the same, on whole utterances


def chance_of_winning(ahead: np.ndarray, speakers: int, kept: int) -> np.ndarray:
    """The chance that none of the speakers `ahead` of the true one is among `kept - 1` random rivals."""
    chances = [
        comb(speakers - 1 - count, kept - 1) / comb(speakers - 1, kept - 1) for count in range(speakers)
    ]
    return np.array(chances)[ahead]


def _by_speaker(speakers: np.ndarray, right: np.ndarray) -> np.ndarray:
    who = np.unique(speakers, return_inverse=True)[1]
    return np.bincount(who, right) / np.bincount(who)


def _point(
    setting: Setting, results: Results, trial: Trial, baseline: Trial, kept: int | None = None
) -> Point:
    outcome, base = results.outcomes[trial], results.outcomes[baseline]
    right = chance_of_winning(outcome.ahead, results.speakers, kept or results.speakers)
    shares = np.stack([_by_speaker(outcome.speaker, right), _by_speaker(base.speaker, base.ahead == 0)], 1)
    most = results.held_out  # the cuts of one utterance are not independent
    ours, theirs = estimates(lambda drawn: drawn @ shares / len(shares), len(shares), most, most)
    splits = [outcome.split == split for split in np.unique(outcome.split)]
    return Point(
        setting,
        ours.value,
        ours.interval(),
        ours.value - theirs.value,
        ours.minus(theirs),
        [float(_by_speaker(outcome.speaker[rows], right[rows]).mean()) for rows in splits],
        len(right),
    )


def _summary(plan: Design, results: Results) -> tuple[int, int, float, float, float, Point]:
    baseline = _point("handout", results, plan.trial(), plan.trial())
    return results.speakers, plan.splits, plan.cut, results.training_seconds, results.test_seconds, baseline


def _rejection(outcome: Rankings, speakers: int) -> dict[str, float]:
    """Each cut is tried twice: with its speaker enrolled, and as a stranger, with that model removed."""
    rules = {"likelihood": outcome.best}
    if speakers > 2:  # a stranger's best model needs another to be compared with
        rules["margin"] = outcome.best - outcome.others
    return {rule: equal_error_rate(*scores.T) for rule, scores in rules.items()}


def experiments(plan: Design, workers: Workers = LOCAL) -> Experiments:
    """Vary one thing at a time from the handout's settings."""
    baseline = plan.trial()
    groups: dict[str, Mapping[Any, Trial]] = {
        "M": {M: plan.trial(M=M) for M in COMPONENTS},
        "maxIter": {count: plan.trial(max_iter=count) for count in ITERATIONS},
        "epsilon": {epsilon: plan.trial(epsilon=epsilon) for epsilon in EPSILONS},
        "training_seconds": {s or "all": plan.trial(seconds=s) for s in TRAINING_SECONDS},
        "test_seconds": {s or "whole": Trial(baseline.method, s) for s in TEST_SECONDS},
        "improvements": {name: plan.trial(**changes) for name, changes in IMPROVEMENTS.items()},
        "alternatives": {name: plan.trial(kind=kind) for name, kind in ALTERNATIVES.items()},
    }
    results = run(
        plan, [baseline, *(trial for group in groups.values() for trial in group.values())], workers
    )
    available = {"training_seconds": results.training_seconds, "test_seconds": results.test_seconds}
    points: dict[str, list[Point]] = {name: [] for name in groups}
    for name, group in groups.items():
        for setting, trial in group.items():
            if trial not in results.outcomes:
                note(f"{name}: {setting} is left out, as a speaker has too few frames for it")
            elif isinstance(setting, str) or setting <= available.get(name, np.inf):
                points[name].append(_point(setting, results, trial, baseline))
    counts = [2**power for power in range(1, (results.speakers - 1).bit_length())] + [results.speakers]
    points["speakers"] = [_point(count, results, baseline, baseline, count) for count in counts]
    order = ("M", "maxIter", "epsilon", "speakers", "training_seconds", "test_seconds")
    return Experiments(
        *_summary(plan, results),
        {name: points[name] for name in order},
        points["improvements"],
        _rejection(results.outcomes[baseline], results.speakers),
        points["alternatives"],
    )


def projections(plan: Design, dimensions: Sequence[int] = (), workers: Workers = LOCAL) -> Projections:
    """The handout's method on the first d' principal components, for each d' (by default, all)."""
    width = plan.read.width
    dimensions = sorted(set(dimensions or range(1, width + 1)))
    if dimensions[-1] > width:
        raise InputError(f"cannot keep {dimensions[-1]} of {width} dimensions; choose from 1 to {width}")
    methods, lengths = {d: plan.trial(dimensions=d).method for d in (None, *dimensions)}, (plan.cut, None)
    results = run(plan, [Trial(method, cut) for method in methods.values() for cut in lengths], workers)
    if not results.variances.sum(axis=1).all():
        raise InputError(f"{plan.speakers[0].folder.parent}: its features never vary; compute them again")
    explained = (results.variances.cumsum(axis=1) / results.variances.sum(axis=1, keepdims=True)).mean(axis=0)
    cuts, whole = (
        [_point(d, results, Trial(methods[d], cut), Trial(methods[None], cut)) for d in dimensions]
        for cut in lengths
    )
    return Projections(*_summary(plan, results), width, cuts, [explained[d - 1] for d in dimensions], whole)
