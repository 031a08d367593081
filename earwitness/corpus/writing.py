"""Writing a corpus, so that an interrupted job can be finished and no other work is touched."""

import hashlib
import json
import wave
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earwitness.audio.features import FULL_SCALE
from earwitness.errors import InputError
from earwitness.files import list_folder
from earwitness.outputs import Replaceable, atomic_write, forced, write_text

JOB_FILE = ".earwitness-job.json"
FORMAT_VERSION = 1
_MOST_SAMPLES = (1 << 31) - 22


@dataclass(frozen=True)
class Job:
    """An output folder, and a record of what fills it."""

    folder: Path
    record: bytes
    resumed: bool  # whether the files there are this job's

    def lacks(self, path: Path) -> bool:
        return not (self.resumed and path.exists())

    def begin(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_text(forced(self.folder / JOB_FILE), self.record.decode())
        for draft in self.folder.glob("*/.????????????.part"):  # left by a run that was killed
            draft.unlink()


def plan_job(folder: Path, settings: dict[str, object], inputs: Iterable[Path], texts: object) -> Job:
    """Check that `folder` is new, empty, `Replaceable`, or an earlier run's of this job. Writes nothing.

    `texts` is what was read from the job's text files. They may be pipes, which have no size or date.
    """
    target, digest = folder.resolve(), hashlib.sha256(ascii(texts).encode())
    for path in inputs:
        source = path.resolve()
        if source.is_relative_to(target) or target.is_relative_to(source):
            raise InputError(f"{folder}: overlaps the input {path}; choose a new folder elsewhere")
        if source.is_file():
            digest.update(f"{source!r} {source.stat().st_size} {source.stat().st_mtime_ns}".encode())
    record = json.dumps({"format_version": FORMAT_VERSION, **settings, "inputs": digest.hexdigest()}).encode()
    marker = folder / JOB_FILE
    resumed = marker.is_file() and marker.read_bytes() == record
    if folder.exists() and list_folder(folder) and not (resumed or isinstance(folder, Replaceable)):
        raise InputError(
            f"{folder}: holds other work, or a run with other inputs or flags; choose a new folder"
        )
    return Job(target, record, resumed)


def write_audio(path: Path, samples: np.ndarray | Iterable[np.ndarray], rate: int) -> None:
    """16-bit mono wav, of an array or a stream. soundfile would hide a full disk, so `wave` writes it."""
    with atomic_write(path) as stream, wave.open(stream, "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        for block in [samples] if isinstance(samples, np.ndarray) else samples:
            if sound.tell() + len(block) > _MOST_SAMPLES:
                raise InputError(
                    f"{path}: would pass the 4 GB that a wav can hold; cut the recording into parts"
                )
            sound.writeframesraw(
                np.rint(block * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16).tobytes()
            )
