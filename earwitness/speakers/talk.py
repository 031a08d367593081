"""A conversation as what diarisation needs: its phrases' rows, and a vector for each short window of them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from earwitness.audio.detection import DECIBEL, phrases
from earwitness.speakers.embedder import Embedder
from earwitness.speakers.speech import SPOKEN, WIDE, Band, Stretch

WINDOW_FRAMES = 150
_DEPTH = 30 * DECIBEL  # under a phrase's loudest vowel, of the frames that show its voice
_GRAIN_FRAMES = 25  # frames; windows of one length share a batch


@dataclass(frozen=True)
class Talk:
    """T frames of speech, in K windows that overlap by about half and never cross a pause."""

    places: np.ndarray  # (T,): which frame of the recording each is
    rows: np.ndarray  # (T, SPOKEN + 1), as in `Speech`, but with levels relative to each phrase
    windows: np.ndarray  # (K, 2): the start and stop of each among those frames
    vectors: np.ndarray  # (K, width) from a pretrained network, or (K, 0)
    band: Band


_NOTHING = Talk(
    np.empty(0, int), np.empty((0, SPOKEN + 1), np.uint8), np.empty((0, 2), int), np.empty(0), WIDE
)


def _windows(start: int, stop: int) -> list[tuple[int, int]]:
    """Evenly spread over a phrase's frames."""
    length = min(stop - start, WINDOW_FRAMES)
    count = 1 + -(-(stop - start - length) // (WINDOW_FRAMES // 2))
    return [
        (first, first + length) for first in np.linspace(start, stop - length, count).astype(int).tolist()
    ]


def talk_of(stretch: Stretch, model: Embedder | None) -> Talk:
    spans = [np.arange(span.start, span.stop) for span in phrases(stretch.samples, stretch.sounds)]
    if not spans:
        return _NOTHING
    own = ~stretch.sounds.tonal & ~stretch.sounds.bang
    rows = [stretch.rows(span, stretch.sounds.voice[span]) for span in spans]
    for span, part in zip(spans, rows, strict=True):
        levels = stretch.levels[span]
        part[:, SPOKEN] = own[span] & (levels > levels[stretch.sounds.voice[span]].max() - _DEPTH)
    places, ends = np.concatenate(spans), np.cumsum(list(map(len, spans))).tolist()
    windows = [each for span, end in zip(spans, ends, strict=True) for each in _windows(end - len(span), end)]

    def audio(start: int, stop: int) -> np.ndarray:
        extra = (start - stop) % _GRAIN_FRAMES
        return stretch.audio(np.arange(places[start] - extra // 2, places[stop - 1] + 1 + (extra + 1) // 2))

    vectors = model.embed([audio(*each) for each in windows]) if model else np.empty((len(windows), 0))
    return Talk(
        stretch.first + places, np.concatenate(rows), np.array(windows), vectors, stretch.band(places)
    )


def joined_talk(parts: Iterable[Talk]) -> Talk:
    if not (parts := [part for part in parts if len(part.rows)]):
        return _NOTHING
    offsets = np.cumsum([0, *(len(part.rows) for part in parts[:-1])])
    return Talk(
        np.concatenate([part.places for part in parts]),
        np.concatenate([part.rows for part in parts]),
        np.concatenate([part.windows + offset for part, offset in zip(parts, offsets, strict=True)]),
        np.concatenate([part.vectors for part in parts]),
        max(parts, key=lambda part: len(part.rows)).band,
    )
