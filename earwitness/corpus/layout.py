"""Which speakers and utterances a corpus holds: a folder for each speaker, or a Kaldi data folder."""

from collections.abc import Sequence
from pathlib import Path

from earwitness.corpus.kaldi import is_kaldi, load_kaldi
from earwitness.corpus.speakers import FEATURE_SUFFIX, Speaker, Utterance, as_index, system_of
from earwitness.errors import InputError, note
from earwitness.files import AUDIO_SUFFIXES, bundled, list_folder
from earwitness.transcripts.marks import nfc

COURSE_FOLDER = Path("/u/cs401/A3/data")


def default_root() -> str:
    return str(COURSE_FOLDER if COURSE_FOLDER.is_dir() else bundled("data"))


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES and not path.is_dir()


def is_corpus(path: Path) -> bool:
    """Whether this is a corpus, as against a file or a folder of recordings."""
    if not path.is_dir() or is_kaldi(path):
        return path.is_dir()
    return not any(map(is_audio, entries := list_folder(path))) and any(map(Path.is_dir, entries))


def folder_name(folder: Path) -> str:
    return nfc(folder.resolve().name if folder.name in ("", "..") else folder.name)


def load_speaker(folder: Path, entries: Sequence[Path] | None = None, paired: bool = True) -> Speaker:
    """One folder's files, with absolute paths.

    `talk.wav` and `talk.mp4` share an index. That is refused if they are to be `paired` with lines of text.
    """
    audio: dict[str, Path] = {}
    features: dict[str, Path] = {}
    transcripts: dict[str, Path] = {}
    order: dict[str, None] = {}
    for path in map(Path.absolute, list_folder(folder) if entries is None else entries):
        if (key := system_of(path)) is not None:
            files = transcripts
        elif (stored := path.name.lower().endswith(FEATURE_SUFFIX)) or is_audio(path):
            files = features if stored else audio
            key = as_index(path.name[: -len(FEATURE_SUFFIX)] if stored else path.stem)
            key = path.name if key in files and not paired else key
            order[key] = None
        else:
            continue
        if files.setdefault(key, path) != path:
            raise InputError(f"{path}: clashes with {files[key].name}; rename or remove one of them")
    name = folder_name(folder)
    utterances = tuple(Utterance(name, index, audio.get(index), features.get(index)) for index in order)
    return Speaker(name, folder.absolute(), utterances, transcripts.pop("", None), transcripts)


def _is_near_miss(path: Path) -> bool:
    """Whether something in a speaker's folder is not read, though it may have been meant to be."""
    name = path.name.lower()
    if name.endswith(FEATURE_SUFFIX) or system_of(path) is not None or is_audio(path):
        return False
    return name.startswith("transcript") or name.endswith(".npy") or path.is_dir()


def load_corpus(root: str | Path, merging: bool = False) -> list[Speaker]:
    """A Kaldi folder's speakers, or every folder under `root` that has audio, features or transcripts.

    Two folders may spell one name in two ways only if the caller is `merging` speakers by name.
    """
    if is_kaldi(root := Path(root)):
        return load_kaldi(root)
    speakers, passed_over, named = [], list[Path](), dict[str, Path]()
    for path in list_folder(root):
        if path.is_dir():
            speaker = load_speaker(path, entries := list_folder(path))
            if not (speaker.utterances or speaker.reference or speaker.systems):
                passed_over.append(path)
                continue
            if named.setdefault(speaker.name, path) != path and not merging:
                raise InputError(
                    f"{path}: another folder has this name, with its accents stored apart; merge them"
                )
            speakers.append(speaker)
            passed_over += filter(_is_near_miss, entries)
        elif is_audio(path):
            passed_over.append(path)
    if not speakers:
        raise InputError(
            f"{root}: no speakers; give a Kaldi data folder, or a folder with one subfolder per speaker, "
            f"each directly holding audio, {FEATURE_SUFFIX} files or transcripts.txt"
        )
    for path in passed_over:
        note(f"{path}: left out, as it is not named or placed as a speaker's audio, features or transcripts")
    return speakers
