"""Timed words as SubRip and WebVTT cues."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from earwitness.transcripts.timed import STOPS, Word, text_of

_PAUSE_SECONDS = 1
_LEAST_SECONDS = 0.01  # a cue must end after it starts
_CLOSERS = "\"'”’»)」』）"
# A title or an initial: one letter, letters with stops between, a capital with no vowel after it, or these.
SHORT_FORM = re.compile(
    r"\W*(?:(?:[^\W\d]\.)+(?<!\bI\.)|(?:[B-DF-HJ-NP-TV-Z][b-df-hj-np-tv-xz]{1,3}|vs|"
    r"Prof|Rev|Hon|Gen|Gov|Sen|Rep|Col|Capt|Maj|Adm|Messrs|Mme|Mlle|Sra|Srta|Dra|Dott|Sig|Ing)\.)"
)
_CLAUSE = tuple(",;:，、；：،")


@dataclass(frozen=True)
class CueLimits:
    line_width: int = 42  # columns, of which a Chinese character takes two. A cue has up to two lines.
    cue_seconds: float = 7


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if unicodedata.category(c) != "Mn")


def _lines(words: Sequence[Word], width: int) -> list[str]:
    """A title stays on the line of its name."""
    lines: list[list[Word]] = [[]]
    for word in words:
        if lines[-1] and _width(text_of([*lines[-1], word])) > width:
            carried = len(lines[-1]) > 1 and SHORT_FORM.fullmatch(lines[-1][-1].text)
            lines.append([lines[-1].pop()] if carried else [])
        lines[-1].append(word)
    return list(map(text_of, lines))


def _ends_sentence(word: Word, following: Word) -> bool:
    text = word.text.rstrip(_CLOSERS)
    return text.endswith(STOPS) and not (SHORT_FORM.fullmatch(word.text) or following.text[:1].islower())


def _fitting(cue: Sequence[Word]) -> int:
    """How many words of an overfull cue to keep: up to a late comma, and never up to a title."""
    places = [i for i in range(len(cue) - 1, 0, -1) if not SHORT_FORM.fullmatch(cue[i - 1].text)]
    clauses = (i for i in places if 2 * i >= len(cue) and cue[i - 1].text.endswith(_CLAUSE))
    return next(clauses, places[0] if places else len(cue) - 1)


def _labelled(cue: Sequence[Word]) -> list[Word]:
    return [Word(f"{cue[0].speaker}:"), *cue] if cue[0].speaker else list(cue)


def cues(words: Sequence[Word], limits: CueLimits) -> Iterator[list[Word]]:
    """Join words until a sentence ends, the speaker pauses or changes, or the cue is full."""
    cue: list[Word] = []
    for word in words:
        paused = (
            cue and word.span[0] - cue[-1].span[1] > _PAUSE_SECONDS and not SHORT_FORM.fullmatch(cue[-1].text)
        )
        if cue and (paused or word.speaker != cue[-1].speaker or _ends_sentence(cue[-1], word)):
            yield cue
            cue = []
        cue.append(word)
        while len(cue) > 1 and (
            word.span[1] - cue[0].span[0] > limits.cue_seconds
            or len(_lines(_labelled(cue), limits.line_width)) > 2
        ):
            yield cue[: (kept := _fitting(cue))]
            cue = cue[kept:]
    if cue:
        yield cue


def _clock(seconds: float, point: str) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"


def _times(cue: Sequence[Word], limits: CueLimits, point: str) -> str:
    start, end = cue[0].span[0], min(cue[-1].span[1], cue[0].span[0] + limits.cue_seconds)
    return f"{_clock(start, point)} --> {_clock(max(end, start + _LEAST_SECONDS), point)}"


USUAL = CueLimits()


def srt(words: Sequence[Word], limits: CueLimits = USUAL) -> str:
    return "".join(
        "\n".join([str(i), _times(cue, limits, ","), *_lines(_labelled(cue), limits.line_width), "\n"])
        for i, cue in enumerate(cues(words, limits), 1)
    )


def vtt(words: Sequence[Word], limits: CueLimits = USUAL) -> str:
    def block(cue: Sequence[Word]) -> str:
        voice = f"<v {html.escape(cue[0].speaker, quote=False)}>" if cue[0].speaker else ""
        text = html.escape("\n".join(_lines(cue, limits.line_width)), quote=False)
        return f"{_times(cue, limits, '.')}\n{voice}{text}\n\n"

    return "WEBVTT\n\n" + "".join(map(block, cues(words, limits)))
