"""Linear maps of features that suit diagonal Gaussians."""

import numpy as np


def lda(sums: np.ndarray, products: np.ndarray, width: int) -> np.ndarray:
    """The `width` directions that best part the classes, in units of the spread within a class.

    `sums` has each class's count and then its sum; `products` is the sum of all frames' outer products.
    """
    counts, sums = sums[sums[:, 0] > 0, :1], sums[sums[:, 0] > 0, 1:]
    explained, mean = sums.T @ (sums / counts) / counts.sum(), sums.sum(axis=0) / counts.sum()
    within = products / counts.sum() - explained
    within += 1e-6 * np.trace(within) / len(within) * np.eye(len(within))
    white = np.linalg.inv(np.linalg.cholesky(within)).T
    directions = np.linalg.eigh(white.T @ (explained - np.outer(mean, mean)) @ white)[1]
    return white @ directions[:, : -width - 1 : -1]


def mllt(counts: np.ndarray, covariances: np.ndarray, rounds: int = 30) -> np.ndarray:
    """The (d, d) map under which these classes' covariances are most nearly diagonal."""
    d = covariances.shape[1]
    rows, shares = np.eye(d), counts / counts.sum()
    for _ in range(rounds):
        variances = ((rows @ covariances) * rows).sum(axis=2)  # (classes, d)
        weighted = ((shares[:, None] / variances).T @ covariances.reshape(-1, d * d)).reshape(d, d, d)
        for i in range(d):
            cofactors = np.linalg.inv(rows)[:, i]
            direction = np.linalg.solve(weighted[i], cofactors)
            rows[i] = direction / np.sqrt(direction @ cofactors)
    return rows.T
