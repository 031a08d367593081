"""Written text as words, each with the mark that follows it. Nothing of the text is lost."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from earwitness.text.standard import Memo, fold, is_unspaced
from earwitness.transcripts.subtitles import SHORT_FORM

NONE, COMMA, STOP, QUESTION = range(4)
NAMES = ("none", "comma", "full stop", "question mark")
_KINDS = {
    **dict.fromkeys(",;:，、；：،؛፣፤၊", COMMA),
    **dict.fromkeys(".!…。．！।॥۔։።។။།", STOP),
    **dict.fromkeys("?？؟፧\u037e", QUESTION),
}
_MARKS = dict.fromkeys(map(ord, [*_KINDS, "¿", "¡"]))
_SPACED = re.compile(r"(\s*)(\S+)")
# Shapes: a letter or digit, m mark, u letter of a script without spaces, and a full stop for the rest.
_WORD = re.compile(r"um*|a(?:[am.]*a)?m*")


class Token(NamedTuple):
    before: str  # white space, and opening quotes
    word: str  # empty only at the end of a text that has no words
    after: str  # marks, closing quotes and symbols
    key: str  # the word as a model knows it

    @property
    def mark(self) -> int:
        if not self.after:
            return NONE
        if ";" in self.after and "ά" <= self.key[:1] <= "ώ":  # Greek's question mark
            return QUESTION
        return max((_KINDS.get(c, NONE) for c in self.after[self.is_short :]), default=NONE)

    @property
    def is_short(self) -> bool:
        """Whether its stop is an abbreviation's, as in Mr. or U.S."""
        return (
            self.after[:1] == "." and self.after[1:2] != "." and bool(SHORT_FORM.fullmatch(f"{self.word}."))
        )

    def bare(self) -> Token:
        """Without the marks that a model restores."""
        after = "." * self.is_short + self.after.translate(_MARKS)
        before = self.before.replace("¿", "").replace("¡", "")
        return Token(before, self.word, after if after.strip() or "\n" in after else "", self.key)


def _shape(code: int) -> str:
    kind = unicodedata.category(character := chr(code))[0]
    return "u" if is_unspaced(character) else "m" if kind == "M" else "a" if kind in "LN" else "."


_SHAPES = Memo(_shape)


def _parts(run: str) -> list[Token]:
    """The words in a run of characters without white space."""
    spans = [match.span() for match in _WORD.finditer(run.translate(_SHAPES))]
    return [
        Token(run[:start] if not i else "", run[start:stop], run[stop:end], fold(run[start:stop], None, True))
        for i, ((start, stop), (end, _)) in enumerate(pairwise([*spans, (len(run), 0)]))
    ]


_RUNS = Memo(_parts)


def tokens(lines: Iterable[str]) -> Iterator[Token]:
    """Of a text in parts that end in white space, such as lines with their ends."""
    last, held = None, ""
    for line in lines:
        for space, run in _SPACED.findall(line):
            if parts := _RUNS[run]:
                if last:
                    yield last
                found: list[Token] = [Token(held + space + parts[0].before, *parts[0][1:]), *parts[1:]]
                last = found.pop()
                yield from found
                held = ""
            elif last and run[0] not in "¿¡«„“(":  # a mark that stands alone, as French sets them
                last, held = last._replace(after=last.after + held + space + run), ""
            else:
                held += space + run
        held += line[len(line.rstrip()) :]
    if last:
        yield last
    if held:
        yield Token(held, "", "", "")


def words_of(lines: Iterable[str]) -> Iterator[Token]:
    """Of lines without their ends."""
    return (token for token in tokens(chain.from_iterable((line, "\n") for line in lines)) if token.word)


def glyph(token: Token) -> str:
    """How its mark is written, with any space before it."""
    after, kind = token.after[token.is_short :], token.mark
    place = next(i for i, c in enumerate(after) if _KINDS.get(c) == kind or (c, kind) == (";", QUESTION))
    return "\u00a0" * after[:place].isspace() + after[place]
