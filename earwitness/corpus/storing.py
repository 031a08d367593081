"""Writing the course's MFCCs beside audio."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from earwitness.corpus.arrays import write_features
from earwitness.corpus.features import FeatureReader, storing_rate
from earwitness.corpus.finding import find_recordings
from earwitness.corpus.speakers import Utterance
from earwitness.corpus.staleness import find_stale
from earwitness.errors import InputError, note
from earwitness.outputs import forced
from earwitness.workers import LOCAL, Workers


def _write(read: FeatureReader, task: tuple[Utterance, Path]) -> int:
    frames = read(task[0])
    task[1].parent.mkdir(exist_ok=True)
    write_features(task[1], frames)
    return len(frames)


def store_features(
    paths: Iterable[Path], overwrite: bool = False, force: bool = False, workers: Workers = LOCAL
) -> tuple[list[int], int]:
    """Write what is missing or stale, or all with `overwrite`. Returns each file's frames, and the rate."""
    found = find_recordings(paths := list(paths), features=True)
    utterances = [each.utterance for each in found]
    if not (recorded := [each for each in found if each.utterance.audio]):
        raise InputError(f"{paths[0]}: no audio in it or its subfolders; give a folder of recordings")
    rate = storing_rate(
        [replace(each.utterance, features=None) for each in recorded] if overwrite else utterances
    )
    stale = set(utterances) if overwrite else find_stale(utterances, rate)
    targets: dict[Path, Utterance] = {}
    for each in recorded:
        if (
            targets.setdefault(path := each.speaker.feature_path(each.utterance), each.utterance)
            != each.utterance
        ):
            raise InputError(
                f"{each.utterance.audio}: clashes with {targets[path].audio}; rename one of them"
            )
    tasks = [(u, forced(path, force)) for path, u in targets.items() if u in stale or not u.features]
    if len(tasks) < len(recorded):
        note(f"kept {len(recorded) - len(tasks)} existing feature files; `overwrite` replaces them")
    return list(workers.map(partial(_write, FeatureReader(rate, recompute=True)), tasks, "features")), rate
