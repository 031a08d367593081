"""The HMM-GMM stages: flat-start monophones, tied triphones, and triphones on LDA features.

Each pass aligns every shard with the model so far, and adds up what the shards report.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earwitness.asr.trained.features import BANDS, delta_map, mapped, splice_map
from earwitness.asr.trained.model import AcousticModel
from earwitness.asr.trained.phones import Phones
from earwitness.asr.trained.shards import Shard
from earwitness.audio.masks import lasting, near
from earwitness.errors import InputError
from earwitness.gmm.adaptation import adapt
from earwitness.gmm.mixture import Mixture
from earwitness.hmm.emissions import Emissions, accumulate, best_states, reestimate, single_gaussians
from earwitness.hmm.graphs import POSITIONS, SILENCE
from earwitness.hmm.transforms import lda, mllt
from earwitness.hmm.tying import monophones, summed, tie
from earwitness.hmm.viterbi import align
from earwitness.simd import LANES
from earwitness.workers import Workers

BEAM = 150.0  # in log-likelihood
# The most components that a state may have after each pass.
_MONOPHONE_PASSES = (1,) * 8 + (2,) * 6 + (4,) * 5 + (8,) * 5
_TRIPHONE_PASSES = (2, 4, 4, 8, 8, 8)
_LDA_PASSES = (2, 4, 8, 8, 16, 16, 16, 16, 16)
_OWN_PASSES = 2
_STATES_A_ROOT_FRAME = 1.2  # tied states grow as the square root of the frames
_LDA_WIDTH = 40
_VOICED = 0.5  # in the features' last column
_MISFIT_DEVIATIONS, _MISFIT_RATIO = 5, 1.4  # over the median shortfall; it must exceed both


class Aligned(NamedTuple):
    shard: Shard
    scores: Emissions
    contexts: np.ndarray  # (T, 4): left, own and right phone, and position
    chains: np.ndarray  # (T,)
    states: np.ndarray  # (T,), or -1 in an utterance that is left out or has no path
    likelihoods: dict[str, float]  # by utterance


def aligned(model: AcousticModel, left_out: frozenset[str], path: Path) -> Aligned:
    shard = Shard.load(path)
    scores = model.mixture_scores(shard.frames) if shard.names else Emissions(np.empty((0, 1), np.float32))
    positions, likelihoods = np.full(len(shard.frames), -1), {}
    for name, start, stop, first, graph in shard.utterances(model.tying):
        if name not in left_out:
            found, likelihoods[name] = align(scores, start, stop, graph, BEAM)
            if likelihoods[name] > -np.inf:
                positions[start:stop] = first * POSITIONS + found
    chains, places = np.divmod(positions, POSITIONS)
    contexts = np.column_stack([shard.chains.phones[chains], places])
    return Aligned(
        shard, scores, contexts, chains, np.where(positions < 0, -1, model.tying[*contexts.T]), likelihoods
    )


def _of_shard(
    report: Callable[[Aligned], Any], model: AcousticModel, left_out: frozenset[str], path: Path
) -> Any:
    return report(aligned(model, left_out, path))


def _bare(model: AcousticModel) -> AcousticModel:
    """Less to send to a cluster."""
    return replace(model, phones=replace(model.phones, lexicon=None))


@dataclass(frozen=True)
class Passes:
    """Some shards, and how to go over them."""

    paths: Sequence[Path]
    frames: int
    left_out: frozenset[str]
    workers: Workers

    def each(self, report: Callable[[Aligned], Any], model: AcousticModel, label: str = "") -> Iterator[Any]:
        return self.workers.map(partial(_of_shard, report, _bare(model), self.left_out), self.paths, label)

    def refined(
        self, model: AcousticModel, schedule: Sequence[int], stage: str, guide: AcousticModel | None = None
    ) -> AcousticModel:
        """A `guide` aligns until the last passes: a new model's Gaussians would take silence for speech."""
        for number, most in enumerate(schedule, 1):
            guided = guide and number <= len(schedule) - _OWN_PASSES
            report, label = (
                partial(_sums, _bare(model) if guided else None),
                f"{stage}, pass {number} of {len(schedule)}",
            )
            sums = sum(self.each(report, guide if guide and guided else model, label), np.zeros(()))
            if not sums.any():
                raise InputError("no utterance fits its text; check that the texts are of these recordings")
            model = replace(
                model, mixtures=reestimate(sums, np.where(model.phone_of == SILENCE, LANES, most))
            )
        return model


def _sums(pupil: AcousticModel | None, found: Aligned) -> np.ndarray:
    if not pupil:
        return accumulate(found.scores, found.states)
    states = np.where(found.states < 0, -1, pupil.tying[*found.contexts.T])
    return accumulate(pupil.mixture_scores(found.shard.frames), states)


def _moments(x: np.ndarray) -> np.ndarray:
    return np.hstack([np.ones_like(x[:, :1]), x, x * x])


def _flat_moments(phones: int, path: Path) -> np.ndarray:
    """With the frames near each utterance's vowels shared equally among its phones; the rest are silence."""
    shard, states = Shard.load(path), []
    for (start, _, a), (stop, _, b) in pairwise(shard.bounds.tolist()):
        levels = shard.frames[start:stop, :BANDS].mean(axis=1, dtype=float)
        low, high = np.quantile(levels, (0.05, 0.95))
        vowels = lasting((levels >= (low + high) / 2) & (shard.frames[start:stop, -1] > _VOICED), 6)
        speech = np.flatnonzero(near(vowels, 12) if vowels.any() else levels >= (low + high) / 2)
        own = (POSITIONS * shard.plain[a:b, None] + np.arange(POSITIONS)).ravel()
        states.append(POSITIONS * SILENCE + np.digitize(levels, np.quantile(levels, (0.15, 0.4))))
        if len(own):
            states[-1][speech] = own[np.arange(len(speech)) * len(own) // len(speech)]
    return summed(np.concatenate(states), _moments(mapped(shard.frames, delta_map())), POSITIONS * phones)


def train_monophones(phones: Phones, language: str, passes: Passes) -> AcousticModel:
    count = len(phones.names)
    start = single_gaussians(
        sum(passes.workers.map(partial(_flat_moments, count), passes.paths), np.zeros(()))
    )
    model = AcousticModel(
        phones, language, monophones(count), delta_map(), start, np.zeros((POSITIONS + 1,) * 2)
    )
    return passes.refined(model, _MONOPHONE_PASSES, "monophones")


def _shortfalls(found: Aligned) -> dict[str, float]:
    """How far each utterance's path is below the likeliest state of every frame, for a frame of speech."""
    likeliest, best = best_states(found.scores)
    speech = (found.contexts[:, 1] != SILENCE) | (likeliest // POSITIONS != SILENCE)
    spans = zip(found.shard.names, pairwise(found.shard.bounds[:, 0].tolist()), strict=True)
    return {
        name: (best[a:b].sum() - found.likelihoods[name]) / (speech[a:b].sum() + 30)  # a short one is noisy
        for name, (a, b) in spans
    }


def misfits(model: AcousticModel, passes: Passes) -> list[str]:
    """The utterances that do not fit their texts, by monophones, which are too coarse to learn them."""
    found = {
        name: v for part in passes.each(_shortfalls, model, "checking texts") for name, v in part.items()
    }
    values = np.array([value for value in found.values() if value < np.inf] or [0])
    usual = np.median(values)
    limit = max(usual + _MISFIT_DEVIATIONS * 1.48 * np.median(np.abs(values - usual)), _MISFIT_RATIO * usual)
    return [name for name, value in found.items() if value > limit]


def _merged(contexts: np.ndarray, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys, firsts, owners = np.unique(contexts @ 256 ** np.arange(4), return_index=True, return_inverse=True)
    return contexts[firsts], summed(owners, moments, len(keys))


def _context_moments(transform: np.ndarray, found: Aligned) -> tuple[np.ndarray, np.ndarray]:
    known = found.states >= 0
    return _merged(found.contexts[known], _moments(mapped(found.shard.frames, transform)[known]))


def _retied(model: AcousticModel, transform: np.ndarray, passes: Passes, frames: int) -> AcousticModel:
    """A new tree with one Gaussian a state, on the features that `transform` gives."""
    parts = passes.each(partial(_context_moments, transform), model, "tying states")
    contexts, moments = next(parts)
    for more in parts:
        contexts, moments = _merged(np.vstack([contexts, more[0]]), np.vstack([moments, more[1]]))
    tying = tie(contexts, moments, len(model.tying), int(_STATES_A_ROOT_FRAME * frames**0.5))
    start = single_gaussians(summed(tying[*contexts.T], moments, int(tying.max()) + 1))
    return replace(model, tying=tying, transform=transform, mixtures=start)


def train_triphones(model: AcousticModel, passes: Passes) -> AcousticModel:
    return passes.refined(
        _retied(model, model.transform, passes, passes.frames), _TRIPHONE_PASSES, "triphones", model
    )


def _scatters(found: Aligned) -> tuple[np.ndarray, np.ndarray]:
    """Each state's count and sum of spliced frames, and the sum of their outer products. Speech only."""
    chosen = (found.states >= 0) & (found.contexts[:, 1] != SILENCE)
    x = np.pad(mapped(found.shard.frames, splice_map())[chosen], ((0, 0), (1, 0)), constant_values=1)
    return summed(found.states[chosen], x, len(found.scores.peak)), (x.T @ x)[1:, 1:].astype(float)


def _state_moments(transform: np.ndarray, found: Aligned) -> np.ndarray:
    """(S, d + 1, d + 1): the outer products of each state's [x, 1], summed."""
    x = np.pad(mapped(found.shard.frames, transform), ((0, 0), (0, 1)), constant_values=1)
    order = found.states.argsort()
    edges = np.searchsorted(found.states[order], np.arange(len(found.scores.peak) + 1))
    return np.array([x[order[a:b]].T @ x[order[a:b]] for a, b in pairwise(edges.tolist())])


def _decorrelating(model: AcousticModel, transform: np.ndarray, passes: Passes) -> np.ndarray:
    seen = sum(passes.each(partial(_state_moments, transform), model, "MLLT"), np.zeros(1))[
        model.phone_of != SILENCE
    ]
    # LDA's features have unit covariance within a state, which one with few frames leans on.
    unit = Mixture(np.ones(len(seen)), np.zeros((len(seen), _LDA_WIDTH)), np.eye(_LDA_WIDTH))
    return mllt(seen[:, -1, -1], adapt(unit, seen, 1e-3, _LDA_WIDTH).variances)


def train_lda(model: AcousticModel, passes: Passes, frames: int) -> AcousticModel:
    """`frames` are those of the whole corpus, which the network will learn these states from."""
    sums, products = np.zeros(()), np.zeros(())
    for part in passes.each(_scatters, model, "LDA"):
        sums, products = sums + part[0], products + part[1]
    transform = splice_map() @ lda(sums, products, _LDA_WIDTH)
    transform = transform @ _decorrelating(model, transform, passes)
    model = passes.refined(_retied(model, transform, passes, frames), _LDA_PASSES, "LDA", model)
    return replace(model, steps=step_log_probs(model, passes, 1))


def _step_counts(stride: int, found: Aligned) -> np.ndarray:
    spoken = (found.states >= 0) & (found.contexts[:, 1] != SILENCE)
    chains, places, spoken = found.chains[::stride], found.contexts[::stride, 3], spoken[::stride]
    counts, stays = np.zeros((POSITIONS + 1, POSITIONS + 1)), chains[1:] == chains[:-1]
    np.add.at(counts, (places[:-1], np.where(stays, places[1:], POSITIONS)), spoken[:-1])
    np.add.at(counts[POSITIONS], places[1:], spoken[1:] & ~stays)
    return counts


def step_log_probs(model: AcousticModel, passes: Passes, stride: int) -> np.ndarray:
    """`AcousticModel.steps`, where only every `stride`th frame is heard and so positions may be skipped."""
    counts = sum(
        replace(passes, paths=passes.paths[:4]).each(partial(_step_counts, stride), model), np.zeros(())
    )
    return np.log(np.maximum(counts / counts.sum(axis=1, keepdims=True).clip(1), 1e-300))


def held_out_scores(model: AcousticModel, found: Aligned) -> tuple[float, float]:
    """The share of frames whose likeliest state is of the aligned phone, and speech's usual shortfall."""
    likeliest, best = best_states(found.scores)
    known, paths = found.states >= 0, [value for value in found.likelihoods.values() if value > -np.inf]
    right = model.phone_of[likeliest] == found.contexts[:, 1]
    speech = max((known & (found.contexts[:, 1] != SILENCE)).sum(), 1)
    return float(right[known].sum() / max(known.sum(), 1)), float((best[known].sum() - sum(paths)) / speech)
