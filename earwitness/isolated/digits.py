"""Recordings of digits, whose names say who spoke and what."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earwitness.corpus.duplicates import find_duplicates, note_duplicates
from earwitness.corpus.finding import audio_files
from earwitness.corpus.speakers import COPY_MARK
from earwitness.errors import InputError, note
from earwitness.files import list_folder
from earwitness.transcripts.marks import nfc

MAX_CLIPS = 50_000
_COURSE = re.compile(r"(?P<person>[A-Z]+)(?P<digit>\d+)(?P<take>[A-Z])", re.IGNORECASE)
_FSDD = re.compile(r"(?P<digit>\d+)_(?P<person>.+)_(?P<take>\d+)")


@dataclass(frozen=True)
class Recording:
    path: Path
    person: str
    digit: str
    take: str
    copy: str = ""  # the mark of an augmented copy or a duplicate: it is a neighbour, but is not tested


def parse_name(path: Path) -> Recording:
    stem, mark, number = nfc(path.stem).partition(COPY_MARK)
    if named := _COURSE.fullmatch(stem):
        person, take = named["person"].upper(), named["take"].lower()
    elif named := _FSDD.fullmatch(stem):
        person, take = named["person"], str(int(named["take"]))
    else:
        raise InputError(
            f"{path}: the name is like neither A1a.wav (person, digit, take) "
            "nor 7_jackson_32.wav (digit, person, take); rename or remove it"
        )
    return Recording(path.absolute(), person, str(int(named["digit"])), take, mark + number)


def load_recordings(
    folder: Path, digits: Collection[str] = (), takes: Collection[str] = ()
) -> list[Recording]:
    """The recordings under `folder`: all of them, or those of some digits and takes."""
    found: dict[tuple[str, ...], Recording] = {}
    for recording in map(parse_name, audio_files(folder) if list_folder(folder) else ()):
        twin = found.setdefault(
            (recording.person, recording.digit, recording.take, recording.copy), recording
        )
        if twin is not recording:
            raise InputError(f"{recording.path}: the same person, digit and take as {twin.path}; remove one")
    if not found:
        raise InputError(f"{folder}: holds no audio; give a folder of clips named like A1a.wav")
    recordings = list(found.values())
    for each in recordings:
        if (each.person, each.digit, each.take, "") not in found:
            raise InputError(f"{each.path}: is a copy of a clip that is not here; add that, or remove this")
    for field, wanted in (("digit", digits), ("take", takes)):
        if missing := set(wanted) - {getattr(recording, field) for recording in recordings}:
            raise InputError(f"{folder}: no clip is of {field} {min(missing)}; ask for one that is there")
        recordings = [each for each in recordings if not wanted or getattr(each, field) in wanted]
    if len(recordings) > MAX_CLIPS:
        raise InputError(f"{folder}: over {MAX_CLIPS:,} clips; choose some with `digits` or `takes`")
    by_path = {recording.path: recording for recording in recordings}
    note_duplicates(originals := find_duplicates(by_path))
    recordings = [
        replace(by_path[originals[path]], path=path, copy="duplicate") if path in originals else recording
        for path, recording in by_path.items()
    ]
    _check_variety(folder, recordings)
    return recordings


def _check_variety(folder: Path, recordings: Sequence[Recording]) -> None:
    """Each test leaves out a person or a digit, so its class needs clips from another."""
    partners: dict[str, dict[str, set[str]]] = {"speaker": {}, "digit": {}}
    for recording in recordings:
        partners["speaker"].setdefault(recording.person, set()).add(recording.digit)
        partners["digit"].setdefault(recording.digit, set()).add(recording.person)
    for kind, classes in partners.items():
        if len(classes) < 2:
            raise InputError(
                f"{folder}: only one {kind} ({min(classes)}), and leaving it out leaves nothing; add another"
            )
    for kind, other in (("speaker", "digit"), ("digit", "speaker")):
        if lonely := [name for name, others in partners[kind].items() if len(others) < 2]:
            note(f"{kind} {', '.join(lonely)}: has one {other} only, so cannot be recognised")
