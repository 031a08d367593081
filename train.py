"""Train model.py's LieDetector, and test it on unseen speakers: python train.py --hidden_size 10

Section 2.5 of the handout. `fit` is the training; the package reads the corpus, splits it, and reports.
"""

from __future__ import annotations  # so that `inspect.signature` needs no slow import

import copy
import importlib.util
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earwitness.commands import cli, detection
from earwitness.corpus.layout import default_root
from earwitness.deception.metrics import SMOOTHING, History

if TYPE_CHECKING:
    from torch import nn

    from earwitness.deception.batches import Dataset
    from earwitness.deception.settings import Settings

dataDir = default_root()


def fit(
    network: nn.Module, training: Dataset, validation: Dataset, settings: Settings, epochs: Iterable[int]
) -> History:
    """Train `network`, and leave it as it was at its best epoch on validation.

    A batch is `inputs` (frames, batch, features), standardised and padded; `lengths` (batch,), longest
    first; and `labels` (batch,), 0 for truth and 1 for a lie.
    """
    import torch  # here, so that --help and a study of words alone don't wait for it

    optimizer: torch.optim.Optimizer
    if settings.optimizer == "sgd":
        optimizer = torch.optim.SGD(network.parameters(), settings.lr, momentum=0.9)
    else:
        optimizer = torch.optim.Adam(network.parameters(), settings.lr)
    criterion = torch.nn.CrossEntropyLoss(reduction="none", label_smoothing=SMOOTHING)
    shuffler, history = np.random.default_rng(settings.seed), History()

    for epoch in epochs:
        network.train()
        total = 0.0
        for inputs, lengths, labels in training.batches(settings.batch_size, shuffler):
            logits = network(inputs, lengths).reshape(-1, 2)
            # Weights make the two classes count equally, however rare one is.
            loss = (criterion(logits, labels) * training.class_weights[labels]).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(labels)

        scores = validation.scores(network)  # each recording's logit for a lie, less that for the truth
        history.add(total / len(training.labels), validation.labels, scores)
        if history.best_epoch == epoch:
            best = copy.deepcopy(network.state_dict())

    network.load_state_dict(best)
    return history


def load_model() -> type:
    """LieDetector from the model.py beside this file, in a clone or in an installed package.

    A class loaded by path is sent whole to a cluster's workers, which need no copy of model.py.
    """
    spec = importlib.util.spec_from_file_location("model", Path(__file__).with_name("model.py"))
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.LieDetector


def main(argv: Sequence[str] | None = None) -> None:
    cli.run(lambda: detection.main(argv, dataDir, load_model, fit))


if __name__ == "__main__":
    main()
