"""Loading a pretrained network through transformers, and running it on a GPU or fast on one core."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import linear
from torch.nn.utils import parametrize

from earwitness.descent import has_bfloat16, threads
from earwitness.errors import InputError
from earwitness.pretrained import loading

# oneDNN makes better use of AVX-512 than the BLAS does, but worse use of AVX2.
PACKS = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_USUAL_ROWS = 128  # of a layer's input: a hint for oneDNN's layout


def model_type(name: str) -> str:
    """`whisper`, `wav2vec2`, ...: read before any weights are fetched."""
    with loading(name) as transformers:
        config = Path(transformers.utils.cached_file(name, "config.json"))
        return json.loads(config.read_bytes())["model_type"]


def load_weights(loader: Any, name: str, dtype: Any) -> Any:
    network, report = loader.from_pretrained(
        name, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
    )
    # transformers fills what is missing with random numbers. Only training reads the mask embedding.
    if missing := sorted(key for key in report["missing_keys"] if "masked_spec_embed" not in key):
        raise InputError(f"{name}: has no weights for {missing[0]}; give a model trained to transcribe")
    return network.requires_grad_(False)


def load_network(loader: Any, name: str, exact: bool) -> Any:
    """On a GPU if there is one, and in bfloat16 where that is native, unless `exact` asks for float32."""
    gpu = torch.cuda.is_available()
    dtype = torch.bfloat16 if has_bfloat16() and not exact else torch.float32
    network = load_weights(loader, name, dtype)
    if gpu:
        return network.cuda()
    for module in list(network.modules()):
        if parametrize.is_parametrized(module, "weight"):
            parametrize.remove_parametrizations(module, "weight")  # or it is recomputed for each clip
        for attribute, child in module.named_children():
            if type(child) is torch.nn.Linear and PACKS:
                setattr(module, attribute, _PackedLinear(child.weight, child.bias))
    return network


def fast_linear(weight: torch.Tensor, bias: torch.Tensor | None) -> Callable[[torch.Tensor], torch.Tensor]:
    return _PackedLinear(weight, bias) if PACKS else partial(linear, weight=weight, bias=bias)


class _PackedLinear(torch.nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, not at every call."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.bias = bias
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.data, _USUAL_ROWS)

    @property
    def weight(self) -> torch.Tensor:
        """WavLM's attention reads the weights itself."""
        return self.packed.to_dense()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


@contextmanager
def one_core() -> Iterator[None]:
    """Clips fill the cores better than torch's threads do, and sums keep one order on any number."""
    with threads(1), torch.inference_mode():
        yield
