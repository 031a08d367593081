"""A Gaussian mixture, and full-covariance densities in float64. Diagonal ones are `kernels`' work."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray  # (M,)
    means: np.ndarray  # (M, d)
    variances: np.ndarray  # (M, d), or covariance matrices (M, d, d)

    @property
    def full(self) -> bool:
        return self.variances.ndim > self.means.ndim

    @property
    def covariances(self) -> np.ndarray:
        """(M, d, d)."""
        return self.variances if self.full else self.variances[:, None] * np.eye(self.means.shape[1])


@dataclass(frozen=True)
class Statistics:
    """What an E-step gathers. Moments are posterior-weighted sums about each component's mean."""

    log_likelihood: float
    counts: np.ndarray  # (M,)
    first: np.ndarray  # (M, d)
    second: np.ndarray  # shaped like Mixture.variances


def log_gaussian(x: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Log density of (..., d) points, given a covariance matrix (d, d)."""
    root = np.linalg.cholesky(covariance)
    white = (np.asarray(x, np.float64) - mean) @ np.linalg.inv(root).T
    return -0.5 * (np.einsum("...d,...d->...", white, white) + np.linalg.slogdet(2 * np.pi * covariance)[1])


def log_posteriors(log_densities: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Component log densities (M, ...) -> log p(m | x), (M, ...), and log p(x), (...)."""
    with np.errstate(divide="ignore"):  # a weight may be zero
        joint = (np.transpose(log_densities) + np.log(np.ravel(weights), dtype=np.float64)).T
    top = joint.max(axis=0)  # -inf for an impossible frame
    joint = np.subtract(joint, top, out=np.zeros_like(joint), where=top != -np.inf)
    # Leaving the largest term out of the sum keeps the digits of a posterior near 1.
    below = joint < 0
    rest = np.log1p((np.exp(joint) * below).sum(axis=0) + ((~below).sum(axis=0) - 1))
    return joint - rest, top + rest


def log_densities(x: np.ndarray, mixture: Mixture) -> np.ndarray:
    """(..., d) points -> each component's log density, (M, ...)."""
    pairs = zip(mixture.means, mixture.covariances, strict=True)
    return np.array([log_gaussian(x, *pair) for pair in pairs])
