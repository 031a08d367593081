"""Many full-covariance Gaussians at once, as one matrix product with the products of x's pairs.

A Gaussian is kept as the matrix Q for which [x, 1] Q [x, 1] is the squared Mahalanobis distance.
"""

import numpy as np

from earwitness.gmm.mixture import Mixture

_PRODUCTS = 400_000  # that fit the cache together


def quadratic_forms(mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
    """The upper triangle of each component's Q, and its log density at its mean, less a constant."""
    d = mixture.means.shape[1]
    # Q is the inverse of the second moment of [x, 1], less 1 in its corner.
    means = np.pad(mixture.means, ((0, 0), (0, 1)), constant_values=1)
    second = means[:, :, None] * means[:, None]
    second[:, :d, :d] += mixture.covariances
    forms = np.linalg.inv(second)[:, *np.triu_indices(d + 1)]
    forms[:, -1] -= 1
    return forms.astype(np.float32), (-np.linalg.slogdet(mixture.covariances)[1] / 2).astype(np.float32)


def distances(forms: np.ndarray, x: np.ndarray) -> np.ndarray:
    """(S, pairs) forms and (T, d + 1) frames -> (T, S) values of x Q x."""
    parts, block = [], max(16, _PRODUCTS // forms.shape[1] // 16 * 16)
    for start in range(0, len(x), block):
        columns = np.ascontiguousarray(x[start : start + block].T)
        products, at = np.empty((forms.shape[1], columns.shape[1]), np.float32), 0
        for j, doubled in enumerate(2 * columns):
            np.multiply(columns[j:], doubled, out=products[at : at + len(columns) - j])
            products[at] /= 2  # a square appears once in the sum, and any other pair twice
            at += len(columns) - j
        parts.append(products.T @ forms.T)
    return np.concatenate(parts)
