"""Who spoke when, and NIST's RTTM file for it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earwitness.errors import InputError
from earwitness.files import read_lines
from earwitness.transcripts.formats import is_comment, parse_seconds
from earwitness.transcripts.marks import nfc
from earwitness.transcripts.timed import STOPS, Transcript

_OTHER_TYPES = frozenset(
    "SEGMENT NOSCORE NO_RT_METADATA LEXEME NON-LEX NON-SPEECH FILLER EDIT IP SU CB A/P SPKR-INFO".split()
)
_FORM = "write SPEAKER <recording> 1 <start> <duration> <NA> <NA> <speaker> <NA> <NA>"


class Turn(NamedTuple):
    start: float  # seconds
    end: float
    speaker: str


def one_field(name: str) -> str:
    return "_".join(name.split())


def read_rttm(path: str | Path) -> dict[str, list[Turn]]:
    """Each recording's turns, in order of time. The format's other types of line hold no turns."""
    found = defaultdict(list)
    for number, line in enumerate(read_lines(path), 1):
        fields, where = nfc(line).split(), f"{path}:{number}"
        if is_comment(line) or line.lstrip().startswith("#") or fields[0].upper() in _OTHER_TYPES:
            continue
        if fields[0].upper() != "SPEAKER" or len(fields) < 8:
            raise InputError(f"{where}: not an RTTM line; {_FORM}")
        start, duration = (parse_seconds(field, where) for field in fields[3:5])
        # The last two fields are optional numbers, so more than that means a name with spaces.
        name = fields[7 : max(8, len(fields) - 2)]
        name += [field for field in fields[7 + len(name) :] if field.isalpha() and field.upper() != "NA"]
        if name[0].upper() == "<NA>":
            raise InputError(f"{where}: names no speaker in its eighth field; {_FORM}")
        found[fields[1]].append(Turn(start, start + duration, " ".join(name)))
    return {name: sorted(turns) for name, turns in found.items()}


def turns_of(path: str | Path, names: Sequence[str]) -> dict[str, list[Turn]]:
    """The turns of these recordings. A file about one recording serves a lone one of any name."""
    found = read_rttm(path)
    if len(names) == 1 and len(found) <= 1:
        return {names[0]: next(iter(found.values()), [])}
    by_stem = {Path(name).stem: turns for name, turns in found.items()} | found
    if missing := [name for name in names if name not in by_stem]:
        raise InputError(
            f"{path}: has no turns for {missing[0]}; put that name in the second field of its lines"
        )
    return {name: by_stem[name] for name in names}


def rttm_lines(name: str, turns: Iterable[Turn]) -> Iterator[str]:
    for start, end, speaker in turns:
        times = f"{start:.3f} {end - start:.3f}"
        yield f"SPEAKER {one_field(name)} 1 {times} <NA> <NA> {one_field(speaker)} <NA> <NA>\n"


def total_seconds(turns: Iterable[Turn]) -> dict[str, float]:
    """By speaker, in order of first appearance."""
    totals: dict[str, float] = defaultdict(float)
    for start, end, speaker in turns:
        totals[speaker] += end - start
    return dict(totals)


def with_speakers(transcript: Transcript, turns: Sequence[Turn]) -> Transcript:
    """Give each word the speaker of the turn that it overlaps most, or else of the nearest.

    A word that lies across a change, or in two turns at once, goes with the rest of its sentence.
    """
    if not turns:
        return transcript
    starts, ends = np.array([turn[:2] for turn in turns]).T
    segments, last = [], None
    for segment in transcript.segments:
        words = []
        for word in segment.words:
            overlaps = np.minimum(ends, word.span[1]) - np.maximum(starts, word.span[0])
            rivals = [turns[i].speaker for i in np.flatnonzero(overlaps >= overlaps.max() - 1e-6).tolist()]
            speaker = last if last and (word.joined or last in rivals) and len(rivals) > 1 else rivals[-1]
            words.append(replace(word, speaker=speaker))
            last = None if word.text.endswith(STOPS) else speaker
        segments.append(replace(segment, words=tuple(words)))
    return replace(transcript, segments=tuple(segments))
