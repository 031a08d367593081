"""The handout's split: one utterance of each speaker is held out, and the rest train."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earwitness.audio.silence import audible
from earwitness.corpus.features import FeatureReader, open_features
from earwitness.corpus.layout import Speaker, Utterance
from earwitness.errors import InputError, note


@dataclass(frozen=True)
class Split:
    """One speaker's training frames, and the utterance kept from them."""

    training: np.ndarray  # (T, d)
    test: Utterance | None  # None if the speaker has only one recording
    silent: list[Utterance]  # left out: nothing but digital silence


def choose_speakers(
    corpus: Sequence[Speaker], count: int | None = None, seed: int = 0
) -> tuple[list[Speaker], FeatureReader]:
    """The speakers that have recordings, or `count` of them at random, in order; and their reader."""
    heard = [speaker for speaker in corpus if speaker.utterances]
    root = corpus[0].folder.parent
    if not heard:
        raise InputError(f"{root}: no speaker has audio or .mfcc.npy files; give a corpus of recordings")
    if count and count > len(heard):
        raise InputError(f"{root}: has {len(heard)} speakers with recordings, not {count}; ask for fewer")
    for speaker in corpus:
        if not speaker.utterances:
            note(f"{speaker.folder}: left out, as it has no audio or features")
    chosen = [heard[i] for i in sorted(np.random.default_rng(seed).permutation(len(heard))[:count])]
    chosen, read = open_features(chosen)
    # One recording cannot teach two voices, and it may be its first speaker's test.
    chosen = [replace(s, utterances=tuple(u for u in s.utterances if u.origin[0] == s.name)) for s in chosen]
    for speaker in chosen:
        if not speaker.utterances:
            note(f"{speaker.folder}: left out, as all its recordings are other speakers'")
    return [speaker for speaker in chosen if speaker.utterances], read


def hold_out(utterances: Sequence[Utterance], seed: int) -> Utterance | None:
    """An original recording to test on. The choice does not depend on who else is in the corpus."""
    originals = [utterance for utterance in utterances if not utterance.is_copy]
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
