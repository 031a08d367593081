"""`--load`: label recordings with a kept GRU."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.audio.silence import is_silent
from earwitness.commands import cli
from earwitness.corpus.duplicates import find_duplicates
from earwitness.corpus.features import FeatureReader, without_stale
from earwitness.corpus.layout import FEATURE_SUFFIX, Utterance, load_speaker
from earwitness.corpus.transcripts import read_transcripts
from earwitness.deception.examples import CLASS_NAMES
from earwitness.deception.metrics import majority_baseline, probability
from earwitness.errors import InputError, note
from earwitness.files import list_folder
from earwitness.reports import layout
from earwitness.reports.detection import CAUTION, closing
from earwitness.workers import Workers


def main(args: argparse.Namespace, paths: Sequence[Path], load_model: Callable[[], type]) -> None:
    from earwitness.audio.reading import audio_info
    from earwitness.deception.detector import Checkpoint

    checkpoint = Checkpoint.load(args.load)
    try:
        detector = checkpoint.detector(load_model())
    except InputError as error:
        raise InputError(f"{args.load}: {error}") from error
    if not (found := [each for path in paths for each in _recordings(path)]):
        raise InputError(f"{paths[0]}: no audio or {FEATURE_SUFFIX} files; give recordings to label")
    read = FeatureReader(checkpoint.rate, len(checkpoint.centre))
    utterances = without_stale([utterance for utterance, _ in found], read)
    for each in utterances:
        if not each.features and (rate := audio_info(each.path).rate) < checkpoint.rate:
            note(f"{each.path}: at {rate} Hz it lacks sounds of the {checkpoint.rate} Hz training audio")

    def score(utterance: Utterance) -> float | None:
        frames = read(utterance)
        return None if is_silent(frames) else float(detector.scores([frames])[0])

    scores = list(Workers(args.jobs, None, cli.progress).map(score, utterances, "labelling"))
    rows = [_row(each.path, score) for each, score in zip(utterances, scores, strict=True)]
    for row in rows:
        if not row["label"]:
            note(f"{row['path']}: has no label, as it holds only digital silence")
    duplicates = find_duplicates(each.path for each in utterances)
    unseen = [
        (lie, score > 0)
        for each, (_, lie), score in zip(utterances, found, scores, strict=True)
        if lie is not None and score is not None and each.speaker not in checkpoint.speakers
        if not (each.is_copy or each.path in duplicates)
    ]
    figures = {}
    if unseen:
        labels, guesses = np.array(unseen).T
        figures = {"accuracy": np.mean(labels == guesses), "majority_baseline": majority_baseline(labels)}
    note(CAUTION)
    if args.json:
        return cli.print_json({**figures, "test_utterances": len(unseen), "recordings": rows})
    cells = (
        (row["path"], row["label"] or "-", f"{row['lie_probability']:.3f}" if row["label"] else "-")
        for row in rows
    )
    print(layout.table(("recording", "label", "P(lie)"), cells, left=2))
    if figures:
        print(f"\nOn the {len(unseen)} labelled utterances of speakers that this model has not met:")
        print(closing(figures["accuracy"], figures["majority_baseline"]))


def _row(path: Path, score: float | None) -> dict[str, Any]:
    if score is None:
        return {"path": str(path), "label": None, "lie_probability": None}
    return {
        "path": str(path),
        "label": CLASS_NAMES[score > 0],
        "lie_probability": probability(np.array(score)),
    }


def _recordings(path: Path) -> Iterator[tuple[Utterance, int | None]]:
    """A file, or the recordings in and below a folder, each with its label if it has one."""
    if not path.is_dir():
        stored = path.suffix.lower() == ".npy"
        yield Utterance("", path.stem, None if stored else path, path if stored else None), None
        return
    speaker = load_speaker(path)
    lines = read_transcripts(speaker)
    for utterance in speaker.utterances:
        yield utterance, lines[utterance.index].lie if utterance.index in lines else None
    for folder in filter(Path.is_dir, list_folder(path)):
        yield from _recordings(folder)
