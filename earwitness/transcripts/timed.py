"""What was said in a recording. Times are seconds from its start."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby

from earwitness.errors import InputError

STOPS = tuple(".?!…。？！।॥؟۔։።។။")
_PAUSE_SECONDS = 0.5


@dataclass(frozen=True)
class Word:
    text: str
    start: float | None = None
    end: float | None = None
    speaker: str | None = None
    confidence: float | None = None  # from 0 to 1
    joined: bool | None = None  # to the word before, as in scripts without spaces

    @property
    def span(self) -> tuple[float, float]:
        """Its start and end, for work that cannot do without them."""
        if self.start is None or self.end is None:
            raise InputError(f"the word {self.text[:40]!r} has no time; give a transcript with times")
        return self.start, self.end


def text_of(words: Iterable[Word]) -> str:
    return "".join(word.text if word.joined else f" {word.text}" for word in words).removeprefix(" ")


@dataclass(frozen=True)
class Hypothesis:
    text: str
    acoustic: float  # natural log of P(X|W)


@dataclass(frozen=True)
class Segment:
    """A stretch that was decoded on its own, or a file's cue, turn or line."""

    start: float | None = None
    end: float | None = None
    words: tuple[Word, ...] = ()
    nbest: tuple[Hypothesis, ...] = ()  # from a beam search, best first
    language: str | None = None  # a code, such as en

    @property
    def text(self) -> str:
        return text_of(self.words)


@dataclass(frozen=True)
class Transcript:
    segments: tuple[Segment, ...]
    missed: tuple[tuple[float, float], ...] | None = None  # the times of speech that has no text

    @property
    def words(self) -> list[Word]:
        return [word for segment in self.segments for word in segment.words]

    @property
    def timed_words(self) -> list[Word]:
        """Words without times join a neighbour that has them, or become one that spans their segment."""
        found: list[Word] = []
        for segment in self.segments:
            timed = [i for i, word in enumerate(segment.words) if word.start is not None]
            for first, own, stop in zip([0, *timed[1:]], timed, [*timed[1:], None], strict=False):
                word, text = segment.words[own], " ".join(w.text for w in segment.words[first:stop])
                found.append(word if text == word.text else replace(word, text=text))
            if segment.words and not timed:
                found.append(Word(segment.text, segment.start, segment.end, segment.words[0].speaker))
        return found

    @property
    def text(self) -> str:
        return text_of(self.words)

    @property
    def turns(self) -> list[Segment]:
        """The words again, cut wherever the speaker changes."""
        runs = (tuple(run) for _, run in groupby(self.words, lambda word: word.speaker))
        return [Segment(run[0].start, run[-1].end, run) for run in runs]

    @property
    def seconds(self) -> float:
        """Where the last segment ends; 0 without times."""
        return max((segment.end or 0.0 for segment in self.segments), default=0.0)


def segment_of(
    text: str, start: float | None = None, end: float | None = None, speaker: str | None = None
) -> Segment:
    """A stretch whose words have no times of their own."""
    return Segment(start, end, tuple(Word(word, speaker=speaker) for word in text.split()))


def transcript_of(words: Iterable[Word]) -> Transcript:
    """Loose words, cut into segments at stops, pauses and changes of speaker."""
    runs: list[list[Word]] = []
    for word in words:
        last = runs[-1][-1] if runs else None
        pause = word.start - last.end if last and last.end and word.start else 0
        if not last or last.text.endswith(STOPS) or last.speaker != word.speaker or pause > _PAUSE_SECONDS:
            runs.append([])
        runs[-1].append(word)
    return Transcript(tuple(Segment(run[0].start, run[-1].end, tuple(run)) for run in runs))
