"""Recognising with a trained model and a language model."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from earwitness.asr.decoding import Search
from earwitness.asr.pieces import Piece
from earwitness.asr.trained import tdnn
from earwitness.asr.trained.features import measure
from earwitness.asr.trained.model import AcousticModel, load_model
from earwitness.asr.trained.search import Weights, network_of, search
from earwitness.asr.tree import build_tree
from earwitness.audio.features import COURSE
from earwitness.errors import InputError, note
from earwitness.hmm.emissions import Emissions
from earwitness.hmm.graphs import SILENCE
from earwitness.language.arpa import read_arpa
from earwitness.language.lexicon import Lexicon, read_lexicon
from earwitness.language.lookup import automaton
from earwitness.language.ngrams import SPECIAL, NgramModel
from earwitness.language.subwords import TAG, unmark
from earwitness.transcripts.timed import Hypothesis, Segment, Word

# These bring log P(X|W) to the scale of a CTC model's, so that z and q mean the same for both. They were set
# on speech held out of training: (scale of a frame's log-likelihood, log factor for each word).
MIXTURE_WEIGHTS, NETWORK_WEIGHTS = (0.045, -2.6), (0.26, -2.1)
_PRIOR_WEIGHT = 0.5  # of a state's log prior, taken from the network's log posterior
_MIXTURE_SHARE = 0.2  # of the mixtures' log-likelihood, beside the network's; they err in different places
_MARGIN = 10.0  # below the best, in a beam of the usual width
_HYPOTHESES = 50  # for each that `Search.beam` asks for, since here a text has many
_MOST_LOST = 0.5  # of the language model's probability


class TrainedDecoder:
    def __init__(
        self, model: AcousticModel, lm: NgramModel, how: Search, more: Lexicon | None = None
    ) -> None:
        marking, phones = lm.settings.get("marking"), model.phones
        if marking and (phones.lexicon or more):
            raise InputError("a lexicon is of whole words; give a word model, not a sub-word one")
        self.model, self._units = model, [unmark(lm.written(i), marking)[0] for i in range(len(lm.words))]
        listed = replace(phones, lexicon=more or {})
        spellings = {
            unit: listed.known_ways(unit) or phones.known_ways(unit)
            for unit in set(map(str.lower, self._units))
        }
        self._check(lm, spellings)
        scale, word_cost = NETWORK_WEIGHTS if model.network else MIXTURE_WEIGHTS
        share = _MIXTURE_SHARE if model.network else 1
        self._net = network_of(build_tree(lm, phones.names, spellings), model.tying, scale * model.steps)
        width = max(how.beam, 8 * how.nbest)
        margin = _MARGIN * (max(width, Search.beam) / Search.beam) ** 0.25
        pasts = 2 * how.nbest - 1
        self._weights = Weights(
            scale * share, word_cost, float(how.z), math.log(how.q), _HYPOTHESES * width, margin, pasts
        )
        self._lm, self._nbest = automaton(lm), how.nbest

    def _check(self, lm: NgramModel, spellings: Lexicon) -> None:
        tokens = [token for token in range(len(SPECIAL), len(lm.words)) if lm.words[token] != TAG]
        lost = [token for token in tokens if not spellings[self._units[token].lower()]]
        shares = 10 ** lm.log_probs[1 : 1 + len(lm.words)]
        some = " ".join(lm.words[token] for token in sorted(lost, key=lambda token: -shares[token])[:5])
        if shares[lost].sum() > _MOST_LOST * shares[tokens].sum():
            raise InputError(
                f"the recogniser cannot say most words of the language model, such as {some}; "
                "use models of one language"
            )
        if lost:
            note(
                f"{len(lost)} of the language model's words have no pronunciation, so are never heard: {some}"
            )

    def scores(self, samples: np.ndarray) -> Emissions:
        model, frames = self.model, measure(samples)
        scores = model.mixture_scores(frames)
        if model.log_priors is None:
            return scores
        heard = tdnn.log_posteriors(frames, model.network) - np.float32(_PRIOR_WEIGHT * model.log_priors)
        middles = scores.frames.take(tdnn.STRIDE * np.arange(len(heard)) + 1, axis=0, mode="clip")
        return scores._replace(frames=middles, added=heard / np.float32(_MIXTURE_SHARE))

    def decode(self, scores: Emissions, start: float = 0) -> tuple[tuple[Word, ...], tuple[Hypothesis, ...]]:
        """The best words, timed from `start`, and the n-best list."""
        trail, lasts, acoustic = search(scores, self._net, self._lm, self._weights)
        found: dict[str, tuple[tuple[Word, ...], float]] = {}
        for last, score in zip(lasts.tolist(), acoustic.tolist(), strict=True):
            words = self._words(trail, last, len(scores.frames), start)
            found.setdefault(" ".join(word.text for word in words), (words, score))
            if len(found) == self._nbest:
                break
        nbest = tuple(Hypothesis(text, score) for text, (_, score) in found.items())
        return found[nbest[0].text][0], nbest

    def _words(self, trail: np.ndarray, record: int, stop: int, start: float) -> tuple[Word, ...]:
        tree, step = self._net.tree, COURSE.step_seconds * (tdnn.STRIDE if self.model.network else 1)
        words: list[Word] = []  # last first
        while record >= 0:
            record, first, phone, ending = trail[record].tolist()
            if ending >= 0 and tree.closes[ending]:
                words.append(Word("", None, round(start + stop * step, 3)))
            if words and phone != SILENCE:
                unit = self._units[tree.tokens[ending]] if ending >= 0 else ""
                words[-1] = Word(unit + words[-1].text, round(start + first * step, 3), words[-1].end)
            stop = first
        return tuple(words[::-1])

    def recognise(self, piece: Piece, _: None = None) -> Segment:
        """A piece's own samples, since pieces are cut in pauses."""
        return Segment(*piece.span, *self.decode(self.scores(piece.samples[piece.own]), piece.span[0]))


def load_trained(
    name: str, lm: NgramModel | Path | None, how: Search, lexicon: Path | None
) -> TrainedDecoder:
    model = load_model(name)
    if lm is None:
        raise InputError(
            f"{name}: a trained model needs a language model; make one with lm train, and give `lm`"
        )
    return TrainedDecoder(
        model, read_arpa(lm) if isinstance(lm, Path) else lm, how, read_lexicon(lexicon) if lexicon else None
    )
