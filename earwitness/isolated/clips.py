"""Short clips: finding them, reading them, and the speech in them."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earwitness.audio.detection import DECIBEL, SILENCE, are_silent, frame_levels, speech_frames
from earwitness.audio.features import Recipe, mfcc
from earwitness.audio.reading import read_audio, resample
from earwitness.errors import InputError

MIN_SECONDS, MAX_SECONDS = 0.03, 30
Clip = tuple[np.ndarray, int]  # samples, and their rate
_RECIPE = Recipe(hamming=True)
# Opening a small file is many tiny calls. Threads that do so at once spend longer trading the GIL.
_READING = threading.Lock()


@dataclass(frozen=True)
class Analysis:
    """Clips side by side. Past its end, a clip repeats its last frame and has no speech."""

    cepstra: (
        np.ndarray
    )  # (T, clips, 13): log power relative to the clip's peak, then 12 MFCCs, or what a recipe asks
    speech: np.ndarray  # (T, clips) mask


def read_clips(paths: Sequence[Path], channel: int | None = None) -> list[Clip]:
    with _READING:
        return [_read_clip(path, channel) for path in paths]


def _read_clip(path: Path, channel: int | None) -> Clip:
    samples, rate = read_audio(path, channel=channel)
    if len(samples) > MAX_SECONDS * rate:
        raise InputError(f"{path}: lasts over {MAX_SECONDS} s; cut it into clips of one word or sound")
    if len(samples) < MIN_SECONDS * rate:
        raise InputError(f"{path}: lasts under {MIN_SECONDS} s; record it again or remove it")
    return samples, rate


def analyse(clips: Sequence[Clip], rate: int, names: Sequence[object], recipe: Recipe = _RECIPE) -> Analysis:
    """The MFCCs and the speech of clips brought to `rate`. One call for many shares its fixed costs."""
    # An offset would ring at a resampled clip's ends.
    signals = [x if own == rate else resample(x - x.mean(), own, rate) for x, own in clips]
    joined, starts, counts = _end_to_end(signals, rate)
    time = np.arange(counts.max())[:, None]
    frames, inside = starts + np.minimum(time, counts - 1), time < counts
    cepstra, levels = mfcc(joined, rate, recipe)[frames], frame_levels(joined, rate)[frames]
    if (silent := are_silent(levels, inside)).any():
        raise InputError(f"{names[int(silent.argmax())]}: is silent; record it again or remove it")
    # Vowels stand out of hiss in the plain level; fricatives stand out in the pre-emphasised one.
    plain, emphasised = (speech_frames(np.where(inside, each, SILENCE)) for each in (levels, cepstra[..., 0]))
    cepstra[..., 0] = np.maximum(levels - levels.max(axis=0), -60 * DECIBEL)
    return Analysis(cepstra, plain | emphasised)


def _end_to_end(clips: Sequence[np.ndarray], rate: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One signal in which each clip starts a frame; those first frames; and each clip's whole frames."""
    length, step = _RECIPE.frame_samples(rate)
    sizes = np.array([len(clip) for clip in clips])
    room = sizes // step + 1  # leaves a zero after each clip, for the next one's pre-emphasis
    starts = np.cumsum(room) - room
    joined = np.zeros(room.sum() * step, np.float32)
    for start, clip in zip((starts * step).tolist(), clips, strict=True):
        joined[start : start + len(clip)] = clip
    return joined, starts, 1 + (sizes - length) // step
