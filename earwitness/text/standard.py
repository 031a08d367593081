"""The normaliser for any script: it removes only what cannot be heard.

Each white-space token is worked out once and remembered. Its characters are first reduced to a
*shape*, one letter a class, because `re` has no class for vowel marks or for scripts.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial, reduce
from operator import iadd
from typing import Any

from earwitness.text.letters import unify

_MEMO_ENTRIES = 200_000
_BARE = b"abcdefghijklmnopqrstuvwxyz "
_DOTLESS_I = frozenset("tr tur az aze crh tt".split())
_COMMA_GROUPS = frozenset([None, *"en eng zh ja ko hi bn ta te ur th he ms tl".split()])  # write 1,000
_UNSPACED = tuple(
    "CJK IDEOGRAPHIC HIRAGANA KATAKANA BOPOMOFO THAI LAO KHMER MYANMAR YI TAI NEW JAVANESE BALINESE".split()
)
_PRESENTATION = ("<wide>", "<narrow>", "<font>", "<initial>", "<medial>", "<final>", "<isolated>")
_SAME_AS = {
    **dict.fromkeys("’‘‛ʼʻ`´′＇׳", "'"),
    **dict.fromkeys("‐‑‒−﹣", "-"),
    **{
        "\u200b": " ",
        "ـ": "",
        "٫": ".",
        "٬": ",",
        "٪": "%",
        "⁄": "/",
        "״": '"',
        "İ": "i",
        "℃": "°c",
        "℉": "°f",
    },
}

# With a space inside, angle brackets are a tag only if they stand clear: not in `x<y and y>z`.
_TAG = re.compile(r"\[[^][]*\]|［[^］［]*］|<[^\s<>=\d][^\s<>]*>|<(?<!\w<)[^\W\d][^<>]*(?<![\s-])>(?![\w=])")
_INITIALS = re.compile(r"(?<![\w.])[^\W\d_](?:\._?[^\W\d_])+(?!\w)(?:\.(?='s))?")  # c.p.r, Kaldi's c._p._r
_THOUSANDS = re.compile(r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?!,?\d)")
_HEBREW_ACRONYM = re.compile('(?<=[א-ת])"(?=[א-ת])')
# Shapes: a letter, m mark, 0 digit, u letter of a script without spaces, $ currency, & spoken symbol.
_WORD = re.compile(
    r"""
    um*
  | (?: (?<![am0%&.)-]) (?<!0\$) - (?=\$?\.?0) (?:(?=\$)|\.?) | (?<![am0u.]) \. (?=0) | [a0] )  # a sign
    (?: [am0] | (?<=[am0]) '(?=a) | (?<=0) [.,:/] (?=0) )*
  | [$&] | %(?!a) | (?<=0)% | (?<=a)\# | \#(?=0) | ^=$
    """,
    re.VERBOSE,
)


class Memo(dict[Any, Any]):
    """A function's results, computed on first use. Lookups run at the speed of a dict."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __missing__(self, key: Any) -> Any:
        if len(self) >= _MEMO_ENTRIES:
            self.clear()
        value = self[key] = self.function(key)
        return value


def is_unspaced(character: str) -> bool:
    """Whether its script runs words together, and so is scored by character."""
    return _SHAPES[ord(character)] == "u"


def _plain_form(code: int) -> str:
    """One spelling for characters that differ only in typography. NFKC would also turn 10² into 102."""
    character = chr(code)
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character in _SAME_AS:
        return _SAME_AS[character]
    if category == "Cf" or "VARIATION SELECTOR" in name:
        return ""
    if category == "Nd":
        return str(int(character))
    if (
        unicodedata.decomposition(character).startswith(_PRESENTATION)
        or "LIGATURE" in name
        or "KANGXI" in name
    ):
        return unicodedata.normalize("NFKC", character)
    return character


def _shape(code: int) -> str:
    character = chr(code)
    category = unicodedata.category(character)
    if category == "Nd":
        return "0"
    if category[0] in "LN" or category in ("Co", "Cn") or character == "\ufffd":
        script = re.split("[ -]", unicodedata.name(character, ""))[0]
        return "u" if script in _UNSPACED else "a"
    if category[0] == "M":
        return "m"
    if category == "Sc":
        return "$"
    if character in "&+@°‰§×÷±√∞":
        return "&"
    return "-" if character == "–" else character if character in "'.,:/-%#=)" else " "


_PLAIN_FORMS, _SHAPES = Memo(_plain_form), Memo(_shape)


def fold(token: str, language: str | None, keep_letters: bool) -> str:
    """Without case, invisible characters or typographic variants."""
    token = unicodedata.normalize("NFC", token if keep_letters else unify(token, language))
    if language in _DOTLESS_I:
        token = token.replace("I", "ı")
    if (plain := token.translate(_PLAIN_FORMS)) != token and not keep_letters:
        plain = unify(plain, language)  # presentation forms hide letters, and joiners were needed till now
    token = (plain.lower() if keep_letters else plain.casefold()).replace("i\u0307", "i")
    return _HEBREW_ACRONYM.sub("", unicodedata.normalize("NFC", token))


def token_words(token: str, language: str | None, keep_letters: bool) -> list[str]:
    """The words in one run of characters without white space."""
    if token.isascii() and language not in _DOTLESS_I:
        token = token.lower()
        if (bare := token.rstrip(".,?!")).isalpha():  # nearly all English
            return [bare]
    elif token == "−":  # a minus sign, which no one types for a dash
        return ["-"]
    else:
        token = fold(token, language, keep_letters)
    if "." in token:
        token = _INITIALS.sub(_join_initials, token)
    if "," in token and language in _COMMA_GROUPS:
        token = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), token)
    spans = _WORD.finditer(token.translate(_SHAPES))
    return [token[span.start() : span.end()].replace("–", "-") for span in spans]


def _join_initials(letters: re.Match[str]) -> str:
    return letters[0].replace(".", "").replace("_", "")


def strip_tags(text: str) -> str:
    return _TAG.sub(" ", text) if "[" in text or "<" in text or "［" in text else text


@cache
def for_language(language: str | None, keep_letters: bool = False) -> Callable[[str], list[str]]:
    """For scoring, ß is ss, ς is σ and look-alike code points are one. Word lists must `keep_letters`."""
    known = Memo(partial(token_words, language=language, keep_letters=keep_letters))

    def standard(text: str) -> list[str]:
        if text.isascii() and not text.encode().translate(None, _BARE):  # as most recognisers write
            return text.split()
        return reduce(iadd, map(known.__getitem__, strip_tags(text).split()), [])

    return standard
