"""What a punctuated text teaches: each word's mark and case, and how its script writes them."""

import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from earwitness.errors import InputError
from earwitness.punctuation.tokens import COMMA, NONE, QUESTION, STOP, Token, glyph

LOWER, CAPITAL, SPECIAL = range(3)  # as in: the, Riga, and NATO or iPhone
MOST_WORDS = 30_000_000
_LONGEST_SHORT_FORM = 5  # letters
_LEAST_SCRIPT = 0.02  # of a text's words


def case_of(word: str) -> int:
    return SPECIAL if word[1:] != word[1:].lower() else CAPITAL if word[:1] != word[:1].lower() else LOWER


def scripts(keys: Iterable[str]) -> Counter[str]:
    """How many words start in each script, such as Latin."""
    found = Counter[str]()
    for letter, count in Counter(key[:1] for key in keys).items():
        if letter.isalpha():
            found[unicodedata.name(letter, "unknown").split()[0].title()] += count
    return found


@dataclass(frozen=True)
class Style:
    """How a text writes."""

    glyphs: list[str]  # for each mark
    forms: dict[str, str]  # of words whose case is SPECIAL
    scripts: list[str]
    capitals: bool  # at the starts of sentences
    dotted: bool  # i's capital is İ
    opening: bool  # a question starts with ¿

    def cased(self, token: Token, case: int) -> str:
        """A word in that case, unless that would change its letters, as ß to SS."""
        word = (token.word.replace("İ", "i").replace("I", "ı") if self.dotted else token.word).lower()
        if len(word) != len(token.word):
            return token.word
        count = 0 if case == LOWER else 1 if case == CAPITAL else len(word)
        form = self.forms.get(token.key, "") if case == SPECIAL else ""
        wanted = map(str.isupper, form) if len(form) == len(word) else (i < count for i in range(len(word)))
        return (
            "".join(self._capital(c) if up else c for c, up in zip(word, wanted, strict=True))
            if count
            else word
        )

    def _capital(self, letter: str) -> str:
        if self.dotted and letter in "iı":
            return "İ" if letter == "i" else "I"
        return letter.title() if letter.title().lower() == letter else letter


@dataclass(frozen=True)
class Examples:
    keys: list[str]
    marks: np.ndarray  # (words,)
    cases: np.ndarray  # (words,)

    def __getitem__(self, part: slice) -> Examples:
        return Examples(self.keys[part], self.marks[part], self.cases[part])


def read_examples(words: Iterable[Token], name: str) -> tuple[Examples, Style, list[str]]:
    """Also gives the words as they are written."""
    keys, written, marks, plain_stops = [], [], [], []
    glyphs, opened = defaultdict[int, Counter[str]](Counter), 0
    for token in words:
        keys.append(sys.intern(token.key))
        written.append(token.word)
        marks.append(mark := token.mark)
        opened += "¿" in token.before
        if mark:
            glyphs[mark][glyph(token)] += 1
        if token.after == "." and len(token.word) <= _LONGEST_SHORT_FORM:
            plain_stops.append(len(keys) - 1)
        if len(keys) > MOST_WORDS:
            raise InputError(f"{name}: has over {MOST_WORDS:,} words; give a part of it")
    cases = np.fromiter(map(case_of, written), np.int8, len(written))
    found = np.array(marks, np.int8)
    small = np.array(
        [*(word[0].islower() and case == LOWER for word, case in zip(written, cases, strict=True)), False]
    )
    starts = np.flatnonzero(found[:-1] >= STOP) + 1
    if capitals := bool((cases[starts] > LOWER).sum() > small[starts].sum()):
        stops = np.array(plain_stops, int)
        found[stops[small[stops + 1]]] = NONE  # "2014. gadā" and "etc. and" go on
    # A capital at the start of a sentence is the word's own only if the word mostly has it elsewhere.
    first = np.r_[True, found[:-1] >= STOP][: len(cases)]
    inside = Counter(compress(zip(keys, cases.tolist(), strict=True), ~first))
    for i in np.flatnonzero(first & (cases == CAPITAL)).tolist():
        cases[i] = CAPITAL if inside[keys[i], CAPITAL] > inside[keys[i], LOWER] else LOWER
    special = Counter((keys[i], written[i]) for i in np.flatnonzero(cases == SPECIAL).tolist())
    forms = dict(pair for pair, _ in special.most_common()[::-1])
    usual = [max(glyphs[kind], key=glyphs[kind].__getitem__, default="") for kind in (COMMA, STOP, QUESTION)]
    used = scripts(keys)
    style = Style(
        ["", *usual[:2], usual[2] or usual[1]],
        {key: form for key, form in forms.items() if not form.isupper()},
        [script for script, count in used.most_common() if count >= _LEAST_SCRIPT * used.total()],
        capitals,
        sum("ı" in key for key in keys) > len(keys) / 100,
        2 * opened > (found == QUESTION).sum().item() > 0,
    )
    return Examples(keys, found, cases), style, written
