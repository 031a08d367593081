"""The recordings that a command's arguments name: files, folders, corpora and Kaldi data folders.

A recording's speaker is its folder. Where speakers matter, `find_speakers` looks no deeper than a corpus's
folders, since one below might be a session as well as a speaker. `find_recordings` looks everywhere.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from earwitness.audio.sources import Stored, file_of
from earwitness.corpus.kaldi import is_kaldi, load_kaldi
from earwitness.corpus.layout import folder_name, is_audio, load_corpus, load_speaker
from earwitness.corpus.speakers import FEATURE_SUFFIX, Speaker, Utterance, as_index
from earwitness.corpus.transcripts import read_transcripts
from earwitness.errors import InputError, note
from earwitness.files import list_folder
from earwitness.transcripts.marks import nfc

Named = str | Path


@dataclass(frozen=True)
class Found:
    name: str  # its file's stem, or its id in a corpus
    utterance: Utterance
    speaker: Speaker


def _walk(folder: Path) -> Iterator[tuple[Path, list[Path]]]:
    """This folder and all below it, each with its files. A Kaldi folder speaks for what is in it."""
    entries = {path: path.is_dir() for path in ([] if is_kaldi(folder) else list_folder(folder))}
    yield folder, [path for path in entries if not entries[path]]
    for inner in filter(entries.__getitem__, entries):
        if folder.resolve().is_relative_to(inner.resolve()):
            raise InputError(f"{inner}: links to a folder above itself; remove the link")
        yield from _walk(inner)


def audio_files(path: Path) -> list[Path]:
    """A file, or the audio files in and below a folder, for callers that go by their names alone."""
    return [file for _, files in _walk(path) for file in files if is_audio(file)] if path.is_dir() else [path]


def _lone(path: Path) -> Speaker:
    """A file that was named by itself. Its stem is its speaker, unless that only numbers it in a folder."""
    given = path.suffix.lower() == ".npy"
    index, beside = (
        as_index(path.name.removesuffix(FEATURE_SUFFIX) if given else path.stem),
        path.with_suffix(FEATURE_SUFFIX),
    )
    name = folder_name(path.absolute().parent) if index.partition("~")[0].isdecimal() else nfc(path.stem)
    audio, features = (None, path) if given else (path, beside if beside.is_file() else None)
    utterance = Utterance(name, index, audio and audio.absolute(), features and features.absolute())
    return Speaker(name, path.absolute().parent, (utterance,), None, {})


def _with_audio(speakers: list[Speaker], path: Path) -> list[Speaker]:
    heard = [replace(s, utterances=tuple(u for u in s.utterances if u.audio)) for s in speakers]
    if not any(speaker.utterances for speaker in heard):
        raise InputError(
            f"{path}: no audio in it or its subfolders; give recordings, their folder, or a corpus"
        )
    for speaker, kept in zip(speakers, heard, strict=True):
        if lost := len(speaker.utterances) - len(kept.utterances):
            note(f"{speaker}: {lost} utterances left out, as they have no audio")
        elif not kept.utterances and (speaker.reference or speaker.systems):
            note(f"{speaker}: left out, as it has no audio")
    return [speaker for speaker in heard if speaker.utterances]


def find_speakers(path: Named) -> list[Speaker]:
    """The speakers with audio in a corpus; or the one whose folder or file this is."""
    if not (path := Path(path)).is_dir():
        return _with_audio([_lone(path)], path)
    if is_kaldi(path):
        return _with_audio(load_kaldi(path), path)
    own = load_speaker(path, entries := list_folder(path))
    if not any(audio_files(inner) for inner in entries if inner.is_dir()):
        return _with_audio([own], path)
    if own.utterances:
        raise InputError(
            f"{path}: holds both recordings and folders of them, so it could be one speaker or many; "
            "put each speaker's recordings directly in one folder"
        )
    return _with_audio(load_corpus(path, merging=True), path)


def _found(path: Path, features: bool) -> Iterator[Found]:
    speakers = [] if path.is_dir() else [_lone(path)]
    for folder, files in _walk(path) if path.is_dir() else ():
        speakers += load_kaldi(folder) if is_kaldi(folder) else [load_speaker(folder, files, paired=False)]
    if features and not any(speaker.utterances for speaker in speakers):
        raise InputError(
            f"{path}: no audio or {FEATURE_SUFFIX} files in it or its subfolders; give recordings"
        )
    for speaker in speakers if features else _with_audio(speakers, path):
        inside = speaker.ids or (path.is_dir() and speaker.folder != path.absolute())
        for each in speaker.utterances:
            stem = nfc(file_of(each.audio or each.path).stem)
            yield Found(speaker.clip_id(each.index) if inside else stem, each, speaker)


def find_recordings(paths: Iterable[Named], features: bool = False) -> list[Found]:
    """Every recording in or below these paths, once. With `features`, also those that have no audio."""
    return list(
        {f.utterance.audio or f.utterance.path: f for p in paths for f in _found(Path(p), features)}.values()
    )


class Transcribed(NamedTuple):
    name: str
    audio: Stored
    text: str
    origin: str  # the same for a recording and its copies


def find_texts(roots: Sequence[Path]) -> Iterator[Transcribed]:
    """Each recording that has a reference text, in corpora or speakers' folders."""
    for number, root in enumerate(roots, 1):
        if not root.is_dir():
            raise InputError(f"{root}: not a folder; give a corpus of recordings and their transcripts.txt")
        prefix, count = f"{number}:" * (len(roots) > 1), 0
        for speaker in find_speakers(root):
            lines = read_transcripts(speaker)
            if bare := [each.index for each in speaker.utterances if each.index not in lines]:
                note(
                    f"{speaker}: {len(bare)} recordings left out, as they have no text: {' '.join(bare[:5])}"
                )
            if mute := sorted(lines.keys() - {each.index for each in speaker.utterances}):
                note(
                    f"{speaker}: {len(mute)} texts left out, as they have no recording: {' '.join(mute[:5])}"
                )
            for each in speaker.utterances:
                if each.audio and each.index in lines:
                    count += 1
                    name, origin = prefix + speaker.clip_id(each.index), "-".join(each.origin)
                    yield Transcribed(name, each.audio, lines[each.index].text, origin)
        if not count:
            raise InputError(f"{root}: no recording has a text; give each speaker's folder a transcripts.txt")


def find_clips(paths: Sequence[Named]) -> dict[str, Stored]:
    """Recordings by `Found.name`. Their folders, or else their endings, tell equal names apart."""
    typed: dict[Stored, Stored] = {Path(path).absolute(): Path(path) for path in paths}  # for messages
    found, rivals = find_recordings(paths), defaultdict(list)
    for each in found:
        rivals[each.name].append(each.speaker.folder.resolve())
    clips: dict[str, Stored] = {}
    for each in found:
        name, audio = each.name, each.utterance.audio or each.utterance.path
        if len(rivals[name]) > 1:
            folders = each.speaker.folder.resolve().relative_to(os.path.commonpath(rivals[name])).parts
            name = nfc("-".join([*folders, name]) if folders else file_of(audio).name)
        if clips.setdefault("_".join(name.split()), audio) != audio:
            raise InputError(f"{audio}: has the same id, {name}, as another recording; rename one of them")
    return {name: typed.get(audio, audio) for name, audio in clips.items()}
