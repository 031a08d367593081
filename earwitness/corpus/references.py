"""What was said, from a corpus or from a transcript file of any format."""

import re
from collections.abc import Collection, Iterable, Iterator
from os.path import isfile
from pathlib import Path

from earwitness.errors import InputError, note
from earwitness.transcripts.inference import AmbiguousError, check_plain_ids, first_words
from earwitness.transcripts.marks import clip_name, nfc
from earwitness.transcripts.reading import TranscriptFile

Texts = str | Path | Iterable[str | Path]  # a file or folder; or many sentences (str) and files (Path)


def _in_corpus(path: Path) -> bool:
    """Whether this is a folder, or a speaker's transcripts.txt, which may have a title and labels."""
    if path.name != "transcripts.txt" or not path.is_file():
        return path.is_dir()
    file = TranscriptFile(path, "lines")
    return any(re.match(r"\d{1,3}(?!\S)|0\d", first) for first in first_words(file.filled[:3]))


def _from_corpus(path: Path) -> dict[str, str]:
    from earwitness.corpus.layout import is_corpus, load_corpus, load_speaker  # a fifth of a short run's time
    from earwitness.corpus.transcripts import read_transcripts

    if is_corpus(path):
        speakers = load_corpus(path)
        return {s.clip_id(i): line.text for s in speakers for i, line in read_transcripts(s).items()}
    speaker = load_speaker(path if path.is_dir() else path.parent)
    return {index: line.text for index, line in read_transcripts(speaker).items()}


def _loose(name: str) -> str:
    from earwitness.corpus.speakers import as_index

    return as_index(clip_name(name))


def _from_file(path: Path, names: Collection[str]) -> tuple[dict[str, str], bool]:
    """A file's texts by id, and whether they are one recording's whatever its id."""
    try:
        file = TranscriptFile(path)
        firsts = list(map(_loose, first_words(file.filled)))
        listed = len(set(firsts)) == len(firsts) and any(_loose(name) in firsts for name in names)
        if file.open and (listed or not (len(names) == 1 or file.stem in map(clip_name, names))):
            file.format = "kaldi"
        else:
            file.find_ids(paired=len(firsts) > 1)
    except AmbiguousError as error:
        raise InputError(f"{error.cause}; write <id> <text> lines, or a table with a header") from error
    texts = file.texts()
    return texts, len(texts) == 1 and (file.is_timed or not file.has_ids)


def read_references(path: Path) -> dict[str, str]:
    """Texts by id, from a transcript file, a speaker's folder or its transcripts.txt, or a corpus."""
    return _from_corpus(path) if _in_corpus(path) else _from_file(path, ())[0]


def match_references(names: Collection[str], path: Path) -> dict[str, str]:
    """The reference of each clip that has one. Folders, leading zeros and an audio suffix don't matter.

    A file without ids is the text of a single clip, or of the clip that has its name.
    """
    texts, lone = (_from_corpus(path), False) if _in_corpus(path) else _from_file(path, names)
    if lone and len(names) == 1:
        return dict(zip(names, texts.values(), strict=True))
    loose: dict[str, str | None] = {}
    for name, text in texts.items():
        loose[_loose(name)] = None if _loose(name) in loose else text  # two folders may hold one name
    found = {n: said for n in names if (said := texts.get(nfc(n), loose.get(_loose(n)))) is not None}
    if not found:
        raise InputError(
            f"{path}: has no text for {next(iter(names))} or any other clip; write <id> <text> lines"
        )
    if missing := [name for name in names if name not in found]:
        note(f"{path}: no text for {len(missing)} clips, which are not scored: {', '.join(missing[:5])}")
    return found


def read_sentences(texts: Texts, format: str | None = None) -> Iterator[str]:
    """Stream the speech of files, corpora and sentences, without ids, headers, times or labels."""
    for i, text in enumerate([Path(texts)] if isinstance(texts, str | Path) else texts):
        if isinstance(text, str):
            if not i and "." in text and isfile(text):  # noqa: PTH113 (Path fails on a long name)
                raise InputError(f"{text}: in a list, a string is a sentence; give a file as a Path")
            yield text
        elif text.is_dir() or (not format and _in_corpus(text)):
            if not (references := _from_corpus(text)):
                raise InputError(
                    f"{text}: has no transcripts.txt with text; give a corpus, or the text files"
                )
            yield from references.values()
        else:
            if (file := TranscriptFile(text, format).find_ids()).open and not file.has_ids:
                check_plain_ids(text, file.filled)
            yield from file.sentences()


def describe(texts: Texts) -> str:
    """The files among `texts`, for a message."""
    listed = (
        texts if isinstance(texts, list | tuple) else [Path(texts)] if isinstance(texts, str | Path) else []
    )
    return ", ".join(str(each) for each in listed if isinstance(each, Path)) or "the text"
