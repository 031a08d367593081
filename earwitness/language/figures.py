"""Figures as words, by Unicode CLDR's rules, in the forms that a text itself uses.

CLDR gives a number in each gender and case that it knows. Where a text writes numbers in words, it shows
which form goes before which word, and may show forms that CLDR lacks, such as Latvian's ordinals.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from os.path import commonprefix
from typing import Any

Usage = Mapping[str, Mapping[str, int]]  # a number's word -> the word after it -> how often
Form = tuple[str, ...]

_MOST_DIGITS = 15
_SAMPLE = (*range(21), *range(30, 101, 10), *range(200, 1001, 100), 10**6, 2 * 10**6)  # end every number
_LEAST_STEM, _LONGEST_ENDING = 3, 5  # letters
_AGREEING = 2  # last letters of a noun, which show its case and gender
# Languages that write "the 5th" as "5.". Elsewhere that stop ends a sentence.
_ORDINAL_STOP = frozenset("bs cs da de et fi fo hr hu is kl lb lv nb nn no pl se sk sl sr tr".split())
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uff00-\uff0f"  # Thai to Chinese
_FIGURE = re.compile(
    rf"""(?<![^\s(\["'„“”‘«»–—$€£₹{_UNSPACED}-])
    (?P<minus> (?<!\S) [-−] )?
    (?P<whole> [1-9]\d?\d? (?P<gap>[ \u00a0\u202f.,']) \d\d\d (?:(?P=gap)\d\d\d)* (?!\d) | \d++ )
    (?: (?P<point>[.,]) (?P<fraction>\d++) )?
    (?! [.,:/]\d )
    (?: (?=[{_UNSPACED}]) | (?P<stop>\.) (?=\s*(?P<next>\w)|[-–])
      | -?(?P<suffix>[^\W\d]++)(?!\w) | (?!\w) )""",
    re.VERBOSE,
)


@cache
def _engine(language: str) -> Any:
    from unicode_rbnf import RbnfEngine

    code, known = language.lower().replace("-", "_"), RbnfEngine.get_supported_languages()
    names = (name for want in (code, code.split("_")[0]) for name in known if name.lower() == want)
    return (name := next(names, None)) and RbnfEngine.for_language(name)


def has_rules(language: str) -> bool:
    return bool(_engine(language))


@lru_cache(50_000)
def _texts(language: str, number: str, purpose: str) -> tuple[str, ...]:
    """Each way to say a number, the plainest first. `purpose` is CARDINAL or ORDINAL."""
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    try:
        found = _engine(language).format_number(number, FormatPurpose[purpose])
    except ValueError, ArithmeticError, RbnfError:
        return ()
    texts = [found.text, *(text for rules, text in found.text_by_ruleset.items() if "financial" not in rules)]
    return tuple(text for text in dict.fromkeys(texts) if all(map(_is_said, text)))


def _is_said(character: str) -> bool:
    """Some rules fall back on digits, or write a sign such as 〇 or ・ for a word."""
    return unicodedata.category(character)[0] in "LMZC" or character in "-'’ʼ"


class Speller:
    """Call it on a line, before that is cut into `words`."""

    def __init__(self, language: str, words: Callable[[str], list[str]], usage: Usage) -> None:
        self._language, self._words, self.usage = language, words, usage
        self._stops = language.lower()[:2] in _ORDINAL_STOP
        self._commas = len(words("1,000")) == 1 and words("1,000")[0].isdigit()  # between thousands
        self.plain_ordinals = 0  # those that were written as cardinals, for want of a form
        self._choose = lru_cache(50_000)(self._best)

    def _forms(self, number: str, purpose: str) -> list[Form]:
        return [tuple(self._words(text)) for text in _texts(self._language, number, purpose)]

    def learn(self, sentences: Iterable[Sequence[str]]) -> None:
        """Set `usage`. A word counts if it is a number's, or has an ending that several numbers take."""
        pairs = Counter(pair for words in sentences for pair in pairwise([*words, ""]))
        vocabulary, known = {word for word, _ in pairs}, set[str]()
        by_ending = defaultdict[str, dict[str, str]](dict)  # ending -> stem -> word
        for number in map(str, _SAMPLE):
            cardinals = self._forms(number, "CARDINAL")
            known.update(form[-1] for form in cardinals + self._forms(number, "ORDINAL"))
            if stem := _stem(cardinals):
                for word in vocabulary:
                    if word.startswith(stem) and len(word) - len(stem) <= _LONGEST_ENDING:
                        by_ending[word[len(stem) :]][stem] = word
        known.update(word for words in by_ending.values() if len(words) > 1 for word in words.values())
        usage = defaultdict[str, dict[str, int]](dict)
        for (word, after), count in sorted(pair for pair in pairs.items() if pair[0][0] in known):
            usage[word][after] = count
        self.usage = dict(usage)

    def _best(self, number: str, ordinal: bool, after: str) -> tuple[Form, bool]:
        """The form, and whether it is a cardinal that stands for an ordinal."""
        cardinals = self._forms(number, "CARDINAL")
        if not (ruled := (ordinal and self._forms(number, "ORDINAL")) or cardinals):
            return (), False
        stem = _stem(cardinals) if ruled is cardinals else ""
        seen = [(*ruled[0][:-1], word) for word in self.usage if stem and word.startswith(stem)]

        def evidence(form: Form) -> tuple[int, int, int]:
            counts = self.usage.get(form[-1], {})
            alike = (n for word, n in counts.items() if after and word[-_AGREEING:] == after[-_AGREEING:])
            return counts.get(after, 0), sum(alike), sum(counts.values()) if form in ruled else -1

        best = max(ruled + seen, key=evidence)
        return best, ordinal and best in cardinals

    def _said(self, figure: re.Match[str]) -> str:
        whole, fraction, suffix = figure["whole"], figure["fraction"], (figure["suffix"] or "").lower()
        if figure["gap"] == ",."[self._commas] and not fraction and whole.count(figure["gap"]) == 1:
            whole, fraction = whole.split(figure["gap"])
        whole = re.sub(r"\D", "", whole)
        if len(whole + (fraction or "")) > _MOST_DIGITS or (len(whole) > 1 and not int(whole[0])):
            return figure[0]  # a telephone number or a code, which people read in many ways
        if (figure["point"] == "." and len(fraction) == 2 and not self._commas) or fraction == "000":
            return figure[0]  # 6.30 is a time or a date, and 1,000 is a thousand in some countries
        number = "-" * bool(figure["minus"]) + (f"{whole}.{fraction}" if fraction else whole)
        if suffix and not fraction:  # 2e, 5-й; or else a unit, as in 5km
            endings = self._forms(number, "ORDINAL") + self._forms(number, "CARDINAL")
            if fitting := [form for form in endings if form[-1].endswith(suffix)]:
                return " ".join(max(fitting, key=lambda form: sum(self.usage.get(form[-1], {}).values())))
        ordinal = bool(self._stops and figure["stop"] and not fraction)
        if (figure["next"] or "").isupper() and not self._language.lower().startswith(("de", "lb")):
            ordinal = False  # a new sentence, unless nouns have capitals
        after = suffix or "".join(self._words(figure.string[figure.end() :][:50])[:1])
        form, plain = self._choose(number, ordinal, after)
        self.plain_ordinals += plain
        return f"{' '.join(form)} {suffix} " if form else figure[0]

    def __call__(self, line: str) -> str:
        return _FIGURE.sub(self._said, line)


def _stem(forms: Sequence[Form]) -> str:
    """What the last words of a number's forms start with, if that is enough to know it by."""
    stem = commonprefix([form[-1] for form in forms])  # noqa: RUF071 (of letters, not of paths)
    return stem if len(stem) >= _LEAST_STEM else ""
