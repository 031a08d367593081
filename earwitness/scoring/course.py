"""Scoring every line of a corpus in the course's layout, holes and all."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from earwitness.corpus.speakers import COPY_MARK, Speaker
from earwitness.corpus.transcripts import read_transcripts
from earwitness.errors import InputError, note
from earwitness.files import natural_key
from earwitness.scoring.alignment import Counts
from earwitness.scoring.evaluation import Tally
from earwitness.scoring.rules import Rules

_COURSE_ORDER = {"Kaldi": 0, "Google": 1}

Error = tuple[str | None, str | None]  # said, heard


class ScoredLine(NamedTuple):
    speaker: str
    system: str
    position: str  # the line's <i>
    wer: float
    counts: Counts
    errors: Sequence[Error]


class Scorer(NamedTuple):
    """a3_levenshtein.py's functions, which every figure comes from."""

    Levenshtein: Callable[[list[str], list[str]], Sequence[Any]]
    align: Callable[[tuple[str, ...], tuple[str, ...]], Sequence[Error]]

    def __call__(self, r: list[str], h: list[str]) -> tuple[float, Counts, Sequence[Error]]:
        wer, *kinds = self.Levenshtein(r, h)
        return wer, Counts(len(r), *map(int, kinds)), self.align(tuple(r), tuple(h))


def system_names(speakers: Sequence[Speaker]) -> list[str]:
    names = {name for speaker in speakers for name in speaker.systems}
    return sorted(names, key=lambda name: (_COURSE_ORDER.get(name, 2), natural_key(name)))


def score_speaker(
    speaker: Speaker, systems: Sequence[str], rules: Rules, scorer: Scorer
) -> Iterator[ScoredLine]:
    """By line, then by system. What is left out is noted."""
    reference = read_transcripts(speaker)
    if not reference:
        note(f"{speaker.name}: left out, as transcripts.txt is empty or missing")
        return
    indices = sorted((index for index in reference if COPY_MARK not in index), key=natural_key)
    if copies := len(reference) - len(indices):
        note(f"{speaker.name}: {copies} augmented copies left out")
    heard = {}
    for system in systems:
        if not (lines := read_transcripts(speaker, system)):
            note(f"{speaker.name}: left out for {system}, whose file is empty or missing")
            continue
        heard[system] = {index: line.text for index, line in lines.items()}
        if missing := [index for index in indices if index not in lines]:
            note(f"{speaker.name}: {system} lacks line {', '.join(missing)}, counted as deletions")
        if extra := [index for index in lines if index not in reference]:
            note(f"{speaker.name}: {system}'s line {', '.join(extra)} left out, as it has no reference")
    for index in indices:
        for system, texts in heard.items():
            try:
                scored = scorer(*rules.both(reference[index].text, texts.get(index, "")))
            except InputError as error:
                raise InputError(f"{speaker.systems[system]}: line {index}: {error}") from error
            yield ScoredLine(speaker.name, system, index, *scored)


def tally(system: str, lines: Sequence[ScoredLine]) -> Tally:
    """One system's errors over these lines."""
    found = Tally(system)
    for line in lines:
        if line.system == system:
            found.record(line.counts, line.errors)
    return found


def shared_lines(a: str, b: str, lines: Sequence[ScoredLine]) -> tuple[Tally, Tally, list[str]]:
    """Two systems' errors on the speakers that both have, and the speaker of each line."""
    first, second = ({line.speaker for line in lines if line.system == system} for system in (a, b))
    both = first & second
    shared = [line for line in lines if line.speaker in both]
    return tally(a, shared), tally(b, shared), [line.speaker for line in shared if line.system == a]
