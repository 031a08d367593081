"""The web application, and the server that runs it."""

import socket
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from earwitness.errors import InputError, notes
from earwitness.files import bundled
from earwitness.pipelines.transcribing import Transcriber
from earwitness.service import jobs_api, openai_api
from earwitness.service.dictation import Commands
from earwitness.service.guard import PAGE, Guard, is_loopback, refusal
from earwitness.service.limits import ServiceLimits, TooLargeError
from earwitness.service.sharing import StoppedError, Turnstile
from earwitness.service.store import ConflictError, MissingError, Store
from earwitness.service.work import Service, disk_fault
from earwitness.workers import Workers, one_blas_thread

SHORTEST_TOKEN = 12
_STATUSES = {InputError: 400, MissingError: 404, ConflictError: 409, TooLargeError: 413, StoppedError: 503}


def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = next(str(part) for part in first["loc"][::-1] if isinstance(part, str))
        return refusal(400, f"{field}: {first['msg']}", field)
    if isinstance(fault := error.__cause__ if isinstance(error, HTTPException) else error, OSError):
        return refusal(507, disk_fault(fault))
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    return refusal(
        status, str(error).replace("`", "") if status < 500 else "the server failed; its log says why"
    )


def application(service: Service, token: str | None) -> FastAPI:
    app = FastAPI(title="Earwitness", version="1", docs_url=None, redoc_url=None)  # those load from elsewhere
    app.include_router(openai_api.routes(service))
    app.include_router(jobs_api.routes(service))
    app.mount("/", StaticFiles(directory=PAGE, html=True))
    for kind in (*_STATUSES, RequestValidationError, HTTPException, OSError, Exception):
        app.add_exception_handler(kind, _answer)
    app.add_middleware(Guard, token, service.limits, lambda: service.unfinished)
    return app


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}:{port} ({error.strerror}); give another `host` or `port`"
        ) from error


def serve(
    pipeline: Transcriber,
    data: Path,
    address: tuple[str, int],
    token: str | None,
    commands: Commands,
    limits: ServiceLimits,
    on_ready: Callable[[str], None],
) -> None:
    """Until it is interrupted. `on_ready` gets the page's address."""
    if not (token or is_loopback(address[0])):
        raise InputError(
            f"{address[0]}: other machines could reach it, so it needs a token; set EARWITNESS_TOKEN"
        )
    if token is not None and (len(token) < SHORTEST_TOKEN or not (token.isascii() and token.isprintable())):
        raise InputError(
            f"the token is easy to guess or hard to send; give {SHORTEST_TOKEN} or more ASCII characters"
        )
    workers = pipeline.workers
    with (
        _listen(*address) as listener,
        closing(Store(data.absolute())) as store,
        workers.pool() as pool,
        one_blas_thread(),
    ):
        with notes():  # bad settings are refused now, and the first request does not wait for the model
            pipeline.recogniser.transcribe(bundled("samples") / "asr/word.flac", Workers(1))
        tempfile.tempdir = str(store.incoming)  # where uploads are spooled; the usual folder may be in memory
        turnstile = Turnstile(pool, bool(workers.scheduler))
        with closing(Service(pipeline, turnstile, store, commands, limits)) as service:
            options = {"log_level": "warning", "ws_max_size": 1 << 20, "timeout_graceful_shutdown": 2}
            server = uvicorn.Server(uvicorn.Config(application(service, token), **options))  # type: ignore[arg-type]
            host, port = listener.getsockname()[:2]
            host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
            on_ready(f"http://{host}:{port}/")
            server.run([listener])
