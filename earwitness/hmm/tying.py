"""Tying triphones' states with a decision tree, so that rare and unseen contexts share a model.

Moments are rows of a count, d sums and d sums of squares. No question is written by hand: the sets of phones
that the tree may ask about come from clustering the phones themselves.
"""

import heapq
from itertools import count

import numpy as np

from earwitness.hmm.graphs import POSITIONS, SILENCE

_LEAST_FRAMES = 100  # of a tied state
_LEAST_GAIN = 200  # in log-likelihood


def summed(keys: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
    """(size, columns): the sum of the rows that have each key."""
    order = keys.argsort(kind="stable")
    found, starts = np.unique(keys[order], return_index=True)
    sums = np.zeros((size, rows.shape[1]))
    if len(keys):
        sums[found] = np.add.reduceat(rows[order], starts, dtype=float)
    return sums


def _log_likelihood(moments: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Of the frames under their own diagonal Gaussian, less a constant for each frame."""
    means, squares = np.split(moments[..., 1:] / np.maximum(moments[..., :1], 1e-9), 2, axis=-1)
    return -moments[..., 0] / 2 * np.log(np.maximum(squares - means**2, floor)).sum(axis=-1)


def _questions(by_phone: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """(questions, phones): every set that arises as the most alike are merged, one pair at a time."""
    sets, moments = np.eye(len(by_phone)), by_phone.copy()
    found = list(sets)
    while len(sets) > 2:
        own = _log_likelihood(moments, floor)
        losses = own + own[:, None] - _log_likelihood(moments + moments[:, None], floor)
        first, second = np.unravel_index((losses + np.diag(np.full(len(own), np.inf))).argmin(), losses.shape)
        sets[first], moments[first] = sets[first] + sets[second], moments[first] + moments[second]
        found.append(sets[first].copy())
        sets, moments = np.delete(sets, second, axis=0), np.delete(moments, second, axis=0)
    return np.array(found)


def monophones(phones: int) -> np.ndarray:
    """The tying in which neighbours count for nothing."""
    states = np.arange(phones * POSITIONS, dtype=np.int16).reshape(1, phones, 1, POSITIONS)
    return np.broadcast_to(states, (phones, phones, phones, POSITIONS))


def tie(contexts: np.ndarray, moments: np.ndarray, phones: int, states: int) -> np.ndarray:
    """A tying with up to so many `states`. `contexts` is (N, 4): left, own and right phone, and position."""
    overall = moments.sum(axis=0) / moments[:, 0].sum()
    means, squares = np.split(overall[1:], 2)
    floor = (squares - means**2) / 100 + 1e-9
    # A phone affects its right neighbour by how it ends, and its left one by how it starts.
    by_position = [summed(contexts[at, 1], moments[at], phones) for at in contexts[:, 3] == np.c_[:POSITIONS]]
    questions = np.unique(np.vstack([_questions(each, floor) for each in by_position]), axis=0)
    tying, splits, order = monophones(phones).copy(), list[tuple](), count()

    def consider(phone: int, position: int, rows: np.ndarray) -> None:
        whole = moments[rows].sum(axis=0)
        if whole[0] >= 2 * _LEAST_FRAMES:
            yes = np.array(
                [questions @ summed(contexts[rows, side], moments[rows], phones) for side in (0, 2)]
            )
            gains = _log_likelihood(yes, floor) + _log_likelihood(whole - yes, floor)
            gains[np.minimum(yes[..., 0], whole[0] - yes[..., 0]) < _LEAST_FRAMES] = -np.inf
            if (gain := gains.max() - _log_likelihood(whole, floor)) > _LEAST_GAIN:
                side, question = np.unravel_index(gains.argmax(), gains.shape)
                heapq.heappush(
                    splits, (-gain, next(order), phone, position, rows, side, questions[question] > 0)
                )

    for phone in range(SILENCE + 1, phones):
        for position in range(POSITIONS):
            consider(
                phone, position, np.flatnonzero((contexts[:, 1] == phone) & (contexts[:, 3] == position))
            )
    for state in range(phones * POSITIONS, states):
        if not splits:
            break
        *_, phone, position, rows, side, chosen = heapq.heappop(splits)
        cells = tying[:, phone, :, position]  # (left, right)
        cells[(cells == tying[*contexts[rows[0]]]) & (chosen if side else chosen[:, None])] = state
        yes = chosen[contexts[rows, 2 * side]]
        consider(phone, position, rows[yes])
        consider(phone, position, rows[~yes])
    return tying
