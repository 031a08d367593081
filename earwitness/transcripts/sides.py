"""Opening a reference with its hypotheses. Each side shows whether the other's first words are ids."""

import re
from collections.abc import Sequence
from operator import eq
from pathlib import Path

from earwitness.errors import InputError, note
from earwitness.files import STDIN
from earwitness.transcripts import inference
from earwitness.transcripts.inference import WHOLE_FORMATS, AmbiguousError, first_words
from earwitness.transcripts.marks import clip_name
from earwitness.transcripts.reading import TABLES, TranscriptFile

# Recognisers often add these at the start, and nobody names a recording so.
_SLIPS = "a an the and but so or oh uh um ah er hmm mm well yes yeah no ok okay now i you we it is to in of"


def open_sides(paths: Sequence[Path], format: str | None = None, whole: bool = False) -> list[TranscriptFile]:
    """`format` is one for all files, or the reference's and the hypotheses', as in `lines,kaldi`."""
    if list(map(str, paths)).count(STDIN) > 1:
        raise InputError(f"stdin can be read only once; give {STDIN} for just one file")
    own, _, theirs = (format or "").partition(",")
    theirs = theirs or ("ctm" if own == "stm" else "" if own in WHOLE_FORMATS else own)
    reference = TranscriptFile(paths[0], own or None)
    hypotheses = [TranscriptFile(path, theirs or None, hypothesis=True) for path in paths[1:]]
    if not reference.head:
        raise InputError(f"{paths[0]}: is empty; give a reference with at least one utterance")
    stems = [file.stem for file in (reference, *hypotheses)]
    if reference.open and any(_is_keyed(reference, other, stems) for other in hypotheses):
        reference.format = "kaldi"
    elif reference.open:
        firsts = first_words(reference.filled)
        reference.find_ids(len(firsts) > 1 or any(first_words(h.filled[:1]) == firsts for h in hypotheses))
    for file in hypotheses:
        if file.open:
            _settle(file, reference, stems, whole)
    tables = [file.table for file in (reference, *hypotheses) if file.format in TABLES and file.table.id_keys]
    shared = [key for key in tables[0].id_keys if all(key in t.id_keys for t in tables)] if tables else []
    for table in tables:
        table.id_keys = shared or table.id_keys
    return [reference, *hypotheses]


def _bare(text: str) -> list[str]:
    """The first few words, as any normaliser would leave them."""
    words = ("".join(filter(str.isalnum, word)) for word in text.lower().split()[:20] if word[0] not in "[<")
    return list(filter(None, words))[:8]


def _is_keyed(file: TranscriptFile, other: TranscriptFile, stems: Sequence[str]) -> bool:
    """Whether a file's first words are the other side's ids, or a lone one is its recording's name."""
    if not other.has_ids and len(file.filled) != 1:
        return False
    ids = {clip_name(record[0]) for record in other.first_records}
    firsts = list(map(clip_name, first_words(file.filled)))
    if len(firsts) != 1:
        return 2 * sum(map(ids.__contains__, firsts)) > len(firsts)
    own, theirs = _bare(file.filled[0]), _bare(" ".join(other.opening[:20]))
    gain = sum(map(eq, own[1:], theirs, strict=False)) - sum(
        map(eq, own, theirs, strict=False)
    )  # from leaving that word out
    if firsts[0] in ids:
        return gain >= 0
    # A hypothesis may start so badly that nothing lines up either way.
    unsaid = file.hypothesis and gain == 0 and len(own) > 1 and own[0] not in theirs
    if named := (gain > 0 or unsaid) and (firsts[0] in stems or inference.name_recordings(file.path, firsts)):
        note(f"{file.path}: {firsts[0]!r} is read as the recording's id; `format=lines` makes it a word")
    return named


def _settle(file: TranscriptFile, reference: TranscriptFile, stems: Sequence[str], whole: bool) -> None:
    channels = {tuple(line.split()[:2]) for line in reference.filled} if reference.format == "stm" else ()
    if channels and (not file.filled or tuple(file.filled[0].split()[:2]) in channels):
        file.format = "ctm"
    elif _is_keyed(file, reference, stems) or (
        reference.has_ids and not whole and (len(reference.first_records) > 1 or not file.filled)
    ):
        file.format = "kaldi"
    elif file.find_ids(paired=len(file.filled) > 1).format == "lines":
        _check_extra_words(file, reference)
        if reference.format == "lines":
            _check_shared_words(file, reference)


def _check_extra_words(file: TranscriptFile, reference: TranscriptFile) -> None:
    """Refuse a hypothesis whose lines mostly have one more word in front, as `transcribe` writes ids."""

    def extra(said: str, line: str) -> bool:
        theirs, own, first = _bare(said), _bare(line), line.split()[0]
        if (
            not (theirs and own)
            or own[:1] == theirs[:1]
            or first.lower() in _SLIPS.split()
            or not first[-1].isalnum()
        ):
            return False
        split = not theirs[0].isalpha() or theirs[0].startswith(own[0])  # "we are" for "we're"
        return own[1:2] == theirs[:1] or (len(own) > 5 and own[2:6] == theirs[1:5] and not split)

    firsts = first_words(file.filled)
    if len(set(firsts)) < len(firsts):
        return
    said = reference.opening if len(firsts) > 1 else [" ".join(reference.opening[:20])]
    if 2 * sum(map(extra, said, file.filled, strict=False)) > len(firsts):
        remedy = f"give `format={reference.format},kaldi` if so, or else `format={reference.format},lines`"
        raise AmbiguousError(f"{file.path}: cannot tell whether {firsts[0][:40]!r} is an id", remedy)


def _check_shared_words(file: TranscriptFile, reference: TranscriptFile) -> None:
    """Ids can be plain words, such as names. Then each is used once, and the two sides share them."""
    said, heard = first_words(reference.filled), first_words(file.filled)
    if not said or len(set(said)) < len(said) or sorted(said) != sorted(heard):
        return
    if len(said) == 1:
        suspect = re.fullmatch(r"\d{1,4}", said[0]) or inference.name_recordings(file.path, said)
    else:
        suspect = len(said) >= inference.MANY
    if said != heard or (suspect and any(len(line.split()) > 1 for line in reference.filled)):
        raise inference.unclear_ids(file.path)
    if len(said) > 1:
        note(f"{file.path}: first words are scored; if they are ids, give `format=kaldi`")
