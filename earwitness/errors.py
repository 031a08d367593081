"""The error that users can put right."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message is one line: `file:line: cause; remedy`."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'cannot import {module} ({error}); run pip install ".[{extra}]" in the Earwitness folder'
        ) from error
