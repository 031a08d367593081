"""A small network over words, written once for numpy's arrays and torch's tensors.

Its layers take turns. One looks at a word's neighbours. The next carries what it gathers up to 31 words
forwards and backwards, through gates that can close at a sentence's end. Nothing farther has any effect.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from earwitness.punctuation.features import REPEATS, Vocabulary

MARKS, OUTPUTS = 4, 7  # the rest are cases
BLOCKS = 2
_DOUBLINGS = 5


class Library(NamedTuple):
    concatenate: Callable[..., Any]
    zeros_like: Callable[[Any], Any]
    normalise: Callable[[Any], Any]
    sigmoid: Callable[[Any], Any]
    relu: Callable[[Any], Any]


def _normalise(x: np.ndarray) -> np.ndarray:
    return x / np.sqrt(np.einsum("ij,ij->i", x, x)[:, None] / x.shape[1] + np.float32(1e-5))


NUMPY = Library(
    np.concatenate, np.zeros_like, _normalise, lambda x: np.tanh(x / 2) / 2 + 0.5, lambda x: np.maximum(x, 0)
)


def shapes(units: int) -> list[tuple[int, ...]]:
    """Of the weights after the embedding table: each block's, and then the output's."""
    block = [(3 * units, units), (units,), (3 * units, 3 * units), (3 * units,), (units, units)]
    return [*block * BLOCKS, (units, OUTPUTS), (OUTPUTS,)]


def hidden(x: Any, weights: Sequence[Any], library: Library) -> Any:
    """(words, units), from embeddings to what the output layer reads."""

    def shifted(x: Any, by: int) -> Any:
        kept, gone = (x[:-by], x[-by:]) if by > 0 else (x[-by:], x[:-by])
        return library.concatenate([library.zeros_like(gone), kept][:: 1 if by > 0 else -1])

    def with_neighbours(x: Any) -> Any:
        x = library.normalise(x)
        return library.concatenate([shifted(x, 1), x, shifted(x, -1)], 1)

    def carried(gates: Any, values: Any, direction: int) -> Any:
        """h[t] = gate[t] h[t - 1] + value[t], over a window that doubles at each step."""
        for step in range(_DOUBLINGS):
            gates = gates * shifted(gates, direction << step - 1) if step else gates
            values = values + gates * shifted(values, direction << step)
        return values

    units = x.shape[1]
    for block in range(BLOCKS):
        near, near_bias, far, far_bias, out = weights[5 * block : 5 * block + 5]
        x = x + library.relu(with_neighbours(x) @ near + near_bias)
        gates, values, reads = (with_neighbours(x) @ far + far_bias).reshape(len(x), 3, units).swapaxes(0, 1)
        gates = library.sigmoid(gates + 1)
        values, half = values * (1 - gates), units // 2
        both = [carried(gates[:, :half], values[:, :half], 1), carried(gates[:, half:], values[:, half:], -1)]
        x = x + (library.concatenate(both, 1) * reads * library.sigmoid(reads)) @ out
    return library.normalise(x)


@dataclass(frozen=True, eq=False)
class Tagger:
    vocabulary: Vocabulary
    table: np.ndarray  # (vocabulary.size, units)
    weights: Sequence[np.ndarray]
    reach: int = BLOCKS * (1 + 2**_DOUBLINGS) + REPEATS

    def logits(self, keys: Sequence[str]) -> np.ndarray:
        x = sum(self.table[rows] for rows in self.vocabulary.rows(keys).T)
        return hidden(x, self.weights, NUMPY) @ self.weights[-2] + self.weights[-1]

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {f"weights{i}": a.astype(np.float16) for i, a in enumerate([self.table, *self.weights])}
        features = "\n".join(self.vocabulary.features).encode(errors="replace")
        return {}, arrays | {"features": np.frombuffer(features, np.uint8)}

    @classmethod
    def restored(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Tagger:
        vocabulary = Vocabulary(arrays.pop("features").tobytes().decode().split("\n"))
        table, *weights = (arrays[f"weights{i}"].astype(np.float32) for i in range(len(arrays)))
        units = table.shape[-1]
        if [each.shape for each in (table, *weights)] != [(vocabulary.size, units), *shapes(units)]:
            raise ValueError("its parts do not fit together")
        return cls(vocabulary, table, weights)
