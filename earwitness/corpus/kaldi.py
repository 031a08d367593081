"""A Kaldi data folder: wav.scp, text, utt2spk and segments."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from earwitness.audio.sources import Excerpt, Stored
from earwitness.corpus.speakers import Row, Speaker, Utterance, as_index, system_of
from earwitness.errors import InputError, note
from earwitness.files import list_folder, natural_key, read_lines
from earwitness.transcripts.marks import nfc, without_audio_suffix

Table = dict[str, tuple[int, str]]  # by its first field: a line's number, and the rest of it


def is_kaldi(folder: Path) -> bool:
    return (folder / "wav.scp").is_file() or ((folder / "text").is_file() and (folder / "utt2spk").is_file())


def _table(path: Path) -> Table:
    table: Table = {}
    for number, line in enumerate(read_lines(path) if path.is_file() else (), 1):
        if line.strip():
            key, *rest = line.strip().split(None, 1)
            if table.setdefault(nfc(key), (number, "".join(rest)))[0] != number:
                raise InputError(
                    f"{path}:{number}: the id {key[:60]!r} appears twice; give each line its own"
                )
    return table


def _recording(folder: Path, number: int, entry: str) -> Path:
    where = f"{folder / 'wav.scp'}:{number}"
    if entry.startswith("|") or entry.endswith("|"):
        raise InputError(
            f"{where}: is a command, and none is ever run; give the path of the audio file itself"
        )
    if entry in ("", "-") or re.search(r"\.ark:\d+$", entry):
        raise InputError(f"{where}: names no audio file; write <recording> <path>")
    # Kaldi reads a relative path from where its recipe runs, which is usually two folders up.
    places = [base / entry.strip("\"'") for base in (folder, Path.cwd(), *folder.parents[:2])]
    return next(filter(Path.is_file, places), places[0])


def _segment(folder: Path, number: int, entry: str, recordings: dict[str, Path]) -> tuple[str, Stored]:
    where, (name, *times) = f"{folder / 'segments'}:{number}", nfc(entry).split() or [""]
    try:
        start, end = map(float, times)
    except ValueError:
        raise InputError(f"{where}: not a segment; write <utterance> <recording> <start> <end>") from None
    if not (0 <= start < math.inf and (start < end < math.inf or end == -1)):
        raise InputError(
            f"{where}: {start:g} to {end:g} is no stretch of time; give its start and end in seconds"
        )
    if name not in recordings:
        raise InputError(f"{where}: the recording {name[:60]!r} is not in wav.scp; list it there")
    return name, Excerpt(recordings[name], start, None if end == -1 else end)


def _audio(folder: Path) -> dict[str, tuple[str, Stored]]:
    """Each utterance's recording, and its audio."""
    recordings = {name: _recording(folder, *line) for name, line in _table(folder / "wav.scp").items()}
    if recordings and (folder / "segments").is_file():
        return {
            name: _segment(folder, *line, recordings) for name, line in _table(folder / "segments").items()
        }
    return {name: (name, path) for name, path in recordings.items()}


def _owners(folder: Path, audio: dict[str, tuple[str, Stored]]) -> dict[str, str]:
    """Each utterance's speaker."""
    if not (path := folder / "utt2spk").is_file():
        note(f"{folder}: has no utt2spk, so each recording is taken as a speaker")
        return {name: recording for name, (recording, _) in audio.items()}
    owners = {name: nfc(speaker) for name, (_, speaker) in _table(path).items()}
    if lost := next((name for name in (*audio, *owners) if not owners.get(name)), None):
        raise InputError(
            f"{path}: no speaker for {lost[:60]!r}; write <utterance> <speaker> for every utterance"
        )
    return owners


def _plain(name: str) -> str:
    """Speakers and indices become the names of files, which must stay visible and in their folder."""
    return re.sub(r"^\.|[/\\]", "_", name)


def load_kaldi(folder: Path) -> list[Speaker]:
    folder = folder.absolute()
    audio = _audio(folder)
    owners = _owners(folder, audio)
    if not owners:
        raise InputError(f"{folder}: lists no utterances; fill in wav.scp")
    if (folder / "wav.scp").is_file() and (unheard := [name for name in owners if name not in audio]):
        note(f"{folder}: lists no audio for {len(unheard)} utterances of utt2spk, such as {unheard[0][:60]}")
    indices = {name: _plain(as_index(without_audio_suffix(name))) for name in owners}
    ids: dict[str, str] = {}
    for name, index in indices.items():
        if ids.setdefault(index, name) != name:
            raise InputError(f"{folder}: the ids {name!r} and {ids[index]!r} are too alike; rename one")
    systems = {system: path for path in list_folder(folder) if (system := system_of(path))}
    reference = folder / "text" if (folder / "text").is_file() else None
    rows: dict[str, dict[Path, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for path in filter(None, [reference, *systems.values()]):
        lines = _table(path)
        for name in filter(owners.__contains__, lines):
            rows[owners[name]][path].append((lines[name][0], [indices[name], *lines[name][1].split()]))
        if strays := [name for name in lines if name not in owners]:
            note(f"{path}: left out {len(strays)} lines of no listed utterance, such as {strays[0][:60]}")
    members = defaultdict(list)
    for name, owner in owners.items():
        members[owner].append(name)
    speakers = []
    for owner in sorted(members, key=natural_key):
        own = {indices[name]: name for name in members[owner]}
        speaker = Speaker(_plain(owner), folder, (), reference, systems, own, dict(rows[owner]))
        heard = (
            Utterance(speaker.name, index, audio[name][1], None)
            for index, name in own.items()
            if name in audio
        )
        stored = (
            replace(u, features=path) if (path := speaker.feature_path(u)).is_file() else u for u in heard
        )
        speakers.append(replace(speaker, utterances=tuple(stored)))
    return speakers
