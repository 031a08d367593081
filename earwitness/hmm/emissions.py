"""A diagonal mixture for each of S states, scored one state at a time, since a search needs few of them.

Lanes are components, so a state has at most LANES. Those that it lacks have no weight.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from earwitness.gmm.em import maximise
from earwitness.gmm.mixture import Mixture, Statistics
from earwitness.jit import borrowing, kernel
from earwitness.simd import LANES, exp2, greatest, load, maximum, splat, store, total

_FAINT = -60.0  # log2 of the smallest relative density
_LEAST_FRAMES = 8  # of a component; with fewer it is dropped
_FRAMES_A_COMPONENT = 60
_VARIANCE_FLOOR = 0.02  # of the states' mean variance
_NUDGE = 0.2  # standard deviations, between a split component and each half


class Emissions(NamedTuple):
    """Frames, and what gives their log-likelihoods. With no mixtures, the frames are those, (T, S)."""

    frames: np.ndarray
    slope: np.ndarray = np.empty((0, 0, LANES), np.float32)  # (S, d, LANES)
    shift: np.ndarray = np.empty((0, 0, LANES), np.float32)
    peak: np.ndarray = np.empty((0, LANES), np.float32)  # log2 density is peak - |slope * x - shift|^2
    added: np.ndarray = np.empty(
        (0, 0), np.float32
    )  # (T, S): another model's scores, to add to the mixtures'


def emissions(frames: np.ndarray, states: Mixture) -> Emissions:
    """`states` has weights (S, LANES), and means and variances (S, LANES, d)."""
    slope = np.sqrt(np.log2(np.e) / 2 / states.variances)
    peak = np.log2(np.maximum(states.weights, 1e-300)) - np.log2(2 * np.pi * states.variances).sum(axis=2) / 2
    parts = frames, slope.mT, (slope * states.means).mT, peak
    return Emissions(*(np.ascontiguousarray(part, np.float32) for part in parts))


@kernel
def count_states(source: Emissions) -> int:
    return len(source.peak) or source.frames.shape[1]


@borrowing
def _densities(source: Emissions, t: int, state: int) -> tuple[float, Any]:
    """The largest component's log2 density, and each one's density relative to that."""
    d, even, odd = source.frames.shape[1], load(source.peak, state * LANES), splat(0)
    for j in range(d):
        at = (state * d + j) * LANES
        z = splat(source.frames[t, j]) * load(source.slope, at) - load(source.shift, at)
        even, odd = odd - z * z, even  # two sums, so that neither waits for its last step
    joint = even + odd
    top = greatest(joint)
    return top, exp2(maximum(splat(_FAINT), joint - splat(top)))


@borrowing
def log_likelihood(source: Emissions, t: int, state: int) -> float:
    if not len(source.peak):
        return source.frames[t, state]
    top, densities = _densities(source, t, state)
    own = top * math.log(2) + math.log(total(densities))
    return own + source.added[t, state] if len(source.added) else own


@kernel
def best_states(source: Emissions) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's likeliest state, and its log-likelihood."""
    states, best = np.zeros(len(source.frames), np.int64), np.full(len(source.frames), -np.inf)
    for first in range(0, len(best), 64):  # a state's terms stay in the cache for these frames
        for state in range(count_states(source)):
            for t in range(first, min(first + 64, len(best))):
                value = log_likelihood(source, t, state)
                if value > best[t]:
                    states[t], best[t] = state, value
    return states, best


@kernel
def path_scores(source: Emissions, states: np.ndarray) -> np.ndarray:
    """Each frame's log-likelihood under its own state."""
    scores = np.empty(len(states))
    for t in range(len(states)):
        scores[t] = log_likelihood(source, t, states[t])
    return scores


@kernel
def accumulate(source: Emissions, states: np.ndarray) -> np.ndarray:
    """(S, 1 + 2 d, LANES): each component's count, sums and sums of squares. A state of -1 is passed over."""
    d = source.frames.shape[1]
    sums = np.zeros((len(source.peak), 1 + 2 * d, LANES), np.float32)
    for t, state in enumerate(states):
        if state >= 0:
            densities, at = _densities(source, t, state)[1], state * (1 + 2 * d) * LANES
            shares = densities / splat(total(densities))
            store(sums, at, load(sums, at) + shares)
            for j in range(d):
                x, first, second = splat(source.frames[t, j]), at + (1 + j) * LANES, at + (1 + d + j) * LANES
                store(sums, first, load(sums, first) + shares * x)
                store(sums, second, load(sums, second) + shares * x * x)
    return sums


def single_gaussians(moments: np.ndarray) -> Mixture:
    """From each state's count, sums and sums of squares, (S, 1 + 2 d)."""
    sums = np.zeros((*moments.shape, LANES))
    sums[:, :, 0] = moments
    return reestimate(sums, 1)


def reestimate(sums: np.ndarray, most: int | np.ndarray) -> Mixture:
    """The M-step from `accumulate`'s sums. States with frames to spare then grow, to `most` components."""
    (count, width, _), sums = sums.shape, sums.mT.astype(float)
    d, overall = width // 2, sums.sum(axis=(0, 1))
    alive = sums[..., 0] >= _LEAST_FRAMES
    # A state with next to no frames leans on all the frames.
    sums[~alive.any(axis=1), 0] = sums[~alive.any(axis=1)].sum(axis=1) + overall * _LEAST_FRAMES / overall[0]
    alive[~alive.any(axis=1), 0] = True
    flat = np.where(alive[..., None], sums, overall / overall[0]).reshape(-1, width)
    origin = Mixture(flat[:, 0], np.zeros((len(flat), d)), np.ones((len(flat), d)))
    seen = Statistics(0, flat[:, 0], flat[:, 1 : 1 + d], flat[:, 1 + d :])
    fitted = maximise(origin, seen, np.full(d, 1e-6))
    floor = _VARIANCE_FLOOR * fitted.weights @ fitted.variances
    means, variances = (
        a.reshape(count, LANES, d) for a in (fitted.means, np.maximum(fitted.variances, floor))
    )
    counts, rng = sums[..., 0] * alive, np.random.default_rng(0)
    wanted = np.minimum(counts.sum(axis=1) // _FRAMES_A_COMPONENT, np.minimum(most, 2 * alive.sum(axis=1)))
    while len(growing := np.flatnonzero((counts > 0).sum(axis=1) < wanted)):
        old, new = (growing, counts[growing].argmax(axis=1)), (growing, counts[growing].argmin(axis=1))
        step = _NUDGE * np.sqrt(variances[old]) * rng.choice([-1, 1], (len(growing), d))
        counts[old] /= 2
        counts[new], variances[new], means[new] = counts[old], variances[old], means[old] + step
        means[old] -= step
    return Mixture(counts / counts.sum(axis=1, keepdims=True), means, variances)
