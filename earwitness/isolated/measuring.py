"""Training and testing a phoneme model on folders of clips."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earwitness.corpus.features import common_rate
from earwitness.corpus.finding import audio_files
from earwitness.errors import InputError, note
from earwitness.isolated import phonemes
from earwitness.isolated.classes import Classes, all_clips, hold_out, load_classes, numbered, unseen
from earwitness.isolated.phonemes import LowRateError, Model
from earwitness.workers import LOCAL, Workers


@dataclass(frozen=True)
class Measurement:
    model: Model
    test: dict[int, list[Path]]  # by the number of their class
    counts: np.ndarray  # [spoken, recognised]


def measure(model: Model, folder: Path, workers: Workers = LOCAL) -> Measurement:
    test = numbered(load_classes(folder), model.names, folder)
    return Measurement(model, test, phonemes.confusions(model, test, workers))


def train_and_measure(
    train: Callable[[Classes, int], Model],
    folder: Path,
    test_folder: Path | None = None,
    seed: int = 0,
    save: Path | None = None,
    workers: Workers = LOCAL,
) -> Measurement:
    """Without a `test_folder`, some clips are held out. The saved model is of all in `folder`."""
    training = everything = load_classes(folder)
    if len(everything) < 2:
        raise InputError(f"{folder}: only one class ({min(everything)}); add a folder for another")
    if not test_folder:
        training, tests = hold_out(everything, seed)
        held, count = len(all_clips(tests)), len(all_clips(everything))
        note(f"no test folder, so {held} of the {count} clips are held out as tests")
    elif folder.samefile(test_folder):
        tests = everything
        note("the test clips are the training clips, so the error rate is too low")
    else:
        tests = unseen(load_classes(test_folder), training, test_folder)
    test = numbered(tests, training, test_folder or folder)
    clips = all_clips(everything) + all_clips(test)

    def run(rate: int) -> Measurement:
        model = train(training, rate)
        counts = phonemes.confusions(model, test, workers)
        if save:
            phonemes.save(model if test_folder else train(everything, rate), save)
        return Measurement(model, test, counts)

    try:  # clips nearly always share a rate, and opening each twice would add a quarter to the run
        return run(common_rate(clips[:1]))
    except LowRateError:
        return run(common_rate(clips))


def name_clips(
    model: Model, paths: Sequence[Path], workers: Workers = LOCAL
) -> list[tuple[Path, np.ndarray]]:
    """Each clip in or below these paths, and its score for each class."""
    clips: list[Path] = []
    for path in paths:
        if not (found := audio_files(path)):
            raise InputError(f"{path}: holds no audio; give clips, or a folder of them")
        clips += found
    return list(zip(clips, phonemes.score(model, [clip.absolute() for clip in clips], workers), strict=True))
