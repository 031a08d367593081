"""Clips sorted into a folder per class."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.corpus.duplicates import find_duplicates, note_duplicates
from earwitness.corpus.finding import audio_files
from earwitness.corpus.layout import is_audio
from earwitness.corpus.speakers import COPY_MARK
from earwitness.errors import InputError, note
from earwitness.files import list_folder, natural_key

MAX_CLASSES = 2000
MAX_CLIPS = 50_000  # of one class
TEST_SHARE = 2 / 7  # as in the paper: 500 clips to train on, 200 to test

Classes = dict[str, list[Path]]


def characters(name: str) -> str:
    """`0C950CBF` -> `ಕಿ`. A name that is not the codes of letters stays as it is."""
    if re.fullmatch(r"(?:[0-9][0-9A-Fa-f]{3})+", name):
        text = bytes.fromhex(name).decode("utf-16-be")
        if all(unicodedata.category(character)[0] in "LM" for character in text):
            name = text
    return unicodedata.normalize("NFC", name)  # macOS stores accents apart


def load_classes(root: Path) -> Classes:
    """Each subfolder's name, and the absolute paths of its clips."""
    entries = sorted(list_folder(root), key=lambda path: natural_key(characters(path.name)))
    classes = {folder.name: audio_files(folder.absolute()) for folder in entries if folder.is_dir()}
    if not 0 < len(classes) <= MAX_CLASSES:
        raise InputError(f"{root}: has {len(classes)} subfolders; give one per class, {MAX_CLASSES} at most")
    seen: dict[str, str] = {}
    for name, clips in classes.items():
        if not clips:
            raise InputError(f"{root / name}: the class is empty; add audio to it or remove it")
        if len(clips) > MAX_CLIPS:
            raise InputError(f"{root / name}: the class has over {MAX_CLIPS:,} clips; use fewer")
        if (twin := seen.setdefault(characters(name), name)) != name:
            raise InputError(f"{root / name}: names the same class as {twin}; merge the two folders")
    for path in filter(is_audio, entries):
        note(f"{path}: left out, as it is in no class's folder")
    return classes


def originals(clips: list[Path]) -> list[Path]:
    """The clips that are not augmented copies."""
    return [clip for clip in clips if COPY_MARK not in clip.stem]


def hold_out(classes: Classes, seed: int = 0) -> tuple[Classes, Classes]:
    """Split each class into training and test clips. A test clip's copies and duplicates go in neither."""
    rng, test = np.random.default_rng(seed), {}
    note_duplicates(firsts := find_duplicates(all_clips(classes)))
    for name, clips in classes.items():
        choices = [clip for clip in originals(clips) if clip not in firsts]
        if len(choices) < 2:
            raise InputError(f"{clips[0].parent}: too few clips to hold one out; add more, or give TEST_DIR")
        chosen = rng.choice(len(choices), round(TEST_SHARE * len(choices)), replace=False)
        test[name] = [choices[i] for i in sorted(chosen)]
    held = set(map(_origin, all_clips(test)))
    held |= {_origin(clip) for clip, first in firsts.items() if _origin(first) in held}
    train = {name: [clip for clip in clips if _origin(clip) not in held] for name, clips in classes.items()}
    for name, clips in classes.items():
        if not train[name]:
            raise InputError(f"{clips[0]}: its class has no other recording; add more, or give TEST_DIR")
    return train, test


def _origin(clip: Path) -> tuple[Path, str]:
    return clip.parent, clip.stem.partition(COPY_MARK)[0]


def all_clips(classes: Mapping[Any, list[Path]]) -> list[Path]:
    return [clip for clips in classes.values() for clip in clips]


def unseen(test: Classes, training: Classes, root: Path) -> Classes:
    """The test clips that are not duplicates of training clips."""
    trained = all_clips(training)
    firsts = find_duplicates([*trained, *all_clips(test)])
    seen = {firsts.get(clip, clip): clip for clip in trained}
    known = {clip: seen[first] for clip in all_clips(test) if (first := firsts.get(clip, clip)) in seen}
    kept = {name: [clip for clip in clips if clip not in known] for name, clips in test.items()}
    if not all_clips(kept):
        raise InputError(f"{root}: every clip is also a training clip; test on other recordings")
    note_duplicates(known)
    return {name: clips for name, clips in kept.items() if clips}


def numbered(test: Classes, names: Iterable[str], root: Path) -> dict[int, list[Path]]:
    """The clips to test, by where their class stands among the trained `names`."""
    trained = {characters(name): number for number, name in enumerate(names)}
    for name, clips in test.items():
        if characters(name) not in trained:
            raise InputError(f"{root / name}: this class was never trained; train it too, or remove it")
        if not originals(clips):
            raise InputError(f"{root / name}: holds only augmented copies; test on original recordings")
        if copies := len(clips) - len(originals(clips)):
            note(f"{root / name}: {copies} augmented copies are not tested")
    return {trained[characters(name)]: originals(clips) for name, clips in test.items()}
