"""A corpus's labelled utterances, with their words and their frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earwitness.corpus.features import FeatureReader
from earwitness.corpus.speakers import COPY_MARK, Speaker, Utterance
from earwitness.corpus.transcripts import read_transcripts
from earwitness.errors import InputError, note
from earwitness.workers import LOCAL, Workers

REFERENCE = "reference"
CLASS_NAMES = ("truth", "lie")
MAX_VALUES = 1_300_000_000  # held in memory as float32: 5.2 GB, or 277 hours of 13 MFCCs


@dataclass(frozen=True)
class Example:
    speaker: str
    index: str
    origin: tuple[str, str]  # the speaker and index of the recording that this is, or is a copy of
    lie: int
    utterance: Utterance | None
    texts: dict[str, str]  # by recogniser, and REFERENCE

    @property
    def is_copy(self) -> bool:
        return self.origin != (self.speaker, self.index)


def load_examples(speakers: Sequence[Speaker], audio: bool, systems: Sequence[str] = ()) -> list[Example]:
    """The labelled utterances that have audio, if asked, and whose speaker has all `systems`."""
    if not any(speaker.reference for speaker in speakers):
        raise InputError(f"{speakers[0].root}: no speaker has a transcripts.txt; labels are read there")
    found = sorted({system for speaker in speakers for system in speaker.systems})
    for system in set(systems) - set(found):
        raise InputError(
            f"no speaker has a transcripts.{system}.txt; choose from {', '.join([REFERENCE, *found])}"
        )
    notes: list[str] = []
    examples = [each for speaker in speakers for each in _speaker_examples(speaker, audio, systems, notes)]
    root, classes = speakers[0].root, {example.lie for example in examples}
    if not classes:
        raise InputError(
            f"{root}: no utterance can be used ({notes[0]}); lines read `0 T/H:INTERACTIVE text`"
        )
    for message in notes:
        note(message)
    if len(classes) == 1:
        raise InputError(
            f"{root}: only one class ({CLASS_NAMES[classes.pop()]}); give both T and LU or LD labels"
        )
    return examples


def _speaker_examples(
    speaker: Speaker, audio: bool, systems: Sequence[str], notes: list[str]
) -> list[Example]:
    files = {REFERENCE: read_transcripts(speaker)} | {
        name: read_transcripts(speaker, name) for name in systems
    }
    labels = {index: line.lie for index, line in files[REFERENCE].items() if line.lie is not None}
    if not labels:
        notes.append(f"{speaker.name}: left out, as it has no labels in transcripts.txt")
        return []
    if empty := [name for name in systems if not files[name]]:
        notes.append(f"{speaker.name}: left out, as its transcripts.{empty[0]}.txt is empty or missing")
        return []

    def name(indices: Iterable[str], what: str) -> None:
        if listed := ", ".join(indices):
            notes.append(f"{speaker.name}: utterance {listed} {what}")

    recorded = {utterance.index: utterance for utterance in speaker.utterances}
    examples = []
    for index in recorded if audio else labels:
        origin = index.partition(COPY_MARK)[0]
        if (lie := labels.get(index, labels.get(origin))) is not None:
            texts = {
                system: line.text if (line := lines.get(index, lines.get(origin))) else ""
                for system, lines in files.items()
            }
            source = recorded[index].origin if index in recorded else (speaker.name, origin)
            examples.append(Example(speaker.name, index, source, lie, recorded.get(index), texts))
    used = {example.index for example in examples}
    name((index for index in labels if index not in used), "left out, for want of audio or features")
    name((index for index in recorded if index not in used and audio), "left out, for want of a label")
    for system in systems:
        lacking = (e.index for e in examples if e.index.partition(COPY_MARK)[0] not in files[system])
        name(lacking, f"has no {system} line, so no words")
    return examples


class Recordings:
    """Frames that are read once and shared by local tasks. A cluster's workers get only the paths."""

    def __init__(self, utterances: Sequence[Utterance], reader: FeatureReader) -> None:
        self.utterances, self.reader = utterances, reader
        self._frames: list[np.ndarray] = []

    def frames(self, workers: Workers = LOCAL) -> list[np.ndarray]:
        """A float32 (frames, width) array for each utterance."""
        if not self._frames:
            arrays, values = [], 0
            for frames in workers.map(self.reader, self.utterances, "reading"):
                arrays.append(frames)
                if (values := values + frames.size) > MAX_VALUES:
                    raise InputError(f"the corpus has over {MAX_VALUES:,} feature values; use part of it")
            self._frames = arrays
        return self._frames

    def __reduce__(self) -> tuple[Any, ...]:
        return Recordings, (self.utterances, self.reader)
