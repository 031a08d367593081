"""Comparing a draft's words with where the speech is."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from earwitness.asr.pieces import RATE
from earwitness.asr.whisper.drafting import Draft, DraftWord
from earwitness.asr.whisper.engine import HOP
from earwitness.asr.whisper.windows import SECOND, Window
from earwitness.audio.detection import loud_part, voiced_seconds
from earwitness.transcripts.timed import Word

_REACH = round(1.2 * SECOND)  # frames from where a token is heard to where its word may still sound
_MARGIN = SECOND // 4
_LEAST_VOICE, _WORD_VOICE = (
    0.2,
    0.8,
)  # seconds of pitch: more than in a breath, and about the most in one word
_FAINT = 0.03  # of the window's power
_ATTENDED = 0.3  # of one token's attention


def _edge(window: Window, peak: int, limit: int) -> int:
    """How far towards `limit` the word at `peak` goes: to a pause, or else to a quiet moment."""
    step = 1 if limit > peak else -1
    path = np.arange(peak, limit, step)[:_REACH].clip(max=len(window) - 1)
    if len(pauses := path[~window.speech[path]]):
        return int(pauses[0])
    if len(path) < _REACH:
        return limit
    return window.pause(*sorted([peak + step * SECOND // 5, peak + step * SECOND * 4 // 5]))


def find_gaps(window: Window, draft: Draft) -> list[slice]:
    """The stretches of a voice that no word accounts for. A lone word between two of them is not trusted."""
    gaps: list[slice] = []
    for gap in _wordless(window, draft):
        lone = gaps and sum(gaps[-1].stop <= word.place <= gap.start for word in draft.words) == 1
        merged = lone and gap.stop - gaps[-1].start < 0.9 * len(window)  # each pass must have less to hear
        gaps.append(slice(gaps.pop().start, gap.stop) if merged else gap)
    return gaps


def _wordless(window: Window, draft: Draft) -> Iterator[slice]:
    marks = sorted((peak, sum(map(str.isdigit, word.text))) for word in draft.words for peak in word.peaks)
    for before, after in pairwise([None, *marks, None]):
        low, high = before[0] if before else 0, after[0] if after else len(window)
        start, stop = _edge(window, low, high) if before else low, _edge(window, high, low) if after else high
        if not len(inside := start + np.flatnonzero(window.speech[start:stop])):
            continue
        gap = slice(max(start, int(inside[0]) - _MARGIN), min(stop, int(inside[-1]) + _MARGIN))
        powers = window.frames.var(axis=1)
        # A faint sound is often the background, and one that a token listened to is often that token's word.
        faint = powers[gap].max() < _FAINT * np.quantile(powers, 0.95)
        doubtful = faint or draft.attention[:, gap].sum(axis=1).max(initial=0) > _ATTENDED
        digits = sum(mark[1] for mark in (before, after) if mark)  # one token may be a word for each
        if voiced_seconds(window[gap].samples) >= max(_LEAST_VOICE, _WORD_VOICE * max(doubtful, digits - 1)):
            yield gap


def timed(window: Window, word: DraftWord, gaps: list[slice]) -> Word:
    """A word with its times in the recording, clear of the gaps."""
    start, stop = word.start, word.stop
    if word.peaks:
        start = max(start, word.peaks[0] - _REACH, *(g.stop for g in gaps if g.stop <= word.peaks[0]))
        stop = min(stop, word.peaks[-1] + _REACH, *(g.start for g in gaps if g.start >= word.peaks[-1]))
    if start < stop:
        start, stop = (sample // HOP for sample in loud_part(window.samples, RATE, start * HOP, stop * HOP))
    return Word(word.text, *window.times(start, stop), confidence=word.confidence, joined=word.joined or None)
