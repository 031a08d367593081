"""Timed words as SubRip and WebVTT cues."""

import html
import textwrap
from collections.abc import Iterable, Iterator

from earwitness.transcripts.timed import Word

_LINE = 42  # characters; a cue has about two lines
_CUE_SECONDS = 7
_PAUSE_SECONDS = 1
_LEAST_SECONDS = 0.01  # a cue must end after it starts


def cues(words: Iterable[Word]) -> Iterator[Word]:
    """Join words until a sentence ends, the speaker pauses, or the cue is full."""
    cue = None
    for word in words:
        if cue and (
            cue.text.endswith((".", "?", "!"))
            or word.span[0] - cue.span[1] > _PAUSE_SECONDS
            or word.span[1] - cue.span[0] > _CUE_SECONDS
            or len(textwrap.wrap(f"{cue.text} {word.text}", _LINE)) > 2
        ):
            yield cue
            cue = None
        cue = Word(f"{cue.text} {word.text}", cue.start, word.end) if cue else word
    if cue:
        yield cue


def _clock(seconds: float, point: str) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"


def _block(cue: Word, point: str) -> tuple[str, str]:
    start, end = cue.span
    times = f"{_clock(start, point)} --> {_clock(max(end, start + _LEAST_SECONDS), point)}"
    return times, textwrap.fill(cue.text, _LINE)


def srt(words: Iterable[Word]) -> str:
    blocks = (_block(cue, ",") for cue in cues(words))
    return "".join(f"{i}\n{times}\n{text}\n\n" for i, (times, text) in enumerate(blocks, 1))


def vtt(words: Iterable[Word]) -> str:
    blocks = (_block(cue, ".") for cue in cues(words))
    return "WEBVTT\n\n" + "".join(f"{times}\n{html.escape(text, quote=False)}\n\n" for times, text in blocks)
