"""Recordings as the standardised, padded batches that a network takes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from earwitness.deception.kernels import standardise
from earwitness.errors import InputError
from earwitness.gmm.kernels import column_moments

_SCORING_FRAMES = 1 << 18  # in one batch, padding included


def normalisation(recordings: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation over all frames; 1 for a constant column's."""
    means, variances = map(np.array, zip(*map(column_moments, recordings), strict=True))
    lengths = [len(frames) for frames in recordings]
    centre = np.average(means, 0, lengths)
    scale = np.sqrt(np.average(variances + (means - centre) ** 2, 0, lengths))
    varies = scale > 1e-7 * np.abs(centre) + 1e-30  # by more than float32 rounding
    return centre.astype(np.float32), np.where(varies, scale, 1).astype(np.float32)


@dataclass(frozen=True)
class Dataset:
    recordings: Sequence[np.ndarray]  # each (frames, width)
    centre: np.ndarray  # (width,) float32, of the training frames
    scale: np.ndarray
    like: Tensor  # inputs get its device and type
    labels: np.ndarray  # 0 or 1 for each recording

    @cached_property
    def class_weights(self) -> Tensor:
        """(2,): under these, the classes count equally and an example's mean weight is 1."""
        return torch.from_numpy(len(self.labels) / 2 / np.bincount(self.labels)).to(self.like)

    def batches(self, size: int, shuffler: np.random.Generator) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """One shuffled pass of (inputs, lengths, labels), in batches of nearly equal size."""
        for batch in np.array_split(
            shuffler.permutation(len(self.labels)), math.ceil(len(self.labels) / size)
        ):
            inputs, lengths, order = self._padded(batch)
            yield inputs, lengths, torch.from_numpy(self.labels[order]).long().to(self.like.device)

    def scores(self, network: nn.Module) -> np.ndarray:
        """Each recording's log-odds of the lie label, with the classes taken as equally common."""
        if any(frames.shape[1:] != self.centre.shape for frames in self.recordings):
            raise InputError(f"the detector takes frames of width {len(self.centre)}; give it such features")
        scores, step = (
            np.empty(len(self.recordings)),
            max(1, _SCORING_FRAMES // max(map(len, self.recordings))),
        )
        network.eval()
        with torch.no_grad():
            for start in range(0, len(scores), step):
                inputs, lengths, order = self._padded(np.arange(len(scores))[start : start + step])
                truth, lie = network(inputs, lengths).reshape(-1, 2).float().cpu().T
                scores[order] = (lie - truth).numpy()
        return scores

    def _padded(self, batch: np.ndarray) -> tuple[Tensor, Tensor, list[int]]:
        """Inputs, lengths, and the positions that they came from: longest first, as packing needs."""
        order = sorted(batch.tolist(), key=lambda i: -len(self.recordings[i]))
        lengths = torch.tensor([len(self.recordings[i]) for i in order])
        rows = np.zeros((len(order), int(lengths[0]), len(self.centre)), np.float32)
        for i, row in zip(order, rows, strict=True):
            standardise(np.ascontiguousarray(self.recordings[i], np.float32), self.centre, self.scale, row)
        return torch.from_numpy(rows).to(self.like).transpose(0, 1), lengths, order
