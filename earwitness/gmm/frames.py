"""Frames laid out once for many E-steps or many models."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from earwitness.errors import InputError
from earwitness.gmm import kernels
from earwitness.gmm.columns import Columns, check_width
from earwitness.gmm.mixture import Mixture, Statistics, log_densities, log_posteriors
from earwitness.workers import spread

# Multiply-adds in one thread's part: about a millisecond. Parts do not depend on the number of
# cores, and are summed in order, so neither does the result.
_PART = 1 << 24
_FULL_BLOCK = 4096  # frames


class Frames(Columns):
    def __init__(self, values: np.ndarray) -> None:
        super().__init__(values, kernels.column_moments)
        self._blocks = kernels.to_blocks(self.values, self.centre, self.scale)

    def statistics(self, mixture: Mixture) -> Statistics:
        """The E-step."""
        if mixture.full:
            return self._full_statistics(mixture)
        terms = self._terms(mixture.weights, mixture.means, mixture.variances)
        mean = ((mixture.means - self.centre) / self.scale).astype(np.float32, order="C")
        step = max(16, _PART // (kernels.BLOCK * mean.size))

        def gather(start: int) -> tuple[float, np.ndarray]:
            sums, count = np.zeros((len(mean), 3, len(self.scale))), len(self) - start * kernels.BLOCK
            return kernels.expect(self._blocks[start : start + step], count, terms, mean, sums), sums

        likelihoods, parts = zip(*spread(gather, range(0, len(self._blocks), step)), strict=True)
        sums = np.sum(parts, axis=0)
        return Statistics(
            sum(likelihoods), sums[:, 0, 0], sums[:, 1] * self.scale, sums[:, 2] * self.scale**2
        )

    def log_likelihoods(self, mixtures: Sequence[Mixture]) -> np.ndarray:
        """The total log-likelihood of the frames under each mixture."""
        batches = []
        for _, group in groupby(mixtures, lambda mixture: mixture.variances.shape):
            alike = list(group)
            step = max(1, _PART // (max(len(self), 512) * alike[0].variances.size))
            batches += [alike[start : start + step] for start in range(0, len(alike), step)]
        return np.concatenate(spread(self._score, batches))

    def frame_log_likelihoods(self, mixture: Mixture) -> np.ndarray:
        """(T,): the log-likelihood of each frame."""
        if mixture.full:
            return log_posteriors(log_densities(self.values, mixture), mixture.weights)[1]
        terms = self._terms(mixture.weights, mixture.means, mixture.variances)
        top, mass = kernels.evidence(self._blocks, terms)
        return (top * np.log(2) + np.log(mass)).ravel()[: len(self)]

    def _score(self, mixtures: list[Mixture]) -> np.ndarray:
        if mixtures[0].full:
            return np.array([self._full_statistics(mixture).log_likelihood for mixture in mixtures])
        stacks = map(np.array, zip(*((m.weights, m.means, m.variances) for m in mixtures), strict=True))
        return kernels.score(self._blocks, len(self), self._terms(*stacks))

    def _terms(self, weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> kernels.Terms:
        """log2(weight * density) as `peak - |slope * x - shift|^2`, for standardised x."""
        check_width(len(self.scale), means)
        if means.shape != variances.shape or means.shape[:-1] != weights.shape:
            raise InputError(
                "a mixture's weights, means and variances do not fit together; check their shapes"
            )
        slope = np.sqrt(np.log2(np.e) / 2 / variances)
        with np.errstate(divide="ignore"):  # a weight may be zero
            peak = np.log2(weights) - np.log2(2 * np.pi * variances).sum(axis=-1) / 2
        return _single(slope * self.scale), _single(slope * (means - self.centre)), _single(peak)

    def _full_statistics(self, mixture: Mixture) -> Statistics:
        likelihood, counts = 0.0, np.zeros(len(mixture.weights))
        first, second = np.zeros(mixture.means.shape), np.zeros(mixture.variances.shape)
        for start in range(0, len(self), _FULL_BLOCK):
            x = self.values[start : start + _FULL_BLOCK]
            posteriors, evidence = log_posteriors(log_densities(x, mixture), mixture.weights)
            likelihood += evidence.sum()
            for m, posterior in enumerate(np.exp(np.maximum(posteriors, -60))):
                offset = x - mixture.means[m]
                counts[m] += posterior.sum()
                first[m] += posterior @ offset
                second[m] += (offset.T * posterior) @ offset
        return Statistics(likelihood, counts, first, second)


def _single(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float32, order="C")
