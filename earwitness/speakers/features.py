"""Rows of speech -> the vectors that voices are modelled on."""

import numpy as np

from earwitness.audio.deltas import deltas
from earwitness.audio.features import dct_basis
from earwitness.audio.pitch import PITCHES
from earwitness.speakers.speech import EDGES, LEVEL_STEP, MEAN_LEVEL, PITCH, SPOKEN, VOICING, Band

CEPSTRA_A_FILTER = 0.75  # for each filter of the band: the last ones follow pitch, not the throat
CEPSTRA_WITH_DELTAS = 16
POWER_FLOOR = 10**-3.6  # of mean speech power. What is fainter tells of the room, not of the voice.

_LOG_POWERS = np.log(np.exp((np.arange(256) - MEAN_LEVEL) * LEVEL_STEP) + POWER_FLOOR).astype(np.float32)


def count_cepstra(band: Band) -> int:
    return int(CEPSTRA_A_FILTER * (band.high - band.low))


def cepstra(rows: np.ndarray, band: Band, count: int | None = None) -> np.ndarray:
    """Float32 (rows, count): by default one for each filter of the band."""
    basis = dct_basis(band.high - band.low)[:, :count].astype(np.float32)
    return _LOG_POWERS.take(rows[:, band.low : band.high]) @ basis


def features(rows: np.ndarray, band: Band) -> np.ndarray:
    """Float32 (spoken rows, d): cepstra, deltas, pitch and voicing."""
    shapes = cepstra(rows, band, count_cepstra(band))
    columns = [shapes, deltas(shapes[:, :CEPSTRA_WITH_DELTAS])]
    if not band.low:  # a telephone line drops the low harmonics, which changes both measures
        columns.append(rows[:, PITCH : VOICING + 1] / np.float32(32))
    return np.hstack(columns)[rows[:, SPOKEN] > 0]


def warp(rows: np.ndarray, band: Band, factor: float) -> np.ndarray:
    """The same speech from another throat: formants and pitch are `factor` times as high."""
    centres, warped = EDGES[band.low + 1 : band.high + 1], rows.copy()
    blend = np.array([np.interp(centres / factor, centres, unit) for unit in np.eye(len(centres))])
    warped[:, band.low : band.high] = np.rint(rows[:, band.low : band.high] @ blend)
    shift = np.log(factor) / np.log(PITCHES[1] / PITCHES[0])
    warped[:, PITCH] = np.rint(rows[:, PITCH] + shift).clip(0, len(PITCHES) - 1)
    return warped


def pieces(rows: np.ndarray, length: int) -> list[np.ndarray]:
    """Equal consecutive parts, of at most `length` rows."""
    return np.array_split(rows, -(-len(rows) // length))


def thin(rows: np.ndarray, count: int, run: int = 50) -> np.ndarray:
    """About `count` rows at most, in evenly spread runs."""
    if len(rows) <= max(count, run):
        return rows
    starts = np.linspace(0, len(rows) - run, max(1, count // run)).astype(int)
    return rows[(starts[:, None] + np.arange(run)).ravel()]
