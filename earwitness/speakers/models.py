"""Every voice's model, and how clips are scored against them.

A frame belongs to one class of sound, the same for all voices. A voice has a full-covariance
Gaussian for each class, kept as a matrix Q (see `gmm.quadratic`).

Shapes: S voices, M classes, T frames, d features, of which the first c are cepstra.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from earwitness.gmm import quadratic
from earwitness.gmm.adaptation import memberships
from earwitness.gmm.mixture import Mixture
from earwitness.speakers.features import features, pieces
from earwitness.speakers.speech import WIDE, Band
from earwitness.workers import LOCAL, Workers

# Chosen on splits of enrolment speech, under simulated changes of room and microphone.
CLASS_COLUMNS = slice(1, 20)  # the cepstra that decide a frame's class
DEGREES_OF_FREEDOM = 15  # of Student's t, as an odd frame must not favour the broadest voice
LEAST_FRAME_RATIO = 0.3  # the least likelihood ratio that one frame can give a voice
# A microphone moves cepstrum j by about this over (j + 1)^1.5 natural logs; half that on a narrow band.
MICROPHONE_SPREAD = 2
RIVAL_VOICES = 4  # the voices next to the best, which a stranger fits about as well
PIECE_ROWS = 1000  # rows that are taken to share a microphone
_BATCH = 32  # pieces scored together; memory grows with this, their rows, and the voices


@dataclass(frozen=True)
class Models:
    band: Band
    classes: Mixture  # diagonal, over CLASS_COLUMNS
    centre: np.ndarray  # (d,), taken from every frame
    channel: np.ndarray  # (M, c, c): the background's precision, where a microphone acts
    forms: np.ndarray  # (S, M, pairs): the upper triangle of each Q
    peaks: np.ndarray  # (S, M): log density at the mean, less a constant


def score(models: Models, clips: Sequence[np.ndarray], workers: Workers = LOCAL) -> np.ndarray:
    """Rows of speech -> (clips, S): each voice's log odds a frame, less the mean of the RIVAL_VOICES'."""
    parts = [(clip, piece) for clip, rows in enumerate(clips) for piece in pieces(rows, PIECE_ROWS)]
    batches = [[piece for _, piece in parts[at : at + _BATCH]] for at in range(0, len(parts), _BATCH)]
    totals, counts = np.zeros((len(clips), len(models.forms))), np.zeros((len(clips), 1))
    results = (result for batch in workers.map(partial(_evidence, models), batches) for result in batch)
    for (clip, _), (total, count) in zip(parts, results, strict=True):
        totals[clip] += total
        counts[clip] += count
    odds = totals / counts
    return odds - np.sort(odds)[:, -1 - RIVAL_VOICES : -1].mean(axis=1, keepdims=True)


def _evidence(models: Models, batch: Sequence[np.ndarray]) -> list[tuple[np.ndarray, int]]:
    """Each piece's summed log odds, (S,), and its number of frames."""
    vectors = [features(rows, models.band) for rows in batch]
    totals = np.zeros((len(batch), len(models.forms)))
    for owners, densities in log_densities(models, vectors):
        odds = np.exp(np.maximum(densities - densities.max(axis=1, keepdims=True), -30))
        totals += _by_owner(owners, len(batch)) @ np.log(
            odds / odds.mean(axis=1, keepdims=True) + LEAST_FRAME_RATIO
        )
    return list(zip(totals, map(len, vectors), strict=True))


def log_densities(models: Models, clips: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each class: which clip each of its frames is from, and their (frames, S) log densities.

    The densities lack a constant, and are taken once the clip's microphone is removed.
    """
    frames = np.concatenate(clips) - models.centre
    sounds = memberships(frames[:, CLASS_COLUMNS], models.classes).argmax(axis=0)
    extended = np.pad(frames, ((0, 0), (0, 1)), constant_values=1)
    origins = np.repeat(np.arange(len(clips)), [len(clip) for clip in clips])
    members = {m: (extended[sounds == m], origins[sounds == m]) for m in np.unique(sounds)}
    offsets = _offsets(models, members, len(clips))
    for m, (x, owners) in members.items():
        distances = quadratic.distances(models.forms[:, m], x)
        # (x - h) Q (x - h) = x Q x - 2 x Q h + h Q h, and the last column of x is 1.
        pulls = offsets @ _cepstral_rows(models, m)
        pulls[..., -1] -= np.einsum("scj,scj->sc", offsets, pulls[..., : offsets.shape[2]]) / 2
        bounds = np.searchsorted(owners, np.arange(len(clips) + 1))
        for clip in np.unique(owners):
            part = slice(bounds[clip], bounds[clip + 1])
            distances[part] -= 2 * x[part] @ pulls[:, clip].T
        yield (
            owners,
            models.peaks[:, m]
            - (DEGREES_OF_FREEDOM + frames.shape[1]) / 2 * np.log(DEGREES_OF_FREEDOM + distances),
        )


def _by_owner(owners: np.ndarray, count: int) -> np.ndarray:
    """The (count, T) matrix that sums each clip's frames."""
    return (owners == np.arange(count)[:, None]).astype(np.float32)


def _cepstral_rows(models: Models, m: int) -> np.ndarray:
    """(S, c, d + 1): the first rows of each voice's Q for class `m`."""
    size = len(models.centre) + 1
    rows, columns = np.triu_indices(size)
    places = np.empty((size, size), np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return models.forms[:, m].take(places[: models.channel.shape[1]], axis=1)


def _offsets(models: Models, members: dict[int, tuple[np.ndarray, np.ndarray]], clips: int) -> np.ndarray:
    """(S, clips, c): the likeliest constant that a microphone added, if that voice spoke the clip.

    One Newton step, with the background's curvature, so that all voices share one inverse.
    """
    cepstra, spread = (
        models.channel.shape[1],
        MICROPHONE_SPREAD if models.band == WIDE else MICROPHONE_SPREAD / 2,
    )
    slopes = np.zeros((clips, len(models.forms) * cepstra), np.float32)
    curvature = np.diag(np.arange(1, cepstra + 1, dtype=np.float32) ** 3 / spread**2)
    for m, (x, owners) in members.items():
        sums = _by_owner(owners, clips) @ x
        slopes += sums @ _cepstral_rows(models, m).reshape(-1, x.shape[1]).T
        curvature = curvature + sums[:, -1, None, None] * models.channel[m]
    return (slopes.reshape(clips, -1, cepstra) @ np.linalg.inv(curvature)).swapaxes(0, 1)
