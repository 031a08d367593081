"""Pronunciation dictionaries: reading one, or making one that has a unit per letter or digraph."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from earwitness.corpus.references import Texts, describe, read_sentences
from earwitness.errors import InputError, note
from earwitness.files import read_lines
from earwitness.text.normalize import Normalizer, headwords

DIGRAPHS = ("ai", "au", "ei", "ie")  # Latvian's diphthongs
LONGEST_WORD = 1000  # letters
Pronunciation = tuple[str, ...]
Lexicon = Mapping[str, Mapping[Pronunciation, float]]  # lower-case word -> its sounds -> their probability

_COMMENT = re.compile(r"(^\s*;;|(^|\s)#).*")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_DECIMAL = re.compile(r"-?(\d*\.\d+|\d+\.|\d+(?=e))(e[-+]?\d+)?")
_STRESSED = re.compile(r"(a[aehowxy]|axr|e[hry]|i[hxy]|o[wy]|u[hwx])[012]", re.IGNORECASE)  # CMU's vowels


def read_lexicon(path: str | Path) -> Lexicon:
    """Kaldi's lexicon.txt or lexiconp.txt, or CMU's form. Stress marks go, but digits for tones stay."""
    lines = [_COMMENT.sub("", line) if "#" in line or ";;" in line else line for line in read_lines(path)]
    names = {name for line in lines for name in line.split()[1:]}
    decimals = set(filter(_DECIMAL.fullmatch, names))
    # A bare 1 is a vowel in SAMPA, unless every word has a number after it.
    weighted = all(f[1] == "1" or f[1] in decimals for f in map(str.split, lines) if len(f) > 1)
    numbered = [name for name in names if name[0].isalpha() and name[-1].isdigit()]
    stressed = bool(numbered) and all(map(_STRESSED.fullmatch, numbered))
    phones = {name: name.rstrip("012").upper() if stressed else name for name in names}
    lexicon: dict[str, dict[Pronunciation, float]] = {}
    for number, fields in enumerate(map(str.split, lines), 1):
        if not fields:
            continue
        word, first = unicodedata.normalize("NFC", fields[0].lower()), 1
        while first < len(fields) and ((weighted and first == 1) or fields[first] in decimals):
            first += 1  # any after the first are of silence beside the word
        probability = float(fields[1]) if first > 1 else 1.0
        if first == len(fields) or not 0 < probability <= 1:
            raise InputError(
                f"{path}:{number}: not a pronunciation; write a word, a probability above 0 and at most 1 "
                "if you have one, and its sounds, as in: two T UW"
            )
        known = lexicon.setdefault(_VARIANT.sub("", word) if word[-1] == ")" else word, {})
        sounds = tuple(map(phones.__getitem__, fields[first:]))
        if probability > known.get(sounds, 0):
            known[sounds] = probability
    if not lexicon:
        raise InputError(f"{path}: holds no pronunciations; write a word and its sounds, as in: two T UW")
    return lexicon


def _letters(word: str) -> list[str]:
    """A combining mark stays with its letter; an apostrophe is silent."""
    letters: list[str] = []
    for character in word.replace("'", ""):
        if letters and unicodedata.category(character)[0] == "M":
            letters[-1] += character
        else:
            letters.append(character)
    return letters


def spell(word: str, digraphs: Sequence[str] = DIGRAPHS) -> Pronunciation | None:
    """A word's units, from the left, longest first. None if it has digits or symbols."""
    if len(word) > LONGEST_WORD:
        raise InputError(
            f"the word {word[:20]}... has {len(word):,} letters, and the limit is {LONGEST_WORD:,}; "
            "put spaces between words"
        )
    letters, units = _letters(word), []
    if not letters or not all(letter[0].isalpha() for letter in letters):
        return None
    longest = max(map(len, digraphs), default=1)
    while letters:
        size = next((n for n in range(longest, 1, -1) if "".join(letters[:n]) in digraphs), 1)
        units.append("".join(letters[:size]))
        del letters[:size]
    return tuple(units)


def read_exceptions(path: Path, words: Normalizer, digraphs: Sequence[str]) -> dict[str, list[Pronunciation]]:
    """Lines of `word respelling`, or `word unit unit ...`. A word may have several."""
    exceptions: dict[str, list[Pronunciation]] = {}
    for number, line in enumerate(read_lines(path), 1):
        entry = takewhile(lambda field: field[0] != "#", unicodedata.normalize("NFC", line).split())
        if not (fields := [field for field in entry if field not in ("->", "→")]):
            continue
        word, *said = fields
        units = spell("".join(words(said[0])), digraphs) if len(said) == 1 else tuple(said)
        if len(words(word)) != 1 or not units:
            raise InputError(
                f"{path}:{number}: not a word and its sounds; write `komats koma` or `komats k o m a`"
            )
        known = exceptions.setdefault(words(word)[0], [])
        if units not in known:
            known.append(units)
    return exceptions


def build_lexicon(
    vocabulary: Iterable[str], digraphs: Sequence[str], exceptions: Mapping[str, list[Pronunciation]]
) -> list[tuple[str, Pronunciation]]:
    """Entries for the vocabulary and the exceptions, in the byte order that Kaldi sorts by."""
    entries, unspelt = [], []
    for word in sorted({*vocabulary, *exceptions}):
        if word in exceptions:
            entries += [(word, units) for units in exceptions[word]]
        elif spelt := spell(word, digraphs):
            entries.append((word, spelt))
        else:
            unspelt.append(word)
    if unspelt:
        some = " ".join(unspelt[:: 1 + len(unspelt) // 5])
        note(f"left out {len(unspelt)} words with digits or symbols, such as {some}; give `exceptions`")
    return entries


def make_lexicon(
    texts: Texts,
    digraphs: Sequence[str] = DIGRAPHS,
    exceptions: str | Path | None = None,
    language: str | None = None,
    format: str | None = None,
) -> list[tuple[str, Pronunciation]]:
    """Entries for every word of a file or a corpus, or of many sentences (str) and files (Path)."""
    words = headwords(language)
    digraphs = words(" ".join(digraphs))
    listed = read_exceptions(Path(exceptions), words, digraphs) if exceptions else {}
    vocabulary = {word for line in read_sentences(texts, format) for word in words(line)}
    if not any(map(str.isalpha, "".join(vocabulary))):
        raise InputError(f"{describe(texts)}: has no words to spell; give a text")
    return build_lexicon(vocabulary, digraphs, listed)


def lexicon_text(entries: Iterable[tuple[str, Pronunciation]]) -> str:
    """As Kaldi's lexicon.txt."""
    return "".join(f"{word} {' '.join(units)}\n" for word, units in entries)
