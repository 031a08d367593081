"""Whisper's encoder, and one step of its decoder, as ONNX graphs.

Shapes: F frames of 20 ms (1,500), W the width, H heads of D = W / H, N new tokens, and P earlier ones.
"""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from onnx import TensorProto, helper, numpy_helper

_ORT = "com.microsoft"  # ONNX Runtime's own, fused operators
_ORT_OPERATORS = ("DynamicQuantizeMatMul", "MultiHeadAttention")
_PAGE = 1 << 16  # bytes. A weight that starts on a page is mapped, not read.

Weights = Mapping[str, np.ndarray]  # by their names in transformers


class _Builder:
    """Every value is a name. An array given as an input becomes a constant."""

    def __init__(self, weights: Weights, heads: int, levels: int, store: BinaryIO) -> None:
        self.weights, self.heads, self.levels, self.store = weights, heads, levels, store
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self.names = map("v{}".format, count())

    def __call__(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add an operator. With a `name`, its result is an output of the graph."""
        given = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in inputs]
        domain, result = _ORT if operator in _ORT_OPERATORS else "", name or next(self.names)
        self.nodes.append(helper.make_node(operator, given, [result], domain=domain, **attributes))
        if name:
            self.outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        return result

    def _constant(self, array: np.ndarray) -> str:
        if array.nbytes < _PAGE:
            tensor = numpy_helper.from_array(array, next(self.names))
        else:
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor = TensorProto(name=next(self.names), data_type=kind, dims=array.shape)
            self.store.write(bytes(-self.store.tell() % _PAGE))
            place = {
                "location": Path(self.store.name).name,
                "offset": self.store.tell(),
                "length": array.nbytes,
            }
            self.store.write(array.tobytes())
            tensor.data_location = TensorProto.EXTERNAL
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        return tensor.name

    def input(self, name: str, rank: int, kind: int = TensorProto.FLOAT) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def linears(self, x: str, *layers: str) -> list[str]:
        """Linear layers on the same (rows, inputs). With `levels`, weights are integers up to that."""
        if self.levels:  # a few rows are a hundred times the others, so each is rounded on its own scale
            low, high = self("ReduceMin", x, [-1]), self("ReduceMax", x, [-1])
            size = self("Max", high, self("Neg", low), np.float32(1e-12))
            x = self("Div", x, size)
        results = []
        for layer in layers:
            matrix, bias = self.weights[f"{layer}.weight"], self.weights.get(f"{layer}.bias")
            if not self.levels:
                y = self("MatMul", x, matrix.T)
            else:
                steps = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / self.levels
                y = self(
                    "Mul",
                    self("DynamicQuantizeMatMul", x, np.rint(matrix.T / steps).astype(np.int8), steps),
                    size,
                )
            results.append(y if bias is None else self("Add", y, bias))
        return results

    def norm(self, x: str, layer: str) -> str:
        return self("LayerNormalization", x, self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"])

    def residual(self, x: str, inputs: str, layer: str) -> str:
        return self("Add", x, *self.linears(inputs, layer))

    def feed_forward(self, x: str, layer: str) -> str:
        (wide,) = self.linears(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self.residual(x, self("Gelu", wide), f"{layer}.fc2")

    def projections(self, x: str, layer: str) -> list[str]:
        """Self-attention's queries, keys and values."""
        normed = self.norm(x, f"{layer}.self_attn_layer_norm")
        return self.linears(normed, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))

    def by_head(self, x: str, order: Sequence[int] = (1, 0, 2), name: str = "") -> str:
        """(rows, W) -> (H, rows, D), or another order of (rows, H, D)."""
        return self("Transpose", self("Reshape", x, [0, self.heads, -1]), perm=order, name=name)

    def attend(self, x: str, shares: str, values: str, layer: str) -> str:
        mixed = self("Transpose", self("MatMul", shares, values), perm=(1, 0, 2))
        return self.residual(x, self("Reshape", mixed, [0, -1]), f"{layer}.out_proj")

    def model(self) -> bytes:
        graph = helper.make_graph(self.nodes, "whisper", self.inputs, self.outputs, self.constants)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_ORT, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString()


def encoder(weights: Weights, config: Any, levels: int, store: BinaryIO) -> bytes:
    """`mels` (1, bands, 2 F) -> each decoder layer's `heard_keys` (H, D, F) and `heard_values` (H, F, D)."""
    g = _Builder(weights, config.decoder_attention_heads, levels, store)
    x = g.input("mels", 3)
    for stride in (1, 2):
        kernel, bias = (weights[f"model.encoder.conv{stride}.{part}"] for part in ("weight", "bias"))
        x = g("Gelu", g("Conv", x, kernel, bias, pads=(1, 1), strides=[stride]))
    x = g("Add", g("Transpose", g("Squeeze", x, [0])), weights["model.encoder.embed_positions.weight"])
    for layer in map("model.encoder.layers.{}".format, range(config.encoder_layers)):
        batches = [g("Unsqueeze", each, [0]) for each in g.projections(x, layer)]
        mixed = g("MultiHeadAttention", *batches, num_heads=config.encoder_attention_heads)
        x = g.feed_forward(g.residual(x, g("Squeeze", mixed, [0]), f"{layer}.self_attn.out_proj"), layer)
    layers = [
        f"model.decoder.layers.{i}.encoder_attn.{part}_proj"
        for i in range(config.decoder_layers)
        for part in "kv"
    ]
    heard = iter(g.linears(g.norm(x, "model.encoder.layer_norm"), *layers))
    for i in range(config.decoder_layers):
        g(
            "Reshape",
            g("Transpose", next(heard)),
            [g.heads, config.d_model // g.heads, -1],
            name=f"heard_keys{i}",
        )
        g.by_head(next(heard), name=f"heard_values{i}")
    return g.model()


def decoder(
    weights: Weights, config: Any, levels: int, store: BinaryIO, aligning: Sequence[Sequence[int]]
) -> bytes:
    """`tokens` and `positions` (N,) -> `logits` after the `wanted` ones, and where heads `listened`.

    `mask` (N, P + N) and `deaf` (N, F) are added to the attention's scores. Each layer takes the encoder's
    results, and `keys` (H, D, P) and `values` (H, P, D), which it returns with the new tokens'.
    """
    scale = (config.d_model // config.decoder_attention_heads) ** -0.5  # as an operator, it is slow
    scaled = {name: weights[name] * scale for name in weights if "decoder" in name and ".q_proj." in name}
    g = _Builder({**weights, **scaled}, config.decoder_attention_heads, levels, store)
    tokens, positions, wanted = (g.input(n, 1, TensorProto.INT64) for n in ("tokens", "positions", "wanted"))
    mask, deaf, listened = g.input("mask", 2), g.input("deaf", 2), []
    embedded = g("Gather", weights["model.decoder.embed_tokens.weight"], tokens)
    x = g("Add", embedded, g("Gather", weights["model.decoder.embed_positions.weight"], positions))
    for i in range(config.decoder_layers):
        layer = f"model.decoder.layers.{i}"
        queries, keys, values = g.projections(x, layer)
        keys = g("Concat", g.input(f"keys{i}", 3), g.by_head(keys, (1, 2, 0)), axis=2, name=f"all_keys{i}")
        values = g("Concat", g.input(f"values{i}", 3), g.by_head(values), axis=1, name=f"all_values{i}")
        scores = g("MatMul", g.by_head(queries), keys)
        x = g.attend(x, g("Softmax", g("Add", scores, mask)), values, f"{layer}.self_attn")
        (queries,) = g.linears(g.norm(x, f"{layer}.encoder_attn_layer_norm"), f"{layer}.encoder_attn.q_proj")
        scores = g("MatMul", g.by_head(queries), g.input(f"heard_keys{i}", 3))
        shares = g("Softmax", g("Add", scores, deaf))
        if heads := [head for number, head in aligning if number == i]:
            listened.append(g("Gather", shares, heads))
        x = g.feed_forward(
            g.attend(x, shares, g.input(f"heard_values{i}", 3), f"{layer}.encoder_attn"), layer
        )
    last = g.norm(g("Gather", x, wanted), "model.decoder.layer_norm")
    g("Identity", *g.linears(last, "proj_out"), name="logits")
    g("Concat", *listened, axis=0, name="listened")
    return g.model()


def probe(store: BinaryIO) -> bytes:
    """`ones` (1, 64) -> their `mean`, by int8 products. It is about a half where those overflow."""
    g = _Builder({"mean.weight": np.full((16, 64), 1 / 64, np.float32)}, 1, 127, store)
    g("Identity", *g.linears(g.input("ones", 2), "mean"), name="mean")
    return g.model()
