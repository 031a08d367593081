"""Sorting a conversation's windows by voice, with no scale that is particular to one kind of vector.

Windows start in many small groups, and the two nearest groups that could be one voice are merged until none
could. Two voices' windows are farther from each other than from their own, and hardly mingle.

Shapes: K windows, G groups, d numbers in a vector.
"""

from dataclasses import dataclass

import numpy as np

LEAST_SECONDS = 1.5  # of speech; less than this is given to the nearest voice
_SMALL_GROUP_SECONDS = 1.5  # a group with this much speech must be set apart by twice the margin
_LEAST_DEVIATIONS_APART = 4  # standard deviations between two voices. Cutting one cloud in half gives 2.7.
_FIRST_GROUPS, _WINDOWS_A_GROUP, _MOST_GROUPS = 40, 50, 160
_REASSIGNED_UNDER = 14  # groups; with more, the nearest centre is mostly an accident
_LEAST_STEPS = 30  # pairs of neighbours that show how much one voice varies
_REPEAT_DISTANCE = 0.2  # of the usual squared distance between neighbours
_BLOCK = 512  # windows compared with all others at a time
_REACH = 3  # windows on each side that may share frames with one


@dataclass(frozen=True)
class _Groups:
    labels: np.ndarray  # (K,)
    members: np.ndarray  # (G, K): each window's weight in its own group
    sizes: np.ndarray  # (G,)
    centres: np.ndarray  # (G, d)


def _closeness(vectors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(K, G): minus the squared distance, plus a constant for each window."""
    return 2 * vectors @ centres.T - (centres**2).sum(axis=1)


class _Windows:
    def __init__(self, vectors: np.ndarray, spans: np.ndarray, seconds: np.ndarray) -> None:
        lengths, count = spans[:, 1] - spans[:, 0], len(spans)
        self.seconds, self.weights = seconds, seconds * lengths / lengths.max()  # a short window is noisier
        self.vectors = vectors
        self.squares = (self.vectors**2).sum(axis=1)
        # Windows that share frames are alike for that reason alone. For each offset: index, weight, distance.
        self.overlaps, sums, totals = [], 0 * self.vectors, np.zeros(count)
        for offset in range(-_REACH, _REACH + 1):
            other = (np.arange(count) + offset).clip(0, count - 1)
            shared = np.minimum(spans[:, 1], spans[other, 1]) - np.maximum(spans[:, 0], spans[other, 0])
            weight = (
                self.weights[other] * (other - np.arange(count) == offset) * (shared >= lengths.clip(0, 10))
            )
            self.overlaps.append((other, weight, ((self.vectors - self.vectors[other]) ** 2).sum(axis=1)))
            if abs(offset) < 2:
                sums += (weight := weight / (1 + abs(offset)))[:, None] * self.vectors[other]
                totals += weight
        self.smoothed = sums / totals[:, None]
        # How far a window is from the next in its phrase, which is nearly always the same voice.
        following = np.searchsorted(spans[:, 0], spans[:, 1] - 10).clip(max=count - 1)
        pauses = np.r_[0, np.cumsum(spans[1:, 0] >= spans[:-1, 1])]
        firsts = np.flatnonzero((pauses[following] == pauses) & (spans[following, 0] >= spans[:, 1] - 10))
        steps = ((self.vectors[firsts] - self.vectors[following[firsts]]) ** 2).sum(axis=1)
        self.step = np.median(steps) if len(steps) >= _LEAST_STEPS else 0

    def grouped(self, labels: np.ndarray) -> _Groups:
        names, labels = np.unique(labels, return_inverse=True)
        members = (labels == np.arange(len(names))[:, None]) * self.weights
        sizes = members.sum(axis=1)
        return _Groups(labels, members, sizes, members @ self.vectors / sizes[:, None])

    def reassigned(self, groups: _Groups, least: int) -> _Groups:
        moved = self.grouped(_closeness(self.smoothed, groups.centres).argmax(axis=1))
        return moved if len(moved.sizes) >= least else groups

    def first_groups(self, least: int) -> _Groups:
        """By k-means, from seeds that lie far apart."""
        count, rng = len(self.vectors), np.random.default_rng(0)
        usual = min(_FIRST_GROUPS + count // _WINDOWS_A_GROUP, _MOST_GROUPS, 1 + count // 2)
        seed, nearest, labels = int(self.weights.argmax()), np.full(count, np.inf), np.zeros(count, int)
        for group in range(min(max(usual, 2 * least), count)):
            distances = ((self.smoothed - self.smoothed[seed]) ** 2).sum(axis=1) + 1e-9
            distances[seed] = 0
            labels[distances < nearest], nearest = group, np.minimum(nearest, distances)
            if (odds := nearest * self.weights**2).any():
                seed = rng.choice(count, p=odds / odds.sum())
        return self.reassigned(self.reassigned(self.grouped(labels), least), least)

    def are_distinct(self, groups: _Groups, ratio: float) -> np.ndarray:
        """(G, G) mask of the pairs that are two voices."""
        members, sizes, each = groups.members, groups.sizes, np.arange(len(self.vectors))
        # Each window's summed squared distance to each group, and the weight in that sum.
        sums = (self.squares[:, None] - 2 * self.vectors @ groups.centres.T) * sizes + members @ self.squares
        weights = np.tile(sizes, (len(each), 1))
        for other, weight, distance in self.overlaps:
            sums[each, groups.labels[other]] -= weight * distance
            weights[each, groups.labels[other]] -= weight
        known = weights > 1e-6
        pairs = members @ (weights * known)
        across, evidence = members @ (sums * known) / (pairs + 1e-12), np.diag(pairs) / sizes
        if not evidence.any():
            return np.zeros_like(across, bool)
        usual = np.average(np.diag(across), weights=evidence)
        within = (np.diag(across) * evidence + usual) / (evidence + 1)  # a small group is like the others
        within = within.clip(0.93 * self.step)  # a sentence that is played again is not another voice
        seconds = np.bincount(groups.labels, self.seconds)
        least = np.minimum.outer(seconds, seconds)
        doubt = _SMALL_GROUP_SECONDS * max(1, np.sqrt(seconds.sum() / 30))  # a long talk has more odd moments
        far = across > (ratio + (ratio - 1) * doubt / least) * (within + within[:, None]) / 2

        distances = np.where(known, sums / (weights + 1e-12), usual)
        margins = distances - distances[each, groups.labels][:, None]
        means = members @ margins / sizes[:, None]
        scatter = members @ margins**2 - sizes[:, None] * means**2
        spread = np.sqrt((scatter + scatter.T).clip(0) / (sizes + sizes[:, None]))
        return far & (means + means.T > _LEAST_DEVIATIONS_APART * spread) & (least >= LEAST_SECONDS)


def _are_new(vectors: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Mask of the windows that do not repeat an earlier one. A jingle or a replay would pass for a voice."""
    earlier = np.searchsorted(spans[:, 1], spans[:, 0], "right")  # how many end before each starts
    if not earlier.any():
        return np.ones(len(spans), bool)
    usual = np.median(((vectors - vectors[earlier - 1]) ** 2).sum(axis=1)[earlier > 0])
    nearest = []
    for start in range(0, len(spans), _BLOCK):
        block, before = vectors[start : start + _BLOCK], earlier[start : start + _BLOCK, None]
        closeness = _closeness(block, vectors[: before.max() + 1])
        closeness[np.arange(closeness.shape[1]) >= before] = -np.inf
        nearest.append((block**2).sum(axis=1) - closeness.max(axis=1))
    return np.concatenate(nearest) > _REPEAT_DISTANCE * usual


def cluster(
    vectors: np.ndarray, spans: np.ndarray, seconds: np.ndarray, ratio: float, count: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each window's voice, (K,), and how close it is to each, (K, voices).

    `spans` are the windows' frames, and `seconds` their shares of the speech. Two voices' windows are `ratio`
    times as far apart as one voice's, in squared distance. Given a `count`, there are that many voices.
    """
    vectors = vectors - vectors.mean(axis=0)
    new = _are_new(vectors.astype(np.float32), spans) | bool(count)
    windows = _Windows(vectors[new].astype(float), spans[new], seconds[new])
    groups = windows.first_groups(least := count or 1)
    while len(groups.sizes) > least:
        closeness = _closeness(groups.centres, groups.centres)
        # Ward's cost: what the merger would add to the squared distances from centres.
        costs = (np.diag(closeness)[:, None] - closeness) / np.add.outer(1 / groups.sizes, 1 / groups.sizes)
        np.fill_diagonal(costs, np.inf)
        if not count:
            costs[windows.are_distinct(groups, ratio)] = np.inf
        first, second = np.unravel_index(costs.argmin(), costs.shape)
        if costs[first, second] == np.inf:
            break
        groups = windows.grouped(np.where(groups.labels == first, second, groups.labels))
        if len(groups.sizes) < max(_REASSIGNED_UNDER, 2 * least):
            groups = windows.reassigned(groups, least)
    closeness = _closeness(vectors, groups.centres)
    labels = closeness.argmax(axis=1)
    labels[new] = groups.labels
    return labels, closeness
