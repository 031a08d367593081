"""Text to the words that are scored."""

import re
import string
import unicodedata
from collections.abc import Callable
from functools import partial

from earwitness.errors import InputError
from earwitness.text import standard

Normalizer = Callable[[str], list[str]]
MODES = ("none", "handout", "standard", "english")

_PUNCTUATION = standard.Memo(
    lambda code: (
        None if chr(code) in string.punctuation or unicodedata.category(chr(code))[0] == "P" else code
    )
)
_HANDOUT_TAG = re.compile(r"\[[^][]*\]|<[^<>]*>")


def handout(text: str) -> list[str]:
    """The assignment's rule: lower case, a space for each tag, and no punctuation."""
    return _HANDOUT_TAG.sub(" ", text.lower()).translate(_PUNCTUATION).split()


def _code(language: str | None) -> str | None:
    if language is None:
        return None
    if not (code := re.fullmatch(r"([a-z]{2,3})([-_].*)?", language.lower())):
        raise InputError(f"{language!r} is not a language code; give one such as tr or pt-BR")
    return code[1]


def headwords(language: str | None) -> Normalizer:
    """The standard normaliser's words, spelt as a lexicon or a recogniser has them."""
    return standard.for_language(_code(language), keep_letters=True)


def normalizer(mode: str, language: str | None = None, drop_fillers: bool = False) -> Normalizer:
    """The function from text to words for one of `MODES`. `language` is a code such as `tr` or `pt-BR`."""
    if mode not in MODES:
        raise InputError(f"unknown normaliser {mode!r}; choose from {', '.join(MODES)}")
    language = _code(language)
    if language and mode != "standard" and (mode, language) != ("english", "en"):
        raise InputError(f"the {mode} normaliser has no rules for {language!r}; use `normalize=standard`")
    if mode == "english":
        from earwitness.text.english import english

        return partial(english, drop_fillers=drop_fillers)
    if drop_fillers:
        raise InputError("fillers are known only for English; use `normalize=english`")
    if mode == "standard":
        return standard.for_language(language)
    return handout if mode == "handout" else str.split
