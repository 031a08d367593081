"""What model.py calls: checks on a batch, and the fused kernel as a step that torch can differentiate."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from earwitness.deception import kernels
from earwitness.errors import InputError
from earwitness.simd import LANES
from earwitness.workers import spread

# Multiply-adds in one thread's part: about a millisecond. Parts do not depend on the number of
# cores, and are summed in order, so neither does the result.
_PART = 1 << 25


def checked_lengths(rnn: nn.RNNBase, inputs: Tensor, lengths: Tensor, pooling: str) -> Tensor:
    """`lengths` as whole numbers, once they are known to fit the inputs."""
    lengths = torch.as_tensor(lengths).long()
    if pooling not in ("last", "mean"):
        raise InputError(f"unknown pooling {pooling!r}; choose last or mean")
    if inputs.shape[1:] != (lengths.numel(), rnn.input_size) or lengths.ndim != 1:
        raise InputError(
            f"inputs of shape {tuple(inputs.shape)} with lengths of shape {tuple(lengths.shape)}; "
            f"give (frames, batch, {rnn.input_size}) and (batch,)"
        )
    if not all(0 < length <= len(inputs) for length in lengths.tolist()):
        raise InputError(f"every length must be from 1 to the {len(inputs)} frames given")
    return lengths


def summarise(gru: nn.GRU, inputs: Tensor, lengths: Tensor, pooling: str = "last") -> Tensor:
    """`LieDetector.summarise` on the kernel, which checks no bounds itself."""
    if not has_kernel(gru, inputs):
        raise InputError("the kernel runs only a plain float32 GRU on the CPU; see LieDetector.forward")
    counts = checked_lengths(gru, inputs, lengths, pooling).cpu().numpy().copy()
    return _FusedGRU.apply(inputs, counts, pooling == "mean", *gru.all_weights[0])


def has_kernel(rnn: nn.RNNBase, inputs: Tensor) -> bool:
    return (
        type(rnn) is nn.GRU
        and (rnn.num_layers, rnn.bidirectional, rnn.bias) == (1, False, True)
        and all(each.is_cpu and each.dtype == torch.float32 for each in (inputs, *rnn.parameters()))
        and not (rnn._forward_hooks or rnn._forward_pre_hooks or torch.jit.is_tracing())
    )


def summarise_both_ways(
    rnn: nn.RNNBase, inputs: Tensor, lengths: Tensor, pooling: str, hidden: Any
) -> Tensor:
    """A bidirectional layer on one sequence at a time. Its backward direction ends at the first frame."""
    summaries = []
    for b, length in enumerate(lengths.tolist()):
        start = tuple(part[:, b] for part in hidden) if isinstance(hidden, tuple) else hidden
        states = rnn(inputs[:length, b], start[:, b] if isinstance(start, Tensor) else start)[0]
        ahead, back = states.chunk(2, dim=1)
        summaries.append(states.mean(0) if pooling == "mean" else torch.cat([ahead[-1], back[0]]))
    return torch.stack(summaries)


class _FusedGRU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, lengths: np.ndarray, mean: bool, *parameters: Tensor) -> Tensor:
        x = inputs.detach().numpy().transpose(1, 0, 2)
        W, U, W_bias, U_bias = (each.detach().numpy() for each in parameters)
        weights, hidden = (_lay_out(W, W_bias), _lay_out(U, U_bias)), U.shape[1]
        out = np.zeros((len(x), _whole_blocks(hidden)), np.float32)
        starts = np.empty((len(x), -(-x.shape[1] // kernels.CHUNK), out.shape[1]), np.float32)
        parts = _parts(lengths * (weights[0].size + weights[1].size))
        spread(lambda at: kernels.forward(x[at], lengths[at], weights, mean, starts[at], out[at]), parts)
        ctx.save_for_backward(inputs, *parameters[:2])
        ctx.kept = lengths, weights, mean, starts, parts
        return torch.from_numpy(out[:, :hidden].copy())

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_result: Tensor) -> tuple[Tensor | None, ...]:
        inputs, W, U = (each.detach().numpy() for each in ctx.saved_tensors)
        lengths, weights, mean, starts, parts = ctx.kept
        x, width, hidden = inputs.transpose(1, 0, 2), W.shape[1], U.shape[1]
        transposes = tuple(_blocks(matrix.reshape(3, hidden, -1)) for matrix in (W, U))
        d_out = np.zeros((len(x), starts.shape[2]), np.float32)
        d_out[:, :hidden] = d_result.numpy()
        d_x = np.zeros((len(x), x.shape[1] * ctx.needs_input_grad[0], _whole_blocks(width)), np.float32)

        def gather(at: slice) -> kernels.Pair:
            sums = np.zeros_like(weights[0]), np.zeros_like(weights[1])
            kernels.backward(
                x[at], lengths[at], weights, mean, starts[at], d_out[at], transposes, sums, d_x[at]
            )
            return sums

        dW, dU = (_unblock(np.sum(side, axis=0), hidden) for side in zip(*spread(gather, parts), strict=True))
        d_parameters = dW[:, 1 : 1 + width], dU[:, 1 : 1 + hidden], dW[:, 0], dU[:, 0]
        d_inputs = torch.from_numpy(d_x[..., :width]).transpose(0, 1) if ctx.needs_input_grad[0] else None
        return d_inputs, None, None, *(torch.from_numpy(each.copy()) for each in d_parameters)


def _parts(costs: np.ndarray) -> list[slice]:
    """Runs of sequences that each cost about `_PART`, or one longer sequence."""
    cuts = np.flatnonzero(np.diff(np.cumsum(costs) // _PART)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts, len(costs)])]


def _whole_blocks(size: int) -> int:
    return -(-size // LANES) * LANES


def _blocks(matrix: np.ndarray) -> np.ndarray:
    """(3 gates, rows, outputs) -> the kernels' (blocks, rows, 3 gates, LANES)."""
    _, rows, outputs = matrix.shape
    padded = np.zeros((3, rows, _whole_blocks(outputs)), np.float32)
    padded[..., :outputs] = matrix
    # torch's memory starts on a cache line, so that no load straddles two.
    blocks = torch.empty(padded.shape[2] // LANES, rows, 3, LANES, dtype=torch.float32, device="cpu").numpy()
    blocks[:] = padded.reshape(3, rows, -1, LANES).transpose(2, 1, 0, 3)
    return blocks


def _lay_out(matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """torch's (3 * hidden, n) and (3 * hidden,) -> blocks whose rows are the bias, then n made even."""
    rows = np.column_stack([bias, matrix, np.zeros((len(bias), matrix.shape[1] % 2), np.float32)])
    return _blocks(rows.reshape(3, -1, rows.shape[1]).transpose(0, 2, 1))


def _unblock(blocks: np.ndarray, hidden: int) -> np.ndarray:
    """Blocks -> (3 * hidden, rows)."""
    rows = blocks.shape[1]
    return blocks.transpose(2, 0, 3, 1).reshape(3, -1, rows)[:, :hidden].reshape(-1, rows)
