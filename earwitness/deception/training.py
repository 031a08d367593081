"""Fitting a network to labelled recordings."""

import copy
import itertools
import math
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from earwitness.deception.detector import Detector, Model, build
from earwitness.deception.metrics import SMOOTHING, balanced_loss, class_weights, expected_error
from earwitness.deception.settings import Settings
from earwitness.errors import InputError
from earwitness.gmm.kernels import column_moments

MEMORY = 500  # frames
_DIVERGED = 100  # a loss in nats; guessing costs 0.69
_SEEDING = threading.Lock()  # torch's layers draw from one generator, which all threads share

Labelled = tuple[Sequence[np.ndarray], np.ndarray]  # recordings, and 0 or 1 for each


@dataclass(frozen=True)
class History:
    """Each epoch's losses, and its expected error on validation."""

    training: list[float]
    validation: list[float]
    error: list[float]

    @property
    def best_epoch(self) -> int:
        """By error, since one confident mistake makes the loss favour an epoch that has learnt little."""
        return 1 + int(np.argmin(self.error))


def fit(
    model: Model,
    settings: Settings,
    training: Labelled,
    validation: Labelled,
    progress: Callable[..., Iterable[int]] | None = None,
) -> tuple[Detector, History]:
    """Train a new network, and return it as it was at its best epoch on validation.

    What is validated and kept is a running average of the weights, which varies less with the seed.
    """
    torch.set_num_threads(1)  # on products this small, its other threads only spin
    network = _new_network(model, training[0][0].shape[1], settings)
    device = "cuda" if settings.cuda and torch.cuda.is_available() else "cpu"
    averaged = Detector(copy.deepcopy(network).to(device), *normalisation(training[0]))
    current = replace(averaged, network=network.to(device))
    step = _stepper(network, averaged.network, settings)
    rng, history = np.random.default_rng(settings.seed), History([], [], [])
    epochs = range(1, settings.epochs + 1)
    for epoch in progress(epochs, f"GRU {settings.hidden_size}", len(epochs)) if progress else epochs:
        batches = np.array_split(
            rng.permutation(len(training[1])), math.ceil(len(training[1]) / settings.batch_size)
        )
        history.training.append(_epoch(current, training, batches, step))
        scores = averaged.scores(validation[0])
        history.validation.append(balanced_loss(validation[1], scores))
        history.error.append(expected_error(validation[1], scores))
        if not (worst := np.maximum(history.training[-1], history.validation[-1])) < _DIVERGED:
            raise InputError(f"the loss diverged to {worst:.3g} in epoch {epoch}; lower --lr")
        if history.best_epoch == epoch:
            best = copy.deepcopy(averaged.network.state_dict())
    averaged.network.load_state_dict(best)
    return averaged, history


def _epoch(
    detector: Detector, training: Labelled, batches: list[np.ndarray], step: Callable[[Tensor], None]
) -> float:
    """Take a step on each batch, and return the mean loss."""
    (recordings, labels), total = training, 0.0
    targets, weights = torch.from_numpy(labels).long(), torch.from_numpy(class_weights(labels)).float()
    for batch in batches:
        logits = detector.logits([recordings[i] for i in batch])
        losses = nn.functional.cross_entropy(
            logits, targets[batch], reduction="none", label_smoothing=SMOOTHING
        )
        loss = (losses * weights[batch]).mean()
        step(loss)
        total += loss.item() * len(batch)
    return total / len(labels)


def normalisation(recordings: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation over all frames; 1 for a constant column's."""
    means, variances = map(np.array, zip(*map(column_moments, recordings), strict=True))
    lengths = [len(frames) for frames in recordings]
    centre = np.average(means, 0, lengths)
    scale = np.sqrt(np.average(variances + (means - centre) ** 2, 0, lengths))
    varies = scale > 1e-7 * np.abs(centre) + 1e-30  # by more than float32 rounding
    return centre.astype(np.float32), np.where(varies, scale, 1).astype(np.float32)


def _new_network(model: Model, width: int, settings: Settings) -> nn.Module:
    with _SEEDING:
        torch.manual_seed(settings.seed)
        network = build(model, width, settings.hidden_size, settings.pooling)
    for layer in network.modules():
        if isinstance(layer, nn.GRU | nn.LSTM):
            _lengthen_memory(layer)
    return network


def _lengthen_memory(layer: nn.RNNBase) -> None:
    """Start the units with memories of 2 to MEMORY frames, through the gate that keeps the old state.

    As torch starts them, they forget all but the silence that ends a recording.
    """
    size = layer.hidden_size
    for name, bias in layer.named_parameters():
        if name.startswith("bias_hh"):
            bias.data[size : 2 * size] += torch.linspace(0, math.log(MEMORY), size)


def _stepper(network: nn.Module, average: nn.Module, settings: Settings) -> Callable[[Tensor], None]:
    """A function that takes one clipped step down a loss, and updates the average."""
    parameters: list[Tensor] = [each for each in network.parameters() if each.requires_grad]
    descend, count = _optimiser(parameters, settings), itertools.count()
    states = zip(average.state_dict().values(), network.state_dict().values(), strict=True)
    pairs = [(mean, value) for mean, value in states if value.is_floating_point()]

    @torch.no_grad()
    def step(loss: Tensor) -> None:
        slopes = torch.autograd.grad(loss, parameters, materialize_grads=True)
        norm = math.hypot(*(each.norm().item() for each in slopes))
        descend([each / norm if norm > 1 else each for each in slopes])
        share = 2 / (2 + next(count))  # so step n has weight n
        for mean, value in pairs:
            mean.lerp_(value, share)

    return step


def _optimiser(parameters: list[Tensor], settings: Settings) -> Callable[[list[Tensor]], None]:
    """torch's functional optimisers, since its classes spend a second importing its compiler."""
    options: dict[str, Any] = {"lr": settings.lr, "weight_decay": 0, "maximize": False}
    if settings.optimizer == "sgd":
        momenta: list[Tensor | None] = [None] * len(parameters)
        options |= {"momentum": 0.9, "dampening": 0, "nesterov": False}
        return lambda slopes: sgd(parameters, slopes, momenta, **options)
    first, second = ([torch.zeros_like(each) for each in parameters] for _ in range(2))
    steps = [torch.zeros(()) for _ in parameters]
    options |= {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
    return lambda slopes: adam(parameters, slopes, first, second, [], steps, **options)
