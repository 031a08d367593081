"""Training the small network from scratch. Its settings were chosen on parts of the training texts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from earwitness import descent
from earwitness.punctuation.examples import Examples
from earwitness.punctuation.features import KINDS, Vocabulary
from earwitness.punctuation.network import MARKS, Library, Tagger, hidden, shapes
from earwitness.punctuation.tokens import STOP
from earwitness.workers import Workers, cores

_TORCH = Library(
    torch.cat,
    torch.zeros_like,
    lambda x: functional.rms_norm(x, x.shape[1:], eps=1e-5),
    torch.sigmoid,
    torch.relu,
)
_MATRIX_RATE, _TABLE_RATE, _OTHER_RATE, _DECAY = 0.02, 0.01, 0.003, 0.05
_CASE_WEIGHT = 0.5  # in the loss, beside the marks' 1
# Guessing hidden words teaches grammar, which the marks alone teach slowly.
_HIDDEN_SHARE, _GUESSED_WORDS, _GUESS_WEIGHT = 0.07, 400, 0.1
_NEIGHBOUR_WORDS, _NEIGHBOUR_PLACES = 500, (-2, -1, 1, 2)
_TABLE_SPREAD, _NEIGHBOURS_SPREAD = 0.3, 0.6  # at the start
_WORDS_A_THREAD = 600  # of a batch; with fewer, threads mostly wait for each other
# A feature seen _RARE times is hidden half the time, or it would be learnt by heart. Any is hidden this much.
_RARE, _LEAST_HIDDEN = 30, 0.05
_SHUFFLED = 0.1  # the share of sentence ends at which an epoch cuts the text, to join it in a new order


class Schedule(NamedTuple):
    units: int
    epochs: int
    batch: int  # words


def plan(words: int) -> Schedule:
    """More text needs more units, and fewer epochs."""
    scale = (words / 1e6) ** 0.3
    units, epochs = 32 * int(np.clip(round(3 * scale), 1, 6)), int(np.clip(10 / scale, 3, 12))
    return Schedule(units, epochs, int(np.clip(words // 50, 64, 2048)))


def loss(outputs: torch.Tensor, marks: np.ndarray, cases: np.ndarray) -> torch.Tensor:
    wanted = [torch.from_numpy(each).to(outputs.device, torch.int64) for each in (marks, cases)]
    of_marks, of_cases = map(
        functional.cross_entropy, (outputs[:, :MARKS], outputs[:, MARKS:]), wanted, strict=True
    )
    return of_marks + _CASE_WEIGHT * of_cases


def _by_neighbours(ranks: np.ndarray, units: int) -> torch.Tensor:
    """A vector for each word, alike for words that have the same neighbours: an SVD of mutual information."""
    counts = np.zeros((ranks.max() + 1, len(_NEIGHBOUR_PLACES), _NEIGHBOUR_WORDS), np.float32)
    for i, place in enumerate(_NEIGHBOUR_PLACES):
        common = (others := np.roll(ranks, place)) < _NEIGHBOUR_WORDS
        np.add.at(counts[:, i], (ranks[common], others[common]), 1)
    table = torch.from_numpy(counts).flatten(1)
    rows, columns = table.sum(1, keepdim=True) + 1e-6, table.sum(0) / table.sum() + 1e-9
    left, sizes, _ = torch.svd_lowrank(
        table.div_(rows).div_(columns).clamp_(min=1).log_(), min(units, len(table))
    )
    return functional.pad(functional.normalize(left * sizes.sqrt()), (0, units - len(sizes))) * units**0.5


def _batches(marks: np.ndarray, schedule: Schedule, rng: np.random.Generator) -> Iterator[np.ndarray]:
    ends, count = np.flatnonzero(marks >= STOP) + 1, len(marks) // schedule.batch
    for _ in range(schedule.epochs):
        parts = np.split(np.arange(len(marks)), ends[rng.random(len(ends)) < _SHUFFLED])
        order = np.concatenate([parts[i] for i in rng.permutation(len(parts))])
        yield from order[: count * schedule.batch].reshape(count, -1)


def train_tagger(examples: Examples, seed: int, workers: Workers) -> Tagger:
    vocabulary, schedule, rng = (
        Vocabulary.of(examples.keys),
        plan(len(examples.keys)),
        np.random.default_rng(seed),
    )
    rows, units, (device, dtype) = vocabulary.rows(examples.keys), schedule.units, descent.hardware()
    known, ranks = np.unique(rows[:, 0], return_inverse=True)  # unknown words first, and then the commonest
    dropped = _LEAST_HIDDEN + (1 - _LEAST_HIDDEN) * _RARE / (_RARE + np.bincount(rows.ravel()))
    with (
        descent.threads(min(workers.jobs or cores(), 1 + schedule.batch // _WORDS_A_THREAD)),
        torch.random.fork_rng(),
    ):
        torch.manual_seed(seed)
        table = torch.randn(vocabulary.size, units) * _TABLE_SPREAD
        table[known] = _by_neighbours(ranks, units) * _NEIGHBOURS_SPREAD
        drawn = [
            torch.randn(s) * (len(s) - 1) * s[0] ** -0.5 * (0.5 if s[0] == units else 1)
            for s in shapes(units)
        ]
        table, guesses, *weights = (
            each.to(device).requires_grad_() for each in (table, torch.zeros(units, _GUESSED_WORDS), *drawn)
        )
        others = {
            _TABLE_RATE: [table],
            _OTHER_RATE: [guesses, weights[-2], *(w for w in weights if w.ndim == 1)],
        }
        optimiser = descent.Descent([w for w in weights[:-2] if w.ndim == 2], _MATRIX_RATE, _DECAY, others)
        steps = schedule.epochs * (len(rows) // schedule.batch)
        for step, batch in enumerate(
            workers.shown(_batches(examples.marks, schedule, rng), "training", steps), 1
        ):
            guessed = rng.random(len(batch)) < _HIDDEN_SHARE
            unknown = guessed[:, None] | (rng.random((len(batch), KINDS + 1)) < dropped[rows[batch]])
            given = torch.from_numpy(np.where(unknown, np.arange(KINDS + 1), rows[batch])).to(device)
            x = functional.embedding_bag(given, table, mode="sum").to(dtype)
            h = hidden(x, [each.to(dtype) for each in weights], _TORCH).float()
            words = torch.from_numpy(ranks[batch[guessed]]).to(device)
            wrong = functional.cross_entropy(
                h[guessed] @ guesses, words * (words < _GUESSED_WORDS), reduction="sum"
            )
            total = loss(h @ weights[-2] + weights[-1], examples.marks[batch], examples.cases[batch])
            (total + _GUESS_WEIGHT * wrong / (_HIDDEN_SHARE * len(batch))).backward()
            optimiser.step(step / steps)
    embeddings, *arrays = (
        each.detach().cpu().half().float().numpy() for each in (table, *weights)
    )  # as stored
    return Tagger(vocabulary, embeddings, arrays)
