"""Running methods over several splits of a corpus, each of which holds out one utterance per speaker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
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

CUT_SECONDS, TRAIN_SECONDS = 1.0, 120.0  # seconds of test and training speech, unless that is what varies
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

    @classmethod
    def joined(cls, parts: Sequence[Rankings]) -> Rankings:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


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


class _Test(NamedTuple):
    """One trial on one split."""

    method: Method
    models: list[Any]  # one for each speaker
    cuts: list[tuple[int, np.ndarray]]  # a speaker's number, and frames of theirs


def design(
    root: Path, splits: int, seed: int, cut: float = CUT_SECONDS, train: float = TRAIN_SECONDS
) -> Design:
    speakers, read = holding.choose_speakers(load_corpus(root))
    if len(speakers) < 2:
        raise InputError(f"{root}: has one speaker with recordings, so there is nobody to confuse; add more")
    return Design(speakers, read, splits, seed, cut, train)


def run(plan: Design, trials: Sequence[Trial], workers: Workers) -> Results:
    """One split at a time, so memory holds its models and held-out utterances, and a few speakers' frames.

    The first trial is the one that others are compared with, so it must be possible.
    """
    methods = list(dict.fromkeys(trial.method for trial in trials))
    rankings: dict[Trial, list[Rankings]] = {trial: [] for trial in trials}  # one for each split
    test_frames: dict[Utterance | None, int] = {}
    training_frames, variances = [], []
    for split in range(plan.splits):
        seed, axes = plan.seed * plan.splits + split, None
        if any(method.dimensions for method in methods):
            moments = sum(workers.map(partial(_moments, plan.read, seed), plan.speakers))
            variance, axes = principal_axes(moments)
            variances.append(variance)

        train = partial(_train, plan.read, methods, axes, seed)
        trained = list(workers.map(train, plan.speakers, f"split {split + 1} of {plan.splits}"))
        if split == 0:
            _check(plan.speakers, trained)
        training_frames += [own.frames for own in trained]
        test_frames |= {own.test: len(own.test_frames) for own in trained if own.test_frames is not None}

        # A trial is given up if any speaker has too few frames for its model.
        possible = [t for t in rankings if all(own.models[t.method] is not None for own in trained)]
        results = workers.map(partial(_test, axes, split), _tests(possible, trained))
        rankings = {trial: [*rankings[trial], new] for trial, new in zip(possible, results, strict=True)}

    if trials[0] not in rankings:
        speaker, fewest = plan.speakers[np.argmin(training_frames) % len(plan.speakers)], min(training_frames)
        raise InputError(f"{speaker}: {fewest} frames are too few to train on; add speech or remove it")
    return Results(
        outcomes={trial: Rankings.joined(parts) for trial, parts in rankings.items()},
        speakers=len(plan.speakers),
        held_out=len(test_frames),
        training_seconds=float(np.median(training_frames)) * COURSE.step_seconds,
        test_seconds=float(np.median(list(test_frames.values()))) * COURSE.step_seconds,
        variances=np.array(variances),
    )


def _tests(trials: Sequence[Trial], trained: Sequence[_Trained]) -> Iterator[_Test]:
    held_out = {i: own.test_frames for i, own in enumerate(trained) if own.test_frames is not None}
    for trial in trials:
        yield _Test(trial.method, [own.models[trial.method] for own in trained], _cuts(held_out, trial.cut))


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


def _test(axes: np.ndarray | None, split: int, test: _Test) -> Rankings:
    """Score every cut against every speaker. Leaving out its own speaker shows how a stranger would fare."""
    count, speakers = len(test.models), np.array([speaker for speaker, _ in test.cuts])
    scores = test.method.score(test.models, [frames for _, frames in test.cuts], axes)  # (cuts, speakers)
    is_own = speakers[:, None] == np.arange(count)
    right, wrong = scores[is_own], scores[~is_own].reshape(len(scores), count - 1)

    def mean_of_the_rest(x: np.ndarray) -> np.ndarray:
        return (x.sum(axis=1) - x.max(axis=1)) / np.float64(max(x.shape[1] - 1, 1))

    return Rankings(
        speaker=speakers,
        split=np.full(len(scores), split),
        ahead=(wrong >= right[:, None]).sum(axis=1),
        best=np.column_stack([scores.max(axis=1), wrong.max(axis=1)]),
        others=np.column_stack([mean_of_the_rest(scores), mean_of_the_rest(wrong)]),
    )
