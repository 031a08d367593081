"""Recognisers that give each frame a letter or a blank: wav2vec2, HuBERT, WavLM and their kin."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from earwitness.asr.alphabet import UnwritableError, alphabet_of, check_language, read_symbols
from earwitness.asr.convolutions import speed_up
from earwitness.asr.decoding import Decoder, Search, path_words
from earwitness.asr.network import load_network, one_core
from earwitness.asr.pieces import RATE, Piece, stretches
from earwitness.asr.spellings import read_spellings
from earwitness.asr.tree import SPACE
from earwitness.errors import InputError
from earwitness.language.arpa import read_arpa
from earwitness.language.cleaning import FOREIGN
from earwitness.language.lexicon import read_lexicon
from earwitness.language.ngrams import NgramModel
from earwitness.pretrained import loading
from earwitness.transcripts.timed import Segment

_LEAST = 1e-30  # probability


class CtcModel:
    def __init__(self, name: str, exact: bool) -> None:
        symbols = read_symbols(name)
        with loading(name) as transformers:
            self.extractor = transformers.AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
            if self.extractor.sampling_rate != RATE:
                raise InputError(f"{name}: does not take {RATE} Hz audio; give a model that does")
            with one_core():  # or the weights that are derived here are rounded by the number of cores
                self.network = load_network(transformers.AutoModelForCTC, name, exact)
                if self.network.device.type == "cpu":
                    speed_up(self.network.base_model)
        self.alphabet = alphabet_of(symbols)
        self._fold = torch.tensor([self.alphabet.index(symbol) for symbol in symbols])

    def log_probs(self, samples: np.ndarray) -> np.ndarray:
        """(frames, symbols of the alphabet), in natural logs. The frames share the samples evenly.

        The network normalises over time, so long silences garble words. It is spared them: they are spaces.
        """
        spans = stretches(samples)
        parts = [self._log_probs(samples[span]) for span in spans]
        step = sum(len(samples[span]) for span in spans) / sum(map(len, parts))  # a config may not tell it
        whole = np.full((round(len(samples) / step), len(self.alphabet)), np.log(_LEAST), np.float32)
        whole[:, SPACE] = 0
        for span, frames in zip(spans, parts, strict=True):
            first = min(round(span.start / step), len(whole) - len(frames))
            whole[first : first + len(frames)] = frames
        return whole

    def _log_probs(self, samples: np.ndarray) -> np.ndarray:
        with one_core():
            return self._run(samples)

    def _run(self, samples: np.ndarray) -> np.ndarray:
        network = self.network
        inputs = self.extractor(samples, sampling_rate=RATE, return_tensors="pt")[network.main_input_name]
        probs = network(inputs.to(network.device, network.dtype)).logits[0].cpu().double().softmax(-1)
        folded = probs.new_zeros(len(self.alphabet), len(probs)).index_add_(0, self._fold, probs.T)
        return folded.T.clamp(min=_LEAST).log().float().contiguous().numpy()

    def recognise(self, piece: Piece, decoder: Decoder | None) -> Segment:
        log_probs = self.log_probs(piece.samples)
        step = len(piece.samples) / len(log_probs)  # samples a frame
        path = log_probs.argmax(axis=1)
        first, last = (
            _gap(path, self.alphabet, round(edge / step)) for edge in (piece.own.start, piece.own.stop)
        )
        clock = (piece.offset + first * step) / RATE, step / RATE
        if decoder:
            return Segment(*piece.span, *decoder.decode(log_probs[first:last], *clock))
        return Segment(
            *piece.span, path_words(path[first:last], self.alphabet, *clock, log_probs[first:last])
        )


_model = lru_cache(maxsize=2)(CtcModel)


def load_ctc(
    name: str,
    exact: bool,
    lm: NgramModel | Path | None,
    search: Search,
    spellings: Path | None,
    lexicon: Path | None,
) -> tuple[CtcModel, Decoder | None]:
    """A model, and what its `recognise` takes beside a piece. Bad files are refused before it is loaded."""
    decoder = None if lm is None else _decoder(name, lm, search, spellings, lexicon)
    return _model(name, exact), decoder


def _decoder(
    name: str, lm: NgramModel | Path, search: Search, spellings: Path | None, lexicon: Path | None
) -> Decoder:
    model = read_arpa(lm) if isinstance(lm, Path) else lm
    check_language(name, model.settings.get("language", FOREIGN))
    learnt = read_spellings(spellings) if spellings else None
    sounds = read_lexicon(lexicon) if lexicon else None
    try:
        return Decoder(model, alphabet_of(read_symbols(name)), search, learnt, sounds)
    except UnwritableError as error:
        raise (InputError(f"{lm}: {error}") if isinstance(lm, Path) else error) from None


def _gap(path: np.ndarray, alphabet: Sequence[str], frame: int) -> int:
    """Move a cut out of a word. Both pieces hear the word, and the one with its middle keeps it."""
    for word in path_words(path, alphabet, 0, 1):
        start, end = word.span
        if start < frame < end:
            return int(end if start + end < 2 * frame else start)
    return frame
