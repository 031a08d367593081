"""What surrounds a3_gmm.py's algorithm: the silence filter, the start, and the way to the compiled kernel."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from earwitness.audio.silence import audible
from earwitness.gmm import em
from earwitness.gmm.columns import Columns, check_finite, check_width, checked
from earwitness.gmm.mixture import Mixture
from earwitness.workers import keep_pages

_CELLS = 1 << 21  # of a block's (M, T) and (T, 2d) arrays together, so that they stay in the cache
_TRAINING_TERMS, _SCORING_TERMS = 4000, 1000  # float32 rounds a frame's log density by 5e-8 of these

Parameters = tuple[np.ndarray, np.ndarray, np.ndarray]  # omega (M, 1), mu (M, d) and Sigma (M, d)


@dataclass(frozen=True)
class Standardised:
    """Training frames as (x - centre) / scale, and where EM starts in those units."""

    blocks: list[np.ndarray]  # float32
    centre: np.ndarray
    scale: np.ndarray
    start: Parameters


def _blocks(values: np.ndarray, M: int) -> list[np.ndarray]:
    """Copies of equal parts, each laid out by column: numpy is slow along rows this short."""
    keep_pages()
    parts = -(-len(values) * (M + 2 * values.shape[1]) // _CELLS)
    return [part.copy("F") for part in np.array_split(values, min(parts, len(values)))]


def standardise(features: np.ndarray, M: int, seed: int) -> Standardised:
    columns = Columns(audible(features, M))
    start, dtype = em.initial(columns, M, seed), columns.values.dtype
    centre, scale = columns.centre.astype(dtype), columns.scale
    blocks = _blocks(columns.values, M)
    for block in blocks:
        block -= centre
        block /= scale.astype(dtype)
    parameters = start.weights[:, None], (start.means - centre) / scale, start.variances / scale**2
    return Standardised([b.astype(np.float32, copy=False) for b in blocks], centre, scale, parameters)


def precision_for(mu: np.ndarray, Sigma: np.ndarray, most: float = _TRAINING_TERMS) -> type:
    """float32, unless a component is so narrow for its distance that sums of x^2, x and 1 would cancel."""
    in_range = Sigma.min() > 1e-12 and Sigma.max() < 1e24
    return np.float32 if in_range and (mu**2 / Sigma).sum(axis=1).max() < most else np.float64


def quickest(model: Any) -> Any:
    """A copy of a `theta`, in the least precision that gives its log-likelihoods to one part in a million."""
    model, mu, Sigma = copy(model), np.asarray(model.mu, float), np.asarray(model.Sigma, float)
    model.precision = precision_for(mu - mu.mean(axis=0), Sigma, _SCORING_TERMS)
    return model


def heard_blocks(features: np.ndarray, means: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The frames that hold sound, in blocks for mixtures that have these means."""
    values = checked(audible(features, 1))
    check_finite(values)
    for mu in means:
        check_width(values.shape[1], mu)
    return _blocks(values, max(map(len, means)))


def train_mixture(features: np.ndarray, M: int, epsilon: float, max_iter: int, seed: int = 0) -> Mixture:
    """Algorithm 1 on the kernel: at most `max_iter + 1` updates, on the frames that hold sound."""
    from earwitness.gmm.frames import Frames  # numba loads slowly

    frames = Frames(audible(features, M))
    return em.fit(frames, em.initial(frames, M, seed), max_iter + 1, epsilon)


def train_fast(features: np.ndarray, M: int, epsilon: float, max_iter: int, seed: int) -> Parameters:
    fitted = train_mixture(features, M, epsilon, max_iter, seed)
    return fitted.weights[:, None], fitted.means, fitted.variances


def score_fast(features: np.ndarray, models: Sequence[Parameters]) -> np.ndarray:
    """Eq. 3 on the kernel, under each model, over the frames that hold sound."""
    from earwitness.gmm.frames import Frames

    arrays = ((np.asarray(part, float) for part in (np.ravel(omega), *rest)) for omega, *rest in models)
    return Frames(audible(features, 1)).log_likelihoods([Mixture(*parts) for parts in arrays])
