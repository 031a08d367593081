"""Giving each speaker of a corpus a `transcripts.<System>.txt`, in a way that can be interrupted.

Each clip's text is appended to a hidden journal beside that file. The journal's name holds a digest
of the settings, so a run never takes up what other settings began.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from earwitness.asr.recogniser import Failure, Recogniser
from earwitness.corpus.speakers import Speaker
from earwitness.corpus.transcripts import Line, read_transcripts, transcripts_path, write_transcripts
from earwitness.errors import note
from earwitness.outputs import forced, write_text
from earwitness.transcripts.timed import Transcript
from earwitness.workers import LOCAL, Workers


class _Entry:
    """One speaker's file, and the clips that it still lacks."""

    def __init__(self, speaker: Speaker, system: str, journal: Path, force: bool) -> None:
        self.target = forced(speaker.systems.get(system) or transcripts_path(speaker.folder, system), force)
        self.journal = forced(journal)
        self.ids = speaker.ids
        self.labels = {index: line.label for index, line in read_transcripts(speaker).items()}
        self.clips = {utterance.index: utterance.audio for utterance in speaker.utterances if utterance.audio}
        whole_lines = journal.read_bytes().split(b"\n")[:-1] if journal.exists() else []
        self.texts = dict(line.decode().partition(" ")[::2] for line in whole_lines)
        self.waiting = {index: path for index, path in self.clips.items() if index not in self.texts}

    def run(self, results: Iterator[Transcript | Failure]) -> Iterator[Transcript | Failure]:
        write_text(self.journal, "".join(f"{index} {text}\n" for index, text in self.texts.items()))
        with self.journal.open("ab", buffering=0) as journal:
            for index, result in zip(self.waiting, results, strict=False):
                if isinstance(result, Transcript):
                    self.texts[index] = result.text
                    journal.write(f"{index} {result.text}\n".encode())
                yield result
        done = [index for index in self.clips if index in self.texts]
        labels = self.labels if all(map(self.labels.get, done)) else {}  # a file labels every line or none
        if done:
            write_transcripts(
                self.target, ((self.ids.get(i, i), Line(self.texts[i], labels.get(i))) for i in done)
            )
        if len(done) == len(self.clips):
            self.journal.unlink()
        else:
            self.journal.touch()  # the next run tries the unreadable clips again


def _is_unfinished(target: Path, journal: Path) -> bool:
    """Whether an earlier run meant to write this file, and nobody has changed it since."""
    return journal.exists() and journal.stat().st_mtime_ns >= target.stat().st_mtime_ns


def _by_folder(speakers: Sequence[Speaker]) -> Iterator[Speaker]:
    """A Kaldi folder's speakers share their files, so they are one job."""
    for folder, group in groupby(speakers, lambda speaker: speaker.folder):
        first, *_ = members = list(group)
        utterances = tuple(utterance for each in members for utterance in each.utterances)
        ids = {index: name for each in members for index, name in each.ids.items()}
        rows = {path: [row for each in members for row in each.rows.get(path, ())] for path in first.rows}
        yield replace(first, name=folder.name, utterances=utterances, ids=ids, rows=rows) if ids else first


def transcribe_corpus(
    speakers: Sequence[Speaker],
    recogniser: Recogniser,
    system: str,
    force: bool = False,
    workers: Workers = LOCAL,
) -> Iterator[Transcript | Failure]:
    """Yield each new clip's result as the files are written. Only `force` replaces a finished file."""
    digest = hashlib.sha256(repr((recogniser, recogniser.versions())).encode()).hexdigest()[:8]
    jobs, kept = [], []
    for speaker in _by_folder(speakers):
        if silent := [utterance.index for utterance in speaker.utterances if not utterance.audio]:
            note(f"{speaker.name}: left out {', '.join(silent)}, for lack of audio")
        journal = speaker.folder / f".transcripts.{system}.{digest}.journal"
        if system in speaker.systems and not force and not _is_unfinished(speaker.systems[system], journal):
            kept.append(speaker.name)
        elif len(silent) < len(speaker.utterances):
            jobs.append(_Entry(speaker, system, journal, force))
    if kept:
        note(f"kept the existing transcripts.{system}.txt of {', '.join(kept)}; `force` replaces them")
    if jobs and not workers.scheduler:
        recogniser.load()  # a bad model leaves no journal behind
    results = recogniser.transcribe_all([path for job in jobs for path in job.waiting.values()], workers)
    for job in jobs:
        yield from job.run(results)
