"""How likely a model finds sentences, counted by the word whatever the model's tokens are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from earwitness.errors import InputError
from earwitness.language.lookup import automaton, token_scores
from earwitness.language.ngrams import END, GAP, GAP_ID, START, UNKNOWN, UNKNOWN_LETTER, NgramModel
from earwitness.language.subwords import Splitter

_BLOCK = 20_000  # sentences


@dataclass(frozen=True)
class Perplexity:
    """Each sentence's end counts as one more word, as in KenLM and SRILM."""

    sentences: int
    words: int
    oov: int  # words that the model cannot write
    oov_rate: float
    log10_probability: float
    perplexity: float  # with each of those scored as <unk>
    perplexity_known: float  # with them left out


class SentenceScorer:
    def __init__(self, model: NgramModel) -> None:
        self._ids, self._lm = model.ids | {GAP: GAP_ID}, automaton(model)
        self._splitter = Splitter(model.settings) if model.settings.get("marking") else None

    def _scores(self, sentences: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """For `<s>`, each word and `</s>` of each sentence in turn: (log10 P, whether it is unknown)."""
        ids, splitter = self._ids, self._splitter
        if splitter is None:
            flat = [ids.get(word, UNKNOWN) for words in sentences for word in ("<s>", *words, "</s>")]
            tokens, starts = np.array(flat, np.int32), np.arange(len(flat))
        else:
            opening, closing = [START, *(ids.get(token, UNKNOWN) for token in splitter.opening)], [END]
            groups = []
            for words in sentences:
                inner = ([ids.get(token, UNKNOWN) for token in splitter.word(word)] for word in words)
                groups += [opening, *inner, closing]
            tokens = np.array([token for group in groups for token in group], np.int32)
            starts = np.cumsum([0, *map(len, groups[:-1])])
        scores = np.add.reduceat(token_scores(self._lm, tokens), starts)
        return scores, np.logical_or.reduceat(tokens == UNKNOWN, starts)

    def log_probs(self, sentences: Sequence[Sequence[str]], spell_unknown: bool = False) -> np.ndarray:
        """Each sentence's log10 P. With `spell_unknown`, unknown words pay by the letter, as in decoding."""
        scores, unknown = self._scores(sentences)
        if spell_unknown:
            scores += (
                UNKNOWN_LETTER * unknown * [len(word) for words in sentences for word in ("", *words, "")]
            )
        return np.add.reduceat(scores, np.cumsum([0, *(len(words) + 2 for words in sentences[:-1])]))

    def perplexity(self, sentences: Iterable[Sequence[str]]) -> Perplexity:
        count, words, oov, total, known = 0, 0, 0, 0.0, 0.0
        sentences = iter(sentences)
        while block := list(islice(sentences, _BLOCK)):
            scores, unknown = self._scores(block)
            count, oov = count + len(block), oov + int(unknown.sum())
            words += sum(len(sentence) - sentence.count(GAP) for sentence in block)
            total, known = total + float(scores.sum()), known + float(scores[~unknown].sum())
        if not words:
            raise InputError("the text has no words to score; give a text with a sentence on each line")
        events = words + count
        whole, part = 10 ** min(-total / events, 300), 10 ** min(-known / (events - oov), 300)
        return Perplexity(count, words, oov, oov / words, total, whole, part)
