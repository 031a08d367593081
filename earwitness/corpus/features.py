"""An utterance's MFCCs: read from its .mfcc.npy file, or computed from its audio."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from earwitness.audio.features import COURSE, read_mfcc
from earwitness.audio.sources import Stored
from earwitness.corpus.arrays import map_features, read_features
from earwitness.corpus.duplicates import mark_duplicates
from earwitness.corpus.speakers import Speaker, Utterance
from earwitness.errors import InputError, note

COURSE_RATE = 16_000  # Hz
MAX_WIDTH = 512


@dataclass(frozen=True)
class FeatureReader:
    """Gives every utterance of one corpus features of the same width, from audio at the same rate."""

    rate: int = COURSE_RATE
    width: int = COURSE.coefficients
    recompute: bool = False  # prefer audio to stored features

    def __call__(self, utterance: Utterance) -> np.ndarray:
        """float32 (frames, width)."""
        if utterance.features and not (self.recompute and utterance.audio):
            frames = read_features(utterance.features)
        else:
            frames = read_mfcc(utterance.audio or utterance.path, self.rate)
        count, width = frames.shape
        if width != self.width:
            remedy = "it looks transposed: save it as frames x coefficients"
            if count != self.width:
                remedy = "compute all features the same way"
            raise InputError(f"{utterance.path}: {count} frames of width {width}, not {self.width}; {remedy}")
        return frames


def open_features(speakers: Sequence[Speaker]) -> tuple[list[Speaker], FeatureReader]:
    """The speakers, less any features of other audio and with duplicates marked; and their reader."""
    read = feature_reader(speakers)
    kept = iter(without_stale([u for speaker in speakers for u in speaker.utterances], read))
    return mark_duplicates(
        [replace(s, utterances=tuple(islice(kept, len(s.utterances)))) for s in speakers]
    ), read


def without_stale(utterances: Sequence[Utterance], read: FeatureReader) -> list[Utterance]:
    if read.recompute or not any(utterance.audio and utterance.features for utterance in utterances):
        return list(utterances)
    from earwitness.corpus.staleness import find_stale

    stale = find_stale(utterances, read.rate)
    return [
        replace(utterance, features=None) if utterance in stale else utterance for utterance in utterances
    ]


def feature_reader(speakers: Sequence[Speaker]) -> FeatureReader:
    """The reader for a corpus: its commonest feature width, and its one rate."""
    utterances = [utterance for speaker in speakers for utterance in speaker.utterances]
    stored = [utterance for utterance in utterances if utterance.features]
    width = _commonest_width(stored) if len(stored) == len(utterances) else COURSE.coefficients
    if width != COURSE.coefficients:  # another program's, which cannot be computed again
        return FeatureReader(width=width)
    # Features that have lost their audio are taken to be like the other stored ones.
    rates = _rates(utterances if all(utterance.audio for utterance in utterances) else stored)
    return FeatureReader(_lowest(rates), width, recompute=len(set(rates.values())) > 1)


def _commonest_width(stored: Sequence[Utterance]) -> int:
    shapes = [map_features(u.features).shape for u in stored[:: 1 + len(stored) // 16] if u.features]
    # Widths agree and lengths vary, so the commonest size is the width, even in a transposed corpus.
    sizes = Counter(size for shape in shapes for size in shape[::-1] if 0 < size <= MAX_WIDTH)
    return max(
        sizes, key=lambda size: (sizes[size], size == COURSE.coefficients), default=COURSE.coefficients
    )


def storing_rate(utterances: Sequence[Utterance]) -> int:
    """The rate to write missing feature files at: they must match those that are stored."""
    return _lowest(_rates([utterance for utterance in utterances if utterance.features] or utterances))


def common_rate(paths: Sequence[Stored]) -> int:
    return _lowest({path: _rate(path) for path in paths})


def _rate(path: Stored) -> int:
    from earwitness.audio.reading import audio_info

    return min(audio_info(path).rate, COURSE_RATE)


def _rates(utterances: Sequence[Utterance]) -> dict[Stored, int]:
    """Beside stored features, audio need not be readable."""
    rates = {}
    for utterance in utterances:
        if utterance.audio:
            with suppress(InputError, OSError) if utterance.features else nullcontext():
                rates[utterance.audio] = _rate(utterance.audio)
    return rates


def _lowest(rates: Mapping[Stored, int]) -> int:
    """The course's rate, or the lowest below it: a band that only some files have would tell them apart."""
    rate = min(rates.values(), default=COURSE_RATE)
    if len(set(rates.values())) > 1:
        slowest = min(rates, key=rates.__getitem__)
        note(f"features are computed from all audio at {rate} Hz, the rate of {slowest}")
    return rate
