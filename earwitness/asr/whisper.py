"""Whisper, decoded greedily, with word times from its attention.

transformers supplies the layers. Its `generate` is not used: it is slow, most of all when it keeps times.
Every clip is padded to 30 seconds. With less padding, or an estimate of it, Whisper drops or repeats words.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.nn.functional import gelu

from earwitness.asr.network import attention_sums, load_network, loading
from earwitness.asr.pieces import RATE, Piece
from earwitness.audio.detection import loud_part
from earwitness.errors import InputError
from earwitness.transcripts.timed import Segment, Word

HOP = 320  # samples a frame
_ENGLISH_PRIOR = 4.0  # in log odds: a short English clip is often taken for another language
_NO_SPEECH, _UNSURE = 0.6, -1.0  # Whisper's own thresholds: a probability, and a mean log probability
_ENGLISH_ONLY_TOKENS = 51_864


Memory = Sequence[torch.Tensor]  # one layer's keys and values, each (1, heads, length, width / heads)


def _heads(states: torch.Tensor, attention: Any) -> torch.Tensor:
    """(length, width) -> (1, heads, length, width / heads)."""
    return states.view(1, len(states), attention.num_heads, -1).transpose(1, 2)


def _keys_values(attention: Any, states: torch.Tensor) -> Memory:
    return [_heads(linear(states), attention).contiguous() for linear in (attention.k_proj, attention.v_proj)]


def _attend(attention: Any, queries: torch.Tensor, memory: Memory, mask: Any = None) -> torch.Tensor:
    mixed = attention_sums(queries, memory[0], memory[1], mask)
    return attention.out_proj(mixed[0].transpose(0, 1).flatten(1))


def _feed_forward(layer: Any, states: torch.Tensor) -> torch.Tensor:
    return layer.fc2(gelu(layer.fc1(layer.final_layer_norm(states))))


class _Reading:
    """The decoder part-way through one clip."""

    def __init__(self, network: Any, audio: Sequence[Memory]) -> None:
        self.network, self.audio, self.length, config = network, audio, 0, network.config
        shape = (len(audio), 1, config.decoder_attention_heads, config.max_target_positions)
        self.keys, self.values, self.queries = audio[0][0].new_empty(3, *shape, audio[0][0].shape[-1])

    def read(self, tokens: Sequence[int]) -> torch.Tensor:
        """The log probabilities of the token that follows these."""
        decoder, new = self.network.model.decoder, slice(self.length, self.length + len(tokens))
        states = decoder.embed_tokens.weight[tokens] + decoder.embed_positions.weight[new]
        self.length = new.stop
        earlier = torch.ones(len(tokens), new.stop, dtype=torch.bool).tril(new.start)
        for i, layer in enumerate(decoder.layers):
            attention, normed = layer.self_attn, layer.self_attn_layer_norm(states)
            self.keys[i, :, :, new], self.values[i, :, :, new] = _keys_values(attention, normed)
            past = self.keys[i, :, :, : new.stop], self.values[i, :, :, : new.stop]
            states = states + _attend(attention, _heads(attention.q_proj(normed), attention), past, earlier)
            attention, normed = layer.encoder_attn, layer.encoder_attn_layer_norm(states)
            self.queries[i, :, :, new] = queries = _heads(attention.q_proj(normed), attention)
            states = states + _attend(attention, queries, self.audio[i])
            states = states + _feed_forward(layer, states)
        return self.network.proj_out(decoder.layer_norm(states[-1:]))[0].float().log_softmax(0)

    def attention(self, pairs: Sequence[Sequence[int]], rows: slice, frames: int) -> np.ndarray:
        """(tokens, frames): where the given (layer, head) pairs listened, each standardised over tokens."""
        queries = torch.stack([self.queries[layer, 0, head, rows] for layer, head in pairs]).float()
        keys = torch.stack([self.audio[layer][0][0, head, :frames] for layer, head in pairs]).float()
        weights = (queries @ keys.mT / math.sqrt(keys.shape[-1])).softmax(-1)
        standard = (weights - weights.mean(1, keepdim=True)) / (weights.std(1, keepdim=True) + 1e-9)
        return standard.mean(0).numpy()


def _starts(affinity: np.ndarray) -> list[int]:
    """(tokens, frames) -> each token's first frame, in the monotonic split with the most affinity."""
    sums = np.pad(affinity.cumsum(axis=1), ((0, 0), (1, 0)))
    best, gains = sums[0], []
    for row in sums[1:]:
        gains.append(best - row)
        best = np.maximum.accumulate(gains[-1]) + row
    starts = [affinity.shape[1]]
    for gain in reversed(gains):
        starts.append(int(gain[: starts[-1] + 1].argmax()))
    return [0, *starts[:0:-1]]


@dataclass(frozen=True)
class _Draft:
    tokens: list[int]
    mean_log_prob: float
    ended: bool


class WhisperModel:
    def __init__(self, name: str, exact: bool) -> None:
        with loading(name) as transformers:
            self.network = load_network(transformers.WhisperForConditionalGeneration, name, exact)
            self.extractor = transformers.WhisperFeatureExtractor.from_pretrained(name)
            self.tokenizer = transformers.WhisperTokenizer.from_pretrained(name)
        config, settings = self.network.config, self.network.generation_config
        self._id = self.tokenizer.convert_tokens_to_ids
        self._end = self._id("<|endoftext|>")
        self._suppressed = torch.tensor(settings.suppress_tokens or [], dtype=torch.long)
        self._suppressed_first = [self._end, *(settings.begin_suppress_tokens or ())]
        multilingual = config.vocab_size > _ENGLISH_ONLY_TOKENS
        self._languages = range(self._id("<|en|>"), self._id("<|translate|>")) if multilingual else None
        upper_half = range(config.decoder_layers // 2, config.decoder_layers)
        every_head = [(layer, head) for layer in upper_half for head in range(config.decoder_attention_heads)]
        listed = getattr(settings, "alignment_heads", None) or []  # a distilled model may list lost layers
        self._aligning = [pair for pair in listed if pair[0] < config.decoder_layers] or every_head

    def check_language(self, code: str | None) -> None:
        if code not in (None, "en") and self._id(f"<|{code}|>") not in (self._languages or ()):
            raise InputError(f"this Whisper model has no language {code!r}; give a code such as en, de or lv")

    def hear(self, samples: np.ndarray) -> list[Memory]:
        """What each layer of the decoder attends to."""
        encoder, readers = self.network.model.encoder, self.network.model.decoder.layers
        mels = self.extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features
        states = gelu(encoder.conv2(gelu(encoder.conv1(mels.to(encoder.dtype)))))[0].T
        states = encoder.embed_positions.weight + states
        for layer in encoder.layers:
            attention, normed = layer.self_attn, layer.self_attn_layer_norm(states)
            queries = _heads(attention.q_proj(normed), attention)
            states = states + _attend(attention, queries, _keys_values(attention, normed))
            states = states + _feed_forward(layer, states)
        states = encoder.layer_norm(states)
        return [_keys_values(layer.encoder_attn, states) for layer in readers]

    def recognise(self, piece: Piece, language: str | None) -> Segment:
        samples = piece.samples[piece.own]
        frames = math.ceil(len(samples) / HOP)
        reading = _Reading(self.network, self.hear(samples))
        first = reading.read([self._id("<|startoftranscript|>")])
        prompt = [*self._task(first, language), self._id("<|notimestamps|>")]
        room = min(20 + frames // 2, self.network.config.max_target_positions - 8)  # 25 tokens a second
        draft = self._write(reading, prompt, room, repeats=True)
        if not draft.ended:  # stuck in a loop
            draft = self._write(reading, prompt, room, repeats=False)
        no_speech = first[self._id("<|notimestamps|>") - 1].exp()
        written = list(self._words(draft.tokens))
        spoken = any(letter.isalnum() for text, _, _ in written for letter in text)
        if not spoken or (no_speech > _NO_SPEECH and draft.mean_log_prob < _UNSURE):
            return Segment(*piece.span)
        # The row that read a token is already listening for the next one.
        rows = slice(len(prompt), len(prompt) + len(draft.tokens) + 1)
        starts = _starts(reading.attention(self._aligning, rows, frames))
        words = []
        for text, first_token, next_token in written:
            span = loud_part(samples, RATE, starts[first_token] * HOP, starts[next_token] * HOP)
            words.append(Word(text, piece.span[0] + span[0] / RATE, piece.span[0] + span[1] / RATE))
        return Segment(*piece.span, tuple(words))

    def _task(self, first: torch.Tensor, language: str | None) -> list[int]:
        if self._languages is None:  # an English-only model
            return []
        odds = first[self._languages.start : self._languages.stop].clone()
        odds[0] += _ENGLISH_PRIOR
        spoken = self._id(f"<|{language}|>") if language else self._languages[int(odds.argmax())]
        return [spoken, self._id("<|transcribe|>")]

    def _write(self, reading: _Reading, prompt: list[int], room: int, repeats: bool) -> _Draft:
        reading.length = 1
        tokens: list[int] = []
        total, scores = 0.0, reading.read(prompt)
        while len(tokens) < room:
            scores[self._suppressed] = -math.inf
            if not tokens:
                scores[self._suppressed_first] = -math.inf
            if not repeats:
                echoes = [tokens[i] for i in range(3, len(tokens)) if tokens[i - 3 : i] == tokens[-3:]]
                scores[echoes] = -math.inf
            score, token = scores[: self._end + 1].max(0)  # the later tokens are not text
            total += float(score)
            if token == self._end:
                break
            tokens.append(int(token))
            scores = reading.read(tokens[-1:])
        return _Draft(tokens, total / (len(tokens) + 1), len(tokens) < room)

    def _words(self, tokens: list[int]) -> Iterator[tuple[str, int, int]]:
        """Each word and its span of tokens. It starts with a space, which the vocabulary writes as Ġ."""
        names = self.tokenizer.convert_ids_to_tokens(tokens)
        edges = [i for i, name in enumerate(names) if i == 0 or name.startswith("Ġ")]
        for i, j in pairwise([*edges, len(tokens)]):
            if text := " ".join(self.tokenizer.convert_tokens_to_string(names[i:j]).split()):
                yield text, i, j
