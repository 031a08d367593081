"""k nearest neighbours outside a clip's own group, gathered from tiles of the distance matrix."""

from dataclasses import dataclass

import numpy as np

# A neighbour is one int64: the bits of its float32 distance, then its index. So plain sorting
# orders by distance, and equal distances by index.
_NOBODY = np.iinfo(np.int64).max
_INDEX = (1 << 32) - 1


@dataclass
class Neighbours:
    labels: np.ndarray  # (n,) each clip's class, from 0
    groups: np.ndarray  # (n,) clips of one group are never each other's neighbours
    nearest: np.ndarray  # (n, width)

    @classmethod
    def empty(cls, labels: np.ndarray, groups: np.ndarray, k: int) -> Neighbours:
        """Room for any tie: tied classes have k // 2 votes at most, and the first to get more wins."""
        width = min(len(labels), (labels.max() + 1) * (k // 2) + 1)
        return cls(labels, groups, np.full((len(labels), max(width, k)), _NOBODY))

    def add(self, rows: slice, columns: slice, distances: np.ndarray) -> None:
        """Take in one tile. Give each pair of clips once."""
        keys = np.maximum(distances, 0, dtype=np.float32, order="C").view(np.int32).astype(np.int64) << 32
        keys |= np.arange(len(self.labels))[columns]
        np.putmask(keys, self.groups[rows, None] == self.groups[columns], _NOBODY)
        width = self.nearest.shape[1]
        self.nearest[rows] = np.partition(np.hstack([self.nearest[rows], keys]), width - 1)[:, :width]

    def vote(self, k: int) -> np.ndarray:
        """(n,) majority of the k nearest. k grows during a tie; if that never ends, the nearest wins."""
        keys = np.sort(self.nearest)
        present = keys != _NOBODY
        labels = self.labels[np.where(present, keys & _INDEX, 0)]
        votes = np.zeros((len(keys), self.labels.max() + 1), np.int32)
        tied = np.arange(len(keys))
        for rank in range(keys.shape[1]):
            votes[tied, labels[tied, rank]] += present[tied, rank]
            if rank + 1 >= k:
                tied = tied[(votes[tied] == votes[tied].max(axis=1, keepdims=True)).sum(axis=1) > 1]
        first_of_the_best = np.take_along_axis(votes, labels, 1).argmax(axis=1)
        return labels[np.arange(len(keys)), first_of_the_best]
