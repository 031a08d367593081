"""Audio files as mono float32 samples, with full scale at 1."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile
import soxr

from earwitness.audio.sources import Excerpt, Source
from earwitness.errors import InputError

MAX_HOURS = 12  # of a file read whole; `stream_audio` has no limit
RATES = range(1000, 768_001)  # Hz
_BLOCK = 1 << 20  # samples
_UNKNOWN_SIZE = 0x7F000000  # a writer that streams puts a size this large in the header
_WRONG_SIZE = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")


@dataclass(frozen=True)
class AudioInfo:
    rate: int  # Hz
    seconds: float


@contextmanager
def _opened(path: str | Path) -> Iterator[soundfile.SoundFile]:
    with Path(path).open("rb") as stream:  # for the system's own words on a missing file
        head = stream.read(4096)
        if _is_cut_mp3(stream, head):
            raise _truncated(path)
    try:
        with soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path)) as sound:  # any name
            if _is_cut_short(sound, head):
                raise _truncated(path)
            if sound.samplerate not in RATES:
                raise InputError(f"{path}: a rate of {sound.samplerate} Hz is not speech; check its header")
            yield sound
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise InputError(f"{path}: unreadable audio ({cause}); save it again as wav or flac") from error


def _truncated(path: object) -> InputError:
    return InputError(f"{path}: truncated, with less audio than it declares; copy it again")


def _is_cut_mp3(stream: BinaryIO, head: bytes) -> bool:
    """An MP3's size stands in its first frame, after any ID3 tag. The decoder would only print a warning."""
    start = 0
    if head.startswith(b"ID3"):
        start = stream.seek(10 + sum(byte << 7 * i for i, byte in enumerate(reversed(head[6:10]))))
        head = stream.read(64)
    first = re.match(rb"\xff.{12,37}(?:Xing|Info)\0{3}[\x03\x07\x0b\x0f].{4}(.{4})", head, re.DOTALL)
    return first is not None and stream.seek(0, os.SEEK_END) - start < 0.99 * int.from_bytes(first[1])


def _is_cut_short(sound: soundfile.SoundFile, head: bytes) -> bool:
    """libsndfile opens a truncated file as if it were whole, and at most says so in its log."""
    if sound.format == "NIST":
        declared = re.search(rb"sample_count -i (\d+)", head)
        return declared is not None and int(declared[1]) > sound.frames
    sizes = _WRONG_SIZE.search(sound.extra_info)
    if sizes:
        return int(sizes[2]) + 1 < int(sizes[1]) < _UNKNOWN_SIZE
    return sound.format == "OGG" and bool(re.search("end-of-stream bit|Junk after", sound.extra_info))


def _path(source: Any) -> str | Path:
    return source.path if isinstance(source, Excerpt) else source


def audio_info(source: Source) -> AudioInfo:
    with _opened(_path(source)) as sound:
        return AudioInfo(sound.samplerate, sound.frames / sound.samplerate)


def _mono_blocks(sound: soundfile.SoundFile, channel: int | None) -> Iterator[np.ndarray]:
    path, count, size = os.fsdecode(sound.name), 0, min(sound.frames, _BLOCK // sound.channels)
    while len(block := sound.read(size, "float32", always_2d=True)):
        if not np.isfinite(block).all():
            raise InputError(f"{path}: holds NaN or infinite samples; export it again")
        count += len(block)
        if channel is None and sound.channels > 1:
            mix = sum(block.T[1:], block[:, 0]) / sound.channels
            cancels = 100 * sound.channels * np.vdot(mix, mix) < np.vdot(block, block)  # a reversed wire
            yield np.ascontiguousarray(block[:, 0]) if cancels else mix
        else:
            yield np.ascontiguousarray(block[:, channel or 0])
        if count == sound.frames:
            return
    if not count:
        raise InputError(f"{path}: holds no samples; record it again or remove it")
    if sound.format != "MP3":  # whose length can be only an estimate
        raise _truncated(path)


def _keep_silence(samples: np.ndarray) -> np.ndarray:
    """Zero the resampler's rounding noise, so that digital silence is still known as such."""
    size = np.abs(samples)
    return np.where(size < 1e-6 * size.max(initial=0), np.float32(0), samples)


def resample(samples: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    return samples if rate == new_rate else _keep_silence(soxr.resample(samples, rate, new_rate))


def stream_audio(source: Source, rate: int) -> Iterator[np.ndarray]:
    """A recording of any length, mixed down, at `rate` Hz, in blocks of uneven size."""
    with _opened(_path(source)) as sound:
        if sound.samplerate == rate:
            yield from _mono_blocks(sound, None)
            return
        resampler = soxr.ResampleStream(sound.samplerate, rate, 1)
        for block in _mono_blocks(sound, None):
            yield _keep_silence(resampler.resample_chunk(block))
        yield _keep_silence(resampler.resample_chunk(np.empty(0, np.float32), last=True))


def read_audio(source: Source, rate: int | None = None, channel: int | None = None) -> tuple[np.ndarray, int]:
    """(samples, rate) of a whole recording: by default at its own rate, and mixed down."""
    path = _path(source)
    with _opened(path) as sound:
        if sound.frames > MAX_HOURS * 3600 * sound.samplerate:
            raise InputError(
                f"{path}: declares over {MAX_HOURS} hours, or no length; cut it or save it again"
            )
        if isinstance(source, Excerpt):
            first, last = (round(seconds * sound.samplerate) for seconds in (source.start, source.end or 1e5))
            sound.seek(first)
            samples = sound.read(last - first, "float32", always_2d=True).mean(axis=1)
        else:
            samples = np.concatenate(list(_mono_blocks(sound, channel)))
        rate = rate or sound.samplerate
        return resample(samples, sound.samplerate, rate), rate
