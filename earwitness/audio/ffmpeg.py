"""Decoding by FFmpeg, which is given bytes and no way to open anything itself."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import av
import numpy as np

from earwitness.audio.blocks import BLOCK, Block, as_float
from earwitness.audio.containers import TAGS, Part, damaged, per_version, truncated
from earwitness.errors import InputError, note

# No playlist is among the formats, and no protocol is called "none", so not even a local file can be opened.
_SEALED = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,eac3,flac,flv,ircam,loas,matroska,mov,"
    "mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,ogg,qcp,rm,shn,sox,tak,tta,voc,w64,wav,wv",
    "protocol_whitelist": "none",
}
_GAP, _NEW_CLOCK = 0.1, 3600  # seconds: a smaller jump in the timestamps is jitter, and a larger no pause
_LOST = 512  # bytes that belong to no packet; a container's own between two packets are fewer
_DELAY = 8  # packets in which a loss reaches the decoder's output
_SHORTFALL = 0.15  # seconds by which an encoder's padding can put a declared length out
_OPUS_RATES = (8000, 12_000, 16_000, 24_000, 48_000)


class _Mark(NamedTuple):
    """A packet that can be found again. Timestamps are too rough to count samples by."""

    seconds: float  # of audio before it
    pts: int
    place: int  # in bytes


class _Window:
    """A part as a file. It has no name, so that a wrong extension cannot mislead."""

    def __init__(self, stream: BinaryIO, part: Part) -> None:
        self._stream, self._part, self._at = stream, part, 0

    def read(self, count: int) -> bytes:
        left = self._part.stop - self._part.start - self._at
        if left <= 0 or self._at < 0:
            return b""
        self._stream.seek(self._part.start + self._at)
        self._at += len(data := self._stream.read(min(count, left)))
        return data

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, self._part.stop - self._part.start)[whence]
        return self._at

    def tell(self) -> int:
        return self._at


@contextmanager
def _opened(path: Path, part: Part) -> Iterator[tuple[Any, list[Any]]]:
    """The container, and its audio tracks: first the one that a player would choose."""
    with path.open("rb") as stream:
        try:
            options = _SEALED | ({"ignore_length": "1"} if part.unfinished else {})
            container = av.open(_Window(stream, part), "r", container_options=options)
        except av.FFmpegError as error:
            raise InputError(
                f"{path}: unreadable audio (another kind of file, a playlist, or a broken header); "
                "give the recording itself, or save it again as wav or flac"
            ) from error
        with container:
            if not container.streams.audio:
                raise InputError(f"{path}: has no audio track; give a recording with sound")
            tracks = [track for track in container.streams.audio if track.cctx and track.cctx.rate]
            if not tracks:
                raise InputError(f"{path}: unreadable audio (no known encoding); save it as wav or flac")
            yield (
                container,
                sorted(tracks, key=lambda track: not track.disposition & track.disposition.default),
            )


def _recorded_rate(track: Any) -> int:
    """Opus is always decoded at 48 kHz, but its header tells what it was made from."""
    codec = track.cctx
    if codec.name != "opus":
        return codec.rate
    made = int.from_bytes((codec.extradata or b"")[12:16], "little") or codec.rate
    return next((rate for rate in _OPUS_RATES if rate >= made), codec.rate)


def sample_rate(path: Path, part: Part) -> int:
    with _opened(path, part) as (_, tracks):
        return _recorded_rate(tracks[0])


def declared(path: Path, part: Part) -> float:
    with _opened(path, part) as (container, _):
        guessed = container.duration_estimation_method == "bitrate"
        return 0 if guessed else (container.duration or 0) / av.time_base


def _packets(container: Any, track: Any) -> Iterator[tuple[Any, bool, bool]]:
    """A track's packets; whether each is the first at its place; and whether bytes may have been lost."""
    place, size, wary, checked = -1, 0, 0, container.format.name.startswith(("mov", "ogg"))
    unplaced = container.format.name == "asf"  # whose packets' places pass over a loss
    for packet in container.demux(track) if checked else container.demux():
        if moved := packet.pos is not None and packet.pos > place:
            if place >= 0 and not checked and packet.pos - place - size > _LOST:
                wary = _DELAY
            place, size = packet.pos, 0
        size += packet.size
        if packet.stream is track:
            yield packet, moved, wary > 0 or unplaced
            wary -= 1


def _resumed(container: Any, track: Any, early: _Mark, mark: _Mark) -> Iterator[tuple[Any, bool, bool]]:
    """The packets from `mark` on, or none if seeking misses it. The decoder settles from `early`."""
    with suppress(av.FFmpegError):
        container.seek(early.pts, stream=track)
    settled = False
    for packet, moved, lost in (packets := _packets(container, track)):
        if (packet.pos or 0) >= mark.place:
            if settled and packet.pos == mark.place:
                yield packet, moved, lost
                yield from packets
            return
        with suppress(av.FFmpegError):
            settled |= bool(packet.decode())


def _frames(path: Path, part: Part, resume: list[_Mark]) -> Iterator[tuple[Block, _Mark | None]]:
    """Every frame from the start, or from the second of two marks. A pause in the track is silence."""
    with _opened(path, part) as (container, (track, *others)):
        if others and not resume:
            number = container.streams.audio.index(track) + 1
            note(f"{path}: only audio track {number} of {len(others) + 1} is read; export another to use it")
        recorded, failed, due = _recorded_rate(track), None, None
        if flac := container.format.name == "flac":  # whose frames have checksums and exact times
            track.cctx.options = {"err_detect": "crccheck+explode"}
        clock = resume[1].seconds if resume else 0.0
        if container.duration and any(
            not v.disposition & v.disposition.attached_pic for v in container.streams.video
        ):
            due = (
                None if resume else (container.start_time or 0) / av.time_base
            )  # the picture may start first
        try:
            packets = _resumed(container, track, *resume) if resume else _packets(container, track)
            for count, (packet, moved, lost) in enumerate(packets):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    if count and failed is None:  # a recorded broadcast starts within a frame
                        failed = bytes(packet)[:16]
                    continue
                for frame in frames:
                    rate, time = frame.rate, frame.time
                    gap = 0 if due is None or time is None else time - due
                    skipped = clock and (gap > 0.001 if flac else lost and gap > _GAP)
                    if skipped or (failed is not None and not failed.startswith(TAGS)):
                        raise damaged(path, f"{clock:.1f} s")
                    samples = frame.to_ndarray()
                    samples = samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)
                    for left in range(round(gap * rate) if _GAP < gap < _NEW_CLOCK else 0, 0, -rate):
                        yield (
                            Block(np.zeros((min(left, rate), samples.shape[1])), rate, clock, recorded),
                            None,
                        )
                        clock += min(left, rate) / rate
                    mark = _Mark(clock, packet.pts, packet.pos) if moved and packet.pts is not None else None
                    yield Block(samples, rate, clock, recorded), mark
                    clock += len(samples) / rate
                    due = due if time is None else time
                    failed, moved, due = None, False, None if due is None else due + len(samples) / rate
        except av.FFmpegError as error:
            raise damaged(path, f"{clock:.1f} s") from error
        if not resume and _ends_early(container, track, part, failed, max(clock, due or 0)):
            raise damaged(path, f"{clock:.1f} s") if part.sized else truncated(path)


def _ends_early(container: Any, track: Any, part: Part, failed: bytes | None, reached: float) -> bool:
    """`failed` is how the first of the last packets that could not be decoded began."""
    kind = container.format.name.partition(",")[0]
    if failed is not None and not failed.startswith(TAGS) and (any(failed) or kind == "mov"):
        return kind != "wav"  # which may end within a block
    if container.duration_estimation_method != "stream" or kind in ("mov", "wav", "asf", "ogg"):
        return False  # the length is a guess, or says less than the container's size has
    declared = track.duration * track.time_base if track.duration else 0
    if len(container.streams) == 1:
        declared = declared or (container.duration or 0) / av.time_base
    return reached < declared - _SHORTFALL and (part.sized or kind != "avi")


@per_version
def survey(path: Path, part: Part) -> tuple[float, np.ndarray]:
    """The true length in seconds, and a row for a mark in about every second."""
    seconds, marks = 0.0, [_Mark(0, 0, 0)]
    for block, mark in _frames(path, part, []):
        seconds = block.end
        if mark and mark.seconds >= marks[-1].seconds + 1:
            marks.append(mark)
    return round(seconds, 9), np.array(marks[1:], "f8,i8,i8")


def _from(path: Path, part: Part, seconds: float) -> Iterator[Block]:
    marks, found = survey(path, part)[1] if seconds > 0 else np.empty(0), False
    if (count := bisect_right(marks, seconds, key=lambda mark: mark[0])) > 1:
        for block, _ in _frames(path, part, [_Mark(*mark) for mark in marks[count - 2 : count].tolist()]):
            found = True
            yield block
    if not found:
        yield from (block for block, _ in _frames(path, part, []))


def decode(path: Path, part: Part, start: float, end: float) -> Iterator[Block]:
    """Blocks that cover at least the seconds from `start` to `end`."""

    def kind(frame: Block) -> tuple:
        order = frame.start * frame.rate * frame.samples.shape[1] // BLOCK, frame.start > end
        return *order, frame.rate, frame.samples.shape[1], frame.samples.dtype

    for (_, late, *_), group in groupby(_from(path, part, start), kind):
        if late:
            return
        frames = list(group)
        yield frames[0]._replace(samples=as_float(np.concatenate([frame.samples for frame in frames])))
