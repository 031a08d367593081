"""Speakers' folders -> their speech, and clips on disk -> their answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from earwitness.audio.reading import audio_info
from earwitness.corpus.layout import Speaker, Utterance, load_corpus, load_speaker
from earwitness.errors import InputError, note
from earwitness.files import list_folder
from earwitness.speakers.speech import Speech, read_speech
from earwitness.speakers.voices import Answer, Voices, condense
from earwitness.workers import LOCAL, Workers

_CHUNK = 256  # clips in memory at a time


def find_speakers(folder: Path) -> list[Speaker]:
    """The speakers with audio in a corpus, or the one whose folder this is."""
    own = load_speaker(folder)
    if any(load_speaker(inner).utterances for inner in list_folder(folder) if inner.is_dir()):
        if own.utterances:
            raise InputError(
                f"{folder}: holds both recordings and folders of them, so it could be one speaker or many; "
                "put each speaker's recordings directly in one folder"
            )
        speakers = load_corpus(folder)
    else:
        speakers = [own]
    heard = [replace(s, utterances=tuple(u for u in s.utterances if u.audio)) for s in speakers]
    if not any(speaker.utterances for speaker in heard):
        raise InputError(
            f"{folder}: no audio in it or its subfolders; give a speaker's folder of recordings, or a folder "
            "of such folders (for MFCC files, use a3_gmm.py)"
        )
    for speaker, kept in zip(speakers, heard, strict=True):
        if not kept.utterances:
            note(f"{speaker.folder}: left out, as it has no audio")
        elif lost := len(speaker.utterances) - len(kept.utterances):
            note(f"{speaker.folder}: {lost} utterances left out, as they have no audio")
    return [speaker for speaker in heard if speaker.utterances]


def read_speakers(folders: Iterable[str | Path], workers: Workers = LOCAL) -> dict[str, list[Speech]]:
    """The speech in speakers' folders or corpora, by folder name. Folders of one name are one speaker."""
    speakers = [speaker for folder in folders for speaker in find_speakers(Path(folder))]
    speech: dict[str, list[Speech]] = {}
    results = workers.map(_read_speaker, [speaker.utterances for speaker in speakers], "reading")
    for speaker, (recordings, silent) in zip(speakers, results, strict=True):
        speech.setdefault(speaker.name, []).extend(recordings)
        for path in silent:
            note(f"{path}: left out, as it holds no speech")
    return speech


def _read_speaker(utterances: Sequence[Utterance]) -> tuple[list[Speech], list[Path]]:
    paths, speech = {u.index: u.audio for u in utterances if u.audio}, {}
    for utterance in utterances:
        path, copy = paths[utterance.index], utterance.is_copy
        original = paths.get(utterance.origin[1])
        # A copy at another speed has another voice, so it is played at its original's.
        seconds = audio_info(original).seconds if copy and original else None
        speech[path] = replace(read_speech(path, seconds), copy=copy)
    return condense(list(speech.values())), [path for path in speech if not speech[path].frames]


def identify_files(
    voices: Voices, paths: Sequence[Path], false_accept: float | None, top: int, workers: Workers = LOCAL
) -> Iterator[Answer | InputError | OSError]:
    """Each file's answer, or why it could not be read."""
    clips = workers.map(_read_clip, [path.absolute() for path in paths], "identifying")
    for start in range(0, len(paths), _CHUNK):
        chunk = [next(clips) for _ in paths[start : start + _CHUNK]]
        speech = [clip for clip in chunk if isinstance(clip, Speech)]
        answers = iter(voices.identify(speech, false_accept, top, Workers(workers.jobs)))
        yield from (next(answers) if isinstance(clip, Speech) else clip for clip in chunk)


def _read_clip(path: Path) -> Speech | InputError | OSError:
    try:
        return read_speech(path)
    except (InputError, OSError) as error:
        return error
