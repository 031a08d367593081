"""An utterance's MFCCs: read from its .mfcc.npy file, or computed from its audio."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError

import numpy as np

from earwitness.audio.features import COURSE, mfcc
from earwitness.corpus.layout import Speaker, Utterance
from earwitness.errors import InputError

log = logging.getLogger(__name__)

COURSE_RATE = 16_000  # Hz
MAX_WIDTH = 512
MAX_VALUE = 1e12


@dataclass(frozen=True)
class FeatureReader:
    """Gives every utterance of one corpus features of the same width, from audio at the same rate."""

    rate: int = COURSE_RATE
    width: int = COURSE.coefficients

    def __call__(self, utterance: Utterance) -> np.ndarray:
        """float32 (frames, width)."""
        if utterance.features:
            frames = read_features(utterance.features)
        else:
            from earwitness.audio.reading import read_audio

            frames = mfcc(*read_audio(utterance.path, self.rate))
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
    if len(stored) < len(utterances):
        return FeatureReader(corpus_rate(utterances))
    shapes = []
    for utterance in stored[:: 1 + len(stored) // 16]:
        with _array_file(utterance.path):
            shapes.append(np.lib.format.open_memmap(utterance.path, "r").shape)
    # Widths agree and lengths vary, so the commonest size is the width, even in a transposed corpus.
    sizes = Counter(size for shape in shapes for size in shape[::-1] if 0 < size <= MAX_WIDTH)
    width = max(
        sizes, key=lambda size: (sizes[size], size == COURSE.coefficients), default=COURSE.coefficients
    )
    return FeatureReader(width=width)


def corpus_rate(utterances: Sequence[Utterance]) -> int:
    """The rate to compute missing features at: they must match those that are stored."""
    stored = [utterance for utterance in utterances if utterance.features]
    return common_rate([utterance.audio for utterance in stored or utterances if utterance.audio])


def common_rate(paths: Sequence[Path]) -> int:
    """The course's rate, or the lowest below it: a band that only some files have would tell them apart."""
    from earwitness.audio.reading import audio_info

    rates = {path: min(audio_info(path).rate, COURSE_RATE) for path in paths}
    rate = min(rates.values(), default=COURSE_RATE)
    if len(set(rates.values())) > 1:
        log.warning("all audio is brought to %d Hz, the rate of %s", rate, min(rates, key=rates.__getitem__))
    return rate


@contextmanager
def _array_file(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise InputError(
            f"{path}: pickled, truncated or not a NumPy array; save a float array with numpy.save"
        ) from error


def read_features(path: Path) -> np.ndarray:
    with _array_file(path):  # mapping it checks the declared size against the file's
        stored = np.lib.format.open_memmap(path, "r")
    if stored.ndim != 2 or stored.dtype.kind not in "fiu" or not stored.size:
        raise InputError(f"{path}: holds {stored.dtype} of shape {stored.shape}; save frames x 13 floats")
    with np.errstate(over="ignore"):
        frames = np.array(stored, np.float32, order="C")
    if not -MAX_VALUE < frames.min() <= frames.max() < MAX_VALUE:
        frame = np.flatnonzero(~(np.abs(frames) < MAX_VALUE).all(axis=1))[0]
        raise InputError(
            f"{path}: frame {frame} has a NaN, infinite or huge value; compute the features again"
        )
    return frames
