"""The recurrence of `torch.nn.GRU` and its gradient, one sequence at a time, with lanes as units.

    r = sigmoid(W_r x + U_r h)    z = sigmoid(W_z x + U_z h)    (each product with its bias)
    n = tanh(W_n x + r * U_n h)   h' = n + z * (h - n)

The forward pass keeps only the state before each chunk of frames. The backward pass replays a
chunk from there, so its tape stays in the cache. `recurrence` lays out the matrices, padded with
zeros, as (blocks of LANES outputs, rows, 3 gates, LANES). Row 0 of W and of U is the bias.
"""

import math

import numpy as np

from earwitness.jit import kernel
from earwitness.simd import LANES, exp2, load, maximum, minimum, splat, store

CHUNK = 64  # frames
ROW = 3 * LANES  # floats in one row of a block
_VANISHED = 1e-15  # a gradient that has shrunk by this much no longer changes a float32 sum

Pair = tuple[np.ndarray, np.ndarray]  # the input's side (W), and the state's (U)
Lanes = np.ndarray  # stands for simd's vectors, which exist only in compiled code


@kernel
def _sigmoid(value: Lanes) -> Lanes:
    power = minimum(splat(60), maximum(splat(-60), value * splat(-math.log2(math.e))))
    return splat(1) / (splat(1) + exp2(power))


@kernel
def _gates(matrix: np.ndarray, at: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(matrix, at), load(matrix, at + LANES), load(matrix, at + 2 * LANES)


@kernel
def _set_gates(matrix: np.ndarray, at: int, r: Lanes, z: Lanes, n: Lanes) -> None:
    store(matrix, at, r)
    store(matrix, at + LANES, z)
    store(matrix, at + 2 * LANES, n)


@kernel
def _affine(matrix: np.ndarray, block: int, values: np.ndarray, t: int) -> tuple[Lanes, Lanes, Lanes]:
    """One block of `matrix @ values[t] + bias`. Two rows at a time hide the adder's latency."""
    at = block * matrix.shape[1] * ROW
    r, z, n = _gates(matrix, at)
    r2 = z2 = n2 = splat(0)
    for pair in range(matrix.shape[1] // 2):
        value, (a, b, c) = splat(values[t, 2 * pair]), _gates(matrix, at + (2 * pair + 1) * ROW)
        r, z, n = r + value * a, z + value * b, n + value * c
        value, (a, b, c) = splat(values[t, 2 * pair + 1]), _gates(matrix, at + (2 * pair + 2) * ROW)
        r2, z2, n2 = r2 + value * a, z2 + value * b, n2 + value * c
    return r + r2, z + z2, n + n2


@kernel
def _advance(frames: np.ndarray, weights: Pair, x: np.ndarray, h: np.ndarray, tape: np.ndarray) -> None:
    """Run a chunk from the state h[0]. Fills x[t], h[t + 1], and tape[t] with r, z, n and U_n h."""
    W, U = weights
    for t in range(len(frames)):
        for j in range(frames.shape[1]):
            x[t, j] = frames[t, j]
    for t in range(len(frames)):
        for turn in range(len(W)):
            block = turn if t % 2 else len(W) - 1 - turn  # start with what the cache still holds
            at = (t * len(W) + block) * LANES
            xr, xz, xn = _affine(W, block, x, t)
            hr, hz, hn = _affine(U, block, h, t)
            r, z = _sigmoid(xr + hr), _sigmoid(xz + hz)
            n = splat(2) * _sigmoid(splat(2) * (xn + r * hn)) - splat(1)
            store(h, at + h.shape[1], n + z * (load(h, at) - n))
            _set_gates(tape, 4 * at, r, z, n)
            store(tape, 4 * at + ROW, hn)


@kernel
def forward(
    inputs: np.ndarray, lengths: np.ndarray, weights: Pair, mean: bool, starts: np.ndarray, out: np.ndarray
) -> None:
    """(batch, frames, d) -> each last or mean state in `out`, and each chunk's first in `starts`."""
    units = out.shape[1]
    x = np.zeros((CHUNK, weights[0].shape[1] - 1), np.float32)
    h, tape = np.zeros((CHUNK + 1, units), np.float32), np.zeros((CHUNK, 4 * units), np.float32)
    for b, length in enumerate(lengths):
        for unit in range(0, units, LANES):
            store(h, unit, splat(0))
        for first in range(0, length, CHUNK):
            count = min(CHUNK, length - first)
            _advance(inputs[b, first : first + count], weights, x, h, tape)
            for unit in range(0, units, LANES):
                store(starts[b, first // CHUNK], unit, load(h, unit))
                result = load(h, count * units + unit)
                store(h, unit, result)
                if mean:
                    for t in range(1, count):
                        result += load(h, t * units + unit)
                    result = load(out[b], unit) + result / splat(length)
                store(out[b], unit, result)


@kernel
def _pull(transpose: np.ndarray, block: int, slopes: np.ndarray, t: int) -> Lanes:
    """One block of `matrix.T @ slopes[t]`, where slopes is (frames, 3 gates, units)."""
    rows = transpose.shape[1]
    r = z = n = splat(0)
    for j in range(rows):
        a, b, c = _gates(transpose, (block * rows + j) * ROW)
        r, z, n = (
            r + splat(slopes[t, 0, j]) * a,
            z + splat(slopes[t, 1, j]) * b,
            n + splat(slopes[t, 2, j]) * c,
        )
    return r + z + n


@kernel
def _retreat(
    count: int,
    UT: np.ndarray,
    h: np.ndarray,
    tape: np.ndarray,
    each: np.ndarray,
    dh: np.ndarray,
    slopes: Pair,
) -> None:
    """Carry the state's gradient `dh` back through a chunk, adding `each` at every frame.

    Fills `slopes` with the gradients of W x and U h.
    """
    dWx, dUh = slopes
    units, one = len(dh), splat(1)
    for t in range(count - 1, -1, -1):
        for unit in range(0, units, LANES):
            at = t * units + unit
            (r, z, n), hn = _gates(tape, 4 * at), load(tape, 4 * at + ROW)
            g = load(dh, unit) + load(each, unit)
            dn = g * ((one - z) * (one - n * n))
            dr, dz = dn * (hn * r * (one - r)), g * ((load(h, at) - n) * z * (one - z))
            for gate, (of_x, of_h) in enumerate(((dr, dr), (dz, dz), (dn, dn * r))):
                store(dWx, (3 * t + gate) * units + unit, of_x)
                store(dUh, (3 * t + gate) * units + unit, of_h)
            store(dh, unit, g * z)
        for block in range(len(UT)):
            store(dh, block * LANES, load(dh, block * LANES) + _pull(UT, block, dUh, t))


@kernel
def _accumulate(count: int, values: np.ndarray, slopes: np.ndarray, gradient: np.ndarray) -> None:
    """Add the sum over a chunk of `outer([1, values[t]], slopes[t])` to a matrix's gradient."""
    blocks, rows, units = len(gradient), gradient.shape[1], slopes.shape[2]
    for block in range(blocks):
        for row in range(0, rows, 2):
            other = min(row + 1, rows - 1)
            r = z = n = r2 = z2 = n2 = splat(0)
            for t in range(count):
                at = 3 * t * units + block * LANES
                a, b, c = load(slopes, at), load(slopes, at + units), load(slopes, at + 2 * units)
                value, value2 = splat(values[t, row - 1]) if row else splat(1), splat(values[t, other - 1])
                r, z, n = r + value * a, z + value * b, n + value * c
                r2, z2, n2 = r2 + value2 * a, z2 + value2 * b, n2 + value2 * c
            at, at2 = (block * rows + row) * ROW, (block * rows + other) * ROW
            (a, b, c), (a2, b2, c2) = _gates(gradient, at), _gates(gradient, at2)
            _set_gates(gradient, at, a + r, b + z, c + n)
            _set_gates(gradient, at2, a2 + r2, b2 + z2, c2 + n2)


@kernel
def _size(values: np.ndarray) -> float:
    size = 0.0
    for value in values:
        size += abs(value)
    return size


@kernel
def backward(
    inputs: np.ndarray,
    lengths: np.ndarray,
    weights: Pair,
    mean: bool,
    starts: np.ndarray,
    d_out: np.ndarray,
    transposes: Pair,
    d_weights: Pair,
    d_inputs: np.ndarray,
) -> None:
    """Add the weights' gradients to `d_weights`, and fill `d_inputs` unless it has no frames."""
    units = d_out.shape[1]
    x = np.zeros((CHUNK, weights[0].shape[1] - 1), np.float32)
    h, tape = np.zeros((CHUNK + 1, units), np.float32), np.zeros((CHUNK, 4 * units), np.float32)
    slopes = np.zeros((CHUNK, 3, units), np.float32), np.zeros((CHUNK, 3, units), np.float32)
    dh, each = np.zeros(units, np.float32), np.zeros(units, np.float32)
    for b, length in enumerate(lengths):
        for unit in range(units):
            dh[unit], each[unit] = (0.0, d_out[b, unit] / length) if mean else (d_out[b, unit] * 1.0, 0.0)
        for first in range((length - 1) // CHUNK * CHUNK, -1, -CHUNK):
            if not mean and _size(dh) < _VANISHED * _size(d_out[b]):
                break
            count = min(CHUNK, length - first)
            for unit in range(0, units, LANES):
                store(h, unit, load(starts[b, first // CHUNK], unit))
            _advance(inputs[b, first : first + count], weights, x, h, tape)
            _retreat(count, transposes[1], h, tape, each, dh, slopes)
            _accumulate(count, x, slopes[0], d_weights[0])
            _accumulate(count, h, slopes[1], d_weights[1])
            for t in range(count if d_inputs.shape[1] else 0):
                for block in range(len(transposes[0])):
                    store(d_inputs[b, first + t], block * LANES, _pull(transposes[0], block, slopes[0], t))


@kernel
def standardise(frames: np.ndarray, centre: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    """out[:T] = (frames - centre) / scale. numpy takes as long over rows this short as the GRU does."""
    for t in range(len(frames)):
        for j in range(len(centre)):
            out[t, j] = (frames[t, j] - centre[j]) / scale[j]
