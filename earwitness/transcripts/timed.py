"""What was said in a recording. Times are seconds from its start."""

from dataclasses import dataclass

from earwitness.errors import InputError


@dataclass(frozen=True)
class Word:
    text: str
    start: float | None = None
    end: float | None = None
    speaker: str | None = None
    confidence: float | None = None  # from 0 to 1

    @property
    def span(self) -> tuple[float, float]:
        """Its start and end, for work that cannot do without them."""
        if self.start is None or self.end is None:
            raise InputError(f"the word {self.text[:40]!r} has no time; give a transcript with times")
        return self.start, self.end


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

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


@dataclass(frozen=True)
class Transcript:
    segments: tuple[Segment, ...]

    @property
    def words(self) -> list[Word]:
        return [word for segment in self.segments for word in segment.words]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def seconds(self) -> float:
        """Where the last segment ends; 0 without times."""
        return max((segment.end or 0.0 for segment in self.segments), default=0.0)
