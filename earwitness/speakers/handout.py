"""The handout's method: a mixture per speaker, trained on all utterances but one."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earwitness.audio.silence import audible
from earwitness.corpus.features import FeatureReader
from earwitness.corpus.layout import Speaker, Utterance
from earwitness.errors import InputError, note
from earwitness.gmm import em
from earwitness.gmm.mixture import Mixture


@dataclass(frozen=True)
class Split:
    """One speaker's training frames, and the utterance kept from them."""

    training: np.ndarray  # (T, d)
    test: Utterance | None  # None if the speaker has only one recording
    silent: list[Utterance]  # left out: nothing but digital silence


def train_mixture(features: np.ndarray, M: int, epsilon: float, max_iter: int, seed: int = 0) -> Mixture:
    """Algorithm 1 as printed, so at most `max_iter + 1` updates, on the frames that hold sound."""
    from earwitness.gmm.frames import Frames  # numba loads slowly, so not for --help or a bad flag

    frames = Frames(audible(features, M))
    return em.fit(frames, em.initial(frames, M, seed), max_iter + 1, epsilon)


def log_likelihoods(features: np.ndarray, mixtures: Sequence[Mixture]) -> np.ndarray:
    """Eq. 3 under each mixture, over the frames that hold sound."""
    from earwitness.gmm.frames import Frames

    return Frames(audible(features, 1)).log_likelihoods(mixtures)


def choose_speakers(corpus: Sequence[Speaker], count: int | None = None, seed: int = 0) -> list[Speaker]:
    """The speakers that have recordings, or `count` of them at random, in the corpus's order."""
    heard = [speaker for speaker in corpus if speaker.utterances]
    root = corpus[0].folder.parent
    if not heard:
        raise InputError(f"{root}: no speaker has audio or .mfcc.npy files; give a corpus of recordings")
    if count and count > len(heard):
        raise InputError(f"{root}: has {len(heard)} speakers with recordings, not {count}; ask for fewer")
    for speaker in corpus:
        if not speaker.utterances:
            note(f"{speaker.folder}: left out, as it has no audio or features")
    return [heard[i] for i in sorted(np.random.default_rng(seed).permutation(len(heard))[:count])]


def hold_out(utterances: Sequence[Utterance], seed: int) -> Utterance | None:
    """An original recording to test on. The choice does not depend on who else is in the corpus."""
    originals = [utterance for utterance in utterances if utterance.index == utterance.origin]
    if not originals or len({utterance.origin for utterance in utterances}) < 2:
        return None
    rng = np.random.default_rng([seed, zlib.crc32(originals[0].speaker.encode(errors="replace"))])
    return originals[rng.integers(len(originals))]


def split_speaker(speaker: Speaker, read: FeatureReader, seed: int) -> Split:
    features = {utterance: audible(read(utterance)) for utterance in speaker.utterances}
    heard = [utterance for utterance, frames in features.items() if len(frames)]
    if not heard:
        raise InputError(f"{speaker.folder}: holds only digital silence; record it again or remove it")
    test = hold_out(heard, seed)
    training = [features[utterance] for utterance in heard if not test or utterance.origin != test.origin]
    return Split(np.concatenate(training), test, [u for u in features if not len(features[u])])
