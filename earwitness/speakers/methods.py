"""The ways of identifying a speaker that the experiments compare: the handout's, variations, and rivals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from earwitness.audio.deltas import with_deltas
from earwitness.audio.detection import speech_frames
from earwitness.audio.features import COURSE
from earwitness.gmm import em
from earwitness.gmm.frames import Frames
from earwitness.speakers import handout

CODEBOOK_FRAMES = 64  # frames kept of each speaker
SUMMARY_FRAMES = 50  # in each of a linear discriminant's training examples


def count_frames(seconds: float) -> int:
    return max(1, round(seconds / COURSE.step_seconds))


@dataclass(frozen=True)
class Method:
    """The defaults are the handout's."""

    kind: Literal["mixture", "codebook", "discriminant"] = "mixture"
    M: int = 8
    max_iter: int = 20
    epsilon: float = 0.0
    seconds: float | None = None  # of training speech; None for all
    deltas: bool = False
    drop_pauses: bool = False
    dimensions: int | None = None  # principal components kept; None for no projection

    def view(self, frames: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
        """The features that this method sees. `axes` is (d, d), with the principal components as columns."""
        kept = speech_frames(frames[:, 0]) if self.drop_pauses else None
        if self.dimensions and axes is not None:
            frames = frames @ axes[:, : self.dimensions]
        if self.deltas:
            frames = with_deltas(frames)
        return frames[kept] if kept is not None and kept.any() else frames

    def fit(self, frames: np.ndarray, axes: np.ndarray | None, seed: int) -> Any:
        """One speaker's model, or None if there are too few frames."""
        if self.seconds and (spare := len(frames) - count_frames(self.seconds)) > 0:
            frames = frames[np.random.default_rng(seed).integers(spare) :][: count_frames(self.seconds)]
        frames = self.view(frames, axes)
        if self.kind == "codebook":
            return em.initial(Frames(frames), min(CODEBOOK_FRAMES, len(frames)), seed).means
        if self.kind == "discriminant":
            summaries = _summaries(np.array_split(frames, max(1, len(frames) // SUMMARY_FRAMES)))
            return summaries.mean(axis=0), np.cov(summaries.T, bias=True)
        if len(frames) < self.M:
            return None
        return handout.train_mixture(frames, self.M, self.epsilon, self.max_iter, seed)

    def score(self, models: Sequence[Any], cuts: Sequence[np.ndarray], axes: np.ndarray | None) -> np.ndarray:
        """(cuts, speakers), where higher is likelier. For mixtures, the mean log-likelihood of a frame."""
        cuts = [self.view(cut, axes) for cut in cuts]
        if self.kind == "discriminant":
            return _discriminate(models, _summaries(cuts))
        lengths, frames = np.array([len(cut) for cut in cuts]), Frames(np.concatenate(cuts))
        if self.kind == "codebook":
            scale = np.concatenate(models).std(axis=0) + 1e-6
            x = (frames.values / scale).astype(np.float32)
            fits = (_nearness(x, (book / scale).astype(np.float32)) for book in models)
        else:
            fits = (frames.frame_log_likelihoods(mixture) for mixture in models)
        return np.array(
            [np.add.reduceat(fit, lengths.cumsum() - lengths, dtype=float) / lengths for fit in fits]
        ).T


def _summaries(cuts: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([np.concatenate([cut.mean(axis=0), cut.std(axis=0)]) for cut in cuts], float)


def _discriminate(models: Sequence[tuple[np.ndarray, np.ndarray]], summaries: np.ndarray) -> np.ndarray:
    """Linear discriminant analysis: each speaker has a mean, and all share one covariance."""
    means, covariances = map(np.array, zip(*models, strict=True))
    within = covariances.mean(axis=0)
    weights = np.linalg.solve(within + np.diag(0.01 * np.diag(within) + 1e-6), means.T)
    return summaries @ weights - (means.T * weights).sum(axis=0) / 2


def _nearness(x: np.ndarray, book: np.ndarray) -> np.ndarray:
    """Minus half the squared distance to the nearest entry, less a term that all books share."""
    return (book @ x.T - (book * book).sum(axis=1, keepdims=True) / 2).max(axis=0)
