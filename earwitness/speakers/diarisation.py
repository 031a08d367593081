"""Who spoke when: a conversation's frames sorted by voice, and joined into turns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count as numbers
from pathlib import Path

import numpy as np

from earwitness.audio.features import COURSE
from earwitness.audio.sources import Source, name_of
from earwitness.errors import InputError
from earwitness.speakers.clustering import LEAST_SECONDS, cluster
from earwitness.speakers.embedder import Embedder
from earwitness.speakers.features import cepstra, thin
from earwitness.speakers.speech import SPOKEN, Speech, joined, read_stretches, speech_of
from earwitness.speakers.talk import Talk, joined_talk, talk_of
from earwitness.speakers.voices import MOST_ROWS, Voices
from earwitness.transcripts.rttm import Turn

MOST_SPEAKERS = 100  # that may be asked for
# How much farther apart two voices' windows are than one voice's; set on the development conversations.
_NETWORK_RATIO, _CEPSTRAL_RATIO = 1.2, 1.3
_SYLLABLE_FRAMES = 12
_OVER_FLOOR = 3  # in the rows' steps of 0.4 dB
_PAUSE_FRAMES = 70  # a longer pause ends a turn
_TWO_VOICES_SECONDS = 3.5  # of speech; less cannot show two
_OWN_SHARE = 0.15  # of a group's windows, that show a second enrolled speaker in it


def _cepstral_vectors(talk: Talk, weights: np.ndarray) -> np.ndarray:
    """Each window's mean cepstrum, in units of how syllables differ. What is said then counts for little."""
    # Every window is given the same background, or a tone that comes and goes would be a second voice.
    some = talk.windows[:: 1 + len(talk.windows) // 500].tolist()
    floors = [np.sort(talk.rows[start:stop], axis=0)[(stop - start) // 20] for start, stop in some]
    rows = np.maximum(
        talk.rows, (np.quantile(floors, 0.8, axis=0) + _OVER_FLOOR).clip(max=255).astype(np.uint8)
    )
    means, syllables, count = [], np.zeros(()), 0
    for start, stop in talk.windows.tolist():
        frames, own = cepstra(rows[start:stop], talk.band)[:, 1:], weights[start:stop]
        means.append(own @ frames / own.sum())
        rest = (frames - means[-1]) * own[:, None]
        sums = np.add.reduceat(rest, np.arange(0, len(rest), _SYLLABLE_FRAMES)) / _SYLLABLE_FRAMES
        syllables, count = syllables + sums.T @ sums, count + len(sums)
    scatter = np.divide(syllables, count, dtype=float)
    # With few syllables, the cepstra are taken to vary more independently.
    scatter += np.diag(np.diag(scatter) * (0.1 + len(scatter) / count) + 1e-4)
    return np.array(means) @ np.linalg.cholesky(np.linalg.inv(scatter))


def _sorted_windows(talk: Talk, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """`cluster` of the network's vectors, or else of cepstra."""
    weights, covers = (talk.rows[:, SPOKEN] > 0) + np.float32(1e-4), np.zeros(len(talk.rows))
    for start, stop in talk.windows.tolist():
        covers[start:stop] += 1
    seconds = np.diff(np.r_[0, np.cumsum(weights / covers)][talk.windows])[:, 0] * COURSE.step_seconds
    if talk.vectors.size:
        return cluster(talk.vectors, talk.windows, seconds, _NETWORK_RATIO, count)
    return cluster(_cepstral_vectors(talk, weights), talk.windows, seconds, _CEPSTRAL_RATIO, count)


def _voted(talk: Talk, scores: np.ndarray) -> np.ndarray:
    """(K, choices) for windows -> (T,) choices for frames. A window has most say at its middle."""
    votes = np.zeros((len(talk.rows), scores.shape[1]), np.float32)
    for (start, stop), row in zip(talk.windows.tolist(), scores, strict=True):
        votes[start:stop] += np.hanning(stop - start + 2)[1:-1, None] * row
    return votes.argmax(axis=1)


def label_frames(talk: Talk, count: int | None = None) -> np.ndarray:
    """(T,): a number for each frame's voice. Given a `count`, there are that many."""
    voices, closeness = _sorted_windows(talk, count)
    labels = _voted(talk, closeness)
    if count and len(np.unique(labels)) < count:  # some voice was outvoted wherever it spoke
        labels = _voted(talk, voices[:, None] == np.arange(count))
    return labels


def _named(talk: Talk, labels: np.ndarray, voices: Voices, fixed: bool) -> tuple[np.ndarray, dict[int, str]]:
    """The labels, and the names of the enrolled ones. Unless their number is `fixed`, groups may part."""
    middles = talk.windows.sum(axis=1) // 2

    def speech(rows: np.ndarray, windows: np.ndarray | list[int]) -> Speech:
        return Speech(thin(rows, MOST_ROWS), talk.band, vectors=talk.vectors[windows])

    if not fixed:  # two enrolled speakers are easier to tell apart than two strangers
        answers = voices.identify(
            [speech(talk.rows[a:b], [k]) for k, (a, b) in enumerate(talk.windows)], top=1
        )
        scores = np.array([a.scores if a.ranking else np.zeros(len(voices.names)) for a in answers])
        sure = np.array([answer.speaker is not None for answer in answers])
        for label in np.unique(labels):
            own = labels[middles] == label
            votes = np.bincount(scores[own & sure].argmax(axis=1), minlength=len(voices.names))
            if len(inside := np.flatnonzero(votes >= max(4, _OWN_SHARE * own.sum()))) > 1:
                labels = np.where(labels == label, labels.max() + 1 + _voted(talk, scores[:, inside]), labels)
    groups = np.unique(labels[middles]).tolist()
    answers = voices.identify([speech(talk.rows[labels == g], labels[middles] == g) for g in groups], top=1)
    names: dict[int, str] = {}
    for group, answer in sorted(
        zip(groups, answers, strict=True), key=lambda pair: -max(pair[1].scores, default=0)
    ):
        if answer.speaker and not (fixed and answer.speaker in names.values()):
            names[group] = answer.speaker
    return labels, names


def _turns(talk: Talk, labels: np.ndarray, names: dict[int, str], taken: Sequence[str]) -> list[Turn]:
    free = (name for number in numbers(1) if (name := f"Speaker {number}") not in taken)
    for label in dict.fromkeys(labels.tolist()):
        names[label] = names.get(label) or next(free)
    speakers, voices = np.unique(
        [names.get(label, "") for label in range(labels.max() + 1)], return_inverse=True
    )
    changes = np.flatnonzero((np.diff(voices[labels]) != 0) | (np.diff(talk.places) > _PAUSE_FRAMES))
    firsts, lasts = np.r_[0, changes + 1], np.r_[changes, len(labels) - 1]
    # A frame is 32 ms long, and stands for the 10 ms at its middle.
    times = (np.array([talk.places[firsts] + 1, talk.places[lasts] + 2]).T * COURSE.step_seconds).round(2)
    return [
        Turn(a, b, str(speakers[v])) for (a, b), v in zip(times.tolist(), voices[labels[firsts]], strict=True)
    ]


@dataclass(frozen=True)
class Diariser:
    speakers: int | None = None  # how many there are, if that is known
    voices: Voices | None = None  # names those that it holds; the rest are numbered
    model: Embedder | None = None

    @classmethod
    def of(
        cls,
        speakers: int | None = None,
        voices: Voices | str | Path | None = None,
        model: str | Path | None = None,
    ) -> Diariser:
        """From names of files. Voices that were enrolled with a network bring it with them."""
        if speakers is not None and not 1 <= speakers <= MOST_SPEAKERS:
            raise InputError(
                f"{speakers} is not a number of speakers from 1 to {MOST_SPEAKERS}; change `speakers`"
            )
        known = Voices.load(voices, model) if isinstance(voices, str | Path) else voices
        if known and known.model:
            return cls(
                speakers, known, known.model.find_again(Path("the voices"), model) if model else known.model
            )
        return cls(speakers, known, Embedder.find(model) if model else None)

    def turns(self, source: Source) -> list[Turn]:
        """In order of time, and never two at once."""
        talk = joined_talk(talk_of(stretch, self.model) for stretch in read_stretches(source))
        seconds = len(talk.rows) * COURSE.step_seconds
        if self.speakers and self.speakers > max(min(seconds / LEAST_SECONDS, len(talk.windows)), 1):
            raise InputError(
                f"{name_of(source)}: {seconds:.1f} s of speech cannot hold {self.speakers} speakers, "
                f"who need {LEAST_SECONDS} s each; lower `speakers`, or leave it out"
            )
        if not seconds:
            return []
        labels, names = label_frames(talk, self.speakers), dict[int, str]()
        if self.voices:
            labels, names = _named(talk, labels, self.voices, bool(self.speakers))
        return _turns(talk, labels, names, self.voices.names if self.voices else ())


def read_clip(source: Source, model: Embedder | None = None) -> Speech:
    """`read_speech`, with the voices counted."""
    parts, talks = [], []
    for stretch in read_stretches(source):
        parts.append(speech_of(stretch, model))
        if sum(part.seconds for part in parts) >= _TWO_VOICES_SECONDS:
            talks.append(talk_of(stretch, model))
    speech, talk = joined(parts), joined_talk(talks)
    return replace(speech, voices=_sorted_windows(talk)[1].shape[1]) if len(talk.rows) else speech
