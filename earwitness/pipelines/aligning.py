"""The time of each word of a known text, in a recording of any length.

A long recording is first recognised, leaning to its text. Where the two agree it is cut into parts, and each
part is then aligned by force. So a passage that one side lacks spoils no times but its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earwitness.asr.pieces import LONGEST, RATE
from earwitness.asr.recogniser import WAV2VEC2, is_trained, language_of
from earwitness.audio.blocks import excerpts
from earwitness.audio.reading import audio_info, stream_audio
from earwitness.audio.sources import Source, name_of
from earwitness.errors import InputError, note, notes
from earwitness.language.cleaning import said_words
from earwitness.pipelines.harvest import agreeing_runs, biased_recogniser, in_passages
from earwitness.pipelines.harvest_files import split_tokens
from earwitness.transcripts.textgrid import Interval
from earwitness.transcripts.timed import Segment, Transcript, Word
from earwitness.workers import LOCAL, Workers

_PART_SECONDS = 10  # a part ends at the first pause after this, or at any agreed word after twice this
_PAUSE, _MARGIN = 0.15, 0.3  # seconds
_SLIP = 8  # words by which the two sides may differ between agreed runs, and still be aligned through
_ANCHOR = 8  # words that agree beyond chance
_LONGEST_PART = 2 * LONGEST // RATE  # seconds

Span = tuple[float, float]


@dataclass(frozen=True)
class TimedText:
    """A text aligned to its recording. Its words are as they were written, punctuation and all."""

    transcript: Transcript
    phones: list[Interval]  # from a trained model
    doubts: list[Span]  # where text and audio disagree, so the times are guesses


class _Part(NamedTuple):
    first: int  # word
    stop: int
    start: float  # seconds
    end: float
    agreed: bool = True


def _parts(written: Sequence[str], heard: Sequence[Word], seconds: float) -> Iterator[_Part]:
    runs = in_passages(agreeing_runs(written, [word.text for word in heard]), min(_ANCHOR, len(written) / 2))
    times = [(0.0, 0.0), *(word.span for word in heard), (seconds, seconds)]  # heard word j is at j + 1
    cuts, after = [(0, 0.0, True)], (0, 0)  # each with whether what comes before it agrees
    for i, j, size in [*runs, (len(written), len(heard), 0)]:
        if (
            max(i - after[0], j - after[1]) >= _SLIP
            or times[j + 1][0] - times[after[1]][1] > _LONGEST_PART / 3
        ):
            left, right = times[after[1] : after[1] + 2], times[j : j + 2]
            start = min(left[0][1] + _MARGIN, (left[0][1] + left[1][0]) / 2) if after[0] else 0
            end = max(right[1][0] - _MARGIN, (right[0][1] + right[1][0]) / 2) if size else seconds
            cuts += [(after[0], start, True), (i, end, (i, j) == after)]
        for k in range(1, size):
            (_, end), (start, _) = times[j + k : j + k + 2]
            if end - cuts[-1][1] > _PART_SECONDS * (1 + (start - end < _PAUSE)):
                cuts.append((i + k, (start + end) / 2, True))
        after = i + size, j + size
    for (first, start, _), (stop, end, agreed) in pairwise([*cuts, (len(written), seconds, True)]):
        if first < stop or not agreed:
            yield _Part(first, stop, start, max(start, end), agreed)


def _timed(
    model: str, task: tuple[_Part, Sequence[str], np.ndarray]
) -> tuple[list[Span], list[Interval], list[Span]]:
    from earwitness.asr.forcing import force

    part, words, samples = task
    if not (words and (found := force(model, samples, words))):
        edges = np.linspace(part.start, part.end, len(words) + 1).tolist()
        return list(pairwise(edges)), [], [(part.start, part.end)]
    spans, doubts = (
        [(a + part.start, b + part.start) for a, b in each] for each in (found.words, found.doubts)
    )
    phones = [(round(a + part.start, 3), round(b + part.start, 3), name) for a, b, name in found.phones]
    return spans, phones, doubts if part.agreed or not doubts else [(part.start, part.end)]


def _joined(spans: Sequence[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        start = joined.pop()[0] if joined and start - joined[-1][1] < 1 else start
        joined.append((round(start, 2), round(end, 2)))
    return joined


def align_text(
    recording: Source,
    text: str | Sequence[str],
    model: str | Path = WAV2VEC2,
    language: str | None = None,
    workers: Workers = LOCAL,
) -> TimedText:
    """Time a text's words, with a model from `train_recogniser` or a pretrained CTC one."""
    model, tokens = str(model), split_tokens([text]) if isinstance(text, str) else list(text)
    spelt = list(map(said_words(language_of(model, language)), tokens))
    written, seconds = [word for words in spelt for word in words], audio_info(recording).seconds
    if not written:
        raise InputError(f"{name_of(recording)}: its text has no words; give what is said in it")
    parts = [_Part(0, len(written), 0, seconds)]
    if seconds > LONGEST / RATE:
        with notes():  # they are of this rough pass, not of the result
            heard = biased_recogniser(model, written).transcribe(recording, workers).words
        parts = list(_parts(written, heard, seconds))
    wanted = [(p.start, p.end if p.end - p.start <= _LONGEST_PART else p.start) for p in parts]
    clips = excerpts(stream_audio(recording, RATE), [(round(a * RATE), round(b * RATE)) for a, b in wanted])
    tasks = ((part, written[part.first : part.stop], clip) for part, clip in zip(parts, clips, strict=True))
    pool = workers if len(parts) > 1 else Workers(1)
    spans, phones, doubts = (
        [x for part in each for x in part]
        for each in zip(*pool.map(partial(_timed, model), tasks, "aligning"), strict=True)
    )
    words = []
    for token, (first, stop) in zip(tokens, pairwise([0, *accumulate(map(len, spelt))]), strict=True):
        end = spans[stop - 1][1] if stop else spans[0][0]  # a dash or a bullet takes no time
        start = spans[first][0] if first < stop else end
        words.append(Word(token, round(min(start, seconds), 3), round(min(end, seconds), 3)))
    if is_trained(model):
        _note_unknown(model, written, name_of(recording))
    return TimedText(Transcript((Segment(0.0, round(seconds, 3), tuple(words)),)), phones, _joined(doubts))


def _note_unknown(model: str, written: Sequence[str], name: str) -> None:
    from earwitness.asr.trained.model import load_model

    if lacking := load_model(model).phones.lacking(written):
        some = " ".join(list(lacking)[:5])
        note(f"{name}: {len(lacking)} words have no pronunciation, so their times are rough: {some}")
