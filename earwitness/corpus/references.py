"""The texts of recordings, by id, from a corpus or from a transcript file."""

from collections.abc import Collection
from pathlib import Path

from earwitness.corpus.layout import as_index, is_audio, is_corpus, load_corpus, load_speaker
from earwitness.corpus.transcripts import read_transcripts
from earwitness.errors import InputError, note
from earwitness.transcripts.formats import read_kaldi


def read_references(path: Path) -> dict[str, str]:
    """Texts by id, from an `<id> <text>` file, a speaker's folder or its transcripts.txt, or a corpus."""
    if is_corpus(path):
        speakers = load_corpus(path)
        return {s.clip_id(i): line.text for s in speakers for i, line in read_transcripts(s).items()}
    if path.is_dir() or (path.name == "transcripts.txt" and path.exists()):  # its lines may have labels
        speaker = load_speaker(path if path.is_dir() else path.parent)
        return {index: line.text for index, line in read_transcripts(speaker).items()}
    return read_kaldi(path)


def match_references(names: Collection[str], path: Path) -> dict[str, str]:
    """The reference of each clip that has one. Leading zeros and an audio suffix in an id don't matter."""
    texts = read_references(path)
    loose = {as_index(Path(n).stem if is_audio(Path(n)) else n): text for n, text in texts.items()}
    found = {name: text for name in names if (text := texts.get(name, loose.get(as_index(name)))) is not None}
    if not found:
        raise InputError(
            f"{path}: has no text for {next(iter(names))} or any other clip; write <id> <text> lines"
        )
    if missing := [name for name in names if name not in found]:
        note(f"{path}: no text for {len(missing)} clips, which are not scored: {', '.join(missing[:5])}")
    return found
