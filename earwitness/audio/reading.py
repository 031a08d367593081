"""Recordings as mono float32 samples, with full scale at 1. Every reader is a use of one stream of blocks."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from numbers import Real
from pathlib import Path
from types import ModuleType

import numpy as np
import soundfile
import soxr

from earwitness.audio.blocks import BLOCK, Block, Replay, as_float
from earwitness.audio.containers import Part, find_parts, first_part
from earwitness.audio.sources import Excerpt, Samples, Source, name_of
from earwitness.errors import InputError

MAX_HOURS = 12  # of a recording read whole; a stream has no limit
RATES = range(1000, 768_001)  # Hz
OVERSHOOT = 0.5  # seconds by which an excerpt may end past its file, as in Kaldi
_MOST_CHANNELS = 64  # of an array; with more, it is surely transposed


@dataclass(frozen=True, eq=False)
class AudioInfo:
    source: Source
    rate: int  # Hz

    @property
    def declared_seconds(self) -> float:
        """What a file's header says, at once; or 0 if it does not say."""
        assert isinstance(self.source, Path)
        with _plain(self.source, [part := first_part(self.source)]) as sound:
            return sound.frames / self.rate if sound is not None else _ffmpeg().declared(self.source, part)

    @cached_property
    def seconds(self) -> float:
        """The true length. Compressed audio is decoded for it, once, as headers can be wrong."""
        if isinstance(self.source, tuple):
            return len(self.source[0]) / self.rate
        path, start, end = _span(self.source)
        seconds = _seconds(path)
        _check_span(self.source, seconds)
        return min(end, seconds) - start


def audio_info(source: Source) -> AudioInfo:
    """A recording's rate, from its header, and its length if that is asked for."""
    if isinstance(source, tuple):
        return AudioInfo(source, _checked(source)[1])
    path = _span(source)[0]
    with _plain(path, [part := first_part(path)]) as sound:
        rate = sound.samplerate if sound is not None else _ffmpeg().sample_rate(path, part)
    return AudioInfo(source, _check_rate(source, rate))


def _ffmpeg() -> ModuleType:
    from earwitness.audio import ffmpeg  # takes longer to load than a small job to run

    return ffmpeg


@contextmanager
def _plain(path: Path, parts: list[Part]) -> Iterator[soundfile.SoundFile | None]:
    """The file in libsndfile, which opens a clip many times faster, if it is of a kind that is safe there."""
    try:
        plain = len(parts) == 1 and parts[0].plain
        sound = soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path)) if plain else None
    except soundfile.LibsndfileError:
        sound = None
    if sound is None:
        yield None
        return
    with sound:
        yield sound if 0 < sound.frames < 1 << 36 and not sound.subtype.startswith("MPEG") else None


def _seconds(path: Path) -> float:
    with _plain(path, parts := find_parts(path)) as sound:
        if sound is not None:
            try:
                if sound.format != "FLAC" or (sound.seek(-1, os.SEEK_END) >= 0 and len(sound.read(1))):
                    return sound.frames / sound.samplerate
            except soundfile.LibsndfileError:
                pass  # FFmpeg will tell why
    return sum(_ffmpeg().survey(path, part)[0] for part in parts)


def _span(source: str | os.PathLike | Excerpt) -> tuple[Path, float, float]:
    if isinstance(source, np.ndarray):
        raise InputError("an array does not tell its rate; give (samples, rate)")
    if not isinstance(source, Excerpt):
        return source if isinstance(source, Path) else Path(source), 0, math.inf
    end = math.inf if source.end is None else source.end
    if not 0 <= source.start < end:
        raise InputError(f"{source}: must start at 0 or later, and before it ends; check its times")
    return Path(source.path), source.start, end


def _check_span(source: Source, seconds: float) -> None:
    if not seconds:
        raise InputError(f"{name_of(source)}: holds no samples; record it again or remove it")
    if isinstance(source, Excerpt) and (source.start >= seconds or (source.end or 0) > seconds + OVERSHOOT):
        raise InputError(f"{source}: goes past the file's end at {seconds:.2f} s; check its times")


def _check_rate(source: Source, rate: int) -> int:
    if rate not in RATES:
        raise InputError(f"{name_of(source)}: a rate of {rate} Hz is not speech; check its header")
    return rate


def _checked(source: Samples) -> tuple[np.ndarray, int]:
    """(samples, channels), and the rate."""
    name = name_of(source)
    if len(source) != 2 or not isinstance(source[1], Real) or source[1] not in RATES:
        raise InputError(f"{name}: needs a whole rate of {RATES[0]} to {RATES[-1]} Hz; give (samples, rate)")
    samples = np.asarray(source[0])
    if not samples.size:
        _check_span(source, 0)
    if samples.dtype.kind != "f" and samples.dtype.name not in ("int8", "uint8", "int16", "int32"):
        raise InputError(f"{name}: {samples.dtype} has no full scale; give floats, int16, int32 or uint8")
    if samples.ndim not in (1, 2) or samples[0].size > min(_MOST_CHANNELS, len(samples)):
        raise InputError(f"{name}: has the shape {samples.shape}; give (samples,) or (samples, channels)")
    return samples.reshape(len(samples), -1), int(source[1])


def _cut(blocks: Iterable[Block], start: float, end: float, offset: float) -> Iterator[Block]:
    """What lies between two times, of blocks whose own times count from `offset`."""
    for samples, rate, time, recorded in blocks:
        at = round((offset + time) * rate)
        stop = min(end, (at + len(samples)) / rate + 1)
        first, last = (round(round(edge * recorded) * rate / recorded) - at for edge in (start, stop))
        first, last = max(first, 0), min(last, len(samples))
        if first < last:
            yield Block(samples[first:last], rate, (at + first) / rate, recorded)


def _decode(path: Path, start: float, end: float) -> Iterator[Block]:
    with _plain(path, parts := find_parts(path)) as sound:
        if sound is not None:
            rate = sound.samplerate
            at, last = round(start * rate), round(min(end * rate, sound.frames))
            try:
                if 0 < at < last:
                    sound.seek(at)
                size = BLOCK // sound.channels
                while at < last and len(samples := sound.read(min(last - at, size), "float32", True)):
                    yield Block(samples, rate, at / rate, rate)
                    at += len(samples)
            except soundfile.LibsndfileError:
                pass  # FFmpeg goes on from here, or tells why it cannot
            if at >= last:
                return
            start = at / rate
    ffmpeg, offset = _ffmpeg(), 0.0
    for part in parts:
        if start <= offset or start < offset + (seconds := ffmpeg.survey(path, part)[0]):
            seconds = 0
            for block in ffmpeg.decode(path, part, start - offset, end - offset):
                yield from _cut([block], start, end, offset)
                seconds = block.end
        if (offset := offset + seconds) >= end:
            return


def _blocks(source: Source) -> Iterator[Block]:
    """At least one block, with every channel."""
    if isinstance(source, tuple):
        samples, rate = _checked(source)
        for at in range(0, len(samples), size := BLOCK // samples.shape[1]):
            yield Block(as_float(samples[at : at + size]), rate, at / rate, rate)
        return
    path, start, end = _span(source)
    reached = 0.0
    for block in _decode(path, start, end):
        reached = block.start + len(block.samples) / _check_rate(source, block.rate)
        yield block
    if not reached and isinstance(source, Excerpt):
        _check_span(source, _seconds(path))
    _check_span(source, reached)


def _mono(source: Source, samples: np.ndarray, channel: int | None) -> np.ndarray:
    channels = samples.shape[1]
    if not np.isfinite(samples).all():
        raise InputError(f"{name_of(source)}: holds NaN or infinite samples; export it again")
    if not 0 <= (channel or 0) < channels:
        raise InputError(f"{name_of(source)}: has no channel {channel}; choose from 0 to {channels - 1}")
    if channel is None and channels > 1:
        mix = sum(samples.T[1:], samples[:, 0]) / channels
        if 100 * channels * np.vdot(mix, mix) >= np.vdot(samples, samples):  # else a wire is reversed
            return mix
    return np.ascontiguousarray(samples[:, channel or 0])


def _keep_silence(samples: np.ndarray) -> np.ndarray:
    """Zero the resampler's rounding noise, so that digital silence is still known as such."""
    size = np.abs(samples)
    return np.where(size < 1e-6 * size.max(initial=0), np.float32(0), samples)


def resample_blocks(blocks: Iterable[np.ndarray], rate: float, new_rate: float) -> Iterator[np.ndarray]:
    if rate == new_rate:
        yield from blocks
        return
    blocks = iter(blocks)
    resampler, held = None, next(blocks, np.empty(0, np.float32))
    for block in blocks:
        resampler = resampler or soxr.ResampleStream(rate, new_rate, 1)
        yield _keep_silence(resampler.resample_chunk(held))
        held = block
    yield (
        _keep_silence(resampler.resample_chunk(held, last=True))
        if resampler
        else resample(held, rate, new_rate)
    )


def resample(samples: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    return samples if rate == new_rate else _keep_silence(soxr.resample(samples, rate, new_rate))


def _open(
    source: Source, rate: int | None = None, channel: int | None = None
) -> tuple[Iterator[np.ndarray], int]:
    """(blocks of uneven size, their rate): by default at the recording's own rate, and mixed down."""
    first = next(blocks := _blocks(source))
    runs, new_rate = groupby(chain([first], blocks), lambda block: block.rate), rate or first.recorded
    streams = (
        resample_blocks((_mono(source, b.samples, channel) for b in run), own, new_rate) for own, run in runs
    )
    return chain.from_iterable(streams), new_rate


def stream_audio(source: Source, rate: int) -> Iterator[np.ndarray]:
    """A recording of any length, mixed down, at `rate` Hz, in blocks of uneven size."""
    yield from _open(source, rate)[0]


def replay_audio(source: Source) -> tuple[Replay, int]:
    """A stream at the recording's own rate that can be read more than once, and that rate."""
    blocks, rate = _open(source)
    opened = [blocks]
    return Replay(lambda: opened.pop() if opened else stream_audio(source, rate)), rate


def read_audio(source: Source, rate: int | None = None, channel: int | None = None) -> tuple[np.ndarray, int]:
    """(samples, rate) of a whole recording: by default at its own rate, and mixed down."""
    blocks, rate = _open(source, rate, channel)
    held, count = [], 0
    for block in blocks:
        held.append(block)
        if (count := count + len(block)) > MAX_HOURS * 3600 * rate:
            raise InputError(f"{name_of(source)}: lasts over {MAX_HOURS} hours; cut it into parts")
    return np.concatenate(held), rate
