"""The one executor of independent tasks: threads on this machine, or a Dask cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial, wraps
from logging import CRITICAL, getLogger
from typing import Any

from earwitness.errors import InputError, import_extra, note, notes

Pool = tuple[Executor, int, Callable[[], bool]]  # with its number of threads, and whether it can be reached

CONNECT_SECONDS = 4
_LARGEST_REUSED_BYTES = 30 << 20
_thread = threading.local()


def cores() -> int:
    """The cores that this process may use."""
    return os.process_cpu_count() or 1


def free_cores() -> int:
    """The cores that the caller may fill: one inside a task, since other tasks have the rest."""
    return 1 if getattr(_thread, "in_task", False) else cores()


def _run[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    outer, _thread.in_task = getattr(_thread, "in_task", False), True
    try:
        return function(item)
    finally:
        _thread.in_task = outer


def noted[Item, Result](function: Callable[[Item], Result], item: Item) -> tuple[Result, list[str]]:
    with notes() as made:
        return _run(function, item), made


def retold[Result](future: Future[tuple[Result, list[str]]], connected: Callable[[], bool]) -> Result:
    """A task's result. Its notes reach the caller now, so they come in order from any thread or machine."""
    while not (wait([future], 0.5).done or future.done()):
        if not connected():  # a task that was sent as the link broke never ends
            raise CancelledError
    result, made = future.result()
    for message in made:
        note(message)
    return result


def spread[Item, Result](function: Callable[[Item], Result], parts: Sequence[Item]) -> list[Result]:
    """Run the parts of one computation on the free cores. Costs about 0.1 ms."""
    jobs = min(free_cores(), len(parts))
    if jobs < 2:
        return [function(part) for part in parts]
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(partial(_run, function), parts))


@dataclass(frozen=True)
class Workers:
    """Where tasks run. Threads suffice locally: numpy, numba, torch and libsndfile release the GIL.

    For a cluster, a task is a module-level function (or a partial of one) that takes absolute
    paths, and may run twice.
    """

    jobs: int | None = None
    scheduler: str | None = None
    progress: Callable[[Iterator[Any], str, int | None], Iterable[Any]] | None = None

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], label: str = ""
    ) -> Iterator[Result]:
        """Results in the order of `items`. Only a few are in flight, so memory stays bounded."""
        return self.shown(
            self._results(function, items), label, len(items) if isinstance(items, Sized) else None
        )

    def shown[Item](self, items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
        """The items, under any progress bar."""
        total = len(items) if isinstance(items, Sized) else total
        return iter(self.progress(iter(items), label, total) if self.progress and label else items)

    def _results[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        jobs = self.jobs or free_cores()
        with one_blas_thread():
            if not self.scheduler and isinstance(items, Sized) and len(items) < 2 and not self.jobs:
                yield from map(function, items)  # a lone task may use every core itself
            elif not self.scheduler and jobs == 1:
                yield from (_run(function, item) for item in items)
            else:
                yield from self._pooled(function, items)

    def pool(self) -> AbstractContextManager[Pool]:
        """Its threads or its cluster, for as long as a block lasts."""
        return self._cluster() if self.scheduler else _threads(self.jobs or free_cores())

    def _pooled[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        with self.pool() as (executor, width, connected):
            pending: deque[Future] = deque()
            for item in items:
                pending.append(executor.submit(noted, function, item))
                if len(pending) > 2 * width:
                    yield retold(pending.popleft(), connected)
            while pending:
                yield retold(pending.popleft(), connected)

    @contextmanager
    def _cluster(self) -> Iterator[Pool]:
        distributed = import_extra("distributed", "cluster")
        for name in ("distributed", "distributed.client", "asyncio"):  # they log a lost link as tracebacks
            getLogger(name).setLevel(CRITICAL)
        try:
            client = distributed.Client(self.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.scheduler}: no Dask scheduler answers ({error}); check the address"
            ) from error
        with client:
            try:
                client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            except TimeoutError as error:
                raise InputError(f"{self.scheduler}: the cluster has no workers; start one") from error
            try:
                client.submit(cores, pure=False).result()
            except (RuntimeError, ImportError, AttributeError) as error:
                raise InputError(
                    f"{self.scheduler}: the cluster cannot load Earwitness; install this version of it "
                    "where the scheduler runs, and on every worker"
                ) from error
            try:
                threads = sum(client.nthreads().values())
                yield client.get_executor(pure=False), threads, lambda: client.status == "running"
            except Exception as error:
                lost = CancelledError, distributed.KilledWorker, distributed.comm.CommClosedError
                if client.status == "running" and not isinstance(error, lost):
                    raise
                raise InputError(
                    f"{self.scheduler}: the scheduler stopped, or a task kept killing its workers "
                    f"({type(error).__name__}); see their logs, and run this again"
                ) from error


@cache
def keep_pages() -> None:
    """Make glibc's malloc reuse the memory of freed arrays.

    It maps each block above a threshold afresh, and the kernel then zeroes every page on first touch.
    Freeing such a block raises the threshold to its size, up to 32 MB (M_MMAP_THRESHOLD in mallopt(3)).
    So one block is made and dropped. It is never touched, and costs nothing with other allocators.
    """
    bytes(_LARGEST_REUSED_BYTES)


@contextmanager
def _threads(jobs: int) -> Iterator[Pool]:
    keep_pages()
    pool, patient = ThreadPoolExecutor(jobs), True
    try:
        yield pool, jobs, lambda: True
    except KeyboardInterrupt:
        patient = False  # a task may take minutes
        raise
    finally:
        pool.shutdown(patient, cancel_futures=True)


@cache
def _blas() -> Any:
    import numpy  # noqa: F401 (loads the BLAS)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would compete with ours, and its rounding depends on how many it has."""
    with nullcontext() if getattr(_thread, "in_task", False) else _blas().limit(limits=1):
        yield


def on_one_blas_thread[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """`one_blas_thread` as a decorator, in a form that can be sent to a cluster."""

    @wraps(function)
    def limited(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        with one_blas_thread():
            return function(*args, **options)

    return limited


LOCAL = Workers()
