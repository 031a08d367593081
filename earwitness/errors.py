"""What users are told: errors that they can put right, and notes on what was left out or assumed."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message is one line: `file:line: cause; remedy`.

    It names no flag. It may name a setting in backticks, as in `format=kaldi` or `force`, and a command
    that has such a flag then shows that instead. The same goes for notes.
    """


def _log(message: str) -> None:
    import logging  # a tenth of a short command's time

    logging.getLogger("earwitness").warning(message)


_listener: ContextVar[Callable[[str], None]] = ContextVar("listener", default=_log)


def note(message: str) -> None:
    """Tell whoever made this call what was left out or assumed."""
    _listener.get()(message)


@contextmanager
def notes(listener: Callable[[str], None] | None = None) -> Iterator[list[str]]:
    """Gather the notes of the calls in this block, and of no other thread's; or hand each to `listener`."""
    gathered: list[str] = []
    token = _listener.set(listener or gathered.append)
    try:
        yield gathered
    finally:
        _listener.reset(token)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'cannot import {module} ({error}); run pip install ".[{extra}]" in the Earwitness folder'
        ) from error
