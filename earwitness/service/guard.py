"""What every request passes first: who may ask, from where, and how much."""

import asyncio
import ipaddress
import secrets
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import FileResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earwitness.service.limits import ServiceLimits

PAGE = Path(__file__).with_name("page")
_UPLOADS = ("/v1/audio/transcriptions", "/v1/jobs")
_OTHER_BYTES = 1 << 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str, param: str | None = None, code: str | None = None) -> JSONResponse:
    """An error in OpenAI's form."""
    kind = (
        "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    )
    error = {"message": message.encode(errors="replace").decode(), "type": kind, "param": param, "code": code}
    return JSONResponse({"error": error}, status, {"Retry-After": "5"} if status == 429 else None)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _same(given: str, wanted: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), wanted.encode())


class Guard:
    def __init__(
        self, app: ASGIApp, token: str | None, limits: ServiceLimits, jobs: Callable[[], int]
    ) -> None:
        self._app, self._token, self._limits, self._jobs = app, token, limits, jobs
        self._uploads = 0
        # Cookies go to every port of a host, so this is not the token, and its name is this server's own.
        self._pass = sha256(f"page {token}".encode()).hexdigest()
        self._cookie = f"earwitness-{sha256(self._pass.encode()).hexdigest()[:6]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request, received, started = HTTPConnection(scope), 0, False
        upload = scope.get("method") == "POST" and scope["path"] in _UPLOADS
        most = self._limits.megabytes * 10**6 if upload else _OTHER_BYTES
        too_large = f"the request is over {most // 10**6:,} MB; send the sound alone, or in parts"

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > most:
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._foreign(request) or self._unknown(request)
        if not answer and int(request.headers.get("content-length", 0)) > most:
            answer = refusal(413, too_large)
        adds = upload or scope["type"] == "websocket" or scope["path"].endswith("/retry")
        if not answer and adds and self._uploads + self._jobs() >= self._limits.queue:
            answer = refusal(429, f"{self._limits.queue} recordings are waiting; send this one later")
        if answer and scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        self._uploads += upload
        try:
            await (answer or self._app)(scope, counted, with_headers)
        except asyncio.CancelledError:  # by the server as it stops, which would log that as a failure
            if scope["type"] == "http" and not started:
                await refusal(503, "the server is stopping; send this again later")(scope, receive, send)
        finally:
            self._uploads -= upload

    def _foreign(self, request: HTTPConnection) -> Response | None:
        """Another site's page can send requests here, or point its own name at this address."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        try:
            name, own = urlsplit(f"//{host}").hostname, not origin or urlsplit(origin).netloc.lower() == host
        except ValueError:
            name, own = None, False
        if not (self._token or is_loopback(name)):
            return refusal(
                403, "this server answers only to localhost; to serve other names, give it a token"
            )
        linked = request.scope["path"] == "/" and request.headers.get("sec-fetch-mode") == "navigate"
        if not own or not (
            linked or request.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        ):
            return refusal(403, "other sites' pages may not use this server")
        return None

    def _unknown(self, request: HTTPConnection) -> Response | None:
        if not self._token or request.scope["path"] == "/style.css":  # for the form that asks for it
            return None
        if request.scope["path"] == "/" and _same(request.query_params.get("token", ""), self._token):
            answer = RedirectResponse("./", 303)  # so the token leaves the address bar
            answer.set_cookie(self._cookie, self._pass, httponly=True, secure=request.url.is_secure)
            return answer
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if (scheme.lower() == "bearer" and _same(given, self._token)) or _same(
            request.cookies.get(self._cookie, ""), self._pass
        ):
            return None
        if request.scope["path"] == "/":
            return FileResponse(PAGE / "token.html", 401)
        return refusal(
            401, "the token is missing or wrong; send it as Authorization: Bearer", code="invalid_api_key"
        )
