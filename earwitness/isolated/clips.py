"""Short clips: finding them, reading them, and the speech in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earwitness.audio.endpoints import DECIBEL, frame_levels, speech_frames
from earwitness.audio.features import Recipe, count_frames, mfcc
from earwitness.audio.reading import read_audio
from earwitness.corpus.layout import is_audio
from earwitness.errors import InputError
from earwitness.files import list_folder

MAX_SECONDS = 30
_RECIPE = Recipe(hamming=True)
# A clip is silent if it stays under this level, and its loudest frame is this near its median one.
_FAINT, _FLAT = -50 * DECIBEL, 4 * DECIBEL


@dataclass(frozen=True)
class Analysis:
    cepstra: np.ndarray  # (T, 13): log power under the peak's, then 12 MFCCs
    speech: np.ndarray  # (T,) mask


def audio_files(folder: Path) -> list[Path]:
    """The audio in a folder and in those below it."""
    found = []
    for path in list_folder(folder):
        if is_audio(path):
            found.append(path)
        elif path.is_dir():
            found += audio_files(path)
    return found


def read_clip(path: Path, rate: int | None = None, channel: int | None = None) -> tuple[np.ndarray, int]:
    samples, rate = read_audio(path, rate, channel)
    if len(samples) > MAX_SECONDS * rate:
        raise InputError(f"{path}: lasts over {MAX_SECONDS} s; cut it into clips of one word or sound")
    if len(samples) < _RECIPE.frame_seconds * rate:
        raise InputError(f"{path}: lasts under {_RECIPE.frame_seconds} s; record it again or remove it")
    return samples, rate


def analyse(clips: Sequence[np.ndarray], rate: int, names: Sequence[object]) -> list[Analysis]:
    """The MFCCs and the speech of each clip. Laid end to end, clips share the cost of each call."""
    length, step = _RECIPE.frame_samples(rate)
    counts = [1 + (len(clip) - length) // step for clip in clips]  # whole frames only
    starts = np.cumsum([0, *(count_frames(len(clip) + 1, step, step) for clip in clips)])
    joined = np.zeros(starts[-1] * step, np.float32)
    for start, clip in zip(starts * step, clips, strict=False):
        joined[start : start + len(clip)] = clip
    cepstra, levels = mfcc(joined, rate, _RECIPE), frame_levels(joined, rate)
    spans = (slice(start, start + count) for start, count in zip(starts, counts, strict=False))
    return [_analysis(cepstra[span], levels[span], name) for span, name in zip(spans, names, strict=True)]


def _analysis(cepstra: np.ndarray, levels: np.ndarray, name: object) -> Analysis:
    peak = levels.max()
    if peak < _FAINT and peak - np.sort(levels)[len(levels) // 10] < _FLAT:
        raise InputError(f"{name}: is silent; record it again or remove it")
    # Vowels stand out of hiss in the plain level; fricatives stand out of hum in the pre-emphasised one.
    speech = speech_frames(levels) | speech_frames(cepstra[:, 0])
    cepstra[:, 0] = np.maximum(levels - peak, -60 * DECIBEL)
    return Analysis(cepstra, speech)
