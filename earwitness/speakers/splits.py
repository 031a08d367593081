"""Running methods over several splits of a corpus, each of which holds out one utterance per speaker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earwitness.audio.features import COURSE
from earwitness.audio.silence import audible
from earwitness.corpus.features import FeatureReader
from earwitness.corpus.layout import load_corpus
from earwitness.corpus.speakers import Speaker, Utterance
from earwitness.errors import InputError
from earwitness.speakers import holding
from earwitness.speakers.methods import Method, count_frames
from earwitness.workers import Workers

CUT, TRAIN = 1.0, 120.0  # seconds of test and training speech, unless that is what varies
MOST_CUTS = 10  # of one held-out utterance


class Trial(NamedTuple):
    method: Method
    cut: float | None  # seconds of test speech; None for the whole utterance


@dataclass(frozen=True)
class Design:
    speakers: list[Speaker]
    read: FeatureReader
    splits: int
    seed: int
    cut: float
    train: float

    def trial(self, **changes: Any) -> Trial:
        """The handout's method on cuts, with these changes to its Method."""
        return Trial(replace(Method(seconds=self.train), **changes), self.cut)


@dataclass(frozen=True)
class Rankings:
    """One trial's result. Each array has a row for every test cut of every split."""

    speaker: np.ndarray
    split: np.ndarray
    ahead: np.ndarray  # how many wrong speakers scored at least as well as the right one
    best: np.ndarray  # (cuts, 2): the best score, and that with the true speaker unenrolled
    others: np.ndarray  # (cuts, 2): the mean of the other scores, in those two cases


@dataclass(frozen=True)
class Results:
    outcomes: dict[Trial, Rankings]  # less the trials that some speaker has too few frames for
    speakers: int
    held_out: int  # distinct utterances that were tested on
    training_seconds: float  # the median, of a speaker
    test_seconds: float  # the median, of a held-out utterance
    variances: np.ndarray  # (splits, d) along the principal axes; empty if no method projects


@dataclass(frozen=True)
class _Trained:
    models: dict[Method, Any]
    frames: int
    test: Utterance | None
    test_frames: np.ndarray | None
    silent: list[Utterance]


def design(root: Path, splits: int, seed: int, cut: float = CUT, train: float = TRAIN) -> Design:
    speakers, read = holding.choose_speakers(load_corpus(root))
    if len(speakers) < 2:
        raise InputError(f"{root}: has one speaker with recordings, so there is nobody to confuse; add more")
    return Design(speakers, read, splits, seed, cut, train)


def run(plan: Design, trials: Sequence[Trial], workers: Workers) -> Results:
    """One split at a time, so memory holds its models and held-out utterances, and a few speakers' frames.

    The first trial is the one that others are compared with, so it must be possible.
    """
    methods = list(dict.fromkeys(trial.method for trial in trials))
    parts: dict[Trial, list[tuple[np.ndarray, ...]]] = {trial: [] for trial in trials}
    tested: dict[Utterance | None, int] = {}  # frames
    training, variances = [], []
    for split in range(plan.splits):
        seed, axes, label = plan.seed * plan.splits + split, None, f"split {split + 1} of {plan.splits}"
        if any(method.dimensions for method in methods):
            variance, axes = principal_axes(
                sum(workers.map(partial(_moments, plan.read, seed), plan.speakers))
            )
            variances.append(variance)
        trained = list(workers.map(partial(_train, plan.read, methods, axes, seed), plan.speakers, label))
        if not split:
            _check(plan.speakers, trained)
        tests = {i: own.test_frames for i, own in enumerate(trained) if own.test_frames is not None}
        training += [own.frames for own in trained]
        tested |= {trained[i].test: len(frames) for i, frames in tests.items()}
        parts = {t: parts[t] for t in parts if all(own.models[t.method] is not None for own in trained)}
        tasks = ((t.method, [own.models[t.method] for own in trained], _cuts(tests, t.cut)) for t in parts)
        for trial, columns in zip(parts, workers.map(partial(_test, axes, split), tasks), strict=True):
            parts[trial].append(columns)
    outcomes = {trial: Rankings(*map(np.concatenate, zip(*parts[trial], strict=True))) for trial in parts}
    if trials[0] not in outcomes:
        folder = plan.speakers[np.argmin(training) % len(plan.speakers)]
        raise InputError(f"{folder}: {min(training)} frames are too few to train on; add speech or remove it")
    seconds = (float(np.median(frames)) * COURSE.step_seconds for frames in (training, list(tested.values())))
    return Results(
        outcomes, len(plan.speakers), len(tested), next(seconds), next(seconds), np.array(variances)
    )


def _check(speakers: Sequence[Speaker], trained: Sequence[_Trained]) -> None:
    if sum(own.test is not None for own in trained) < 2:
        root = speakers[0].root
        raise InputError(f"{root}: fewer than two speakers have an utterance to spare for testing; add some")
    for speaker, own in zip(speakers, trained, strict=True):
        holding.note_split(speaker, own.test, own.silent)


def _moments(read: FeatureReader, seed: int, speaker: Speaker) -> np.ndarray:
    """The sum of the outer products of [x, 1], over a speaker's training frames only."""
    frames = holding.split_speaker(speaker, read, seed).training.astype(float)
    extended = np.pad(frames, ((0, 0), (0, 1)), constant_values=1)
    return extended.T @ extended


def principal_axes(moments: Any) -> tuple[np.ndarray, np.ndarray]:
    """Summed outer products of [x, 1] -> falling variances (d,), and the columns of W (d, d)."""
    second = moments / moments[-1, -1]
    variances, axes = np.linalg.eigh(second[:-1, :-1] - np.outer(second[-1, :-1], second[-1, :-1]))
    return variances[::-1].clip(0), axes[:, ::-1].astype(np.float32)


def _train(
    read: FeatureReader, methods: Sequence[Method], axes: np.ndarray | None, seed: int, speaker: Speaker
) -> _Trained:
    split = holding.split_speaker(speaker, read, seed)
    models = {method: method.fit(split.training, axes, seed) for method in methods}
    test_frames = audible(read(split.test)) if split.test else None
    return _Trained(models, len(split.training), split.test, test_frames, split.silent)


def _cuts(tests: dict[int, np.ndarray], seconds: float | None) -> list[tuple[int, np.ndarray]]:
    """(speaker, frames) from the middles of equal parts of each utterance. A shorter one is used whole."""
    cuts = []
    for speaker, frames in tests.items():
        length = min(count_frames(seconds), len(frames)) if seconds else len(frames)
        for part in np.array_split(frames, min(len(frames) // length, MOST_CUTS)):
            cuts.append((speaker, part[(len(part) - length) // 2 :][:length]))
    return cuts


def _test(
    axes: np.ndarray | None, split: int, task: tuple[Method, list[Any], list[tuple[int, np.ndarray]]]
) -> tuple[np.ndarray, ...]:
    """The columns of its Rankings."""
    method, models, cuts = task
    speakers = np.array([speaker for speaker, _ in cuts])
    scores = method.score(models, [frames for _, frames in cuts], axes)
    own = speakers[:, None] == np.arange(len(models))
    wrong = scores[~own].reshape(len(cuts), -1)
    best = np.column_stack([scores.max(axis=1), wrong.max(axis=1)])
    totals = np.column_stack([scores.sum(axis=1), wrong.sum(axis=1)])
    others = (totals - best) / np.maximum(len(models) - np.array([1, 2]), 1)
    return speakers, np.full(len(cuts), split), (wrong >= scores[own][:, None]).sum(axis=1), best, others
