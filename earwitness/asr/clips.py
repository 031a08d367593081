"""The ids under which recordings and their reference texts meet."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from earwitness.corpus.layout import is_audio, is_corpus, load_corpus
from earwitness.errors import InputError, note
from earwitness.files import list_folder


def find_clips(paths: Sequence[Path]) -> dict[str, Path]:
    """Recordings by id: a file's stem, or `<speaker>-<index>` in a corpus. Folders tell equal stems apart."""
    found: dict[Path, str] = {}
    for path in paths:
        if is_corpus(path):
            clips = {u.audio: s.clip_id(u.index) for s in load_corpus(path) for u in s.utterances if u.audio}
        elif path.is_dir():
            clips = {entry: entry.stem for entry in list_folder(path) if is_audio(entry)}
            for inner in filter(Path.is_dir, list_folder(path)):
                note(f"{inner}: left out, as it lies beside recordings; name it too")
        else:
            clips = {path: path.stem}
        if not clips:
            raise InputError(f"{path}: holds no audio files; give recordings, their folder, or a corpus")
        found |= clips
    uses = Counter(found.values())
    named: dict[str, Path] = {}
    for path, name in found.items():
        if uses[name] > 1:
            rivals = [other.resolve().parent for other in found if found[other] == name]
            folders = path.resolve().parent.relative_to(os.path.commonpath(rivals)).parts
            name = "-".join([*folders, name]) if folders else path.name
        if named.setdefault("_".join(name.split()), path) != path:
            raise InputError(f"{path}: has the same id, {name}, as another recording; rename one of them")
    return named
