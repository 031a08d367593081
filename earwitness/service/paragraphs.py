"""A transcript as paragraphs that people correct. A new word takes the time of those it replaced."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rapidfuzz.distance import Indel

from earwitness.text.normalize import handout
from earwitness.text.standard import is_unspaced
from earwitness.transcripts.timed import STOPS, Segment, Transcript, Word, text_of

_PAUSE_SECONDS = 2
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

    @cached_property
    def words(self) -> list[Word]:
        words = self.heard if self.text == text_of(self.heard) else retimed(self.heard, self.text)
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
    parts = (tuple(each.words) for each in paragraphs)
    return Transcript(tuple(Segment(words[0].start, words[-1].end, words) for words in parts if words))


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


def retimed(heard: Sequence[Word], text: str) -> list[Word]:
    """Unchanged words keep their times. The others share, by length, the time of those that they replace."""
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
            if at < first:
                start, end = old[at].span[0], old[first - 1].span[1]
            else:  # added, so they go in the pause
                start = old[at - 1].span[1] if at else old[0].span[0]
                end = max(start, old[at].span[0]) if at < len(old) else start
            letter = (end - start) / sum(len(word.text) for word in new)
            for word in new:
                done.append(replace(word, start=start, end=(start := start + letter * len(word.text))))
        pairs = zip(old[first : first + size], typed[place : place + size], strict=True)
        done += [replace(same, text=word.text, joined=word.joined) for same, word in pairs]
        at = first + size
    return done
