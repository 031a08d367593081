"""Which speakers and utterances a folder holds. Only names are read here."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from earwitness.errors import InputError, note
from earwitness.files import AUDIO_SUFFIXES, bundled, list_folder

COURSE_FOLDER = Path("/u/cs401/A3/data")
FEATURE_SUFFIX = ".mfcc.npy"
COPY_MARK = "~aug"  # `3~aug1` is a copy of utterance `3`
_TRANSCRIPT = re.compile(r"transcripts(?:\.(.+?))??(?:\.txt)+", re.IGNORECASE)  # Notepad may double .txt


@dataclass(frozen=True)
class Utterance:
    speaker: str
    index: str
    audio: Path | None
    features: Path | None
    copy_of: tuple[str, str] | None = None  # the speaker and index of a recording with the same bytes

    @property
    def path(self) -> Path:
        """The file that its features come from."""
        path = self.features or self.audio
        assert path is not None
        return path

    @property
    def origin(self) -> tuple[str, str]:
        """The speaker and index of the recording that this is, or is a copy of. Splits keep these as one."""
        return self.copy_of or (self.speaker, self.index.partition(COPY_MARK)[0])

    @property
    def is_copy(self) -> bool:
        """Whether it is augmented or a duplicate, and so must never be tested on."""
        return self.origin != (self.speaker, self.index)


@dataclass(frozen=True)
class Speaker:
    name: str
    folder: Path
    utterances: tuple[Utterance, ...]
    reference: Path | None
    systems: dict[str, Path]  # each recogniser's transcripts, by its name

    def clip_id(self, index: str) -> str:
        """An utterance's name in the whole corpus."""
        return f"{'_'.join(self.name.split())}-{index}"


def default_root() -> str:
    return str(COURSE_FOLDER if COURSE_FOLDER.is_dir() else bundled("data"))


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES and not path.is_dir()


def is_corpus(path: Path) -> bool:
    """Whether this is a folder of speakers' folders, as against a file or a folder of recordings."""
    return (
        path.is_dir()
        and not any(map(is_audio, entries := list_folder(path)))
        and any(map(Path.is_dir, entries))
    )


def as_index(name: str) -> str:
    """How a file's stem is written in a transcript: one token, and a number without leading zeros."""
    return re.sub(r"^0+(?=\d+(~|$))", "", "_".join(unicodedata.normalize("NFC", name).split()))


def _claim(files: dict[str, Path], key: str, path: Path) -> None:
    if files.setdefault(key, path) != path:
        raise InputError(f"{path}: clashes with {files[key].name}; rename or remove one of them")


def load_speaker(folder: Path) -> Speaker:
    """One speaker's files, with absolute paths."""
    entries, folder = list_folder(folder), folder.absolute()
    audio: dict[str, Path] = {}
    features: dict[str, Path] = {}
    transcripts: dict[str, Path] = {}
    order: dict[str, None] = {}
    for path in map(Path.absolute, entries):
        if named := _TRANSCRIPT.fullmatch(path.name):
            _claim(transcripts, named[1] or "", path)
        elif (stored := path.name.lower().endswith(FEATURE_SUFFIX)) or is_audio(path):
            index = as_index(path.name[: -len(FEATURE_SUFFIX)] if stored else path.stem)
            _claim(features if stored else audio, index, path)
            order[index] = None
    name = folder.resolve().name if folder.name == ".." else folder.name
    utterances = tuple(Utterance(name, index, audio.get(index), features.get(index)) for index in order)
    return Speaker(name, folder, utterances, transcripts.pop("", None), transcripts)


def _is_near_miss(path: Path) -> bool:
    """Whether something in a speaker's folder is not read, though it may have been meant to be."""
    name = path.name.lower()
    if name.endswith(FEATURE_SUFFIX) or _TRANSCRIPT.fullmatch(name) or is_audio(path):
        return False
    return name.startswith("transcript") or name.endswith(".npy") or path.is_dir()


def load_corpus(root: str | Path) -> list[Speaker]:
    """Every folder under `root` that has audio, features or transcripts."""
    speakers, passed_over = [], list[Path]()
    for path in list_folder(Path(root)):
        if path.is_dir():
            speaker = load_speaker(path)
            if speaker.utterances or speaker.reference or speaker.systems:
                speakers.append(speaker)
                passed_over += filter(_is_near_miss, list_folder(path))
            else:
                passed_over.append(path)
        elif is_audio(path):
            passed_over.append(path)
    if not speakers:
        raise InputError(
            f"{root}: no speakers; give a folder with one subfolder per speaker, "
            f"each directly holding audio, {FEATURE_SUFFIX} files or transcripts.txt"
        )
    for path in passed_over:
        note(f"{path}: left out, as it is not named or placed as a speaker's audio, features or transcripts")
    return speakers


def find_recordings(paths: Iterable[Path]) -> list[Utterance]:
    """The utterances that audio files, folders of them, or corpora name, each once."""
    found: list[Utterance] = []
    for path in paths:
        if path.is_dir():
            own = load_speaker(path).utterances
            folders = list(filter(Path.is_dir, list_folder(path)))
            inner = [utterance for folder in folders for utterance in load_speaker(folder).utterances]
            if not any(utterance.audio for utterance in (*own, *inner)):
                raise InputError(f"{path}: no audio in it or its subfolders; give a folder of recordings")
            for deeper in (entry for folder in folders for entry in list_folder(folder) if entry.is_dir()):
                note(f"{deeper}: left out, as it lies below a speaker's folder")
            found += [*own, *inner]
        else:
            audio = path.absolute()
            stored = audio.with_suffix(FEATURE_SUFFIX)
            found.append(
                Utterance(audio.parent.name, as_index(path.stem), audio, stored if stored.exists() else None)
            )
    return list(dict.fromkeys(found))
