"""Hearing all of a window: in the right language, and again wherever its words leave speech uncovered."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter

import numpy as np

from earwitness.asr.whisper.coverage import find_gaps, timed
from earwitness.asr.whisper.drafting import Draft, write
from earwitness.asr.whisper.engine import FRAMES, Engine, Memory
from earwitness.asr.whisper.windows import SECOND, Window
from earwitness.audio.detection import runs
from earwitness.errors import InputError
from earwitness.text.normalize import headwords
from earwitness.transcripts.timed import Segment, Transcript, Word, text_of

_NO_SPEECH, _UNSURE = 0.6, -1.0  # Whisper's own thresholds: a probability, and a mean log probability
_SCRAP, _UNSURE_OF_SCRAP = 3 * SECOND, -0.6
_SURE = 0.8  # of a language, to depart from the rest of the recording's
_LANGUAGE_FRAMES = 2 * SECOND  # of speech, that can show a language
_MOST_PROMPT = 200  # tokens; it shares 448 places with the text


@dataclass
class Heard:
    segments: list[Segment] = field(default_factory=list)
    missed: list[tuple[float, float]] = field(default_factory=list)  # seconds of speech that have no text
    votes: Counter[str] = field(default_factory=Counter)  # frames of speech, shared out among languages
    doubtful: Window | None = None  # kept if its language was unclear, as the recording's should then count
    ends: float | None = None  # as in its window


class Listener:
    def __init__(self, engine: Engine, language: str | None, prompt: str | None) -> None:
        self.engine, self.language, self.prompt = engine, engine.settings["language"], []
        if language:
            self.language = engine.settings["codes"].get(
                language, language.replace("_", "-").partition("-")[0]
            )
        if self.language not in (None, *(engine.languages or ["en"])):
            known = "a code such as en, de or lv" if engine.languages else "a multilingual model"
            raise InputError(f"this Whisper model has no language {self.language!r}; give {known}")
        if prompt and prompt.strip():
            tokens = engine.tokenizer.encode(f" {prompt.strip()}", add_special_tokens=False).ids
            if len(tokens) > _MOST_PROMPT:
                raise InputError(f"the prompt has {len(tokens)} tokens, and {_MOST_PROMPT} fit; shorten it")
            self.prompt = [engine.token("startofprev"), *(t for t in tokens if t < engine.token("endoftext"))]

    def listen(self, window: Window) -> Heard:
        heard = Heard(ends=window.ends)
        if window.speech.any():
            self._add(heard, window, window.language)
        return heard

    def _add(self, heard: Heard, window: Window, usual: str | None) -> None:
        """Add a segment for each language in the window. The `usual` one counts unless another is clear."""
        memory, language = self._hear(window), self.language
        if not language:
            (odds,) = self._languages(memory, [slice(FRAMES)])
            language, sure = _likeliest(odds, window, usual)
            if cut := self._change(memory, window, language):
                del memory
                self._add(heard, window[:cut], language)
                return self._add(heard, window[cut:], language)
            heard.votes.update({code: int(window.speech.sum()) * p for code, p in odds.items()})
            heard.doubtful = None if sure or usual else window
        draft = write(self.engine, memory, len(window), language, self.prompt)
        del memory
        words = self._cover(heard, window, draft, language, again=False)
        heard.segments.append(Segment(*window.times(0, len(window)), tuple(words), language=language))

    def _change(self, memory: Memory, window: Window, language: str) -> int | None:
        """The pause at which the language changes, if some part of the window seems to be in another."""
        spans = runs(window.speech)
        parts = _joined(spans, window.speech)
        each = self._languages(memory, parts) if len(spans) > 1 and parts else []
        if not (
            other := next((c for odds in each for c, p in odds.items() if p > 0.5 and c != language), None)
        ):
            return None
        leanings = [
            (span.stop - span.start) * (odds[other] - odds[language])
            for span, odds in zip(spans, self._languages(memory, spans), strict=True)
        ]
        before = np.cumsum(leanings)[:-1]
        after = int(np.abs(2 * before - sum(leanings)).argmax())
        return window.pause(spans[after].stop, spans[after + 1].start)

    def _hear(self, window: Window) -> Memory:
        """A quiet voice is turned up, or Whisper takes it for the background."""
        return self.engine.hear(window.samples * np.float32(max(1, 0.25 / np.abs(window.frames).max())))

    def _languages(self, memory: Memory, spans: Sequence[slice]) -> list[Counter[str]]:
        odds = np.exp(
            self.engine.first_tokens(memory, spans)[:, list(self.engine.languages.values())], dtype=float
        )
        return [
            Counter(dict(zip(self.engine.languages, (row / row.sum()).tolist(), strict=True))) for row in odds
        ]

    def _cover(self, heard: Heard, window: Window, draft: Draft, language: str, again: bool) -> list[Word]:
        """A draft's words, and those of a new pass over each stretch of speech that they leave out."""
        if not _believed(draft, window, again):
            draft = replace(draft, words=[], attention=draft.attention[:0])
        gaps = find_gaps(window, draft)
        if (
            gaps and not draft.words
        ):  # the same audio would fail in the same way, so only halves are worth a try
            if len(window) < 12 * SECOND:
                heard.missed.append(window.times(gaps[0].start, gaps[-1].stop))
                return []
            middle = window.pause(len(window) // 3, 2 * len(window) // 3)
            gaps = [
                half for half in (slice(0, middle), slice(middle, len(window))) if window.speech[half].any()
            ]
        if not (gaps or draft.words or again):  # too short to have much of a voice, but perhaps a word
            heard.missed.append(window.times(*np.flatnonzero(window.speech)[[0, -1]]))
        found = [(gap.start, self._again(heard, window[gap], language)) for gap in gaps]
        for word in draft.words:
            if not (around := [i for i, gap in enumerate(gaps) if gap.start < word.place < gap.stop]):
                found.append((word.place, [timed(window, word, gaps)]))
            elif not _has(
                found[around[0]][1], word.text
            ):  # it was listened for early, and belongs after the gap
                stop = gaps[around[0]].stop
                found.append((stop, [timed(window, replace(word, start=stop, stop=stop, peaks=()), gaps)]))
        return [word for _, words in sorted(found, key=itemgetter(0)) for word in words]

    def _again(self, heard: Heard, window: Window, language: str) -> list[Word]:
        memory = self._hear(window)
        if not self.language:  # Whisper often passes over speech in another language
            language, _ = _likeliest(self._languages(memory, [slice(FRAMES)])[0], window, language)
        draft = write(self.engine, memory, len(window), language, self.prompt)
        del memory
        return self._cover(heard, window, draft, language, again=True)


def settle(parts: list[Heard], listen: Callable[[list[Window]], Iterable[Heard]]) -> Transcript:
    """A recording's transcript. A window of unclear language is heard again if the recording's is another."""
    votes, ends = sum((part.votes for part in parts), Counter()), parts[-1].ends
    language = max(votes, key=votes.__getitem__, default=None)
    wrong = {
        i: replace(part.doubtful, language=language)
        for i, part in enumerate(parts)
        if part.doubtful and part.segments[0].language != language
    }
    mended = dict(zip(wrong, listen(list(wrong.values())), strict=True)) if wrong else {}
    parts = [mended.get(i, part) for i, part in enumerate(parts)]
    *segments, last = [segment for part in parts for segment in part.segments] or [Segment(0.0)]
    missed = tuple(span for part in parts for span in part.missed)
    return Transcript((*segments, replace(last, end=ends)), missed or None)


def _believed(draft: Draft, window: Window, again: bool) -> bool:
    """What a first pass left out is often a noise, above all if it is brief, and Whisper finds words in it."""
    if not any(word.peaks for word in draft.words):
        return False
    if not again:
        return draft.no_speech <= _NO_SPEECH or draft.mean_log_prob >= _UNSURE
    least = _UNSURE_OF_SCRAP if len(window) < _SCRAP else _UNSURE
    return draft.no_speech <= _NO_SPEECH and draft.mean_log_prob >= least


def _has(words: Sequence[Word], text: str) -> bool:
    split = headwords(None)
    return set(split(text)) <= set(split(text_of(words)))


def _likeliest(odds: Counter[str], window: Window, usual: str | None) -> tuple[str, bool]:
    """The language to write in, and whether the speech shows it clearly."""
    ((language, share),) = odds.most_common(1)
    sure = share > _SURE and bool(window.speech.sum() >= _LANGUAGE_FRAMES)
    return language if sure or not usual else usual, sure


def _joined(spans: Sequence[slice], speech: np.ndarray) -> list[slice]:
    """Runs of speech, joined until each can show a language."""
    parts: list[slice] = []
    for span in spans:
        short = parts and speech[parts[-1]].sum() < _LANGUAGE_FRAMES
        parts.append(slice(parts.pop().start, span.stop) if short else span)
    return [part for part in parts if speech[part].sum() >= _LANGUAGE_FRAMES]
