"""The diarisation error rate: the share of speech that is missed, invented or given to the wrong speaker."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from earwitness.transcripts.rttm import Turn

COLLAR = 0.25  # seconds left unscored on each side of a reference turn's ends


@dataclass(frozen=True)
class TurnErrors:
    """In seconds. They add."""

    speech: float = 0
    missed: float = 0
    false_alarm: float = 0
    confused: float = 0

    def __add__(self, other: TurnErrors) -> TurnErrors:
        return TurnErrors(*np.add(astuple(self), astuple(other)).tolist())

    @property
    def rate(self) -> float | None:
        return (self.missed + self.false_alarm + self.confused) / self.speech if self.speech else None


def _active(turns: Sequence[Turn], edges: np.ndarray) -> np.ndarray:
    """(speakers, intervals between `edges`) mask."""
    rows = {name: row for row, name in enumerate({turn.speaker for turn in turns})}
    active = np.zeros((len(rows), max(len(edges) - 1, 0)), bool)
    for start, end, speaker in turns:
        active[rows[speaker], slice(*np.searchsorted(edges, (start, end)))] = True
    return active


def turn_errors(reference: Sequence[Turn], found: Sequence[Turn], collar: float = COLLAR) -> TurnErrors:
    """Under the best one-to-one match of speakers. Where the reference has two at once, nothing is scored."""
    from scipy.optimize import linear_sum_assignment

    collars = [Turn(edge - collar, edge + collar, "") for turn in reference for edge in turn[:2]]
    edges = np.unique([turn[:2] for turn in (*reference, *found, *collars)])
    said, heard, unscored = (_active(turns, edges) for turns in (reference, found, collars))
    speakers, guesses = said.sum(axis=0), heard.sum(axis=0)
    seconds = np.diff(edges) * ((speakers < 2) & ~unscored.any(axis=0))
    shared = said * seconds @ heard.T
    right = shared[linear_sum_assignment(shared, maximize=True)].sum()
    counts = (
        speakers,
        (speakers - guesses).clip(0),
        (guesses - speakers).clip(0),
        np.minimum(speakers, guesses),
    )
    speech, missed, false_alarm, both = (float(count @ seconds) for count in counts)
    return TurnErrors(speech, missed, false_alarm, max(both - float(right), 0))
