"""What can be read as a recording: a file, a stretch of one, or samples that are already in memory."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Excerpt:
    """A stretch of a file, as a line of Kaldi's `segments` names one."""

    path: Path
    start: float  # seconds
    end: float | None = None  # None for the end of the file

    def __str__(self) -> str:
        return f"{self.path} ({self.start:g} s to {'the end' if self.end is None else f'{self.end:g} s'})"


Stored = Path | Excerpt
Samples = tuple[Any, int]  # an array of (samples,) or (samples, channels), and its rate in Hz
Source = str | os.PathLike | Excerpt | Samples


def file_of(audio: Stored) -> Path:
    return audio.path if isinstance(audio, Excerpt) else audio


def name_of(source: Source) -> str:
    """What messages call it."""
    return "the array of samples" if isinstance(source, tuple) else str(source)
