"""Comparing a draft's words with where the speech is."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from operator import itemgetter

import numpy as np

from earwitness.asr.pieces import RATE
from earwitness.asr.whisper.drafting import Draft, DraftWord
from earwitness.asr.whisper.engine import HOP
from earwitness.asr.whisper.windows import SECOND, Window
from earwitness.audio.detection import loud_part, voiced_seconds
from earwitness.text.normalize import headwords
from earwitness.transcripts.timed import Word, text_of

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
    return [gap for gap in gaps if not draft.words or gap.stop - gap.start < len(window) - _MARGIN]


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


def _timed(window: Window, word: DraftWord, draft: Draft, gaps: list[slice]) -> Word:
    """A word with its times in the recording. It reaches to any pause beside it, and into no gap."""
    start, stop = word.start, word.stop
    if word.peaks:
        first, last = word.peaks[0], word.peaks[-1]
        others = [peak for other in draft.words if other is not word for peak in other.peaks]
        before = max((peak for peak in others if peak <= first), default=0)
        after = min((peak for peak in others if peak >= last), default=len(window))
        start = max((i for i in range(before, first) if not window.speech[i]), default=start)
        stop = min((i for i in range(last + 1, after) if not window.speech[i]), default=stop)
        start = max(start, first - _REACH, *(g.stop for g in gaps if g.stop <= first))
        stop = min(stop, last + _REACH, *(g.start for g in gaps if g.start >= last))
    if start < stop:
        start, stop = (sample // HOP for sample in loud_part(window.samples, RATE, start * HOP, stop * HOP))
    return Word(word.text, *window.times(start, stop), confidence=word.confidence, joined=word.joined or None)


def merge(window: Window, draft: Draft, mended: list[tuple[slice, list[Word]]]) -> list[Word]:
    """A draft's words and those that were found in its gaps, in order."""
    gaps, split = [gap for gap, _ in mended], headwords(None)
    found = [(gap.start, words) for gap, words in mended]
    for word in draft.words:
        gap, rivals = next((each for each in mended if each[0].start < word.place < each[0].stop), (None, []))
        if not gap:
            found.append((word.place, [_timed(window, word, draft, gaps)]))
        elif not set(split(word.text)) <= set(split(text_of(rivals))):
            # It was listened for too early, and belongs after the gap.
            found.append(
                (gap.stop, [_timed(window, replace(word, start=gap.stop, stop=0, peaks=()), draft, gaps)])
            )
    return [word for _, words in sorted(found, key=itemgetter(0)) for word in words]
