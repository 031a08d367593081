"""Deltas: how fast each feature is changing."""

import numpy as np


def deltas(features: np.ndarray, reach: int = 2) -> np.ndarray:
    """(T, ...) -> (T, ...) least-squares slopes over `reach` frames each side. The end frames repeat."""
    count = len(features)
    padded = features[np.arange(-reach, count + reach).clip(0, count - 1)]
    slopes = np.zeros(features.shape, np.result_type(features, np.float32))
    for n in range(1, reach + 1):
        slopes += n * (padded[reach + n : reach + n + count] - padded[reach - n : reach - n + count])
    return slopes / (reach * (reach + 1) * (2 * reach + 1) // 3)


def with_deltas(features: np.ndarray, order: int = 1) -> np.ndarray:
    """(T, d) -> (T, (order + 1) * d): the features, their deltas, the deltas of those, and so on."""
    parts = [features]
    for _ in range(order):
        parts.append(deltas(parts[-1]))
    return np.hstack(parts)
