"""Transcripts as JSON, with their times and n-best lists."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from earwitness.errors import InputError
from earwitness.files import read_lines
from earwitness.transcripts.timed import Hypothesis, Transcript
from earwitness.transcripts.writing import FORMAT_VERSION, render

Lists = dict[str, list[list[Hypothesis]]]  # by clip, an n-best list for each segment


def as_json(transcripts: Mapping[str, Transcript], model: str) -> str:
    return "".join(render(transcripts, "json", model))


def read_lists(path: str | Path) -> Lists:
    """The n-best lists of a file that `as_json` wrote. A silent segment has none."""
    remedy = "write it with transcribe --lm MODEL --nbest N"
    text = "\n".join(read_lines(path))
    try:
        whole = json.loads(text)
        if whole["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: its format is newer than this release's; upgrade Earwitness")
        lists: Lists = {}
        for clip in whole["clips"]:
            if (name := str(clip["id"])) in lists:
                raise InputError(f"{path}: the clip {name} appears twice; give each its own id")
            lists[name] = [
                list(map(_hypothesis, part["nbest"])) for part in clip["segments"] if part["nbest"]
            ]
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON ({error.msg}); {remedy}") from error
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: not a file of n-best lists ({error!r}); {remedy}") from error
    if not any(lists.values()):
        raise InputError(f"{path}: holds no n-best lists; {remedy}")
    return lists


def _hypothesis(entry: dict[str, Any]) -> Hypothesis:
    if not math.isfinite(entry["acoustic"]):
        raise TypeError("a score is not finite")
    return Hypothesis(" ".join(entry["text"].split()), entry["acoustic"])
