"""Full-covariance Gaussians from little data, by leaning on a background mixture (MAP adaptation)."""

import numpy as np

from earwitness.gmm.mixture import Mixture
from earwitness.gmm.quadratic import distances, quadratic_forms

LEAST_SHARE = 0.02  # a frame's smaller shares are passed over, which saves most of the work


def memberships(x: np.ndarray, mixture: Mixture, softness: float = 1) -> np.ndarray:
    """(T, d) -> (M, T) posteriors, flatter for a `softness` over 1. `x` should be centred.

    Unlike `Frames`, it does not wait for numba to load.
    """
    forms, peaks = quadratic_forms(mixture)
    extended = np.pad(np.asarray(x, np.float32), ((0, 0), (0, 1)), constant_values=1)
    constants = (np.log(mixture.weights) + peaks).astype(np.float32)
    joint = constants[:, None] - np.ascontiguousarray(distances(forms, extended).T) / 2
    shares = np.exp(np.maximum((joint - joint.max(axis=0)) / softness, -30))
    return shares / shares.sum(axis=0)


def moments(x: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(M, d + 1, d + 1): each component's weighted sum of the outer products of [x, 1]. They add."""
    extended, sums = np.pad(x, ((0, 0), (0, 1)), constant_values=1), []
    for share in shares:
        members = np.flatnonzero(share > LEAST_SHARE)
        weighted = extended[members] * np.sqrt(share[members, None])
        sums.append(weighted.T @ weighted)
    return np.array(sums)


def adapt(background: Mixture, seen: np.ndarray, mean_frames: float, covariance_frames: float) -> Mixture:
    """Move `background` towards the `moments` seen. Its means and covariances count as so many frames."""
    second, first, counts = seen[:, :-1, :-1], seen[:, :-1, -1], seen[:, -1, -1:]
    means = (first + mean_frames * background.means) / (counts + mean_frames)
    cross = (first - counts * means / 2)[:, :, None] * means[:, None]
    scatter = second - cross - cross.mT  # about the new means
    covariances = (scatter + covariance_frames * background.variances) / (counts[:, None] + covariance_frames)
    return Mixture(background.weights, means, covariances)
