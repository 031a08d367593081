"""Learning a recogniser's spellings from its transcripts and their references."""

from pathlib import Path

from earwitness.asr.spellings import Spellings, learn_spellings
from earwitness.corpus.references import match_references, read_references
from earwitness.errors import InputError
from earwitness.language.cleaning import guess_language, said_words


def spellings_from_files(reference: Path, heard: Path) -> tuple[Spellings, int]:
    """The spellings, and how many clips they come from."""
    if not (written := read_references(heard)):
        raise InputError(f"{heard}: is empty; give the <id> <text> lines that transcribe printed")
    said = match_references(written, reference)
    clean = said_words(guess_language(said.values()))
    return learn_spellings((clean(text), written[name].lower().split()) for name, text in said.items()), len(
        said
    )
