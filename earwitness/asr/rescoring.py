"""Re-ranking n-best lists by log P(X|W) + z log P(W) + |W| log q, and tuning z and q."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from earwitness.asr.decoding import Search
from earwitness.corpus.references import match_references
from earwitness.errors import InputError
from earwitness.language.cleaning import said_words
from earwitness.language.ngrams import NgramModel
from earwitness.language.perplexity import SentenceScorer
from earwitness.scoring.alignment import align
from earwitness.text.normalize import Normalizer
from earwitness.transcripts.nbest import Lists
from earwitness.transcripts.timed import Transcript, segment_of

_Z = np.arange(0, 31) / 10
_Q = [float(f"{q:.2g}") for q in np.exp(np.arange(-8, 21) / 2)]  # short, so that they can be typed


@dataclass(frozen=True)
class Tuning:
    z: float
    q: float
    words: int  # of the references
    errors_before: int  # of the lists' own first choices
    errors: int


class Rescorer:
    def __init__(self, lists: Lists, model: NgramModel) -> None:
        self.lists, self._language = lists, model.settings.get("language", "en")
        hypotheses = [entry for clip in lists.values() for segment in clip for entry in segment]
        sentences = [entry.text.split() for entry in hypotheses]
        language = SentenceScorer(model).log_probs(sentences, spell_unknown=True) * math.log(10)
        terms = np.array([[entry.acoustic for entry in hypotheses], language, list(map(len, sentences))])
        ends = np.cumsum([len(segment) for clip in lists.values() for segment in clip])
        parts = iter(np.split(terms, ends, axis=1))
        self._terms = {name: [next(parts) for _ in clip] for name, clip in lists.items()}  # each (3, n)

    def _choices(self, name: str, weights: np.ndarray) -> list[tuple[int, ...]]:
        """For each row of (1, z, log q), the best entry of each of a clip's lists."""
        best = [(weights @ terms).argmax(axis=1).tolist() for terms in self._terms[name]]
        return list(zip(*best, strict=True)) or [()] * len(weights)

    def _text(self, name: str, choice: tuple[int, ...]) -> str:
        texts = (segment[i].text for segment, i in zip(self.lists[name], choice, strict=True))
        return " ".join(filter(None, texts))

    def transcripts(self, z: float = Search.z, q: float = Search.q) -> dict[str, Transcript]:
        """Each clip's best words, which have no times."""
        weights = np.array([[1, z, math.log(q)]])
        texts = {name: self._text(name, self._choices(name, weights)[0]) for name in self.lists}
        return {name: Transcript((segment_of(text),)) for name, text in texts.items()}

    def tune_on(self, reference: Path) -> Tuning:
        """`tune` on a transcript file or a corpus, in the words of the model's language."""
        tuning = self.tune(match_references(self.lists, reference), said_words(self._language))
        if not tuning.words:
            raise InputError(f"{reference}: has no words for these clips; write <id> <text> lines")
        return tuning

    def tune(self, references: Mapping[str, str], words: Normalizer) -> Tuning:
        """Of the grid's points with the fewest errors on the references, the one nearest the defaults."""
        grid = list(product(_Z, _Q))
        weights = np.array([(1, z, math.log(q)) for z, q in grid])
        errors, before, total = np.zeros(len(grid), int), 0, 0
        for name in self.lists.keys() & references.keys():
            said, choices = words(references[name]), self._choices(name, weights)
            first = (0,) * len(self.lists[name])
            cost = {
                choice: len(align(said, words(self._text(name, choice))).edits)
                for choice in {*choices, first}
            }
            errors += list(map(cost.__getitem__, choices))
            before, total = before + cost[first], total + len(said)
        # A short reference leaves many points equal, and most of those are bad on other speech.
        distances = (((weights[:, 1:] - (Search.z, math.log(Search.q))) * (5, 1)) ** 2).sum(axis=1)
        best = np.lexsort([distances, errors])[0]
        return Tuning(float(grid[best][0]), grid[best][1], total, before, int(errors[best]))
