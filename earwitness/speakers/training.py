"""Fitting the models of enrolled speakers, and finding how strangers score against them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from earwitness.gmm import em
from earwitness.gmm.adaptation import adapt, memberships, moments
from earwitness.gmm.mixture import Mixture
from earwitness.gmm.quadratic import quadratic_forms
from earwitness.speakers.features import count_cepstra, features, thin, warp
from earwitness.speakers.gallery import similarities
from earwitness.speakers.models import CLASS_COLUMNS, Models, score
from earwitness.speakers.rejection import (
    PRIOR_STRANGERS,
    PRIOR_WITH_NETWORK,
    PRIOR_WITH_NETWORK_NARROW,
    Strangers,
    fit_strangers,
)
from earwitness.speakers.speech import WIDE, Band, Speech
from earwitness.workers import LOCAL, Workers, on_one_blas_thread

# Chosen on splits of enrolment speech, under simulated changes of room and microphone.
CLASS_FRAMES, CLASS_UPDATES = 20_000, 8  # for EM on the classes of sound
CLASS_TEMPERATURE = 3  # divides log-likelihoods, so a frame also teaches the classes near its own
MEAN_FRAMES, COVARIANCE_FRAMES = 720, 150  # what the background counts for: over all classes, and in each
BACKGROUND_VOICES = 24  # voices. With fewer speakers, warped ones make up the number.
THROAT_WARPS = (1.08, 0.92, 1.16, 0.85, 1.25, 0.79, 1.35, 0.73)  # factors on formants and pitch
CALIBRATION_FOLDS = 4  # groups of speakers that are held out in turn as strangers
CALIBRATION_CLIPS, CALIBRATION_ROWS = 256, 250  # of strangers: how many at least, and how long


@dataclass(frozen=True)
class _Space:
    """What all voices share before any is adapted."""

    band: Band
    classes: Mixture
    centre: np.ndarray
    prior: Mixture  # broad, for a class that nobody filled

    def moments(self, rows: np.ndarray) -> np.ndarray:
        x = features(rows, self.band) - self.centre
        return moments(x, memberships(x[:, CLASS_COLUMNS], self.classes, CLASS_TEMPERATURE))


@on_one_blas_thread
def train(
    speakers: Sequence[Sequence[Speech]], band: Band, workers: Workers = LOCAL
) -> tuple[Models, Strangers]:
    """Models of each speaker's recordings, then of the cohort; and the scores to expect of strangers."""
    usable = [[speech for speech in own if speech.band.holds(band)] or own for own in speakers]
    voices = [np.concatenate([speech.rows for speech in own]) for own in usable]
    for factor in THROAT_WARPS[: (BACKGROUND_VOICES - 1) // len(speakers)]:
        voices += [warp(rows, band, factor) for rows in voices[: len(speakers)]]
    space = _fit_space(voices, band)
    seen = list(workers.map(space.moments, voices, "learning voices"))
    # In turn, some speakers are strangers: neither they, their copies nor their warps are in the models.
    # A recording that two speakers share would be on both sides, so it is no trial.
    folds = np.arange(len(speakers)) % CALIBRATION_FOLDS
    uses = Counter(key for own in usable for key in {hash(speech.rows.tobytes()) for speech in own})
    unshared = [[speech for speech in own if uses[hash(speech.rows.tobytes())] == 1] for own in usable]
    best, network = [], bool(speakers[0][0].vectors.size)
    for fold in np.unique(folds) if len(speakers) > 1 else ():
        inside = np.resize(folds != fold, len(voices))
        rest = _adapt_all(space, [seen[i] for i in np.flatnonzero(inside)], workers)
        outside = [unshared[i] for i in np.flatnonzero(folds == fold)]
        clips = [
            clip for own in outside if own for clip in _trials(own, -(-CALIBRATION_CLIPS // len(speakers)))
        ]
        scores = score(rest, [clip.rows for clip in clips], workers)[:, : len(speakers) - len(outside)]
        if network:
            scores += similarities([speakers[i] for i in np.flatnonzero(folds != fold).tolist()], clips)
        best += list(scores.max(axis=1))
    wide = np.mean([speech.band == WIDE for own in speakers for speech in own]) > 0.5
    typical = PRIOR_STRANGERS if not network else PRIOR_WITH_NETWORK if wide else PRIOR_WITH_NETWORK_NARROW
    return _adapt_all(space, seen, workers), fit_strangers(np.array(best), len(speakers), typical)


def _fit_space(voices: Sequence[np.ndarray], band: Band) -> _Space:
    from earwitness.gmm.frames import Frames  # numba is slow to load, and `identify` seldom needs it

    x = features(np.concatenate([thin(rows, CLASS_FRAMES // len(voices)) for rows in voices]), band)
    centre = x.mean(axis=0)
    frames = Frames((x - centre)[::2, CLASS_COLUMNS])
    count = 24 if band == WIDE else 48  # fewer features leave room for finer classes
    classes = em.fit(frames, em.initial(frames, count), CLASS_UPDATES, floor=1e-2)
    spread = np.array([np.diag(x.var(axis=0, dtype=float) + 1e-3)] * count)
    return _Space(band, classes, centre, Mixture(classes.weights, np.zeros(spread.shape[:2]), spread))


def _adapt_all(space: _Space, seen: Sequence[np.ndarray], workers: Workers) -> Models:
    """The background is all these voices, equally weighted; each voice is adapted from it."""
    sizes = [float(own[:, -1, -1].sum()) for own in seen]
    pooled = sum(own * np.float64(min(sizes) / size) for own, size in zip(seen, sizes, strict=True))
    background = adapt(space.prior, np.asarray(pooled), 1, 10)
    forms, peaks = zip(*workers.map(partial(_adapt_one, background), seen), strict=True)
    cepstra = count_cepstra(space.band)
    channel = np.linalg.inv(background.variances)[:, :cepstra, :cepstra].astype(np.float32)
    return Models(space.band, space.classes, space.centre, channel, np.array(forms), np.array(peaks))


def _adapt_one(background: Mixture, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return quadratic_forms(adapt(background, seen, MEAN_FRAMES / len(seen), COVARIANCE_FRAMES))


def _trials(recordings: Sequence[Speech], count: int) -> list[Speech]:
    """Up to `count` clips, evenly spread over a speaker's original recordings."""
    originals = [speech for speech in recordings if not speech.copy] or recordings
    rows = np.concatenate([speech.rows for speech in originals])
    starts = np.linspace(
        0, max(0, len(rows) - CALIBRATION_ROWS), min(count, 1 + len(rows) // CALIBRATION_ROWS)
    )
    vectors = np.concatenate([speech.vectors for speech in originals])
    middles = (len(vectors) * (starts + min(CALIBRATION_ROWS, len(rows)) / 2) / len(rows)).astype(int)
    return [
        Speech(rows[start : start + CALIBRATION_ROWS], vectors=vectors[middle : middle + 1])
        for start, middle in zip(starts.astype(int), middles, strict=True)
    ]
