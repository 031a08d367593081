"""The E-step of diagonal mixtures, fused so that a block of frames never leaves the cache.

Lanes are frames. Distances and moments are taken about each component's own mean. The usual
expansion into x^2, x and 1 cancels badly in float32 for narrow or distant components.
"""

import math

import numpy as np

from earwitness.jit import kernel
from earwitness.simd import LANES, exp2, load, maximum, splat, store, total

TILE = 4 * LANES  # frames that one pass holds in registers
BLOCK = 4 * TILE  # frames whose densities stay in the cache
_RUN = 8  # blocks summed in float32 lanes, before the sums move to float64
_FAINT = -60.0  # log2 of the smallest relative density; products of fainter ones are slow denormals

# slope (M, d), shift (M, d) and peak (M,): see `_joint`.
Terms = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def column_moments(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(T, d) -> the mean and variance of each column, in one pass and in float64."""
    count, d = frames.shape
    origin, first, second = np.empty(d), np.zeros(d), np.zeros(d)
    for j in range(d):
        origin[j] = frames[0, j]
    for t in range(count):
        for j in range(d):
            z = frames[t, j] - origin[j]
            first[j] += z
            second[j] += z * z
    for j in range(d):
        first[j] /= count
        origin[j] += first[j]
        second[j] = second[j] / count - first[j] * first[j]
    return origin, second


@kernel
def to_blocks(frames: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """(T, d) -> standardised float32 (blocks, d, BLOCK), padded with zeros."""
    count, d = frames.shape
    size = -(-count // BLOCK) * d * BLOCK
    blocks = _aligned(size).reshape(-1, d, BLOCK)
    for b in range(len(blocks)):
        part = frames[b * BLOCK : (b + 1) * BLOCK]
        for j in range(d):
            middle, inverse = centre[j], 1 / scale[j]
            for t in range(len(part)):
                blocks[b, j, t] = (part[t, j] - middle) * inverse
            blocks[b, j, len(part) :] = 0
    return blocks


@kernel
def _aligned(size: int) -> np.ndarray:
    """Room for `size` floats that starts on a cache line, so that no load straddles two."""
    room = np.empty(size + LANES, np.float32)
    start = -(np.int64(room.ctypes.data) // 4) % LANES
    return room[start : start + size]


@kernel
def _joint(
    x: np.ndarray, end: int, slope: np.ndarray, shift: np.ndarray, peak: np.ndarray, out: np.ndarray
) -> None:
    """out[m, t] = peak[m] - |x[:, t] * slope[m] - shift[m]|^2, two components at a time."""
    M, d = slope.shape
    for t in range(0, end, TILE):
        for m in range(0, M, 2):
            n = min(m + 1, M - 1)
            a0 = a1 = a2 = a3 = splat(peak[m])
            b0 = b1 = b2 = b3 = splat(peak[n])
            for j in range(d):
                at = j * BLOCK + t
                x0, x1 = load(x, at), load(x, at + LANES)
                x2, x3 = load(x, at + 2 * LANES), load(x, at + 3 * LANES)
                s, c = splat(slope[m, j]), splat(shift[m, j])
                z0, z1, z2, z3 = x0 * s - c, x1 * s - c, x2 * s - c, x3 * s - c
                a0, a1, a2, a3 = a0 - z0 * z0, a1 - z1 * z1, a2 - z2 * z2, a3 - z3 * z3
                s, c = splat(slope[n, j]), splat(shift[n, j])
                z0, z1, z2, z3 = x0 * s - c, x1 * s - c, x2 * s - c, x3 * s - c
                b0, b1, b2, b3 = b0 - z0 * z0, b1 - z1 * z1, b2 - z2 * z2, b3 - z3 * z3
            for i, (a, b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                store(out, m * BLOCK + t + i * LANES, a)
                store(out, n * BLOCK + t + i * LANES, b)


@kernel
def _softmax(joint: np.ndarray, M: int, end: int, top: np.ndarray, mass: np.ndarray) -> None:
    """Turn log2 `joint` into 2 ** (joint - top), and sum that over components into `mass`."""
    for t in range(0, end, LANES):
        best = load(joint, t)
        for m in range(1, M):
            best = maximum(best, load(joint, m * BLOCK + t))
        summed = splat(0)
        for m in range(M):
            density = exp2(maximum(splat(_FAINT), load(joint, m * BLOCK + t) - best))
            store(joint, m * BLOCK + t, density)
            summed += density
        store(top, t, best)
        store(mass, t, summed)


@kernel
def _log_total(top: np.ndarray, mass: np.ndarray, real: int) -> float:
    """The natural log-likelihood of a block. One logarithm serves a product of 32 masses."""
    log2 = 0.0
    for start in range(0, real, 32):
        product = 1.0
        for t in range(start, min(start + 32, real)):
            log2 += top[t]
            product *= mass[t]
        log2 += math.log2(product)
    return log2 * math.log(2)


@kernel
def _moments(
    x: np.ndarray, end: int, density: np.ndarray, weight: np.ndarray, mean: np.ndarray, lanes: np.ndarray
) -> None:
    """Add each component's posterior count, and its two moments about `mean`, to lanes (M, 3, d, LANES)."""
    M, d = mean.shape
    for m in range(M):
        row = m * BLOCK
        at = m * 3 * d * LANES
        count = load(lanes, at)
        for t in range(0, end, LANES):
            posterior = load(density, row + t) * load(weight, t)
            store(density, row + t, posterior)
            count += posterior
        store(lanes, at, count)
        for j in range(d):
            centre = splat(mean[m, j])
            f0 = f1 = s0 = s1 = splat(0)
            for t in range(0, end, 2 * LANES):
                z0, z1 = load(x, j * BLOCK + t) - centre, load(x, j * BLOCK + t + LANES) - centre
                w0, w1 = load(density, row + t) * z0, load(density, row + t + LANES) * z1
                f0, f1, s0, s1 = f0 + w0, f1 + w1, s0 + w0 * z0, s1 + w1 * z1
            first, second = at + (d + j) * LANES, at + (2 * d + j) * LANES
            store(lanes, first, load(lanes, first) + (f0 + f1))
            store(lanes, second, load(lanes, second) + (s0 + s1))


@kernel
def expect(blocks: np.ndarray, count: int, terms: Terms, mean: np.ndarray, sums: np.ndarray) -> float:
    """The log-likelihood of `count` frames. Adds their statistics to `sums`, unless that is empty."""
    slope, shift, peak = terms
    M = len(peak)
    joint, top, mass = _aligned(M * BLOCK), _aligned(BLOCK), _aligned(BLOCK)
    likelihood, lanes, flat = 0.0, _aligned(sums.size * LANES), sums.reshape(-1)
    lanes[:] = 0
    for b in range(len(blocks)):
        real = min(BLOCK, count - b * BLOCK)
        end = -(-real // TILE) * TILE
        _joint(blocks[b], end, slope, shift, peak, joint)
        _softmax(joint, M, end, top, mass)
        likelihood += _log_total(top, mass, real)
        if len(sums):
            for t in range(0, end, LANES):
                store(mass, t, splat(1) / load(mass, t))
            mass[real:] = 0
            _moments(blocks[b], end, joint, mass, mean, lanes)
        if b % _RUN == _RUN - 1 or b == len(blocks) - 1:
            for i in range(len(flat)):
                flat[i] += total(load(lanes, i * LANES))
                store(lanes, i * LANES, splat(0))
    return likelihood


@kernel
def score(blocks: np.ndarray, count: int, terms: Terms) -> np.ndarray:
    """The log-likelihood under each of a stack of mixtures: `terms` has one more axis, in front."""
    slope, shift, peak = terms
    likelihoods, no_sums = np.empty(len(peak)), np.empty((0, 0, 0))
    for s in range(len(peak)):
        likelihoods[s] = expect(blocks, count, (slope[s], shift[s], peak[s]), shift[s], no_sums)
    return likelihoods


@kernel
def evidence(blocks: np.ndarray, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's likelihood as `mass * 2 ** top`: two arrays of (blocks, BLOCK)."""
    slope, shift, peak = terms
    joint = _aligned(len(peak) * BLOCK)
    top, mass = np.empty((len(blocks), BLOCK), np.float32), np.empty((len(blocks), BLOCK), np.float32)
    for b in range(len(blocks)):
        _joint(blocks[b], BLOCK, slope, shift, peak, joint)
        _softmax(joint, len(peak), BLOCK, top[b], mass[b])
    return top, mass
