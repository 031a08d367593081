"""How well answers agree with the clips' true speakers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earwitness.speakers.rejection import equal_error_rate
from earwitness.speakers.voices import Answer

Trials = tuple[np.ndarray, np.ndarray]  # scores that should be accepted, and scores that should not
Judged = Sequence[tuple[str, Answer]]  # each clip's true speaker, and its answer


@dataclass(frozen=True)
class Performance:
    """A rate is None if there are no clips to measure it on."""

    enrolled_clips: int
    stranger_clips: int
    no_speech: int  # of those, clips with no speech: never right, and never accepted
    accuracy: float | None  # enrolled speakers' clips whose best-ranked speaker is right
    accepted_right: float | None  # ... and passes the threshold
    accepted_wrong: float | None
    false_reject: float | None
    false_accept: float | None  # strangers' clips that were given a name
    verification_eer: float | None  # every clip against every speaker
    open_set_eer: float | None  # each clip's best score: enrolled speakers against strangers
    confusions: list[tuple[str, str, int]]  # true speaker, best-ranked speaker, clips; commonest first


def trials(names: Sequence[str], judged: Judged) -> dict[str, Trials]:
    """The verification and open-set trials, where there are both kinds of score."""
    heard = [(truth, answer) for truth, answer in judged if answer.ranking]
    scores = np.array([answer.scores for _, answer in heard]).reshape(len(heard), len(names))
    own = np.array([truth for truth, _ in heard], str)[:, None] == np.array(names)
    best, known = scores.max(axis=1), own.any(axis=1)
    kinds = {"verification": (scores[own], scores[~own]), "open-set": (best[known], best[~known])}
    return {kind: pair for kind, pair in kinds.items() if all(map(len, pair))}


def evaluate(names: Sequence[str], judged: Judged) -> Performance:
    """Clips whose true speaker is not one of the enrolled `names` are strangers."""
    enrolled = set(names)
    known = [(truth, answer) for truth, answer in judged if truth in enrolled]
    strangers = [answer for truth, answer in judged if truth not in enrolled]
    firsts = [(truth, answer.ranking[0][0]) for truth, answer in known if answer.ranking]
    confusions = Counter(pair for pair in firsts if pair[0] != pair[1])
    rates = {kind: equal_error_rate(*pair) for kind, pair in trials(names, judged).items()}

    def share(count: int, clips: Sequence[object]) -> float | None:
        return count / len(clips) if clips else None

    return Performance(
        len(known),
        len(strangers),
        sum(not answer.ranking for _, answer in judged),
        share(len(firsts) - confusions.total(), known),
        share(sum(answer.speaker == truth for truth, answer in known), known),
        share(sum(answer.speaker not in (truth, None) for truth, answer in known), known),
        share(sum(answer.speaker is None for _, answer in known), known),
        share(sum(answer.speaker is not None for answer in strangers), strangers),
        rates.get("verification"),
        rates.get("open-set"),
        [(*pair, count) for pair, count in confusions.most_common()],
    )
