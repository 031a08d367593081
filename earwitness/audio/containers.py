"""What no decoder tells: that a file is several joined end to end, or ends before its container does."""

import math
import os
import re
import stat
import zlib
from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from earwitness.errors import InputError

TAGS = (b"TAG", b"APETAGEX", b"LYRICSBEGIN")  # which taggers append to any kind of file
_UNKNOWN_SIZE = 0x7F000000  # a writer that streams puts a size this large in the header
_SCRAP = 256  # bytes after a wav's samples that are too few to be more of them
_CHUNK = 1 << 20  # bytes searched at a time
_ID3 = rb"ID3[\x02-\x04]\0[\0\x40\x80][\0-\x7f]{4}[A-Z\0]{3}"
_MATROSKA = rb"\x1aE\xdf\xa3.{1,8}B\x86"
_UNSIZED = (rb"fLaC[\0\x80]\0\0\x22", rb"FLV\x01.\0\0\0\x09", rb"#!AMR", _MATROSKA)
# Where a header gives the file's size: in which byte order, and whether it counts from that field's end.
_SIZED: dict[bytes, tuple[Literal["big", "little"], bool]] = {
    rb"(?:FORM|RIFX)(....)": ("big", True),  # AIFF
    rb"RIFF(....)": ("little", True),  # AVI
    rb"riff.{12}(.{8})": ("little", False),  # Wave64
    rb"RF64(?=.{16}(.{8}))....": ("little", True),
    rb"\.snd(....)(....)": ("big", False),
    rb"caff.*?data([\0\xff].{7})": ("big", True),
    rb"0&\xb2u.*?\xa1\xdc\xab\x8cG\xa9.{34}(.{8})": ("little", False),  # WMA
}
_START = re.compile(b"|".join([rb"OggS|....ftyp|ID3|NIST_1A|caff|0&\xb2u", *_UNSIZED, *_SIZED]), re.DOTALL)
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Part(NamedTuple):
    """The bytes of one recording."""

    start: int
    stop: int
    plain: bool = False  # libsndfile may try it. It loses parts of MP3 and Ogg files, and prints about them.
    sized: bool = False  # its container gave its size, so it is known to be all there
    unfinished: bool = False  # a wav whose samples go on past the size in its header


def truncated(name: object) -> InputError:
    return InputError(f"{name}: truncated, with less audio than it declares; copy it again")


def damaged(name: object, where: str) -> InputError:
    return InputError(f"{name}: damaged at {where}; copy it again, or export what is left as wav")


def per_version[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Remember what a function of a path gave until the file changes, as excerpts ask again and again."""
    remembered = lru_cache(1024)(lambda version, *args: function(*args))

    @wraps(function)
    def current(path: Path, *args: object) -> Result:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: is not an ordinary file; save the audio as one, and name that")
        return remembered(
            (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns), path, *args
        )

    return current


@per_version
def find_parts(path: Path, thorough: bool = True) -> list[Part]:
    """The recordings in a file: one or more."""
    with path.open("rb") as stream:
        parts = _Container(stream, thorough).parts()
    if not parts:
        raise InputError(f"{path}: is empty; record it again or remove it")
    return parts


def first_part(path: Path) -> Part:
    return find_parts(path, False)[0]


class _Container:
    """An open file. Unless `thorough`, only headers are read, so the first part may hide others."""

    def __init__(self, stream: BinaryIO, thorough: bool) -> None:
        self._stream, self._thorough, self._size = stream, thorough, stream.seek(0, os.SEEK_END)

    def parts(self) -> list[Part]:
        parts, start = [], 0
        while start < self._size:
            head = self._read(start, 128)
            if head.startswith(b"ID3"):
                start += 10 + sum(byte << 7 * i for i, byte in enumerate(reversed(head[6:10])))
                continue
            parts.append(part := self._part(start, head))
            start = part.stop
            if start < self._size and not _START.match(self._read(start, 128)):
                parts[-1] = part._replace(stop=self._end())
                break
        if start > self._size + 8:  # some writers count the size's own header in it
            raise truncated(self._stream.name)
        return parts

    def _read(self, at: int, count: int) -> bytes:
        self._stream.seek(min(at, self._size))
        return self._stream.read(count)

    def _next(self, pattern: bytes, start: int) -> int:
        """Where another file begins, in a format that gives no size."""
        for at in range(start + 4, self._size if self._thorough else 0, _CHUNK):
            if found := re.search(pattern, self._read(at, _CHUNK + 32), re.DOTALL):
                return at + found.start()
        return self._end()

    def _end(self) -> int:
        return self._size - 128 * (self._size > 128 and self._read(self._size - 128, 3) == b"TAG")

    def _part(self, start: int, head: bytes) -> Part:
        if head.startswith(b"RIFF") and head[8:12] == b"WAVE":
            return self._wave(start, start + 8 + int.from_bytes(head[4:8], "little"))
        if head[4:8] == b"ftyp":
            return self._boxes(start)
        if head.startswith(b"OggS"):
            return self._pages(start)
        if not _START.match(head):  # bare frames, as of MP3 or AAC
            return Part(start, self._next(_ID3, start))
        plain = not head.startswith(b"RIFF")
        if size := _declared_size(self._read(start, 1 << 16)):
            return Part(start, start + size, plain, sized=True)
        signature = next((each for each in _UNSIZED if re.match(each, head, re.DOTALL)), None)
        return Part(start, self._next(signature, start) if signature else self._size, plain)

    def _wave(self, start: int, end: int) -> Part:
        at, mpeg, name, size = start + 12, False, b"", 0
        while name != b"data" and at + size + 8 <= self._size:
            at += size + size % 2
            chunk = self._read(at, 10)
            at, name, size = at + 8, chunk[:4], int.from_bytes(chunk[4:8], "little")
            mpeg |= name == b"fmt " and chunk[8:] in (b"P\0", b"U\0")
            if not name.strip(b"\0"):
                break
        if name != b"data":
            return Part(start, self._size)  # a broken header is for FFmpeg to judge
        first, at = at, at + size
        if at < self._size or size >= _UNKNOWN_SIZE:
            at += size % 2 and self._read(at, 1) == b"\0"
            while re.match(rb"(?!RIFF)\w[\w ]{3}....", chunk := self._read(at, 8), re.DOTALL):
                after = at + 8 + int.from_bytes(chunk[4:], "little")
                if after > max(self._size, end % _UNKNOWN_SIZE):
                    break
                at = min(after + after % 2, self._size)
            rest = self._read(at, _SCRAP)
            more = len(rest) == _SCRAP and not (_START.match(rest) or rest.startswith(TAGS))
            if at > self._size or (more and at <= first + size + 1):
                return Part(start, self._next(rb"RIFF....WAVEfmt ", first), unfinished=True)
        elif size <= self._size - start:  # some writers give the whole file's size
            at = self._size
        return Part(start, at, not mpeg, sized=True)

    def _boxes(self, start: int) -> Part:
        at, seen = start, set[bytes]()
        while (name := (box := self._read(at, 16))[4:8]).isalnum() and not (name == b"ftyp" and seen):
            size = int.from_bytes(box[:4])
            size = int.from_bytes(box[8:]) if size == 1 else size or self._size - at
            if size < 8 or (at + size > self._size and name not in (b"moov", b"moof", b"mdat")):
                break
            at += size
            seen.add(name)
        if at == self._size and b"mdat" in seen and b"moov" not in seen:
            raise InputError(
                f"{self._stream.name}: truncated before its index, as when a recorder is stopped by force; "
                "copy it again, or repair it with a tool such as untrunc"
            )
        return Part(start, max(at, start + 8), sized=True)

    def _pages(self, start: int) -> Part:
        at, begun = start, False
        while self._thorough and (head := self._read(at, 282)).startswith(b"OggS"):
            head = head.ljust(282, b"\xff")
            if begun and head[5] & 2:  # the first page of another stream
                return Part(start, at, sized=True)
            page = self._read(at, size := 27 + head[26] + sum(head[27 : 27 + head[26]]))
            if len(page) < size:
                raise truncated(self._stream.name)
            if page[22:26] != _checksum(page[:22] + bytes(4) + page[26:]):  # a decoder would skip it
                raise damaged(self._stream.name, f"byte {at}")
            at, begun = at + size, not head[5] & 2
        if not _START.match(self._read(at, 16)) and self._next(rb"OggS\0", at) < self._end():
            raise damaged(self._stream.name, f"byte {at}")
        return Part(start, at if self._thorough else self._size, sized=True)


def _checksum(page: bytes) -> bytes:
    """Ogg's CRC is zlib's with the bits in the other order."""
    return (zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF).to_bytes(4).translate(_MIRRORED)


def _declared_size(head: bytes) -> int:
    """0 if the header gives none."""
    for pattern, (order, onwards) in _SIZED.items():
        if found := re.match(pattern, head, re.DOTALL):
            sizes = [int.from_bytes(field, order) for field in found.groups()]
            known = 0 < sizes[-1] < _UNKNOWN_SIZE << 8 * (len(found[1]) - 4)
            return known * (sum(sizes) + onwards * found.end())
    if head.startswith(b"NIST_1A"):
        fields = dict(re.findall(rb"(\w+) -\w+ (\S+)", head[:1024]))
        counts = [fields.get(name, b"") for name in (b"sample_count", b"channel_count", b"sample_n_bytes")]
        packed = b"," in fields.get(b"sample_coding", b"")
        return 1024 + math.prod(map(int, counts)) if all(map(bytes.isdigit, counts)) and not packed else 0
    if found := re.match(_MATROSKA + rb".{0,99}?\x18S\x80g(?=(.{8}))", head, re.DOTALL):
        width = 9 - found[1][0].bit_length()
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(found[1][:width]) & unknown
        return (0 < size < unknown) * (found.end() + width + size)
    return 0
