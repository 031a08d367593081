"""Stored jobs over HTTP, and dictation over a WebSocket. The page uses nothing else."""

import asyncio
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from typing import Annotated

import numpy as np
import soxr
from fastapi import APIRouter, Body, Form, Path, Query, UploadFile, WebSocket, WebSocketDisconnect
from fastapi.responses import FileResponse, Response
from starlette.concurrency import run_in_threadpool

from earwitness.asr.pieces import RATE
from earwitness.audio.blocks import as_float
from earwitness.errors import InputError
from earwitness.service import downloads
from earwitness.service.limits import TooLargeError
from earwitness.service.paragraphs import Paragraph, plain
from earwitness.service.sharing import StoppedError
from earwitness.service.store import UNFINISHED, ConflictError, MissingError, State, StoredJob
from earwitness.service.work import Listening, Service, disk_fault

_LONGEST_PARAGRAPH, _LONGEST_SPEAKER, _MOST = 100_000, 100, 2**31
_END = np.empty(0, np.float32)
_IDLE_SECONDS = 60  # with no samples, after which a dictation ends


@dataclass(frozen=True)
class JobView:
    id: str
    name: str
    created: float
    state: State
    progress: float
    seconds: float
    model: str
    error: str | None
    notes: list[str]
    revision: int


@dataclass(frozen=True)
class WordView:
    text: str
    start: float
    end: float
    confidence: float | None


@dataclass(frozen=True)
class ParagraphView:
    number: int
    speaker: str | None
    text: str
    revision: int
    start: float
    words: list[WordView]


def _shown(number: int, each: Paragraph) -> ParagraphView:
    words = [WordView(w.text, round(w.span[0], 3), round(w.span[1], 3), w.confidence) for w in each.timed()]
    return ParagraphView(number, each.speaker, each.text, each.revision, each.heard[0].span[0], words)


def routes(service: Service) -> APIRouter:
    router, store = APIRouter(prefix="/v1", tags=["Jobs"]), service.store

    def view(stored: StoredJob) -> JobView:
        job, progress = service.seen(stored)
        rest = job.seconds, job.model, job.error, job.notes.splitlines(), job.revision
        return JobView(job.id, job.name, job.created, job.state, progress, *rest)

    @router.post("/jobs", status_code=202)
    def submit(
        file: UploadFile,
        language: Annotated[str | None, Form()] = None,
        prompt: Annotated[str | None, Form()] = None,
    ) -> JobView:
        """Store a recording, and start to transcribe it."""
        return view(service.submit(file.file, downloads.file_name(file.filename), language, prompt))

    @router.get("/jobs")
    def jobs() -> list[JobView]:
        """Every job, newest first."""
        return list(map(view, store.jobs()))

    @router.get("/jobs/{id}")
    def job(id: str) -> JobView:
        """Its state, and its progress from 0 to 1."""
        return view(store.job(id))

    @router.post("/jobs/{id}/cancel")
    def cancel(id: str) -> JobView:
        """Stop an unfinished job. Its audio stays."""
        service.cancel(id)
        return view(store.job(id))

    @router.post("/jobs/{id}/retry")
    def retry(id: str) -> JobView:
        """Start a failed or cancelled job again."""
        service.retry(id)
        return view(store.job(id))

    @router.delete("/jobs/{id}", status_code=204)
    def delete(id: str) -> None:
        """Delete a job, with its audio and its edits."""
        service.delete(id)

    @router.get("/jobs/{id}/result", response_class=Response)
    def result(id: str, format: downloads.Format = "json") -> Response:
        """The transcript, with its edits, as a file."""
        if (found := view(store.job(id))).state != "done":
            raise ConflictError(found.error or f"this job is {found.state}, so it has no result")
        content = downloads.content(found.name, found.model, store.paragraphs(id), format)
        headers = {"Content-Disposition": downloads.disposition(found.name, format)}
        return Response(content, headers=headers, media_type=downloads.TYPES[format])

    @router.get("/jobs/{id}/audio", response_class=FileResponse)
    def audio(id: str) -> FileResponse:
        """The sound of a finished job, as FLAC."""
        if store.job(id).state in UNFINISHED or not store.file(id, "flac").exists():
            raise MissingError("this job has no sound to play yet")
        return FileResponse(store.file(id, "flac"), media_type="audio/flac")

    @router.get("/jobs/{id}/paragraphs")
    def paragraphs(id: str) -> list[ParagraphView]:
        """The transcript as it is edited."""
        return [_shown(*each) for each in enumerate(store.paragraphs(store.job(id).id))]

    @router.put("/jobs/{id}/paragraphs/{number}")
    def correct(
        id: str,
        number: Annotated[int, Path(ge=0, lt=_MOST)],
        text: Annotated[str, Body(max_length=_LONGEST_PARAGRAPH)],
        revision: Annotated[int, Body()],
    ) -> ParagraphView:
        """Replace a paragraph's text. If `revision` is no longer its own, the answer is 409."""
        return _shown(number, store.correct(id, number, plain(text), revision))

    @router.put("/jobs/{id}/speakers", status_code=204)
    def rename(
        id: str,
        new: Annotated[str, Body(max_length=_LONGEST_SPEAKER)],
        old: Annotated[str | None, Body(max_length=_LONGEST_PARAGRAPH)] = None,
        paragraph: Annotated[int | None, Body(ge=0, lt=_MOST)] = None,
    ) -> None:
        """Rename a speaker, everywhere or in one paragraph. If none is named `old`, the answer is 409."""
        store.rename(id, old, " ".join(plain(new).split()) or None, paragraph)

    @router.get("/dictation/commands")
    def commands() -> dict[str, str]:
        """What can be said in a dictation, and what each writes."""
        return {" ".join(said): written for said, written in service.commands.items()}

    @router.websocket("/dictation")
    async def dictate(
        socket: WebSocket,
        rate: Annotated[int, Query(ge=8000, le=192_000)] = RATE,
        language: str | None = None,
    ) -> None:
        await socket.accept()
        with (
            suppress(WebSocketDisconnect, RuntimeError),
            ExitStack() as stack,
        ):  # the latter, once it has closed
            try:
                listening = await run_in_threadpool(
                    stack.enter_context, service.listening("Dictation", language)
                )
                await socket.send_json({"job": asdict(view(listening.job))})
                await _converse(socket, listening, rate)
            except (InputError, TooLargeError, OSError) as error:
                await socket.send_json(
                    {"error": disk_fault(error) if isinstance(error, OSError) else str(error)}
                )
            except StoppedError, MissingError:
                await socket.send_json({"error": "this dictation was cancelled"})
            await socket.close()

    return router


async def _converse(socket: WebSocket, listening: Listening, rate: int) -> None:
    """Samples are stored as they come, and recognition takes whatever has gathered while it worked."""
    resampler, arrived, odd = soxr.ResampleStream(rate, RATE, 1), asyncio.Queue[np.ndarray](), b""

    async def recognise() -> None:
        last = False
        while not last:
            blocks = [await arrived.get()]
            blocks += [arrived.get_nowait() for _ in range(min(arrived.qsize(), 100))]
            last, samples = blocks[-1] is _END, np.concatenate(blocks)
            first, changed = await run_in_threadpool(listening.hear, samples, last)
            if changed:
                shown = [asdict(_shown(*each)) for each in enumerate(changed, first)]
                await socket.send_json({"paragraphs": shown})

    recognising = asyncio.create_task(recognise())
    try:
        with suppress(TimeoutError):
            while not recognising.done() and (
                data := (await asyncio.wait_for(socket.receive(), _IDLE_SECONDS)).get("bytes")
            ):
                data = odd + data
                odd, whole = data[len(data) // 2 * 2 :], np.frombuffer(data, "<i2", len(data) // 2)
                listening.record(samples := resampler.resample_chunk(as_float(whole)))
                arrived.put_nowait(samples)
        listening.record(resampler.resample_chunk(np.empty(0, np.float32), last=True))
    finally:
        arrived.put_nowait(_END)
        await recognising
