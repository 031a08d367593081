"""One code point for a letter that keyboards and old encodings write in several ways."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split(">") for pair in text.split())


# No language tells these apart, but for the exceptions below. Letters are decomposed first.
_VARIANTS = _pairs(
    "\u0326>\u0327 \u0329>\u0323 "  # a comma below and a cedilla; Yoruba's bar and dot
    "g\u030c>ğ G\u030c>ğ ǝ>ə Ǝ>ə ɡ>g œ>oe Œ>oe ŀ>l· Ŀ>l· ꞌ>' Ꞌ>' "
    "ǆ>dž ǅ>dž Ǆ>dž ǉ>lj ǈ>lj Ǉ>lj ǌ>nj ǋ>nj Ǌ>nj "
    "\u06a9>\u0643 \u06cc>\u064a "  # Persian kaf and yeh
    "\u06c1>\u0647 \u06c3>\u0629 \u06d5\u0654>\u0647\u0654 "  # Urdu heh and teh marbuta; heh with hamza
    "\u05f0>\u05d5\u05d5 \u05f1>\u05d5\u05d9 \u05f2>\u05d9\u05d9 "  # Yiddish digraphs
    # Letters that are also typed in pieces.
    "अा>आ अो>ओ अौ>औ अाे>ओ अाै>औ आे>ओ आै>औ एे>ऐ ाे>ो ाै>ौ অা>আ ஶ்ரீ>ஸ்ரீ ํา>ำ เเ>แ ໍາ>ຳ ເເ>ແ "
    "र्\u200d>ऱ् ত্\u200d>ৎ ണ്\u200d>ൺ ന്\u200d>ൻ ര്\u200d>ർ ല്\u200d>ൽ ള്\u200d>ൾ ക്\u200d>ൿ"
)
_BY_LANGUAGE = {
    "ps pus": "\u06cc>\u06cc",  # Pashto has both yehs
    "fa fas prs ur urd": "\u0649>\u064a",  # in Arabic, this dotless yeh is another letter
    "hr bs sr sl vi": "ð>đ Ð>đ",
    "hu hun": "o\u0303>ő O\u0303>ő u\u0302>ű U\u0302>ű",
}
_PASHTO = frozenset("ټځڅډړږښګڼۍ")

# Look-alikes from two alphabets. They are one letter only inside a word that mixes the alphabets.
_TWINS = {
    ("LATIN", "CYRILLIC"): ("aceijopsxyhæəABCEHIJKMOPSTXYÆƏ", "асеіјорѕхуһӕәАВСЕНІЈКМОРЅТХУӔӘ"),
    ("LATIN", "GREEK"): ("oɛɣɩABEHIKMNOPTXYZ", "οεγιΑΒΕΗΙΚΜΝΟΡΤΧΥΖ"),
}
_LETTERS = r"(?:[^\W\d_]|[\u0300-\u036f])+"
_GREEK_OR_CYRILLIC, _LATIN = "[\u0370-\u04ff]", "[A-Za-zæÆəƏ]"  # compiled only for text that needs them


def _one_alphabet(match: re.Match[str]) -> str:
    """The word in its commonest alphabet that has a twin for each stray letter."""
    word = match[0]
    scripts = [unicodedata.name(letter, "?").split()[0] for letter in word]
    for names, twins in _TWINS.items():
        if set(scripts) - {"COMBINING"} == set(names):
            for own in sorted((0, 1), key=lambda side: -scripts.count(names[side])):
                strays = {
                    letter for letter, name in zip(word, scripts, strict=True) if name == names[1 - own]
                }
                if strays <= set(twins[1 - own]):
                    return word.translate(str.maketrans(twins[1 - own], twins[own]))
    return word


@cache
def _replacer(language: str | None) -> Callable[[str], str]:
    own = " ".join(pairs for codes, pairs in _BY_LANGUAGE.items() if language in codes.split())
    variants = _VARIANTS | _pairs(own)
    return partial(
        re.compile("|".join(sorted(variants, key=len, reverse=True))).sub, lambda m: variants[m[0]]
    )


def unify(token: str, language: str | None) -> str:
    """The token, decomposed, with one form of each letter. Case matters: В looks like B, but в not like b."""
    token = unicodedata.normalize("NFD", token)
    if not token.isascii() and re.search(_GREEK_OR_CYRILLIC, token) and re.search(_LATIN, token):
        token = re.sub(_LETTERS, _one_alphabet, token)
    if token.startswith("Ð"):  # eth begins no word, so this is the Đ of Croatian or Vietnamese
        token = "đ" + token[1:]
    return _replacer(language or (None if _PASHTO.isdisjoint(token) else "ps"))(token)
