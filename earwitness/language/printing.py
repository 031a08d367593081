"""The n-gram lines of an ARPA file, as bytes. Python's formatting would take longer than all of training."""

from collections.abc import Iterator

import numpy as np

from earwitness.jit import borrowing, kernel
from earwitness.language.ngrams import NgramModel
from earwitness.workers import LOCAL

_LINES = 1 << 15  # in a task
_NUMBER_BYTES = 12  # at most, as in -99.000000, with what follows it
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"


def lines(model: NgramModel, order: int) -> Iterator[np.ndarray]:
    spelt = [word.encode(errors="replace") for word in model.words]
    letters, bounds = np.frombuffer(b"".join(spelt), np.uint8), np.cumsum([0, *map(len, spelt)])
    first, stop = (1 + sum(model.sizes[:n]) for n in (order - 1, order))

    def block(start: int) -> np.ndarray:
        span = slice(start, min(start + _LINES, stop))
        nodes, words = np.arange(span.start, span.stop), np.empty((span.stop - start, order), np.int64)
        for place in range(order)[::-1]:
            nodes, words[:, place] = np.divmod(model.keys[nodes], len(spelt))
        room = (bounds[words + 1] - bounds[words] + 1).sum() + 2 * _NUMBER_BYTES * len(words)
        text, backoffs = np.empty(room, np.uint8), model.backoffs[span if order < model.order else slice(0)]
        return text[: _print(words, model.log_probs[span], backoffs, letters, bounds, text)]

    return LOCAL.map(block, range(first, stop, _LINES))


@borrowing
def _number(value: float, text: np.ndarray, at: int) -> int:
    """Write it to six places, and return where it ends."""
    millionths = int(np.rint(min(abs(value), 99.999999) * 1e6))
    if value < 0 and millionths:
        text[at] = _MINUS
        at += 1
    end = at + 8 + (millionths >= 10**7)
    for place in range(end - 1, at - 1, -1):
        if place == end - 7:
            text[place] = _POINT
        else:
            text[place] = _ZERO + millionths % 10
            millionths //= 10
    return end


@kernel
def _print(
    words: np.ndarray,
    log_probs: np.ndarray,
    backoffs: np.ndarray,
    letters: np.ndarray,
    bounds: np.ndarray,
    text: np.ndarray,
) -> int:
    at = 0
    for line in range(len(words)):
        at = _number(log_probs[line], text, at)
        for place in range(words.shape[1]):
            text[at] = _SPACE if place else _TAB
            at += 1
            for letter in range(bounds[words[line, place]], bounds[words[line, place] + 1]):
                text[at] = letters[letter]
                at += 1
        if len(backoffs):
            text[at] = _TAB
            at = _number(backoffs[line], text, at + 1)
        text[at] = _NEWLINE
        at += 1
    return at
