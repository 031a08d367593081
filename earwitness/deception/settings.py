"""How a network is trained. Kept apart from `training`, so that reading it does not import torch."""

from dataclasses import dataclass

MAX_HIDDEN = 1024
LEARNING_RATES = {"adam": 0.01, "sgd": 0.1}


@dataclass(frozen=True)
class Settings:
    hidden_size: int = 10
    pooling: str = "last"
    optimizer: str = "adam"
    lr: float = LEARNING_RATES["adam"]
    batch_size: int = 16
    epochs: int = 30
    seed: int = 0
    cuda: bool = True  # if there is a device
