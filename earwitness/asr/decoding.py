"""From a CTC model's frames to words: the likeliest path, or a search with a language model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from earwitness.asr.alphabet import check_letters
from earwitness.asr.spellings import Spellings, with_homophones
from earwitness.asr.tree import SPACE, build_tree
from earwitness.errors import InputError
from earwitness.language.lexicon import Lexicon
from earwitness.language.ngrams import UNKNOWN, NgramModel
from earwitness.transcripts.timed import Hypothesis, Word

MARGIN = 14.0  # natural logs below the best at which a hypothesis is dropped, in a beam of the usual width


@dataclass(frozen=True)
class Search:
    """The weights in log P(X|W) + z log P(W) + |W| log q, and how hard to look for its maximum."""

    z: float = 0.6
    q: float = 7.0
    beam: int = 32  # hypotheses kept at each frame
    nbest: int = 1


def path_words(
    path: np.ndarray, alphabet: Sequence[str], start: float, step: float, log_probs: np.ndarray | None = None
) -> tuple[Word, ...]:
    """The words that a symbol for each frame spells. Frame i begins at `start + i * step`.

    Given the frames, a word's confidence is the geometric mean of its letters' probabilities in them.
    """
    frames = np.flatnonzero(path)  # the blank is symbol 0
    repeats = np.diff(path, prepend=0)[frames] == 0
    scores = np.zeros(len(frames)) if log_probs is None else log_probs[frames, path[frames]].clip(max=0)
    marks = zip(frames.tolist(), path[frames].tolist(), repeats.tolist(), scores.tolist(), strict=True)
    words = []
    for is_space, group in groupby(marks, lambda mark: mark[1] == SPACE):
        if not is_space:
            run = list(group)
            text = "".join(alphabet[symbol] for _, symbol, repeat, _ in run if not repeat)
            sure = None if log_probs is None else round(math.exp(sum(m[3] for m in run) / len(run)), 3)
            words.append(Word(text, start + run[0][0] * step, start + (run[-1][0] + 1) * step, None, sure))
    return tuple(words)


class Decoder:
    """A language model made ready for one alphabet: the blank "", the space " ", then the letters."""

    def __init__(
        self,
        model: NgramModel,
        alphabet: Sequence[str],
        search: Search,
        spellings: Spellings | None = None,
        lexicon: Lexicon | None = None,
    ) -> None:
        from earwitness.language.lookup import automaton

        spellings = spellings or {}
        if (spellings or lexicon) and model.settings.get("marking"):
            raise InputError(
                "spellings and lexicons are of whole words; give a word model, not a sub-word one"
            )
        if lexicon:
            spellings = with_homophones(spellings, lexicon, model.words)
        check_letters(model, alphabet, spellings)
        self.alphabet, self.search = alphabet, search
        self._tree, self._lm = build_tree(model, alphabet, spellings), automaton(model)
        self._respelt = None if model.settings.get("marking") else model.written

    def decode(
        self, log_probs: np.ndarray, start: float = 0, step: float = 1
    ) -> tuple[tuple[Word, ...], tuple[Hypothesis, ...]]:
        """(frames, symbols) natural logs -> the best words, timed as by `path_words`, and the n-best list."""
        from earwitness.asr import beam

        how = self.search
        width = max(how.beam, 8 * how.nbest)
        margin = MARGIN * (max(width, Search.beam) / Search.beam) ** 0.25
        settings = beam.Limits(float(how.z), math.log(how.q), width, margin, how.nbest)
        log_probs = np.ascontiguousarray(log_probs, np.float32)
        paths, scores = beam.search(log_probs, self._tree, self._lm, settings)
        found: dict[str, tuple[tuple[Word, ...], float]] = {}
        for path, score in zip(paths, scores.tolist(), strict=True):
            if len(found) < how.nbest:  # sub-words can spell one text in several ways
                words = self._words(path, start, step, log_probs)
                found.setdefault(" ".join(word.text for word in words), (words, score))
        nbest = tuple(Hypothesis(text, score) for text, (_, score) in found.items())
        return found[nbest[0].text][0], nbest

    def _words(self, path: np.ndarray, start: float, step: float, log_probs: np.ndarray) -> tuple[Word, ...]:
        symbols, closed = path.T
        words = path_words(symbols[:-1], self.alphabet, start, step, log_probs)
        if self._respelt is None:
            return words
        return tuple(
            word if token == UNKNOWN else replace(word, text=self._respelt(token))
            for word, token in zip(words, closed[closed >= 0].tolist(), strict=True)
        )
