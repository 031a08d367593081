"""Dynamic time warping between every pair of sequences. Each SIMD lane warps a different one."""

from collections.abc import Sequence

import numpy as np

from earwitness.jit import kernel
from earwitness.simd import LANES, load, minimum, splat, store

_ROWS = 4  # frames of the first sequence that one sweep takes


def dtw_distances(first: Sequence[np.ndarray], second: Sequence[np.ndarray] | None = None) -> np.ndarray:
    """(T, d) sequences -> (len(first), len(second)) distances; by default, of `first` to itself.

    Frames differ by their cosine distance. A diagonal step counts twice, so all paths have the same
    weight, and the result is the mean along the best one: from 0 to 2.
    """
    rows, row_order = _by_length(first)
    columns, column_order = (rows, row_order) if second is None else _by_length(second)
    frames, bounds = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    frames = np.pad(frames, ((0, _ROWS), (0, 0)))
    found = np.zeros((len(rows), len(columns)), np.float32)
    for start in range(0, len(columns), LANES):
        group = columns[start : start + LANES]
        lanes = np.zeros((len(group[-1]), frames.shape[1], LANES), np.float32)
        for lane, sequence in enumerate(group):
            lanes[: len(sequence), :, lane] = sequence
        wanted = bounds[: start + LANES + 1] if second is None else bounds
        found[: len(wanted) - 1, start : start + LANES] = _warp(
            frames, wanted, lanes, np.array([*map(len, group)])
        )
    if second is None:
        found = np.triu(found, 1) + np.triu(found, 1).T
    return found[np.ix_(np.argsort(row_order), np.argsort(column_order))]


def _by_length(sequences: Sequence[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """Sequences of unit frames, shortest first so that lanes finish together; and that order."""
    order = np.argsort([len(sequence) for sequence in sequences], kind="stable")
    frames = np.concatenate([sequences[i] for i in order], dtype=np.float32)
    frames /= np.maximum(np.sqrt(np.einsum("td,td->t", frames, frames)), 1e-12)[:, None]
    return np.split(frames, np.cumsum([len(sequences[i]) for i in order[:-1]])), order


@kernel
def _warp(frames: np.ndarray, bounds: np.ndarray, lanes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each `frames[bounds[s] : bounds[s + 1]]` against each sequence in lanes (T, d, LANES)."""
    out = np.empty((len(bounds) - 1, len(lengths)), np.float32)
    cost = np.empty((_ROWS, len(lanes), LANES), np.float32)
    path = np.empty((len(lanes), LANES), np.float32)  # the last row of the table
    for s in range(len(out)):
        path[:] = np.inf
        for i in range(bounds[s], bounds[s + 1], _ROWS):
            _costs(frames[i:], lanes, cost)
            for row in range(min(_ROWS, bounds[s + 1] - i)):
                _advance(path, cost[row], 0 if i + row == bounds[s] else np.inf)
        for lane, length in enumerate(lengths):
            out[s, lane] = path[length - 1, lane] / (length + bounds[s + 1] - bounds[s])
    return out


@kernel
def _costs(x: np.ndarray, lanes: np.ndarray, cost: np.ndarray) -> None:
    """cost[i, t] = 1 - x[i] . lanes[t], for four i and two t at a time."""
    T, d, _ = lanes.shape
    for t in range(0, T, 2):
        u = min(t + 1, T - 1)
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(1)
        for j in range(d):
            a, b = load(lanes, (t * d + j) * LANES), load(lanes, (u * d + j) * LANES)
            x0, x1, x2, x3 = splat(x[0, j]), splat(x[1, j]), splat(x[2, j]), splat(x[3, j])
            a0, a1, a2, a3 = a0 - a * x0, a1 - a * x1, a2 - a * x2, a3 - a * x3
            b0, b1, b2, b3 = b0 - b * x0, b1 - b * x1, b2 - b * x2, b3 - b * x3
        for i, (a, b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
            store(cost, (i * T + t) * LANES, a)
            store(cost, (i * T + u) * LANES, b)


@kernel
def _advance(path: np.ndarray, cost: np.ndarray, corner: float) -> None:
    """Replace one row of the table by the next. `corner` lies diagonally before its first cell."""
    left, diagonal = splat(np.inf), splat(corner)
    for at in range(0, path.size, LANES):
        above, step = load(path, at), load(cost, at)
        left = minimum(left, minimum(above, diagonal + step)) + step
        store(path, at, left)
        diagonal = above
