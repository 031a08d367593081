"""Recordings on disk -> their speakers' speech, a voices file, and answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earwitness.audio.reading import audio_info
from earwitness.audio.sources import Stored, file_of
from earwitness.corpus.finding import find_speakers
from earwitness.corpus.speakers import Speaker
from earwitness.errors import InputError, note
from earwitness.outputs import updating
from earwitness.speakers.rejection import FALSE_ACCEPT
from earwitness.speakers.speech import Speech, read_speech
from earwitness.speakers.voices import Answer, Voices, condense, enroll
from earwitness.workers import LOCAL, Workers

_CHUNK = 256  # clips in memory at a time


def read_speakers(paths: Iterable[str | Path], workers: Workers = LOCAL) -> dict[str, list[Speech]]:
    """The speech in files, speakers' folders or corpora, by name. Those of one name are one speaker."""
    speakers = [speaker for path in paths for speaker in find_speakers(path)]
    speech: dict[str, list[Speech]] = {}
    for speaker, recordings in zip(speakers, workers.map(_read_speaker, speakers, "reading"), strict=True):
        speech.setdefault(speaker.name, []).extend(recordings)
    return speech


def _read_speaker(speaker: Speaker) -> list[Speech]:
    audio, recordings = {u.index: u.audio for u in speaker.utterances if u.audio}, []
    for utterance in speaker.utterances:
        # A copy at another speed has another voice, so it is played at its original's.
        original = audio.get(utterance.origin[1]) if utterance.is_copy else None
        speech = read_speech(audio[utterance.index], audio_info(original).seconds if original else None)
        if not speech.frames:
            note(f"{utterance.audio}: left out, as it holds no speech")
        recordings.append(replace(speech, copy=utterance.is_copy))
    return condense(recordings)


def enroll_into(
    path: Path,
    speech: dict[str, list[Speech]],
    add: bool,
    false_accept: float | None,
    workers: Workers = LOCAL,
) -> Voices:
    """Write a voices file. With `add`, it keeps its speakers, even those that another run is adding now."""
    with updating(path):
        if add:
            old = Voices.load(path)
            speech = {
                name: old.speech.get(name, []) + speech.get(name, []) for name in {*old.speech, *speech}
            }
            false_accept = false_accept or old.false_accept
            del old  # its models are as large as the new ones
        voices = enroll(speech, false_accept or FALSE_ACCEPT, workers)
        voices.save(path)
    return voices


@dataclass(frozen=True)
class Query:
    """A clip to identify."""

    shown: str  # its path as the user would write it, or its id in a Kaldi folder
    audio: Stored
    truth: str | None  # its speaker, if it was found in a folder


def find_queries(paths: Iterable[str]) -> Iterator[Query]:
    for given in paths:
        if not (folder := Path(given)).is_dir():
            yield Query(given, folder.absolute(), None)
            continue
        for speaker in find_speakers(folder):
            for index, audio in ((u.index, u.audio) for u in speaker.utterances if u.audio):
                shown = speaker.ids.get(index) or folder / file_of(audio).relative_to(folder.absolute())
                yield Query(str(shown), audio, speaker.name)


def identify_files(
    voices: Voices, clips: Sequence[Stored], false_accept: float | None, top: int, workers: Workers = LOCAL
) -> Iterator[Answer | InputError | OSError]:
    """Each clip's answer, or why it could not be read."""
    stored, results = len(voices.fitted), workers.map(_read_clip, clips, "identifying")
    for start in range(0, len(clips), _CHUNK):
        chunk = [next(results) for _ in clips[start : start + _CHUNK]]
        speech = [clip for clip in chunk if isinstance(clip, Speech)]
        answers = iter(voices.identify(speech, false_accept, top, Workers(workers.jobs)))
        yield from (next(answers) if isinstance(clip, Speech) else clip for clip in chunk)
    for band in list(voices.fitted)[stored:]:
        note(f"some clips hold only {band}, so they were compared with the voices on that band")


def _read_clip(audio: Stored) -> Speech | InputError | OSError:
    try:
        return read_speech(audio)
    except (InputError, OSError) as error:
        return error
