"""An utterance's MFCCs: read from its .mfcc.npy file, or computed from its audio."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError

import numpy as np

from earwitness.audio.features import COURSE, mfcc
from earwitness.corpus.layout import Speaker, Utterance
from earwitness.errors import InputError, note

COURSE_RATE = 16_000  # Hz
MAX_WIDTH = 512
MAX_VALUE = 1e12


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
            from earwitness.audio.reading import read_audio

            frames = mfcc(*read_audio(utterance.audio or utterance.path, self.rate))
        count, width = frames.shape
        if width != self.width:
            remedy = "it looks transposed: save it as frames x coefficients"
            if count != self.width:
                remedy = "compute all features the same way"
            raise InputError(f"{utterance.path}: {count} frames of width {width}, not {self.width}; {remedy}")
        return frames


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
    shapes = []
    for utterance in stored[:: 1 + len(stored) // 16]:
        with _array_file(utterance.path):
            shapes.append(np.lib.format.open_memmap(utterance.path, "r").shape)
    # Widths agree and lengths vary, so the commonest size is the width, even in a transposed corpus.
    sizes = Counter(size for shape in shapes for size in shape[::-1] if 0 < size <= MAX_WIDTH)
    return max(
        sizes, key=lambda size: (sizes[size], size == COURSE.coefficients), default=COURSE.coefficients
    )


def storing_rate(utterances: Sequence[Utterance]) -> int:
    """The rate to write missing feature files at: they must match those that are stored."""
    return _lowest(_rates([utterance for utterance in utterances if utterance.features] or utterances))


def common_rate(paths: Sequence[Path]) -> int:
    return _lowest({path: _rate(path) for path in paths})


def _rate(path: Path) -> int:
    from earwitness.audio.reading import audio_info

    return min(audio_info(path).rate, COURSE_RATE)


def _rates(utterances: Sequence[Utterance]) -> dict[Path, int]:
    """Beside stored features, audio need not be readable."""
    rates = {}
    for utterance in utterances:
        if utterance.audio:
            with suppress(InputError, OSError) if utterance.features else nullcontext():
                rates[utterance.audio] = _rate(utterance.audio)
    return rates


def _lowest(rates: Mapping[Path, int]) -> int:
    """The course's rate, or the lowest below it: a band that only some files have would tell them apart."""
    rate = min(rates.values(), default=COURSE_RATE)
    if len(set(rates.values())) > 1:
        slowest = min(rates, key=rates.__getitem__)
        note(f"features are computed from all audio at {rate} Hz, the rate of {slowest}")
    return rate


@contextmanager
def _array_file(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, SyntaxError, TokenError, MemoryError, OverflowError) as error:
        raise InputError(
            f"{path}: pickled, truncated or not a NumPy array; save a float array with numpy.save"
        ) from error


def read_features(path: Path) -> np.ndarray:
    with _array_file(path), path.open("rb") as stream:
        stored = np.lib.format.read_array(stream, allow_pickle=False)
    if stored.ndim != 2 or stored.dtype.kind not in "fiu" or not stored.size:
        raise InputError(f"{path}: holds {stored.dtype} of shape {stored.shape}; save frames x 13 floats")
    with np.errstate(over="ignore"):
        frames = np.asarray(stored, np.float32, order="C")
    if not -MAX_VALUE < frames.min() <= frames.max() < MAX_VALUE:
        frame = np.flatnonzero(~(np.abs(frames) < MAX_VALUE).all(axis=1))[0]
        raise InputError(
            f"{path}: frame {frame} has a NaN, infinite or huge value; compute the features again"
        )
    return frames
