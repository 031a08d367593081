"""The handout's split: one utterance of each speaker is held out, and the rest train."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.audio.silence import audible
from earwitness.corpus.features import FeatureReader, open_features
from earwitness.corpus.layout import load_corpus
from earwitness.corpus.speakers import Speaker, Utterance
from earwitness.errors import InputError, note
from earwitness.workers import Workers


@dataclass(frozen=True)
class Holdout:
    """One speaker's training frames, and the utterance kept from them."""

    training: np.ndarray  # (T, d)
    test: Utterance | None  # None if the speaker has only one recording
    silent: list[Utterance]  # left out: nothing but digital silence


def choose_speakers(
    corpus: Sequence[Speaker], count: int | None = None, seed: int = 0
) -> tuple[list[Speaker], FeatureReader]:
    """The speakers that have recordings, or `count` of them at random, in order; and their reader."""
    heard = [speaker for speaker in corpus if speaker.utterances]
    root = corpus[0].root
    if not heard:
        raise InputError(f"{root}: no speaker has audio or .mfcc.npy files; give a corpus of recordings")
    if count and count > len(heard):
        raise InputError(f"{root}: has {len(heard)} speakers with recordings, not {count}; ask for fewer")
    for speaker in corpus:
        if not speaker.utterances:
            note(f"{speaker}: left out, as it has no audio or features")
    chosen = [heard[i] for i in sorted(np.random.default_rng(seed).permutation(len(heard))[:count])]
    chosen, read = open_features(chosen)
    # One recording cannot teach two voices, and it may be its first speaker's test.
    chosen = [replace(s, utterances=tuple(u for u in s.utterances if u.origin[0] == s.name)) for s in chosen]
    for speaker in chosen:
        if not speaker.utterances:
            note(f"{speaker}: left out, as all its recordings are other speakers'")
    return [speaker for speaker in chosen if speaker.utterances], read


def hold_out(utterances: Sequence[Utterance], seed: int) -> Utterance | None:
    """An original recording to test on. The choice does not depend on who else is in the corpus."""
    originals = [utterance for utterance in utterances if not utterance.is_copy]
    if not originals or len({utterance.origin for utterance in utterances}) < 2:
        return None
    rng = np.random.default_rng([seed, zlib.crc32(originals[0].speaker.encode(errors="replace"))])
    return originals[rng.integers(len(originals))]


def split_speaker(speaker: Speaker, read: FeatureReader, seed: int) -> Holdout:
    features = {utterance: audible(read(utterance)) for utterance in speaker.utterances}
    heard = [utterance for utterance, frames in features.items() if len(frames)]
    if not heard:
        raise InputError(f"{speaker}: holds only digital silence; record it again or remove it")
    test = hold_out(heard, seed)
    training = [features[utterance] for utterance in heard if not test or utterance.origin != test.origin]
    return Holdout(np.concatenate(training), test, [u for u in features if not len(features[u])])


def note_split(speaker: Speaker, test: Utterance | None, silent: Sequence[Utterance]) -> None:
    for utterance in silent:
        note(f"{utterance.path}: left out, as it holds only digital silence")
    if not test:
        note(f"{speaker.name} has one utterance, so it is enrolled but not tested")


def _enrol(train: Callable, read: FeatureReader, seed: int, speaker: Speaker) -> tuple[Any, Utterance | None]:
    """Only the model outlives this task, so memory holds a few speakers' frames at a time."""
    split = split_speaker(speaker, read, seed)
    note_split(speaker, split.test, split.silent)
    try:
        return train(speaker.name, split.training), split.test
    except InputError as error:
        raise InputError(f"{speaker}: {error}") from error


def train_and_test(
    root: Path, train: Callable, test: Callable, count: int | None, seed: int, workers: Workers
) -> tuple[list[int], int]:
    """`test`'s verdicts, and the number of speakers. Every file is read before the first test."""
    speakers, read = choose_speakers(load_corpus(root), count, seed)
    models, held_out = zip(
        *workers.map(partial(_enrol, train, read, seed), speakers, "training"), strict=True
    )
    if not any(held_out):
        raise InputError(f"{root}: no speaker has two utterances, so none can be tested; add some")
    return [test(read(utterance), i, models) for i, utterance in enumerate(held_out) if utterance], len(
        models
    )
