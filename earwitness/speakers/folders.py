"""Recordings on disk -> their speakers' speech, a voices file, and answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from earwitness.audio.reading import audio_info
from earwitness.audio.sources import Stored, file_of
from earwitness.corpus.finding import find_speakers
from earwitness.corpus.speakers import Speaker
from earwitness.errors import InputError, note
from earwitness.outputs import updating
from earwitness.speakers.diarisation import read_clip
from earwitness.speakers.embedder import Embedder
from earwitness.speakers.rejection import FALSE_ACCEPT
from earwitness.speakers.speech import Speech, read_speech
from earwitness.speakers.voices import Answer, Voices, condense, enroll
from earwitness.workers import LOCAL, Workers

_CHUNK = 256  # clips in memory at a time


def read_speakers(
    paths: Iterable[str | Path], workers: Workers = LOCAL, model: Embedder | None = None
) -> dict[str, list[Speech]]:
    """The speech in files, speakers' folders or corpora, by name. Those of one name are one speaker."""
    speakers = [speaker for path in paths for speaker in find_speakers(path)]
    speech: dict[str, list[Speech]] = {}
    results = workers.map(partial(_read_speaker, model), speakers, "reading")
    for speaker, recordings in zip(speakers, results, strict=True):
        speech.setdefault(speaker.name, []).extend(recordings)
    return speech


def _read_speaker(model: Embedder | None, speaker: Speaker) -> list[Speech]:
    audio, recordings = {u.index: u.audio for u in speaker.utterances if u.audio}, []
    for utterance in speaker.utterances:
        # A copy at another speed has another voice, so it is played at its original's.
        original = audio.get(utterance.origin[1]) if utterance.is_copy else None
        speech = read_speech(
            audio[utterance.index], audio_info(original).seconds if original else None, model
        )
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
    model: Embedder | None = None,
) -> Voices:
    """Write a voices file. With `add`, it keeps its speakers, even those that another run is adding now."""
    with updating(path):
        if add:
            old = Voices.load(path, model.source if model else None)
            speech = {
                name: old.speech.get(name, []) + speech.get(name, []) for name in {*old.speech, *speech}
            }
            false_accept = false_accept or old.false_accept
            del old  # its models are as large as the new ones
        voices = enroll(speech, false_accept or FALSE_ACCEPT, workers, model)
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
) -> Iterator[tuple[Speech, Answer] | InputError | OSError]:
    """Each clip's speech and answer, or why it could not be read."""
    stored, results = len(voices.fitted), workers.map(partial(_read_clip, voices.model), clips, "identifying")
    for start in range(0, len(clips), _CHUNK):
        chunk = [next(results) for _ in clips[start : start + _CHUNK]]
        speech = [clip for clip in chunk if isinstance(clip, Speech)]
        answers = iter(voices.identify(speech, false_accept, top, Workers(workers.jobs)))
        yield from ((clip, next(answers)) if isinstance(clip, Speech) else clip for clip in chunk)
    for band in list(voices.fitted)[stored:]:
        note(f"some clips hold only {band}, so they were compared with the voices on that band")


def _read_clip(model: Embedder | None, audio: Stored) -> Speech | InputError | OSError:
    try:
        return read_clip(audio, model)
    except (InputError, OSError) as error:
        return error
