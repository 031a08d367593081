"""A transcript as paragraphs that people correct. A new word takes the time of those it replaced."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rapidfuzz.distance import Indel

from earwitness.text.normalize import handout
from earwitness.text.standard import is_unspaced
from earwitness.transcripts.timed import STOPS, Segment, Transcript, Word, text_of

_PAUSE_SECONDS = 2
_LETTER_SECONDS = 0.08  # of ordinary speech
_USUAL_WORDS, _MOST_WORDS = 60, 150  # after which a sentence's end, or anything, ends a paragraph


@dataclass(frozen=True)
class Paragraph:
    heard: tuple[Word, ...]  # never changed, so a word that is deleted and typed again gets its own time back
    text: str
    speaker: str | None = None
    revision: int = 0

    @classmethod
    def of(cls, words: Sequence[Word]) -> Paragraph:
        return cls(tuple(words), text_of(words), words[0].speaker)

    def timed(self, room: tuple[float, float] | None = None) -> list[Word]:
        words = self.heard if self.text == text_of(self.heard) else retimed(self.heard, self.text, room)
        return [replace(word, speaker=self.speaker) for word in words]


def paragraphs_of(transcript: Transcript) -> list[Paragraph]:
    runs: list[list[Word]] = []
    for word in transcript.timed_words:
        if not runs or _ends(runs[-1], word):
            runs.append([])
        runs[-1].append(word)
    return list(map(Paragraph.of, runs))


def _ends(run: Sequence[Word], following: Word) -> bool:
    last = run[-1]
    enough = _USUAL_WORDS if last.text.endswith(STOPS) else _MOST_WORDS
    paused = following.span[0] - last.span[1] > _PAUSE_SECONDS
    return last.speaker != following.speaker or paused or len(run) >= enough


def transcript_from(paragraphs: Sequence[Paragraph]) -> Transcript:
    """Words that were added at a paragraph's ends spread into the pause there, so subtitles can show them."""
    segments, reached = [], 0.0
    for each, following in pairwise([*paragraphs, None]):
        assert each
        room = reached, following.heard[0].span[0] if following else math.inf
        if words := each.timed(room):
            segments.append(Segment(words[0].start, words[-1].end, tuple(words)))
            reached = words[-1].span[1]
    return Transcript(tuple(segments))


def plain(text: str) -> str:
    """Without control characters, which no format of a download can hold. Line breaks stay."""
    text = re.sub(r"[\t\v\f\r]", " ", text)
    return "".join(
        c
        for c in text
        if c == "\n" or (unicodedata.category(c) not in ("Cc", "Cs") and c not in "\ufffe\uffff")
    )


def _typed(text: str) -> Iterator[Word]:
    """In scripts without spaces, each letter is a word."""
    for run in text.split():
        starts = [0, *(i for i in range(1, len(run)) if is_unspaced(run[i]))]
        for start, stop in zip(starts, [*starts[1:], None], strict=True):
            yield Word(run[start:stop], joined=bool(start) or None)


def retimed(heard: Sequence[Word], text: str, room: tuple[float, float] | None = None) -> list[Word]:
    """Unchanged words keep their times. The others share, by length, the time of those that they replace.

    Words that are added before or after all the others may take time as far as the seconds of `room`.
    """
    low, high = room or (heard[0].span[0], heard[-1].span[1])
    typed = list(_typed(text))
    old = [
        replace(part, start=w.start, end=w.end, confidence=w.confidence)
        for w in heard
        for part in _typed(w.text)
    ]
    keys = (["".join(handout(word.text)) for word in words] for words in (old, typed))
    done: list[Word] = []
    at = 0  # in `old`
    for first, place, size in Indel.opcodes(*keys).as_matching_blocks():
        if new := typed[len(done) : place]:
            letters = sum(len(word.text) for word in new)
            if at < first:
                start, end = old[at].span[0], old[first - 1].span[1]
            elif at == 0:
                end = old[0].span[0]
                start = min(max(low, end - _LETTER_SECONDS * letters), end)
            else:  # added, so they go in the pause
                start = old[at - 1].span[1]
                end = max(
                    start, old[at].span[0] if at < len(old) else min(high, start + _LETTER_SECONDS * letters)
                )
            letter = (end - start) / letters
            for word in new:
                done.append(replace(word, start=start, end=(start := start + letter * len(word.text))))
        pairs = zip(old[first : first + size], typed[place : place + size], strict=True)
        done += [replace(same, text=word.text, joined=word.joined) for same, word in pairs]
        at = first + size
    return done
