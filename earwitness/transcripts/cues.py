"""Reading SubRip and WebVTT."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from earwitness.errors import InputError
from earwitness.transcripts.formats import parse_seconds
from earwitness.transcripts.timed import Segment, Transcript, Word
from earwitness.transcripts.turns import find_prefixes

_TIMES = re.compile(r"\s*(\d+:[\d:.,]+)\s*-->\s*(\d+:[\d:.,]+)(?:\s.*)?")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^>]*)>")
# Ruby text repeats its word's reading. Other tags, such as <unk>, are left to the normalisers.
_MARKUP = re.compile(
    r"(?i)<rt>.*?(?:</rt>|(?=</ruby>))|</?(?:[biucsv]|font|lang|ruby|span)\b[^<>]*>|\{\\[^}]*\}"
)
_WORD_TIME = re.compile(r"<\d[\d:.]*>")

Cue = tuple[float, float, list[str]]


def _cues(lines: Iterable[str], path: Path) -> Iterator[Cue]:
    """Each cue's times and lines. Its number or name, the header, comments and styles are left out."""
    cue: Cue | None = None
    blocks = (
        list(block) for filled, block in groupby(enumerate(lines, 1), lambda row: bool(row[1])) if filled
    )
    for block in blocks:
        rows = [(number, line.strip()) for number, line in block]
        timed = [i for i, (_, line) in enumerate(rows) if _TIMES.fullmatch(line)]
        if re.match(r"(WEBVTT|NOTE)(\s|$)|(STYLE|REGION)$", rows[0][1]):
            rows, timed = (rows[timed[0] :], [i - timed[0] for i in timed]) if timed else ([], [])
        for i, (number, line) in enumerate(rows):
            where = f"{path}:{number}"
            if times := _TIMES.fullmatch(line):
                yield from [cue] if cue else []
                cue = parse_seconds(times[1], where), parse_seconds(times[2], where), []
            elif i + 1 in timed and (i == 0 or not rows[i - 1][1] or line.isdecimal()):
                continue
            elif re.match(r"\d+:\d.*->|\d+:\d\d:\d\d[,.]\d", line) or (line and not cue):
                raise InputError(f"{where}: not a cue's times; write 00:00:01,000 --> 00:00:02,500")
            elif cue and line and not (len(rows) == 1 and line.isdecimal() and cue[2]):  # a stray number
                cue[2].append(line)
    yield from [cue] if cue else []


def _without_repeats(cues: list[Cue]) -> Iterator[Cue]:
    """Rolling captions show each line again above the next; Whisper's show a cue again for each word."""
    lines = [line for *_, texts in cues for line in texts]
    rolling = any(map(_WORD_TIME.search, lines)) and any(0 < end - start < 0.02 for start, end, _ in cues)
    underlined = sum("<u>" in line for line in lines) > len(cues) / 2
    shown: list[str] = []
    for start, end, texts in cues:
        plain = [_MARKUP.sub("", _WORD_TIME.sub("", line)) for line in texts]
        if rolling and plain[:1] == shown[-1:] and not _WORD_TIME.search("".join(texts[:1])):
            texts = texts[1:]
        if not (underlined and plain == shown):
            yield start, end, texts
        shown = plain or shown


def read_subtitles(lines: Iterable[str], path: Path) -> Transcript:
    def plain(text: str) -> str:
        text = _MARKUP.sub("", _WORD_TIME.sub("", re.sub(r"(?i)<br\s*/?>|\\N", " ", text)))
        return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text).replace(">>", " ")

    cues = list(_without_repeats(list(_cues(lines, path))))
    prefixes, _ = find_prefixes([plain(line) for *_, texts in cues for line in texts], subtitles=True)
    prefixes = prefixes._replace(times=False)  # a cue may well start with 9:30
    segments = []
    for start, end, texts in cues:
        words, speaker = list[Word](), None
        for line in texts:
            for i, part in enumerate(_VOICE.split(line)):
                name, text = (part.strip(), "") if i % 2 else prefixes.split(plain(part))
                speaker = name or speaker
                words += [Word(word, speaker=speaker) for word in re.sub(r"^\s*[-–] ", "", text).split()]
        segments.append(Segment(start, end, tuple(words)))
    return Transcript(tuple(segments))
