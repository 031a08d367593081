"""Recordings in, timed words out: `Recogniser("facebook/wav2vec2-base-960h").transcribe(path).words`."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from earwitness.asr.decoding import Search
from earwitness.asr.pieces import RATE, Piece, pieces
from earwitness.audio.detection import find_speech
from earwitness.audio.reading import stream_audio
from earwitness.audio.sources import Source
from earwitness.errors import InputError
from earwitness.language.ngrams import NgramModel
from earwitness.transcripts.timed import Segment, Transcript
from earwitness.workers import LOCAL, Workers

WHISPER = "openai/whisper-small"
WAV2VEC2 = "facebook/wav2vec2-base-960h"

Failure = InputError | OSError
_loading = threading.Lock()


@dataclass(frozen=True)
class Recogniser:
    """Settings only. Each process loads the models that they name once, when it first needs them."""

    model: str = WHISPER  # a hub name or a folder
    lm: NgramModel | Path | None = None  # for CTC models; a path travels to a cluster more cheaply
    search: Search = Search()  # noqa: RUF009
    spellings: Path | None = None  # the model's own ways to write the language model's words
    language: str | None = None  # for Whisper, which otherwise detects it
    float32: bool = False  # even where bfloat16 is faster
    lexicon: Path | None = None  # a pronunciation dictionary, which tells the search what sounds alike

    def transcribe(self, source: Source, workers: Workers = LOCAL) -> Transcript:
        (result,) = self.transcribe_all([source], workers)
        if isinstance(result, Exception):
            raise result
        return result

    def transcribe_all(
        self, paths: Iterable[Source], workers: Workers = LOCAL
    ) -> Iterator[Transcript | Failure]:
        """For each file in turn, its transcript or why it is unreadable. Pieces of files run in parallel."""
        segments = []
        for result in workers.map(partial(_run, self), _tasks(paths), "pieces"):
            if isinstance(result, Exception):
                yield result
            else:
                segments.append(result[0])
                if not result[1]:
                    continue
                yield Transcript(tuple(segments))
            segments = []

    def load(self) -> tuple[Any, Any]:
        """(the acoustic model, what its `recognise` takes beside a piece). Bad settings are refused here."""
        with _loading:
            return _prepare(self, self.versions())

    def versions(self) -> tuple[int, ...]:
        """When the files that the settings name last changed."""
        files = self.lm, self.spellings, self.lexicon
        return tuple(path.stat().st_mtime_ns for path in files if isinstance(path, Path))

    def recognise(self, piece: Piece) -> Segment:
        from earwitness.asr.network import one_core

        model, option = self.load()
        if not find_speech(piece.samples[piece.own], RATE):
            return Segment(*piece.span)
        with one_core():
            return model.recognise(piece, option)


@lru_cache(maxsize=2)
def _prepare(settings: Recogniser, versions: tuple[int, ...]) -> tuple[Any, Any]:
    from earwitness.asr.ctc import load_ctc
    from earwitness.asr.network import model_type
    from earwitness.asr.whisper import WhisperModel

    name, lm = settings.model, settings.lm
    if model_type(name) == "whisper":
        if lm is not None:
            raise InputError(
                f"{name}: Whisper cannot use a language model; give a CTC model such as {WAV2VEC2}"
            )
        whisper = _acoustic_model(WhisperModel, name, settings.float32)
        whisper.check_language(settings.language)
        return whisper, settings.language
    if settings.language:
        raise InputError(f"{name}: a CTC model hears the language it was trained on; leave out `language`")
    return load_ctc(name, settings.float32, lm, settings.search, settings.spellings, settings.lexicon)


@lru_cache(maxsize=2)
def _acoustic_model(kind: type, name: str, float32: bool) -> Any:
    return kind(name, float32)


def _tasks(paths: Iterable[Source]) -> Iterator[tuple[Piece, bool] | Failure]:
    """Each piece, and whether it is its file's last."""
    for path in paths:
        try:
            stream = pieces(stream_audio(path, RATE))
            yield from ((piece, piece.own.stop == len(piece.samples)) for piece in stream)
        except (InputError, OSError) as error:
            yield error


def _run(recogniser: Recogniser, task: tuple[Piece, bool] | Failure) -> tuple[Segment, bool] | Failure:
    return task if isinstance(task, Exception) else (recogniser.recognise(task[0]), task[1])
