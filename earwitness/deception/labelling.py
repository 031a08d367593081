"""Labelling recordings with a kept GRU."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earwitness.audio.reading import audio_info
from earwitness.audio.silence import is_silent
from earwitness.corpus.duplicates import find_duplicates
from earwitness.corpus.features import FeatureReader, without_stale
from earwitness.corpus.finding import find_recordings
from earwitness.corpus.transcripts import read_transcripts
from earwitness.deception.detector import Checkpoint, Detector, Model
from earwitness.errors import InputError, note
from earwitness.workers import LOCAL, Workers


@dataclass(frozen=True)
class Labelled:
    shown: str  # its path, or its id in a Kaldi folder
    score: float | None  # the log-odds of the lie label; None for digital silence
    answer: int | None  # the corpus's label, if it is an original, of a speaker that the model has not met


def load_detector(path: str | Path, model: Model) -> tuple[Detector, Checkpoint]:
    checkpoint = Checkpoint.load(path)
    try:
        return checkpoint.detector(model), checkpoint
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def score_frames(detector: Detector, frames: np.ndarray) -> float | None:
    return None if is_silent(frames) else float(detector.scores([frames])[0])


def label_recordings(
    path: Path, model: Model, paths: Sequence[Path], workers: Workers = LOCAL
) -> list[Labelled]:
    detector, checkpoint = load_detector(path, model)
    found, read = (
        find_recordings(paths, features=True),
        FeatureReader(checkpoint.rate, len(checkpoint.centre)),
    )
    utterances = without_stale([each.utterance for each in found], read)
    for each in utterances:
        if not each.features and (rate := audio_info(each.path).rate) < checkpoint.rate:
            note(f"{each.path}: at {rate} Hz it lacks sounds of the {checkpoint.rate} Hz training audio")
    speakers = {id(each.speaker): each.speaker for each in found}
    lines = {key: read_transcripts(speaker) for key, speaker in speakers.items()}
    duplicates = find_duplicates(each.path for each in utterances if isinstance(each.path, Path))
    scores = workers.map(lambda each: score_frames(detector, read(each)), utterances, "labelling")
    results = []
    for one, each, score in zip(found, utterances, scores, strict=True):
        if score is None:
            note(f"{each.path}: has no label, as it holds only digital silence")
        line = lines[id(one.speaker)].get(each.index)
        fair = not (each.is_copy or each.path in duplicates or each.speaker in checkpoint.speakers)
        results.append(
            Labelled(
                one.speaker.ids.get(each.index, str(each.path)), score, line.lie if line and fair else None
            )
        )
    return results
