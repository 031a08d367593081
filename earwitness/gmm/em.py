"""Where EM starts, and its loop on the compiled kernel. a3_gmm.py has the plain loop."""

from __future__ import annotations  # so that `inspect.signature` needs no slow import

from typing import TYPE_CHECKING

import numpy as np

from earwitness.errors import InputError
from earwitness.gmm.columns import Columns
from earwitness.gmm.mixture import Mixture, Statistics

if TYPE_CHECKING:
    from earwitness.gmm.frames import Frames

MAX_COMPONENTS = 4096
FLOOR = 1e-6  # the least variance, as a share of its column's


def initial(frames: Columns, components: int, seed: int = 0, full: bool = False) -> Mixture:
    """Means by greedy k-means++ on a sample of the frames; variances from what they leave unexplained."""
    if not 1 <= components <= MAX_COMPONENTS:
        raise InputError(f"cannot fit {components} components; choose from 1 to {MAX_COMPONENTS}")
    if len(frames) < components:
        raise InputError(
            f"{len(frames)} frames are too few for {components} components; use fewer components"
        )
    rng = np.random.default_rng(seed)
    sample = frames.values[rng.choice(len(frames), min(len(frames), 1024 + 8 * components), replace=False)]
    x = ((sample - frames.centre) / frames.scale).astype(np.float32)
    norms, columns = (x * x).sum(axis=1), np.ascontiguousarray(-2 * x.T)
    nearest, owner = np.full(len(x), 1e30, np.float32), np.zeros(len(x), int)
    chosen = []
    for draws in rng.random((components, 4)):
        odds = np.cumsum(nearest, dtype=np.float64)
        candidates = np.searchsorted(odds, draws * odds[-1])
        distances = (x[candidates] @ columns + norms + norms[candidates, None]).clip(0, nearest)
        best = distances.sum(axis=1).argmin()
        owner[distances[best] < nearest] = candidates[best]
        nearest = distances[best]
        chosen.append(candidates[best])
    # The distance between two frames has twice the variance of a frame about its mean.
    variance = np.maximum(((x - x[owner]) ** 2).mean(axis=0) / 2, 1e-3) * frames.scale**2
    variances = np.array([np.diag(variance) if full else variance] * components)
    return Mixture(np.full(components, 1 / components), sample[chosen].astype(np.float64), variances)


def maximise(mixture: Mixture, statistics: Statistics, floor: np.ndarray) -> Mixture:
    """The M-step. Counts are never zero, so a component that empties out keeps a tiny weight."""
    counts = statistics.counts[:, None]
    step = statistics.first / counts
    if mixture.full:
        variances = statistics.second / counts[:, None] - step[:, :, None] * step[:, None] + np.diag(floor)
    else:
        variances = np.maximum(statistics.second / counts - step**2, floor)
    return Mixture(statistics.counts / counts.sum(), mixture.means + step, variances)


def fit(
    frames: Frames, start: Mixture, updates: float, epsilon: float = 0.0, floor: float = FLOOR
) -> Mixture:
    """Up to `updates` rounds of EM, ending once the total log-likelihood gains less than `epsilon`."""
    mixture, previous = start, -np.inf
    while updates >= 1:
        statistics = frames.statistics(mixture)
        mixture = maximise(mixture, statistics, floor * frames.scale**2)
        gain = statistics.log_likelihood - previous
        if gain < epsilon or (gain <= 0 and updates == np.inf):
            break
        previous, updates = statistics.log_likelihood, updates - 1
    return mixture
