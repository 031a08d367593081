"""OpenAI's protocol for transcription, so that its clients need only another base URL."""

import asyncio
import math
import shutil
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse, Response

from earwitness.service.downloads import file_name
from earwitness.service.guard import refusal
from earwitness.service.sharing import Ticket
from earwitness.service.work import Service
from earwitness.transcripts.subtitles import USUAL, cues
from earwitness.transcripts.timed import Transcript, Word, text_of
from earwitness.transcripts.writing import render

ALIAS = "whisper-1"


def _segment(number: int, words: list[Word]) -> dict[str, Any]:
    text, logs = (
        text_of(words),
        [math.log(max(w.confidence, 1e-6)) for w in words if w.confidence is not None],
    )
    return {
        "id": number,
        "start": round(words[0].span[0], 3),
        "end": round(words[-1].span[1], 3),
        "text": f" {text}",
        "avg_logprob": sum(logs) / max(len(logs), 1),
        "compression_ratio": len(text.encode()) / len(zlib.compress(text.encode())),
        **{"seek": 0, "tokens": [], "temperature": 0.0, "no_speech_prob": 0.0},  # which clients require
        **({"speaker": words[0].speaker} if words[0].speaker else {}),
    }


def _verbose(heard: Transcript, seconds: float, language: str, granularities: list[str]) -> dict[str, Any]:
    language = next((part.language for part in heard.segments if part.language), language)
    answer: dict[str, Any] = {
        "task": "transcribe",
        "language": language,
        "duration": seconds,
        "text": heard.text,
    }
    if "segment" in granularities:
        answer["segments"] = [_segment(*each) for each in enumerate(cues(heard.timed_words, USUAL))]
    if "word" in granularities:
        answer["words"] = [
            {"word": word.text, "start": round(word.span[0], 3), "end": round(word.span[1], 3)}
            for word in heard.timed_words
        ]
    return answer


def routes(service: Service) -> APIRouter:
    router, waiters = (
        APIRouter(prefix="/v1", tags=["OpenAI's protocol"]),
        ThreadPoolExecutor(service.limits.queue),
    )
    names = list(dict.fromkeys([service.model, ALIAS]))

    def unknown() -> Response:
        return refusal(
            404, f"this server has only {service.model}; ask for that, or {ALIAS}", "model", "model_not_found"
        )

    def described(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": 0, "owned_by": "earwitness"}

    @router.get("/models")
    def models() -> dict[str, Any]:
        """The served model, under its own name and as whisper-1."""
        return {"object": "list", "data": list(map(described, names))}

    @router.post("/audio/transcriptions")
    async def transcriptions(
        request: Request,
        file: UploadFile,
        model: Annotated[str, Form()] = ALIAS,
        language: Annotated[str | None, Form()] = None,
        prompt: Annotated[str | None, Form()] = None,
        response_format: Annotated[Literal["json", "text", "srt", "vtt", "verbose_json"], Form()] = "json",
        granularities: Annotated[
            list[Literal["word", "segment"]] | None, Form(validation_alias="timestamp_granularities[]")
        ] = None,
        stream: Annotated[bool, Form()] = False,
    ) -> Response:
        """Transcribe a recording, and keep nothing of it."""
        if model.rpartition("/")[2] not in names:
            return unknown()
        if stream:
            return refusal(400, "answers are not streamed; leave out stream", "stream")
        name, ticket = file_name(file.filename), Ticket()

        def answer() -> Response:
            pipeline = service.recogniser(language, prompt)
            with tempfile.NamedTemporaryFile(dir=service.store.incoming, delete_on_close=False) as copy:
                shutil.copyfileobj(file.file, copy)
                copy.close()
                seconds = service.measured(Path(copy.name), name)
                heard, notes = service.hear(pipeline, Path(copy.name), name, ticket)
            if response_format in ("srt", "vtt"):
                return PlainTextResponse("".join(render({name: heard}, response_format)))
            if response_format == "text":
                return PlainTextResponse(f"{heard.text}\n")
            if response_format == "json":
                return JSONResponse({"text": heard.text, "notes": notes})
            spoken = language or pipeline.recogniser.own_language or "und"
            return JSONResponse(
                _verbose(heard, seconds, spoken, list(granularities or ["segment"])) | {"notes": notes}
            )

        work = asyncio.wrap_future(waiters.submit(answer))
        try:
            while not (await asyncio.wait([work], timeout=0.5))[0]:
                ticket.stopped = await request.is_disconnected()
        finally:
            ticket.stopped = True
            work.cancel()
        return work.result()

    return router
