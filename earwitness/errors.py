"""What users are told: errors that they can put right, and notes on what was left out or assumed."""

import importlib
from collections.abc import Callable
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message is one line: `file:line: cause; remedy`."""


def _log(message: str) -> None:
    import logging  # a tenth of a short command's time

    logging.getLogger("earwitness").warning(message)


listeners: list[Callable[[str], None]] = [_log]  # the last one hears the notes


def note(message: str) -> None:
    listeners[-1](message)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'cannot import {module} ({error}); run pip install ".[{extra}]" in the Earwitness folder'
        ) from error
