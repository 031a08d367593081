"""Loading pretrained networks through transformers."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from earwitness.errors import InputError, import_extra

_RECOGNISER = "give the hub name or folder of a Whisper or wav2vec2 model with safetensors weights"


@contextmanager
def loading(name: str, remedy: str = _RECOGNISER) -> Iterator[Any]:
    """Yield transformers, kept quiet. Its many kinds of failure to load `name` become one line."""
    transformers = import_extra("transformers", "asr")
    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except InputError, MemoryError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"{name}: cannot load this model ({cause}); {remedy}") from error
