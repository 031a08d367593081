"""A network with the normalisation it was trained under: scoring recordings, saving and loading."""

import inspect
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from earwitness.archive import Archive
from earwitness.audio.reading import RATES
from earwitness.deception.batches import Dataset, normalisation
from earwitness.deception.settings import MAX_HIDDEN, Settings
from earwitness.errors import InputError

ARCHIVE = Archive("lie detector", 1)
MEMORY = 500  # frames
_SEEDING = threading.Lock()  # torch's layers draw from one generator, which all threads share

Model = Callable[..., nn.Module]  # `LieDetector`, from the user's model.py


def build(model: Model, input_size: int, hidden_size: int, pooling: str) -> nn.Module:
    """A new network. A model.py with only the course's two arguments still works."""
    if pooling == "last":
        return model(input_size, hidden_size)
    if "pooling" not in inspect.signature(model).parameters:
        raise InputError(f"model.py: LieDetector has no pooling argument; add one to pool by {pooling}")
    return model(input_size, hidden_size, pooling=pooling)


def _lengthen_memory(layer: nn.RNNBase) -> None:
    """Start the units with memories of 2 to MEMORY frames, through the gate that keeps the old state.

    As torch starts them, they forget all but the silence that ends a recording.
    """
    size = layer.hidden_size
    for name, bias in layer.named_parameters():
        if name.startswith("bias_hh"):
            bias.data[size : 2 * size] += torch.linspace(0, math.log(MEMORY), size)


@dataclass(frozen=True)
class Detector:
    network: nn.Module
    centre: np.ndarray  # (width,) float32, of the training frames
    scale: np.ndarray

    @classmethod
    def new(cls, model: Model, settings: Settings, training: Sequence[np.ndarray]) -> Detector:
        """An untrained network, on its device, with the normalisation of these recordings."""
        with _SEEDING:
            torch.manual_seed(settings.seed)
            network = build(model, training[0].shape[1], settings.hidden_size, settings.pooling)
        for layer in network.modules():
            if isinstance(layer, nn.GRU | nn.LSTM):
                _lengthen_memory(layer)
        torch.set_num_threads(1)  # on products this small, its other threads only spin
        device = "cuda" if settings.cuda and torch.cuda.is_available() else "cpu"
        return cls(network.to(device), *normalisation(training))

    def dataset(self, recordings: Sequence[np.ndarray], labels: Sequence[int] | np.ndarray = ()) -> Dataset:
        like = next(self.network.parameters()).detach()
        return Dataset(recordings, self.centre, self.scale, like, np.asarray(labels, int))

    def scores(self, recordings: Sequence[np.ndarray]) -> np.ndarray:
        """Each recording's log-odds of the lie label, with the classes taken as equally common."""
        return self.dataset(recordings).scores(self.network)


@dataclass(frozen=True)
class Checkpoint:
    """A trained detector as plain arrays, which can be stored or sent between machines."""

    hidden_size: int
    pooling: str
    rate: int  # Hz, of the audio that its features came from
    speakers: list[str]  # those it was trained or validated on
    centre: np.ndarray
    scale: np.ndarray
    weights: dict[str, np.ndarray]

    @classmethod
    def of(cls, detector: Detector, settings: Settings, rate: int, speakers: list[str]) -> Checkpoint:
        weights = {name: value.cpu().numpy() for name, value in detector.network.state_dict().items()}
        return cls(
            settings.hidden_size, settings.pooling, rate, speakers, detector.centre, detector.scale, weights
        )

    def detector(self, model: Model) -> Detector:
        network = build(model, len(self.centre), self.hidden_size, self.pooling)
        shapes = {name: tuple(value.shape) for name, value in network.state_dict().items()}
        if shapes != {name: value.shape for name, value in self.weights.items()}:
            raise InputError(
                "the checkpoint's layers are not those of model.py; restore that file or train again"
            )
        network.load_state_dict({name: torch.from_numpy(value) for name, value in self.weights.items()})
        return Detector(network, self.centre, self.scale)

    def save(self, path: str | Path) -> None:
        settings = {name: getattr(self, name) for name in ("hidden_size", "pooling", "rate", "speakers")}
        ARCHIVE.save(path, settings, {"centre": self.centre, "scale": self.scale, **self.weights})

    @classmethod
    def load(cls, path: str | Path) -> Checkpoint:
        with ARCHIVE.open(path) as (settings, arrays):
            centre, scale = (arrays.pop(name).astype(np.float32) for name in ("centre", "scale"))
            hidden_size, pooling, rate = (
                int(settings["hidden_size"]),
                settings["pooling"],
                int(settings["rate"]),
            )
            if centre.shape != (scale.size,) or scale.ndim != 1 or not scale.min() > 0:
                raise ValueError("its normalisation is impossible")
            if not (0 < hidden_size <= MAX_HIDDEN and pooling in ("last", "mean") and rate in RATES):
                raise ValueError("its settings are impossible")
            return cls(
                hidden_size, pooling, rate, list(map(str, settings["speakers"])), centre, scale, arrays
            )
