"""Recognisers that give each frame a letter or a blank: wav2vec2, HuBERT, WavLM and their kin."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from earwitness.asr.convolutions import speed_up
from earwitness.asr.decoding import Decoder, Search, path_words
from earwitness.asr.network import load_network, loading
from earwitness.asr.pieces import RATE, Piece, stretches
from earwitness.asr.spellings import read_spellings
from earwitness.asr.tree import SPACE
from earwitness.errors import InputError
from earwitness.language.arpa import read_arpa
from earwitness.language.ngrams import NgramModel
from earwitness.transcripts.timed import Segment

_LEAST = 1e-30  # probability


class CtcModel:
    def __init__(self, name: str, exact: bool) -> None:
        with loading(name) as transformers:
            self.network = load_network(transformers.AutoModelForCTC, name, exact)
            self.extractor = transformers.AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
            tokenizer = transformers.Wav2Vec2CTCTokenizer.from_pretrained(name)
        if self.extractor.sampling_rate != RATE:
            raise InputError(f"{name}: does not take {RATE} Hz audio; give a model that does")
        self._hop = getattr(self.network.config, "inputs_to_logits_ratio", 320)  # samples a frame
        speed_up(self.network.base_model)
        labels = tokenizer.convert_ids_to_tokens(list(range(self.network.config.vocab_size)))
        spelt = [_symbol(label, tokenizer) for label in labels]
        self.alphabet = list(dict.fromkeys(["", " ", *spelt]))
        self._fold = torch.tensor([self.alphabet.index(symbol) for symbol in spelt])

    def log_probs(self, samples: np.ndarray) -> np.ndarray:
        """(frames, symbols of the alphabet), in natural logs.

        The network normalises over time, so long silences garble words. It is spared them: they are spaces.
        """
        parts = [(round(s.start / self._hop), self._log_probs(samples[s])) for s in stretches(samples)]
        count = max(len(samples) // self._hop - 1, *(first + len(frames) for first, frames in parts))
        whole = np.full((count, len(self.alphabet)), np.log(_LEAST), np.float32)
        whole[:, SPACE] = 0
        for first, frames in parts:
            whole[first : first + len(frames)] = frames
        return whole

    def _log_probs(self, samples: np.ndarray) -> np.ndarray:
        inputs = self.extractor(samples, sampling_rate=RATE, return_tensors="pt")
        probs = (
            self.network(inputs[self.network.main_input_name].to(self.network.dtype))
            .logits[0]
            .double()
            .softmax(-1)
        )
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
        return Segment(*piece.span, path_words(path[first:last], self.alphabet, *clock))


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
    lm = read_arpa(lm) if isinstance(lm, Path) else lm
    learnt = read_spellings(spellings) if spellings else None
    model = _model(name, exact)
    return model, None if lm is None else Decoder(lm, model.alphabet, search, learnt)


def _symbol(label: str, tokenizer: Any) -> str:
    """Padding is CTC's blank, and the other special tokens spell nothing either."""
    if label == tokenizer.word_delimiter_token:
        return " "
    return "" if label in tokenizer.all_special_tokens else label.lower()


def _gap(path: np.ndarray, alphabet: Sequence[str], frame: int) -> int:
    """Move a cut out of a word. Both pieces hear the word, and the one with its middle keeps it."""
    for word in path_words(path, alphabet, 0, 1):
        start, end = word.span
        if start < frame < end:
            return int(end if start + end < 2 * frame else start)
    return frame
