"""A Gaussian mixture for each class of sound, and the MAP decision between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from earwitness.archive import Archive
from earwitness.audio.deltas import deltas
from earwitness.audio.reading import RATES
from earwitness.errors import InputError
from earwitness.gmm import em
from earwitness.gmm.frames import Frames
from earwitness.gmm.mixture import Mixture
from earwitness.isolated.classes import Classes
from earwitness.isolated.clips import analyse, read_clips
from earwitness.workers import LOCAL, Workers

ARCHIVE = Archive("phoneme model", 1)
UPDATES = 10  # of EM
FLOOR = 0.2  # the least variance, as a share of the class's: a new take differs from those heard
STATIC_WIDTH, DYNAMIC_WIDTH = 12, 26
_DELTA_REACH = 3  # frames
_BATCH = 128  # clips


class LowRateError(InputError):
    """A clip lacks the top of the band that a model describes."""


@dataclass(frozen=True)
class Model:
    names: tuple[str, ...]
    priors: np.ndarray  # (classes,)
    mixtures: tuple[Mixture, ...]
    rate: int  # Hz

    @property
    def static(self) -> bool:
        return self.mixtures[0].means.shape[1] == STATIC_WIDTH


def speech_features(paths: Sequence[Path], rate: int, static: bool) -> tuple[np.ndarray, np.ndarray]:
    """The frames of speech (12 MFCCs; unless `static`, the level and deltas too), and each clip's count."""
    frames, counts = [], []
    for batch in _batches(paths):
        audio = read_clips(batch)
        for path, (_, own) in zip(batch, audio, strict=True):
            if own < rate:
                raise LowRateError(f"{path}: {own} Hz is under the model's {rate}; train on clips like it")
        clips = analyse(audio, rate, batch)
        parts = [clips.cepstra[..., 1:]]
        if not static:
            parts += [clips.cepstra[..., :1], deltas(clips.cepstra, _DELTA_REACH)]
        frames.append(np.concatenate(parts, axis=-1).swapaxes(0, 1)[clips.speech.T])
        counts.append(clips.speech.sum(axis=0))
    return np.concatenate(frames), np.concatenate(counts)


def _batches(paths: Sequence[Path]) -> list[Sequence[Path]]:
    return [paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)]


def _fit(paths: Sequence[Path], rate: int, static: bool, components: int, full: bool, seed: int) -> Mixture:
    frames = Frames(speech_features(paths, rate, static)[0])
    try:
        start = em.initial(frames, components, seed, full)
    except InputError as error:
        raise InputError(f"{paths[0].parent}: {error}") from error
    return em.fit(frames, start, UPDATES, floor=FLOOR)


def train(
    classes: Classes,
    rate: int,
    components: int | None = None,
    *,
    full: bool = False,
    static: bool = False,
    seed: int = 0,
    workers: Workers = LOCAL,
) -> Model:
    """By default the smallest class sets the size of the mixtures: up to 64 components, or 8 full ones."""
    counts = np.array([len(clips) for clips in classes.values()])
    components = components or max(1, min(int(counts.min()), 64) // (8 if full else 1))
    task = partial(_fit, rate=rate, static=static, components=components, full=full, seed=seed)
    mixtures = workers.map(task, list(classes.values()), "training")
    return Model(tuple(classes), counts / counts.sum(), tuple(mixtures), rate)


def _joint(model: Model, paths: Sequence[Path]) -> np.ndarray:
    values, counts = speech_features(paths, model.rate, model.static)
    frames, starts = Frames(values), np.cumsum(counts) - counts
    likelihoods = [
        np.add.reduceat(frames.frame_log_likelihoods(mixture), starts) for mixture in model.mixtures
    ]
    return np.transpose(likelihoods) + np.log(model.priors)


def score(model: Model, paths: Sequence[Path], workers: Workers = LOCAL) -> Iterator[np.ndarray]:
    """For each clip, log p(clip | class) + log p(class), (classes,). The MAP decision is its argmax."""
    for joint in workers.map(partial(_joint, model), _batches(paths), "recognising"):
        yield from joint


def confusions(model: Model, test: dict[int, list[Path]], workers: Workers = LOCAL) -> np.ndarray:
    """Clips by the number of their class -> counts [spoken, recognised]."""
    counts = np.zeros((len(model.names),) * 2, int)
    spoken = [number for number, clips in test.items() for _ in clips]
    scores = score(model, [clip for clips in test.values() for clip in clips], workers)
    for number, joint in zip(spoken, scores, strict=True):
        counts[number, joint.argmax()] += 1
    return counts


def save(model: Model, path: Path) -> None:
    arrays = {
        part: np.array([getattr(mixture, part) for mixture in model.mixtures])
        for part in ("weights", "means", "variances")
    }
    ARCHIVE.save(path, {"names": model.names, "rate": model.rate}, {"priors": model.priors, **arrays})


def load(path: Path) -> Model:
    with ARCHIVE.open(path) as (settings, arrays):
        names, rate = tuple(map(str, settings["names"])), int(settings["rate"])
        priors, weights, means, variances = (
            arrays[part].astype(float) for part in ("priors", "weights", "means", "variances")
        )
        count, components, width = means.shape
        if not (
            (len(names),) == priors.shape == (count,)
            and weights.shape == (count, components)
            and variances.shape in (means.shape, (*means.shape, width))
            and width in (STATIC_WIDTH, DYNAMIC_WIDTH)
            and rate in RATES
            and count > 1
        ):
            raise ValueError("its parts do not fit together")
        spreads = np.linalg.eigvalsh(variances) if variances.ndim == 4 else variances
        if min(priors.min(), weights.min(), spreads.min()) <= 0:
            raise ValueError("a probability or variance is not positive")
        return Model(names, priors, tuple(map(Mixture, weights, means, variances, strict=True)), rate)
