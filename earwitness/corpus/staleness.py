"""Finding stored features that were made from other audio than that beside them.

Dates alone cannot tell, since cloning and copying change them. So the audio is compared with the features.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earwitness.audio.features import COURSE, count_frames, read_mfcc
from earwitness.audio.reading import audio_info
from earwitness.audio.sources import Excerpt, Stored, file_of
from earwitness.corpus.arrays import is_ours, map_features
from earwitness.corpus.speakers import Utterance
from earwitness.errors import InputError, note

_TOLERANCE = 0.1  # rounding moves a coefficient by 0.002, and a change of volume by a tenth moves one by 0.2
_PROBE, _EDGE = 16, 4  # frames compared; frames on each side, in which a resampler settles
_SHORT_SECONDS = 10  # quick to compare whole
_COPYING_SECONDS = 2  # files that changed within this time were copied together


@dataclass(frozen=True)
class _Pair:
    utterance: Utterance
    audio: Stored
    stored: Path
    seconds: float
    frames: int
    matches: bool


def _audio_lead(audio: Stored, stored: Path) -> float:
    """Seconds by which the audio changed after the features did. Moving a file changes only its ctime."""
    ours, theirs = file_of(audio).stat(), stored.stat()
    return max(ours.st_mtime - theirs.st_mtime, ours.st_ctime - theirs.st_ctime)


def _matches(audio: Stored, seconds: float, frames: np.ndarray, rate: int, whole: bool) -> bool:
    """Whether these are the course's MFCCs of the audio: in length, and all through or in the middle."""
    expected = count_frames(round(seconds * rate), *COURSE.frame_samples(rate))
    if frames.shape[1] != COURSE.coefficients or abs(len(frames) - expected) > 1:
        return False
    if whole or len(frames) < 4 * _PROBE:
        fresh = read_mfcc(audio, rate)[: len(frames)]
        return np.allclose(fresh, frames[: len(fresh)], 0, _TOLERANCE)
    step = COURSE.frame_samples(rate)[1] / rate
    first = len(frames) // 8 * 4  # every 40 ms starts on a sample, at any usual rate
    start = (first - _EDGE) * step + (audio.start if isinstance(audio, Excerpt) else 0)
    probe = Excerpt(file_of(audio), start, start + (_PROBE + 3 * _EDGE) * step)
    fresh = read_mfcc(probe, rate)[_EDGE:][:_PROBE]
    probed = len(fresh) == _PROBE and np.allclose(fresh, frames[first : first + _PROBE], 0, _TOLERANCE)
    return probed or _matches(audio, seconds, frames, rate, whole=True)


def _pair(utterance: Utterance, rate: int) -> _Pair | None:
    if not (utterance.audio and utterance.features):
        return None
    audio, stored, frames = utterance.audio, utterance.features, map_features(utterance.features)
    try:
        seconds = audio_info(audio).seconds
        whole = _audio_lead(audio, stored) > _COPYING_SECONDS * (seconds > _SHORT_SECONDS)
        matches = _matches(audio, seconds, frames, rate, whole)
    except InputError, OSError:  # beside stored features, audio need not be readable
        return None
    return _Pair(utterance, audio, stored, seconds, len(frames), matches)


def _is_replaced(pair: _Pair, rate: int) -> bool:
    """Whether features look like the course's, and are older than audio whose loudness they don't follow."""
    frames = map_features(pair.stored)
    if frames.shape[1] != COURSE.coefficients or _audio_lead(pair.audio, pair.stored) <= 0:
        return False
    if not (1 < np.median(frames[:, 0]) < 30 and 3 < frames[:, 1:].std() < 50):  # log energy; liftered
        return False
    levels = read_mfcc(pair.audio, rate)[: len(frames), 0]
    with np.errstate(all="ignore"):
        return not np.corrcoef(levels, frames[: len(levels), 0])[0, 1] > 0.7


def _check_own(pairs: Sequence[_Pair]) -> None:
    """Another program's features cannot be made again, but their lengths still show a changed recording."""
    frames, seconds = np.array([(pair.frames, pair.seconds) for pair in pairs]).T
    odd = np.abs(frames - seconds * np.median(frames / seconds)) > 5 + 0.02 * frames
    if 0 < odd.sum() <= len(pairs) / 5:
        pair = pairs[odd.argmax()]
        raise InputError(
            f"{pair.stored}: {pair.frames} frames do not fit the {pair.seconds:.1f} s of its recording, "
            "as the other files' do, so they are of other audio; compute them again"
        )
    if map_features(pairs[0].stored).shape[1] == COURSE.coefficients:
        note(f"{pairs[0].stored} and the like are not the course's MFCCs, so are taken as your own features")


def find_stale(utterances: Sequence[Utterance], rate: int) -> set[Utterance]:
    """Those whose features are the course's kind, but not of their audio at `rate`. Each is noted."""
    pairs = [pair for utterance in utterances if (pair := _pair(utterance, rate))]
    stale = [pair for pair in pairs if not pair.matches]
    if stale and len(stale) == len(pairs):  # a user's own kind, unless all the audio was replaced
        ours = any(is_ours(pair.stored) for pair in pairs)
        if not (ours or all(_is_replaced(pair, rate) for pair in pairs[:: 1 + len(pairs) // 8])):
            _check_own(pairs)
            return set()
    for pair in stale[:5]:
        note(f"{pair.stored}: not used, as it was made from other audio than {file_of(pair.audio).name}")
    if len(stale) > 5:
        note(f"{len(stale) - 5} more feature files are not used, for the same reason")
    return {pair.utterance for pair in stale}
