"""One greedy pass over a window: its words, where each was heard, and how sure it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from earwitness.asr.whisper.engine import Engine, Memory, Reading
from earwitness.text.standard import is_unspaced

_LEAST_LOOP = 8  # tokens in a repeated stretch before it is looked into
_LEAST_PACE = 0.7  # frames a token; the scripts with most tokens take twice this
_REPLACEMENT = "\ufffd"  # what the bytes of part of a character decode to


@dataclass(frozen=True)
class DraftWord:
    """Positions are frames of the window."""

    text: str
    joined: bool  # to the word before, with no space
    confidence: float
    start: int
    stop: int
    peaks: tuple[int, ...]  # where each token that has a sound was listened to most

    @property
    def place(self) -> int:
        return self.peaks[0] if self.peaks else self.start


@dataclass(frozen=True)
class Draft:
    words: list[DraftWord]
    no_speech: float  # Whisper's own probability that nobody spoke
    mean_log_prob: float
    attention: np.ndarray  # (tokens, frames): the share of each token's that each frame got


def stalled(tokens: Sequence[int], peaks: Sequence[int]) -> int | None:
    """How many tokens to keep, if they end in repeats that did not move on through the audio.

    So a loop is told from speech that really repeats, in any script and whether or not it would end.
    """
    for period in range(1, len(tokens) // 2 + 1):
        size = max(period, _LEAST_LOOP - period)  # tokens that must equal those a period earlier
        if size + period <= len(tokens) and tokens[-size:] == tokens[-size - period : -period]:
            moves = np.subtract(peaks[-size:], peaks[-size - period : -period])
            if np.median(moves) < _LEAST_PACE * period:
                return len(tokens) - size
    return None


def monotonic_starts(affinity: np.ndarray) -> list[int]:
    """(tokens, frames) -> each token's first frame, in the monotonic split with the most affinity."""
    sums = np.pad(affinity.cumsum(axis=1), ((0, 0), (1, 0)))
    best, gains = np.zeros(sums.shape[1]), []  # the frames before the first token are nobody's
    for row in sums:
        gains.append(best - row)
        best = np.maximum.accumulate(gains[-1]) + row
    starts = [affinity.shape[1]]
    for gain in reversed(gains):
        starts.append(int(gain[: starts[-1] + 1].argmax()))
    return starts[:0:-1]


def _word_spans(engine: Engine, tokens: list[int]) -> Iterator[tuple[str, int, int]]:
    """Each word, with any space before it, and its tokens. Without spaces, a token of letters is a word."""
    units, start = [], 0  # runs of tokens that spell whole characters
    for stop in range(1, len(tokens) + 1):
        text = engine.tokenizer.decode(tokens[start:stop])
        if not text.endswith(_REPLACEMENT) or stop - start > 8:
            units.append((text.replace(_REPLACEMENT, ""), start))
            start = stop
    words: list[tuple[str, int]] = []
    for text, first in units:
        loose = words and text[:1].isalnum() and any(map(is_unspaced, words[-1][0][-2:] + text[0]))
        if not words or (words[-1][0].strip() and (text[:1].isspace() or loose)):
            words.append((text, first))
        else:
            words[-1] = words[-1][0] + text, words[-1][1]
    for (text, first), (_, stop) in pairwise([*words, ("", start)]):
        if text.strip():
            yield text, first, stop


def write(engine: Engine, memory: Memory, frames: int, language: str, prompt: Sequence[int]) -> Draft:
    """Out of room or in a loop, it stops early. The speech that is then left is for the caller to find."""
    reading, end = Reading(engine, memory), engine.token("endoftext")
    task = [engine.languages[language], engine.token("transcribe")] if engine.languages else []
    opening = [*prompt, engine.token("startoftranscript"), *task, engine.token("notimestamps")]
    (first, scores), listened = reading.read(opening, [len(prompt), -1])
    scores[[end, engine.tokenizer.token_to_id("Ġ")]] = -np.inf  # it must write something, and not a space
    tokens: list[int] = []
    log_probs, peaks, attention, ended = [], [], [], False
    while reading.length < engine.settings["positions"]:
        scores[engine.settings["suppressed"]] = -np.inf
        token = int(scores[: end + 1].argmax())  # the later tokens are not text
        attention.append(listened[:, :frames])
        log_probs.append(float(scores[token]))
        if ended := token == end:
            break
        tokens.append(token)
        peaks.append(int(attention[-1].sum(axis=0).argmax()))
        if kept := stalled(tokens, peaks):
            del tokens[kept:], log_probs[kept:], attention[kept + 1 :]
            ended = True
            break
        (scores,), listened = reading.read([token])

    heard = np.array(attention)  # (tokens and what followed them, heads, frames)
    standard = (heard - heard.mean(axis=0)) / (heard.std(axis=0) + 1e-9)
    starts = [*monotonic_starts(standard.mean(axis=1)), frames]
    strength, sounding, words = heard.sum(axis=1), [], list[DraftWord]()
    for text, i, j in _word_spans(engine, tokens):
        sounds = [t for t in range(i, j) if _has_sound(engine.tokenizer.decode([tokens[t]]))]
        sounding += sounds
        spans = [(min(starts[t], frames - 1), starts[t + 1]) for t in sounds]
        own = tuple(
            a + int(strength[t, a : max(b, a + 1)].argmax()) for t, (a, b) in zip(sounds, spans, strict=True)
        )
        confidence = float(
            np.exp(sum(log_probs[t] for t in sounds or range(i, j)) / len(sounds or range(i, j)))
        )
        joined = not text[0].isspace() and (bool(words) or is_unspaced(text[0]))
        words.append(
            DraftWord(
                " ".join(text.split()), joined, confidence, starts[i], starts[(sounds or [i])[-1] + 1], own
            )
        )
    no_speech = float(np.exp(first[engine.token("notimestamps") - 1]))
    return Draft(
        words if ended else words[:-1], no_speech, float(np.mean(log_probs)), heard.mean(axis=1)[sounding]
    )


def _has_sound(text: str) -> bool:
    return any(character.isalnum() or character in _REPLACEMENT + "%$€£&" for character in text)
