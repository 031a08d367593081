"""Sharing cores among requests, a piece of audio at a time. Whoever has had least goes next."""

import heapq
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from earwitness.asr.pieces import Piece
from earwitness.asr.whisper.windows import Window
from earwitness.errors import InputError
from earwitness.workers import Pool, Workers, noted, retold


class StoppedError(Exception):
    """The work was cancelled, or the server is stopping."""


@dataclass
class Ticket:
    """One recording's work."""

    seconds: float = 0  # how far into the recording it is done
    stopped: bool = False
    served: count = field(default_factory=count)


class Turnstile:
    """Lets tasks into a pool, local or remote, no faster than it can start them, so the order stays ours."""

    def __init__(self, pool: Pool, remote: bool) -> None:
        self._executor, self.width, self._connected = pool
        self._waiting: list[tuple[int, int, partial, Future]] = []
        self._lock, self._arrivals = threading.Lock(), count()
        self._remote, self._gates = remote, ThreadPoolExecutor(self.width)

    def submit(self, rank: int, function: Callable[[Any], Any], item: Any) -> Future:
        """The future holds the result, and its notes."""
        task, future = partial(noted, self._sent if self._remote else _call, (function, item)), Future[Any]()
        with self._lock:
            heapq.heappush(self._waiting, (rank, next(self._arrivals), task, future))
        self._gates.submit(self._next)
        return future

    def _sent(self, task: tuple[Callable[[Any], Any], Any]) -> Any:
        try:
            return retold(self._executor.submit(noted, *task), self._connected)
        except Exception as error:
            if self._connected() and not isinstance(error, CancelledError):
                raise
            raise InputError(
                "the cluster's scheduler has stopped; start it, and the server, again"
            ) from error

    def _next(self) -> None:
        with self._lock:
            *_, task, future = heapq.heappop(self._waiting)
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(task())
            except Exception as error:
                future.set_exception(error)


def _call(task: tuple[Callable[[Any], Any], Any]) -> Any:
    return task[0](task[1])


@dataclass(frozen=True, kw_only=True)
class Lane(Workers):
    """The `Workers` of one request."""

    turnstile: Turnstile
    ticket: Ticket

    def _results[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        pending: deque[tuple[Item, Future]] = deque()
        try:
            for item in items:
                pending.append((item, self.turnstile.submit(next(self.ticket.served), function, item)))
                if len(pending) > 2 * self.turnstile.width:
                    yield self._collected(*pending.popleft())
            while pending:
                yield self._collected(*pending.popleft())
        finally:
            for _, future in pending:
                future.cancel()

    def _collected(self, item: object, future: Future) -> Any:
        try:
            result = retold(future, lambda: not self.ticket.stopped)
        except CancelledError:
            future.cancel()
        if self.ticket.stopped:
            raise StoppedError
        if isinstance(item, Piece) or (isinstance(item, Window) and len(item)):
            reached = item.span[1] if isinstance(item, Piece) else item.times(0, len(item))[1]
            self.ticket.seconds = max(self.ticket.seconds, reached)
        return result
