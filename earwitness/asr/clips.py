"""The ids under which recordings and their reference texts meet."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from earwitness.corpus.layout import Speaker, as_index, is_audio, load_corpus, load_speaker
from earwitness.corpus.transcripts import read_transcripts
from earwitness.errors import InputError, note
from earwitness.files import list_folder
from earwitness.scoring.formats import read_kaldi


def is_corpus(path: Path) -> bool:
    """Whether this is a folder of speakers' folders, as against a file or a folder of recordings."""
    return (
        path.is_dir()
        and not any(map(is_audio, entries := list_folder(path)))
        and any(map(Path.is_dir, entries))
    )


def _corpus_id(speaker: Speaker, index: str) -> str:
    return f"{'_'.join(speaker.name.split())}-{index}"


def find_clips(paths: Sequence[Path]) -> dict[str, Path]:
    """Recordings by id: a file's stem, or `<speaker>-<index>` in a corpus. Folders tell equal stems apart."""
    found: dict[Path, str] = {}
    for path in paths:
        if is_corpus(path):
            clips = {
                u.audio: _corpus_id(s, u.index) for s in load_corpus(path) for u in s.utterances if u.audio
            }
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


def read_references(path: Path) -> dict[str, str]:
    """Texts by id, from an `<id> <text>` file, a speaker's folder or its transcripts.txt, or a corpus."""
    if is_corpus(path):
        speakers = load_corpus(path)
        return {_corpus_id(s, i): line.text for s in speakers for i, line in read_transcripts(s).items()}
    if path.is_dir() or (path.name == "transcripts.txt" and path.exists()):  # its lines may have labels
        speaker = load_speaker(path if path.is_dir() else path.parent)
        return {index: line.text for index, line in read_transcripts(speaker).items()}
    return read_kaldi(path)


def match_references(names: Collection[str], path: Path) -> dict[str, str]:
    """The reference of each clip that has one. Leading zeros and an audio suffix in an id don't matter."""
    texts = read_references(path)
    loose = {as_index(Path(n).stem if is_audio(Path(n)) else n): text for n, text in texts.items()}
    found = {name: text for name in names if (text := texts.get(name, loose.get(as_index(name)))) is not None}
    if not found:
        raise InputError(
            f"{path}: has no text for {next(iter(names))} or any other clip; write <id> <text> lines"
        )
    if missing := [name for name in names if name not in found]:
        note(f"{path}: no text for {len(missing)} clips, which are not scored: {', '.join(missing[:5])}")
    return found
