"""The jobs on recordings, as one call each. A recording is a path, or (samples, rate)."""

from __future__ import annotations  # so that `inspect.signature` needs no slow import

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from earwitness.audio import detection
from earwitness.audio.features import read_mfcc
from earwitness.audio.reading import audio_info, read_audio
from earwitness.audio.sources import Source
from earwitness.corpus.features import COURSE_RATE
from earwitness.speakers import voices as enrolment
from earwitness.speakers.diarisation import Diariser, read_clip
from earwitness.speakers.embedder import Embedder
from earwitness.speakers.folders import read_speakers
from earwitness.speakers.rejection import FALSE_ACCEPT
from earwitness.speakers.speech import read_speech
from earwitness.speakers.voices import Answer, Voices
from earwitness.transcripts.rttm import Turn

if TYPE_CHECKING:
    from earwitness.transcripts.timed import Transcript


def mfcc(recording: Source, rate: int | None = None) -> np.ndarray:
    """The course's MFCCs, (frames, 13), at `rate` Hz: by default 16,000, or its own if that is less."""
    return read_mfcc(recording, rate or min(audio_info(recording).rate, COURSE_RATE))


def find_speech(recording: Source) -> list[tuple[float, float]]:
    """The (start, end) seconds of each stretch of speech."""
    return detection.find_speech(*read_audio(recording, COURSE_RATE))


def enroll(
    recordings: str | os.PathLike | Iterable[str | os.PathLike] | Mapping[str, Source | Iterable[Source]],
    false_accept: float = FALSE_ACCEPT,
    model: str | Path | None = None,
) -> Voices:
    """Learn the voices of corpora, speakers' folders or files; or of each name's one or more recordings."""
    network = Embedder.find(model) if model else None
    if isinstance(recordings, Mapping):
        speech = {
            str(name): [read_speech(each, model=network) for each in _listed(own)]
            for name, own in recordings.items()
        }
    else:
        speech = read_speakers(_listed(recordings), model=network)
    return enrolment.enroll(speech, false_accept, model=network)


def _listed(given: Any) -> list[Any]:
    """One recording or many. A tuple is one if it ends in a rate."""
    samples = isinstance(given, np.ndarray) or (
        isinstance(given, tuple) and given and isinstance(given[-1], Real)
    )
    return list(given) if isinstance(given, Iterable) and not (samples or isinstance(given, str)) else [given]


def identify(voices: Voices | str | Path, recording: Source, false_accept: float | None = None) -> Answer:
    """Who spoke. The answer's `speaker` is None for a stranger, or if nobody spoke."""
    known = voices if isinstance(voices, Voices) else Voices.load(voices)
    return known.identify([read_clip(recording, known.model)], false_accept)[0]


def diarize(
    recording: Source,
    speakers: int | None = None,
    voices: Voices | str | Path | None = None,
    model: str | Path | None = None,
) -> list[Turn]:
    """Who spoke when. Enrolled `voices` get their names, and the rest are numbered."""
    return Diariser.of(speakers, voices, model).turns(recording)


def transcribe(recording: Source, model: str | None = None, **settings: Any) -> Transcript:
    """What was said, with each word's times. `settings` are `Recogniser`'s, such as `language` and `lm`."""
    from earwitness.asr.recogniser import WAV2VEC2, WHISPER, Recogniser

    for name in ("lm", "spellings", "lexicon"):
        if isinstance(settings.get(name), str):
            settings[name] = Path(settings[name])
    usual = WAV2VEC2 if settings.get("lm") else WHISPER
    return Recogniser(str(model or usual), **settings).transcribe(recording)


def lie_probability(detector: str | Path, network: type, recording: Source) -> float | None:
    """P(lie label) under a file from `train.py`, whose `network` was this class. None for digital silence."""
    from earwitness.deception.labelling import load_detector, score_frames
    from earwitness.deception.metrics import probability

    loaded, checkpoint = load_detector(detector, network)
    score = score_frames(loaded, read_mfcc(recording, checkpoint.rate))
    return None if score is None else float(probability(np.array(score)))
