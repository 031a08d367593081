"""wav2vec2's convolutions, with the same results for less work. They are two fifths of its time."""

from functools import reduce
from typing import Any

import torch
from torch.fft import irfft, rfft
from torch.nn.functional import linear, pad

from earwitness.asr.network import fast_linear

_BLOCK = 32  # output frames
_gelu_ = torch.ops.aten.gelu_  # in place: fresh pages of memory cost more than the function


def speed_up(model: Any) -> None:
    """Replace the layers of these shapes that `model` has."""
    config = model.config
    if config.model_type in ("wav2vec2", "hubert", "wavlm"):
        model.encoder.pos_conv_embed.conv = WideConvolution(model.encoder.pos_conv_embed.conv)
        if (config.feat_extract_norm, config.feat_extract_activation) == ("group", "gelu"):
            model.feature_extractor = FrontEnd(model.feature_extractor)
        for layer in model.encoder.layers if config.hidden_act == "gelu" else ():
            layer.feed_forward.intermediate_act_fn.act = _gelu_


class FrontEnd(torch.nn.Module):
    """The layers from samples to frames, as matrix products on blocks that fit the processor's cache.

    The first is normalised over the whole clip. It is linear, so its mean and variance follow from
    those of its input, and the normalisation is folded into its weights before any block is run.
    """

    def __init__(self, original: Any) -> None:
        super().__init__()
        convs = [layer.conv for layer in original.conv_layers]
        self.first, self.norm = convs[0].weight[:, 0].double(), original.conv_layers[0].layer_norm
        self.window, self.later = (
            (convs[0].kernel_size[0], convs[0].stride[0]),
            list(map(_Strided, convs[1:])),
        )
        self.reach, self.hop = 1, 1  # of an output frame, in frames of the first layer
        for layer in self.later:
            self.reach, self.hop = self.reach + (layer.size - 1) * self.hop, self.hop * layer.stride

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        """(1, samples) -> (1, channels, frames)."""
        patches = samples[0].unfold(0, *self.window)
        wide = patches.double()
        variance = (self.first @ wide.T.cov(correction=0) * self.first).sum(1)
        weight = self.first * (self.norm.weight / (variance + self.norm.eps).sqrt())[:, None]
        weight, bias = weight.to(samples.dtype), (self.norm.bias - weight @ wide.mean(0)).to(samples.dtype)
        blocks = []
        for start in range(0, len(patches) - self.reach + 1, _BLOCK * self.hop):
            states = _gelu_(
                linear(patches[start : start + (_BLOCK - 1) * self.hop + self.reach], weight, bias)
            )
            for layer in self.later:
                states = _gelu_(layer(states))
            blocks.append(states)
        return torch.cat(blocks).T[None]


class _Strided:
    """(frames, channels) -> the same, by a product for each `stride` taps, so that no input is copied."""

    def __init__(self, conv: Any) -> None:
        self.size, self.stride = conv.kernel_size[0], conv.stride[0]
        self.parts = [
            fast_linear(taps.flatten(1).contiguous(), None if i else conv.bias)
            for i, taps in enumerate(conv.weight.mT.split(self.stride, 1))
        ]

    def __call__(self, states: torch.Tensor) -> torch.Tensor:
        windows = states.unfold(0, self.size, self.stride).mT.split(self.stride, 1)
        products = (part(taps.flatten(1)) for part, taps in zip(self.parts, windows, strict=True))
        return reduce(torch.Tensor.add_, products)


class WideConvolution(torch.nn.Module):
    """The 128 taps that tell frames their positions, by overlap-save with FFTs of twice that length."""

    def __init__(self, conv: Any) -> None:
        super().__init__()
        self.size, self.padding, self.bias = conv.kernel_size[0], conv.padding[0], conv.bias
        spectra = rfft(conv.weight.float().unflatten(0, (conv.groups, -1)), 2 * self.size).conj()
        self.spectra = spectra.permute(3, 0, 2, 1).resolve_conj().contiguous()  # (bins, groups, in, out)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        """(1, channels, frames) -> the same."""
        size, length = self.size, states.shape[2] + 2 * self.padding - self.size + 1
        blocks = pad(states[0].float(), (self.padding, self.padding + size)).unfold(1, 2 * size, size)
        heard = rfft(blocks).unflatten(0, (self.spectra.shape[1], -1)).permute(3, 0, 2, 1).contiguous()
        mixed = irfft((heard @ self.spectra).permute(1, 3, 2, 0))[..., :size].flatten(0, 1).flatten(1)
        return (mixed[None, :, :length] + self.bias[:, None]).to(states.dtype)
