"""Digital silence: stretches where the recorder wrote a constant, which say nothing of a voice.

A mixture that meets such frames gives them a needle of density, and then wins any clip that has them.
"""

import numpy as np

from earwitness.audio.features import LEAST_POWER

_OVERLAP = 3  # frames on each side that share samples with a silent one


def digital_silence(features: np.ndarray) -> np.ndarray:
    """(T, d) MFCCs -> (T,) mask of frames that have no energy or repeat exactly, and their neighbours."""
    energy = np.ascontiguousarray(features[:, 0])
    empty = np.flatnonzero(np.abs(energy - np.log(LEAST_POWER)) < 1e-4)
    empty = empty[(np.abs(features[empty, 1:]) < 1e-2).all(axis=1)]
    # Opus decodes silence to a pattern that is two frames long, and repeats but for rounding.
    again = np.abs(energy[2:] - energy[:-2]) < 1e-5
    repeats = np.flatnonzero(again[:-1] & again[1:])
    rounding = np.minimum(1e-5 * np.abs(features[repeats]).max(axis=1, keepdims=True), 1e-3)
    repeats = repeats[(np.abs(features[repeats + 2] - features[repeats]) <= rounding).all(axis=1)]
    silent = np.concatenate([empty, repeats, repeats + 3])
    mask = np.zeros(len(features), bool)
    mask[(silent[:, None] + np.arange(-_OVERLAP, _OVERLAP + 1)).clip(0, len(mask) - 1)] = True
    return mask


def audible(features: np.ndarray, least: int = 0) -> np.ndarray:
    """The frames outside digital silence; or all of them, if that would leave fewer than `least`."""
    features = np.asarray(features)
    if features.ndim != 2 or not features.size:
        return features
    silent = digital_silence(features)
    return features[~silent] if 0 < silent.sum() <= len(features) - least else features


def is_silent(features: np.ndarray) -> bool:
    return bool(digital_silence(features).all())
