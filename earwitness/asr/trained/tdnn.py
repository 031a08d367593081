"""A time-delay network, written once for numpy's arrays and torch's tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from earwitness.asr.trained.features import WIDTH

STRIDE = 3  # frames of 10 ms in one of the network's
SPLICED = 5  # frames that the first layer sees
DILATIONS = (1, 1, 2, 3, 4)
OUTSIDE = -2  # every feature of the frames before and after an utterance
CONTEXT = sum(DILATIONS)  # of its own frames, on each side


def shapes(units: int, states: int) -> list[tuple[int, ...]]:
    """Of each layer's matrix and bias, in turn."""
    sizes = [(SPLICED * WIDTH, units), *[(3 * units, units)] * len(DILATIONS), (units, states)]
    return [shape for size in sizes for shape in (size, size[1:])]


def inputs(frames: np.ndarray) -> np.ndarray:
    """(T, WIDTH) -> (ceil(T / STRIDE) + 2 CONTEXT, SPLICED * WIDTH). Output k is of frame STRIDE k + 1."""
    middles = STRIDE * np.arange(-CONTEXT, -(-len(frames) // STRIDE) + CONTEXT) + 1
    places = middles[:, None] + np.arange(SPLICED) - SPLICED // 2
    padded = np.pad(frames, ((1, 1), (0, 0)), constant_values=OUTSIDE)
    return padded.take(places + 1, axis=0, mode="clip").reshape(len(middles), -1)


def forward(x: Any, weights: Sequence[Any], library: Any, normalise: Callable[[Any], Any], relu: Any) -> Any:
    """`inputs` -> a logit for each state. `library` is numpy or torch."""
    x = x @ weights[0] + weights[1]
    for layer, step in enumerate(DILATIONS, 1):
        h = normalise(x)
        spliced = library.concatenate([h[: -2 * step], h[step:-step], h[2 * step :]], axis=1)
        x = x[step:-step] + relu(spliced @ weights[2 * layer] + weights[2 * layer + 1])
    return normalise(x) @ weights[-2] + weights[-1]


def log_posteriors(frames: np.ndarray, weights: Sequence[np.ndarray]) -> np.ndarray:
    def normalise(x: np.ndarray) -> np.ndarray:
        x = x - x.mean(axis=1, keepdims=True)
        return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + np.float32(1e-5))

    logits = forward(inputs(frames), weights, np, normalise, lambda x: np.maximum(x, 0))
    logits -= logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
