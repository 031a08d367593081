"""What a recogniser heard. Times are seconds from the start of the recording."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Word:
    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Hypothesis:
    text: str
    acoustic: float  # natural log of P(X|W)


@dataclass(frozen=True)
class Segment:
    """A stretch of at most 30 seconds, decoded on its own."""

    start: float
    end: float
    words: tuple[Word, ...] = ()
    nbest: tuple[Hypothesis, ...] = ()  # from a beam search, best first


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
        return self.segments[-1].end
