"""Hearing all of a window: in the right language, and again wherever its words leave speech uncovered."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from earwitness.asr.whisper.coverage import find_gaps, merge
from earwitness.asr.whisper.drafting import Draft, write
from earwitness.asr.whisper.engine import FRAMES, Engine, Memory
from earwitness.asr.whisper.windows import SECOND, Window
from earwitness.audio.masks import runs
from earwitness.errors import InputError
from earwitness.transcripts.timed import Segment, Transcript, Word

_NO_SPEECH, _UNSURE = 0.6, -1.0  # Whisper's own thresholds: a probability, and a mean log probability
_SCRAP, _UNSURE_OF_SCRAP = 3 * SECOND, -0.6
_CLEARLY = 6  # times as likely as the usual language, to depart from it
_LANGUAGE_FRAMES = 2 * SECOND  # of speech, that can show a language
_MOST_PASSES = 30  # over one window
_MOST_PROMPT = 200  # tokens; it shares 448 places with the text


@dataclass
class Heard:
    segments: list[Segment] = field(default_factory=list)
    missed: list[tuple[float, float]] = field(default_factory=list)  # seconds of speech that have no text
    votes: Counter[str] = field(default_factory=Counter)  # frames of speech, shared out among languages
    doubtful: Window | None = None  # kept if its language was unclear, as the recording's should then count
    ends: float | None = None  # as in its window
    passes: int = 0  # beyond the first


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
            language = _choose(odds, window, usual)
            if cut := self._change(memory, window, language):
                del memory
                self._add(heard, window[:cut], language)
                return self._add(heard, window[cut:], language)
            heard.votes.update({code: int(window.speech.sum()) * p for code, p in odds.items()})
            sure = odds[language] > _CLEARLY / (1 + _CLEARLY) and window.speech.sum() >= _LANGUAGE_FRAMES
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
        other = next(
            (code for odds in each for code, p in odds.items() if p > 0.5 and code != language), None
        )
        if not other:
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
        codes, tokens = zip(*self.engine.languages.items(), strict=True)
        odds = np.exp(self.engine.first_tokens(memory, spans)[:, tokens], dtype=float)
        return [Counter(dict(zip(codes, (row / row.sum()).tolist(), strict=True))) for row in odds]

    def _cover(self, heard: Heard, window: Window, draft: Draft, language: str, again: bool) -> list[Word]:
        """A draft's words, and those of a new pass over each stretch of speech that they leave out."""
        if not _believed(draft, window, again):
            draft = replace(draft, words=[], attention=draft.attention[:0])
        gaps = find_gaps(window, draft)
        if gaps and not draft.words:  # the same audio would fail in the same way, so try its halves
            gaps = _halves(window)
        if not (gaps or draft.words):
            heard.missed.append(window.speech_times)
        return merge(window, draft, [(gap, self._again(heard, window[gap], language)) for gap in gaps])

    def _again(self, heard: Heard, window: Window, language: str) -> list[Word]:
        heard.passes += 1
        if heard.passes > _MOST_PASSES:
            heard.missed.append(window.speech_times)
            return []
        memory = self._hear(window)
        if not self.language:  # Whisper often passes over speech in another language
            language = _choose(self._languages(memory, [slice(FRAMES)])[0], window, language)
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
        if part.doubtful and _choose(part.votes, part.doubtful, language) != part.segments[0].language
    }
    mended = dict(zip(wrong, listen(list(wrong.values())), strict=True)) if wrong else {}
    parts = [mended.get(i, part) for i, part in enumerate(parts)]
    *segments, last = [segment for part in parts for segment in part.segments] or [Segment(0.0)]
    missed = tuple(span for part in parts for span in part.missed)
    return Transcript((*segments, replace(last, end=ends)), missed or None)


def _believed(draft: Draft, window: Window, again: bool) -> bool:
    """What a first pass left out is often a noise, above all if brief, and Whisper finds words in noise."""
    if not any(word.peaks for word in draft.words):
        return False
    if not again:
        return draft.no_speech <= _NO_SPEECH or draft.mean_log_prob >= _UNSURE
    least = _UNSURE_OF_SCRAP if len(window) < _SCRAP else _UNSURE
    return draft.no_speech <= _NO_SPEECH and draft.mean_log_prob >= least


def _halves(window: Window) -> list[slice]:
    if len(window) < 12 * SECOND:
        return []
    middle = window.pause(len(window) // 3, 2 * len(window) // 3)
    return [half for half in (slice(0, middle), slice(middle, len(window))) if window.speech[half].any()]


def _choose(odds: Counter[str], window: Window, usual: str | None) -> str:
    """The likeliest language; but the `usual` one, unless enough speech clearly shows another."""
    ((language, share),) = odds.most_common(1)
    if not usual or (
        share > max(odds.total() / 2, _CLEARLY * odds[usual]) and window.speech.sum() >= _LANGUAGE_FRAMES
    ):
        return language
    return usual


def _joined(spans: Sequence[slice], speech: np.ndarray) -> list[slice]:
    """Runs of speech, joined until each can show a language."""
    parts: list[slice] = []
    for span in spans:
        short = parts and speech[parts[-1]].sum() < _LANGUAGE_FRAMES
        parts.append(slice(parts.pop().start, span.stop) if short else span)
    return [part for part in parts if speech[part].sum() >= _LANGUAGE_FRAMES]
