"""Byte-identical recordings, such as `0 - Copy.wav`. A split must treat them as it does augmented copies."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from earwitness.audio.sources import Excerpt, Stored, file_of
from earwitness.corpus.speakers import COPY_MARK, Speaker, Utterance
from earwitness.errors import note


def _middle(path: Path) -> bytes:
    with path.open("rb", buffering=0) as stream:
        stream.seek(stream.seek(0, os.SEEK_END) // 2)
        return stream.read(64)


def _digest(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _alike(paths: Iterable[Path], key: Callable[[Path], Hashable]) -> list[list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        try:
            groups[key(path)].append(path)
        except OSError:  # whoever reads it says why it cannot be read
            continue
    return [group for group in groups.values() if len(group) > 1]


def find_duplicates(paths: Iterable[Path]) -> dict[Path, Path]:
    """Each duplicate's original: of the files with its bytes, the first that has the shortest name."""
    groups = [list(dict.fromkeys(paths))]
    for key in (os.path.getsize, _middle, _digest):  # cheapest first, so that few files are read
        groups = [alike for group in groups for alike in _alike(group, key)]
    originals: dict[Path, Path] = {}
    for group in groups:
        first = min(group, key=lambda path: (COPY_MARK in path.name, len(path.name)))
        originals |= {path: first for path in group if path != first}
    return originals


def note_duplicates(originals: Mapping[Any, Any]) -> None:
    for path, first in list(originals.items())[:5]:
        note(f"{path}: has the same bytes as {first}, so it is treated as a copy, and never tested")
    if len(originals) > 5:
        note(f"{len(originals) - 5} more recordings are duplicates, and are treated likewise")


def mark_duplicates(speakers: Sequence[Speaker]) -> list[Speaker]:
    """The speakers, with `copy_of` set on each duplicate, in any folder, and on its augmented copies."""
    utterances = sorted((u for s in speakers for u in s.utterances), key=lambda u: (u.is_copy, len(u.index)))
    sources = [(u, source) for u in utterances for source in (u.audio, u.features) if source]
    firsts = find_duplicates(file_of(source) for _, source in sources)
    links: dict[tuple[str, str], tuple[str, str]] = {}
    seen: dict[object, tuple[Utterance, Stored]] = {}
    named = {}

    def root(key: tuple[str, str]) -> tuple[str, str]:
        return root(links[key]) if key in links else key

    for utterance, source in sources:
        file = firsts.get(file_of(source), file_of(source))
        key = replace(source, path=file) if isinstance(source, Excerpt) else file
        first, original = seen.setdefault(key, (utterance, source))
        if (own := root(utterance.origin)) != (other := root(first.origin)):
            links[own], named[source] = other, original
    note_duplicates(named)

    def marked(utterance: Utterance) -> Utterance:
        return replace(utterance, copy_of=root(utterance.origin)) if utterance.origin in links else utterance

    return [replace(speaker, utterances=tuple(map(marked, speaker.utterances))) for speaker in speakers]
