"""Recordings in, timed words out: `Recogniser("facebook/wav2vec2-base-960h").transcribe(path).words`."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

from earwitness.asr.alphabet import check_language
from earwitness.asr.decoding import Search
from earwitness.asr.pieces import RATE, Piece, pieces
from earwitness.asr.whisper.conversion import cache_folder
from earwitness.asr.whisper.engine import Engine
from earwitness.asr.whisper.listening import Listener, settle
from earwitness.asr.whisper.windows import Window, windows
from earwitness.audio.reading import stream_audio
from earwitness.audio.sources import Source, name_of
from earwitness.errors import InputError, note
from earwitness.language.cleaning import FOREIGN
from earwitness.language.ngrams import NgramModel
from earwitness.transcripts.timed import Segment, Transcript
from earwitness.workers import LOCAL, Workers, cores

WHISPER = "openai/whisper-small"
WAV2VEC2 = "facebook/wav2vec2-base-960h"

Failure = InputError | OSError
_loading = threading.Lock()


@dataclass(frozen=True)
class Recogniser:
    """Settings only. Each process loads the models that they name once, when it first needs them."""

    model: str = WHISPER  # a hub name, a folder, or a file from `am train`
    lm: NgramModel | Path | None = None  # not for Whisper; a path travels to a cluster more cheaply
    search: Search = Search()  # noqa: RUF009
    spellings: Path | None = None  # the model's own ways to write the language model's words
    language: str | None = None  # for Whisper, which otherwise detects it
    float32: bool = False  # rather than Whisper's int8, or a CTC model's bfloat16
    lexicon: Path | None = None  # a pronunciation dictionary, which tells the search what sounds alike
    prompt: str | None = None  # for Whisper: names and terms, spelt as they should come out

    def transcribe(self, source: Source, workers: Workers = LOCAL) -> Transcript:
        (result,) = self.transcribe_all([source], workers)
        if isinstance(result, Exception):
            raise result
        return result

    def transcribe_all(
        self, sources: Iterable[Source], workers: Workers = LOCAL
    ) -> Iterator[Transcript | Failure]:
        """For each recording in turn, its transcript or why it is unreadable. Pieces run in parallel."""
        parts, spoken, names = [], "", deque[str]()
        tasks, jobs = _tasks(sources, _is_whisper(self.model), names), workers.jobs or cores()
        first = list(islice(tasks, jobs))  # windows that are fewer than the cores get several each
        run = partial(_run, self, 1 if workers.scheduler else jobs // max(len(first), 1))
        for result in workers.map(run, chain(first, tasks), "pieces"):
            if isinstance(result, Failure):
                names.popleft()
                yield result
            else:
                parts.append(result[0])
                if not result[1]:
                    continue
                if isinstance(parts[0], Segment):
                    names.popleft()
                    yield Transcript(tuple(parts))
                else:
                    transcript = settle(parts, lambda again: (heard for heard, _ in workers.map(run, again)))
                    spoken = _tell(names.popleft(), transcript, None if self.language else spoken)
                    yield transcript
            parts = []

    def load(self, threads: int = 1) -> tuple[Any, Any]:
        """A CTC model and its decoder, or Whisper's listener and None. Bad settings are refused here."""
        with _loading:
            return _prepare(
                self, self.versions(), None if is_trained(self.model) else cache_folder(self.model), threads
            )

    @property
    def own_language(self) -> str | None:
        """The one that it is set to, or that a trained model learnt."""
        return language_of(self.model, None) if is_trained(self.model) else self.language

    def asked(self, language: str | None, prompt: str | None) -> Recogniser:
        """With one request's settings. A model of one language may be told that language, and no other."""
        language = language and language.lower()
        if language and not _is_whisper(self.model):
            known = self.own_language or ("en" if self.model == WAV2VEC2 else FOREIGN)
            language = None if known == FOREIGN or known[:2] == language[:2] else language
        changed = replace(self, language=language or self.language, prompt=prompt or self.prompt)
        if changed != self and not _is_whisper(self.model):
            changed.load()  # refuses them
        return changed

    def versions(self) -> tuple[int, ...]:
        """When the files that the settings name last changed."""
        files = self.lm, self.spellings, self.lexicon, Path(self.model) if is_trained(self.model) else None
        return tuple(path.stat().st_mtime_ns for path in files if isinstance(path, Path))

    def recognise(self, piece: Piece) -> Segment:
        """A piece, by a CTC or trained model."""
        model, decoder = self.load()
        if not piece.speech():
            return Segment(*piece.span)
        return model.recognise(piece, decoder)


def is_trained(name: str) -> bool:
    """Whether a model is a file from `am train`, rather than a pretrained network."""
    return name.lower().endswith(".npz") or Path(name).is_file()


def language_of(model: str, asked: str | None) -> str:
    """The language of a text for a model that takes one: as asked, or a trained model's own, or English."""
    if is_trained(model):
        from earwitness.asr.trained.model import load_model

        return asked or load_model(model).language
    check_language(model, asked or "en")
    return asked or "en"


def _is_whisper(name: str) -> bool:
    if is_trained(name):
        return False
    if cache_folder(name).is_dir():  # known without waiting for transformers, or for the hub
        return True
    from earwitness.asr.network import model_type

    return model_type(name) == "whisper"


@lru_cache(maxsize=2)
def _prepare(settings: Recogniser, versions: object, folder: Path | None, threads: int) -> tuple[Any, Any]:
    name, lm = settings.model, settings.lm
    if _is_whisper(name):
        if lm is not None:
            raise InputError(
                f"{name}: Whisper cannot use a language model; give a CTC model such as {WAV2VEC2}"
            )
        return Listener(
            _engine(name, settings.float32, threads, folder), settings.language, settings.prompt
        ), None
    if settings.language:
        raise InputError(f"{name}: this model hears the language it was trained on; leave out `language`")
    if settings.prompt:
        raise InputError(f"{name}: this model takes no `prompt`; give it names and terms through `lm`")
    if is_trained(name):
        from earwitness.asr.trained.recognising import load_trained

        if settings.spellings:
            raise InputError(f"{name}: a trained model takes no `spellings`; give it a `lexicon`")
        return load_trained(name, lm, settings.search, settings.lexicon), None
    from earwitness.asr.ctc import load_ctc

    return load_ctc(name, settings.float32, lm, settings.search, settings.spellings, settings.lexicon)


@lru_cache(maxsize=2)  # a server has one for a lone request, and one for when the cores are shared
def _engine(name: str, exact: bool, threads: int, version: Path | None) -> Engine:
    return Engine(name, exact, threads)


def _tasks(sources: Iterable[Source], whisper: bool, names: deque[str]) -> Iterator[Piece | Window | Failure]:
    for source in sources:
        names.append(str(name_of(source)))
        try:
            yield from (windows if whisper else pieces)(stream_audio(source, RATE), names[-1])
        except (InputError, OSError) as error:
            yield error


def _run(recogniser: Recogniser, threads: int, task: Piece | Window | Failure) -> Any:
    """The task's result, and whether it is its recording's last."""
    if isinstance(task, Piece):
        return recogniser.recognise(task), task.own.stop == len(task.samples)
    if isinstance(task, Window):
        return recogniser.load(threads)[0].listen(task), task.ends is not None
    return task


def _tell(name: str, transcript: Transcript, before: str | None) -> str:
    """Note speech that has no text, and the languages if they are not those said `before`."""
    if transcript.missed:
        times = ", ".join(f"{start:.1f}-{end:.1f}" for start, end in transcript.missed)
        note(f"{name}: no words were made out in what sounds like speech at {times} s")
    changes = [next(same) for code, same in groupby(transcript.segments, lambda part: part.language) if code]
    spoken = ", then ".join(
        f"{part.language} from {part.start:.0f} s" if i else f"{part.language}"
        for i, part in enumerate(changes)
    )
    if before is not None and spoken and spoken != before:
        note(f"{name}: the language is {spoken}; `language` sets it")
    return spoken or before or ""
