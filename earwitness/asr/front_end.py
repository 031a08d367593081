"""wav2vec2's convolutions as matrix products, on blocks that fit the processor's cache.

The first layer is normalised over the whole clip. It is linear, so its mean and variance follow from
those of its input, and the normalisation can be folded into its weights before any block is run.
"""

from typing import Any

import torch
from torch.nn.functional import gelu, linear

from earwitness.asr.network import PackedLinear

_BLOCK = 32  # output frames


class FrontEnd(torch.nn.Module):
    @staticmethod
    def suits(config: Any) -> bool:
        kind = [getattr(config, name, None) for name in ("feat_extract_norm", "feat_extract_activation")]
        known = config.model_type in ("wav2vec2", "hubert", "wavlm")
        return known and kind == ["group", "gelu"] and torch.backends.mkldnn.is_available()

    def __init__(self, original: Any) -> None:
        super().__init__()
        convs = [layer.conv for layer in original.conv_layers]
        self.first, self.norm = convs[0].weight[:, 0].double(), original.conv_layers[0].layer_norm
        self.windows = [(conv.kernel_size[0], conv.stride[0]) for conv in convs]
        self.later = [PackedLinear(conv.weight.mT.flatten(1), conv.bias) for conv in convs[1:]]
        self.reach, self.hop = 1, 1  # of an output frame, in frames of the first layer
        for size, stride in self.windows[1:]:
            self.reach, self.hop = self.reach + (size - 1) * self.hop, self.hop * stride

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        """(1, samples) -> (1, channels, frames)."""
        patches = samples[0].unfold(0, *self.windows[0])
        wide = patches.double()
        variance = (self.first @ wide.T.cov(correction=0) * self.first).sum(1)
        weight = self.first * (self.norm.weight / (variance + self.norm.eps).sqrt())[:, None]
        weight, bias = weight.to(samples.dtype), (self.norm.bias - weight @ wide.mean(0)).to(samples.dtype)
        blocks = []
        for start in range(0, len(patches) - self.reach + 1, _BLOCK * self.hop):
            states = gelu(linear(patches[start : start + (_BLOCK - 1) * self.hop + self.reach], weight, bias))
            for layer, window in zip(self.later, self.windows[1:], strict=True):
                states = gelu(layer(states.unfold(0, *window).mT.flatten(1)))
            blocks.append(states)
        return torch.cat(blocks).T[None]
