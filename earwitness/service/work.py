"""Doing the service's work: requests that wait for their answer, stored jobs, and dictations."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from earwitness.asr.pieces import RATE
from earwitness.audio.blocks import as_float
from earwitness.audio.reading import audio_info, stream_audio
from earwitness.errors import InputError, notes
from earwitness.pipelines.transcribing import Transcriber
from earwitness.service.dictation import Commands, Dictation, Phrases
from earwitness.service.limits import ServiceLimits, TooLargeError
from earwitness.service.paragraphs import Paragraph, paragraphs_of
from earwitness.service.sharing import Lane, StoppedError, Ticket, Turnstile
from earwitness.service.store import UNFINISHED, ConflictError, MissingError, Store, StoredJob, new_id
from earwitness.transcripts.timed import Transcript, Word
from earwitness.workers import Workers

_SHORT_SECONDS = 300  # a job this short has a queue of its own, so it never waits for a long one
_log = logging.getLogger("earwitness")


def disk_fault(error: OSError) -> str:
    return f"the server cannot write to its disk ({error.strerror or error}); free some space, and try again"


@contextmanager
def named(path: Path, name: str) -> Iterator[list[str]]:
    """Errors and notes call a stored file by the name that its owner gave it."""
    made: list[str] = []
    try:
        with notes(lambda message: made.append(message.replace(str(path), name))):
            yield made
    except InputError as error:
        raise InputError(str(error).replace(str(path), name)) from error


class Service:
    def __init__(
        self,
        pipeline: Transcriber,
        turnstile: Turnstile,
        store: Store,
        commands: Commands,
        limits: ServiceLimits,
    ) -> None:
        self.store, self.limits, self.commands = store, limits, commands
        self.model = Path(pipeline.recogniser.model).name
        self._pipeline, self._turnstile = pipeline, turnstile
        self._short, self._long = ThreadPoolExecutor(2 * turnstile.width), ThreadPoolExecutor(1)
        self._tickets: dict[str, Ticket] = {}  # of the jobs that are not over
        self._unrecorded: dict[str, str] = {}  # failures that a full disk could not take
        self._hearing, self._lock = set[int](), threading.Lock()
        for job in store.jobs()[::-1]:
            if job.state in UNFINISHED:
                self._start(job)

    def close(self) -> None:
        """Unfinished jobs stay so in the store, and the next start completes them."""
        for ticket in list(self._tickets.values()):
            ticket.stopped = True
        for pool in (self._short, self._long):
            pool.shutdown(cancel_futures=True)

    @property
    def unfinished(self) -> int:
        return len(self._tickets)

    def recogniser(self, language: str | None, prompt: str | None) -> Transcriber:
        """The pipeline with a request's settings, which are refused here if the model cannot follow them."""
        with named(Path(self._pipeline.recogniser.model), self.model):
            return replace(self._pipeline, recogniser=self._pipeline.recogniser.asked(language, prompt))

    def measured(self, path: Path, name: str) -> float:
        """An upload's length in seconds. Its header is believed only to refuse it quickly."""
        with named(path, name):
            info = audio_info(path)
            if info.declared_seconds > self.limits.seconds or info.seconds > self.limits.seconds:
                raise TooLargeError(f"{name}: lasts over {self.limits.hours:g} hours; cut it into parts")
            return info.seconds

    def hear(
        self, pipeline: Transcriber, path: Path, name: str, ticket: Ticket
    ) -> tuple[Transcript, list[str]]:
        """What `transcribe` gives, with its notes."""
        self._hearing.add(id(ticket))
        alone = len(self._hearing) == 1 and not pipeline.workers.scheduler
        lane = Lane(self._turnstile.width if alone else 1, turnstile=self._turnstile, ticket=ticket)
        try:
            with named(path, name) as made:
                heard = pipeline.finished(pipeline.recogniser.transcribe(path, lane), name, path)
            return heard, list(dict.fromkeys(made))
        finally:
            self._hearing.discard(id(ticket))

    def submit(self, upload: BinaryIO, name: str, language: str | None, prompt: str | None) -> StoredJob:
        self.recogniser(language, prompt)
        id = self.store.keep(upload)
        try:
            seconds = self.measured(self.store.file(id, "upload"), name)
            job = self.store.add(id, name, "queued", seconds, language, prompt, self.model)
        except BaseException:
            self.store.discard(id)
            raise
        self._start(job)
        return job

    def seen(self, job: StoredJob) -> tuple[StoredJob, float]:
        """A job as it now stands, and the share of it that is done."""
        if error := self._unrecorded.get(job.id):
            return replace(job, state="failed", error=error), 0
        ticket = self._tickets.get(job.id, Ticket())
        return job, 1 if job.state == "done" else min(ticket.seconds / max(job.seconds, 1e-3), 0.99)

    def cancel(self, id: str) -> None:
        self.store.update(id, state="cancelled")
        self._tickets.pop(id, Ticket()).stopped = True

    def retry(self, id: str) -> None:
        with self._lock:
            if (job := self.seen(self.store.job(id))[0]).state not in ("failed", "cancelled"):
                raise ConflictError("only a job that failed or was cancelled can be tried again")
            self.store.requeue(id)
            self._unrecorded.pop(id, None)
            self._start(job)

    def delete(self, id: str) -> None:
        self.store.job(id)
        self._tickets.pop(id, Ticket()).stopped = True
        self.store.delete(id)

    def _start(self, job: StoredJob) -> None:
        ticket = self._tickets[job.id] = Ticket()
        work = self._finish_dictation if self.store.file(job.id, "pcm").exists() else self._transcribe
        (self._short if job.seconds <= _SHORT_SECONDS else self._long).submit(self._run, work, job, ticket)

    def _run(self, work: Callable[[StoredJob, Ticket], None], job: StoredJob, ticket: Ticket) -> None:
        try:
            if not ticket.stopped:
                self.store.update(job.id, state="running")
                work(job, ticket)
        except Exception as error:
            if not ticket.stopped:
                self._fail(job, error)
        finally:
            if self._tickets.get(job.id) is ticket:
                del self._tickets[job.id]
            try:
                self.store.job(job.id)
            except MissingError:  # deleted while this was writing its audio
                self.store.discard(job.id)

    def _fail(self, job: StoredJob, error: Exception) -> None:
        if isinstance(error, InputError | OSError):
            cause = disk_fault(error) if isinstance(error, OSError) else str(error)
        else:
            _log.error("job %s failed", job.id, exc_info=error)
            cause = "the server failed on this recording; its log says why"
        try:
            self.store.update(job.id, state="failed", error=cause)
        except OSError:
            self._unrecorded[job.id] = cause

    def _keep_playable(self, job: StoredJob, blocks: Iterator[np.ndarray], ticket: Ticket) -> None:
        """Browsers cannot play every format, or seek exactly in most. They can in FLAC."""
        path = self.store.file(job.id, "flac")
        try:
            with notes(), soundfile.SoundFile(path, "w", RATE, 1, "PCM_16", format="FLAC") as sound:
                for block in blocks:
                    if ticket.stopped:
                        raise StoppedError
                    sound.write(block.clip(-1, 1))
        except (
            soundfile.LibsndfileError,
            AssertionError,
        ) as error:  # its two ways to say that a write fell short
            path.unlink(missing_ok=True)
            raise OSError("it is full") from error

    def _transcribe(self, job: StoredJob, ticket: Ticket) -> None:
        path = self.store.file(job.id, "upload")
        heard, made = self.hear(self.recogniser(job.language, job.prompt), path, job.name, ticket)
        self._keep_playable(job, stream_audio(path, RATE), ticket)
        self.store.update(job.id, paragraphs_of(heard), state="done", model=self.model, notes="\n".join(made))

    @contextmanager
    def listening(self, name: str, language: str | None) -> Iterator[Listening]:
        """However the block ends, what was said in it is kept and transcribed."""
        self.recogniser(language, None)
        with self.store.file(id := new_id(), "pcm").open("xb", 0) as samples:
            job = self.store.add(id, name, "listening", 0, language, None, self.model)
            ticket = self._tickets[id] = Ticket()
            try:
                yield Listening(self, job, ticket, samples)
            finally:
                with suppress(MissingError):
                    if not ticket.stopped:
                        self._short.submit(self._run, self._finish_dictation, self.store.job(id), ticket)

    def _finish_dictation(self, job: StoredJob, ticket: Ticket) -> None:
        """From the samples on disk, as after a crash. `seconds` says how far the text has come."""
        path = self.store.file(job.id, "pcm")
        samples = (
            np.memmap(path, "<i2", "r", shape=count) if (count := path.stat().st_size // 2) else np.empty(0)
        )
        listening = Listening(self, job, ticket, None, self.store.paragraphs(job.id))

        def blocks(first: int) -> Iterator[np.ndarray]:
            return (as_float(np.array(samples[at : at + RATE])) for at in range(first, count, RATE))

        for block in blocks(round(job.seconds * RATE)):
            listening.hear(block)
        listening.hear(np.empty(0, np.float32), last=True)
        if count:
            self._keep_playable(job, blocks(0), ticket)
        self.store.update(job.id, state="done", seconds=count / RATE)
        path.unlink()


class Listening:
    """One dictation. It does not wait its turn with other work, as someone is waiting for each phrase."""

    def __init__(
        self,
        service: Service,
        job: StoredJob,
        ticket: Ticket,
        samples: BinaryIO | None,
        before: Sequence[Paragraph] = (),
    ) -> None:
        self.job, self._service, self._ticket, self._samples = job, service, ticket, samples
        self._recogniser = service.recogniser(job.language, None).recogniser
        self._phrases, self._text = Phrases(job.seconds), Dictation(service.commands, before)

    def record(self, samples: np.ndarray) -> None:
        assert self._samples
        if self._samples.tell() / 2 > self._service.limits.seconds * RATE:
            raise TooLargeError(
                f"this dictation has reached {self._service.limits.hours:g} hours; start another"
            )
        self._samples.write((samples.clip(-1, 32767 / 32768) * 32768).astype("<i2").tobytes())

    def hear(self, samples: np.ndarray, last: bool = False) -> tuple[int, list[Paragraph]]:
        """The paragraphs that these samples changed, and the number of the first."""
        if self._ticket.stopped:
            raise StoppedError
        heard = ((self._words(phrase), start) for start, phrase in self._phrases.add(samples, last))
        firsts = [self._text.add(words, start) for words, start in heard if words]
        if changed := self._text.paragraphs(firsts[0]) if firsts else []:
            self._service.store.update(self.job.id, changed, firsts[0], seconds=self._phrases.seconds)
        return min(firsts, default=0), changed

    def _words(self, phrase: np.ndarray) -> list[Word]:
        with notes():
            return self._recogniser.transcribe((phrase, RATE), Workers(1)).timed_words
