"""ONNX Runtime, set up in one way for every network that runs on it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from earwitness.errors import import_extra

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


def runtime(extra: str) -> Any:
    """The module, kept quiet. `extra` is the one to install if it is missing."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports its use to its makers
    module = import_extra("onnxruntime", extra)
    module.disable_telemetry_events()
    module.set_default_logger_severity(4)
    return module


def session(
    module: Any, path: Path, threads: int = 1, providers: Sequence[str] = (CPU,), **entries: str
) -> Any:
    options = module.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.enable_mem_pattern = False  # it would keep a second set of buffers
    for name, value in {"intra_op.allow_spinning": "0", **entries}.items():  # tasks share the cores
        options.add_session_config_entry(f"session.{name}", value)
    return module.InferenceSession(str(path), options, list(providers))
