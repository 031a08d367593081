"""Whisper's encoder, without most of the work on the padding that fills a clip to 30 seconds.

Whisper repeats itself if the padding is dropped. But the padding's keys and values are much the same
after any clip. So they are computed once, after a bundled word. For each real clip, only one frame
of padding in THINNING is computed, and its neighbours are taken to have changed as it did.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.nn.functional import gelu, scaled_dot_product_attention

from earwitness.asr.pieces import RATE
from earwitness.audio.reading import read_audio
from earwitness.files import bundled

THINNING = 20
HOP = 320  # samples a frame
_AFTER_CLIP, _AT_END = 50, 20  # frames of padding that draw much attention, and so are all computed
_LONG_FRAMES = 1000  # from here on, there is too little to save

Memory = Sequence[torch.Tensor]  # one layer's keys and values, each (1, heads, frames, width / heads)


def heads(states: torch.Tensor, attention: Any) -> torch.Tensor:
    """(length, width) -> (1, heads, length, width / heads)."""
    return states.view(1, len(states), attention.num_heads, -1).transpose(1, 2)


def keys_values(attention: Any, states: torch.Tensor) -> Memory:
    return [heads(linear(states), attention).contiguous() for linear in (attention.k_proj, attention.v_proj)]


def attend(attention: Any, queries: torch.Tensor, memory: Memory, mask: Any = None) -> torch.Tensor:
    mixed = scaled_dot_product_attention(queries, memory[0], memory[1], mask)
    return attention.out_proj(mixed[0].transpose(0, 1).flatten(1))


def feed_forward(layer: Any, states: torch.Tensor) -> torch.Tensor:
    return layer.fc2(gelu(layer.fc1(layer.final_layer_norm(states))))


class Encoder:
    def __init__(self, model: Any, extractor: Any) -> None:
        self._encoder, self._readers, self._extractor = model.encoder, model.decoder.layers, extractor
        self._frames = torch.arange(model.encoder.max_source_positions)

    def hear(self, samples: np.ndarray) -> list[Memory]:
        """What each layer of the decoder attends to."""
        frames, dense = self._frames, math.ceil(len(samples) / HOP) + _AFTER_CLIP
        if dense < _LONG_FRAMES:
            kept = frames[(frames < dense) | (frames % THINNING == 0) | (frames >= len(frames) - _AT_END)]
            return self._memories(samples, dense, kept, self._usual)[-len(self._readers) :]
        return self._memories(samples, len(frames), frames)[-len(self._readers) :]

    @cached_property
    def _usual(self) -> list[Memory]:
        word, _ = read_audio(
            bundled("samples") / "asr" / "word.flac", RATE
        )  # speech serves better than a tone
        return self._memories(word, len(self._frames), self._frames)

    def _memories(
        self, samples: np.ndarray, dense: int, kept: torch.Tensor, usual: Sequence[Memory] = ()
    ) -> list[Memory]:
        """Of each layer of the encoder and then the decoder, from the states of the `kept` frames."""
        encoder, memories = self._encoder, list[Memory]()
        nearest = torch.bucketize(self._frames, (kept[1:] + kept[:-1]) // 2)

        def remember(attention: Any, states: torch.Tensor) -> Memory:
            memory = keys_values(attention, states)
            if usual:
                pairs = zip(memory, usual[len(memories)], strict=True)
                memory = [
                    (new - old.index_select(2, kept)).index_select(2, nearest).add_(old) for new, old in pairs
                ]
            memories.append(memory)
            return memory

        states = self._embed(samples, dense, kept) + encoder.embed_positions.weight[kept]
        for layer in encoder.layers:
            attention, normed = layer.self_attn, layer.self_attn_layer_norm(states)
            queries = heads(attention.q_proj(normed), attention)
            states = states + attend(attention, queries, remember(attention, normed))
            states = states + feed_forward(layer, states)
        states = encoder.layer_norm(states)
        for layer in self._readers:
            remember(layer.encoder_attn, states)
        return memories

    def _embed(self, samples: np.ndarray, dense: int, kept: torch.Tensor) -> torch.Tensor:
        """(kept, width). From `dense` on, the frames are all alike but for the last, at the edge."""
        encoder, last = self._encoder, len(self._frames) - 1
        length = min(dense + 2, last + 1) * HOP
        mels = self._extractor(samples, sampling_rate=RATE, max_length=length, return_tensors="pt")
        heard = gelu(encoder.conv2(gelu(encoder.conv1(mels.input_features.to(encoder.dtype)))))[0].T
        return heard[torch.where(kept == last, -1, kept.clamp(max=dense - 1))]
