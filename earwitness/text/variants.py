"""English spellings that are the same speech only when set side by side.

`US` may be `u s` or `us`, and `90210` may be read by digit or as an amount, yet those readings differ from
each other. No one form can stand for them all, so the hypothesis takes the reference's where the two agree.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from earwitness.text.english import english, is_number
from earwitness.text.numbers import to_digits, to_words
from earwitness.text.written import TELEPHONE

_MOST_PARTS = 8
_MOST_WORDS = 200  # in a run of errors; a longer one is other speech altogether

# Words that make a phrase with their neighbour, and not a compound: a part, may be, no table, worth less.
_GRAMMAR = frozenset(
    """the this that these those some any every each all both few less more most much many one two ten not
    you she her his him its our they them who what when where why how there here now then than ever never and
    but nor yet for with from about are was were has had have did does can may must will able
    ability fully ally""".split()
)
_PREFIXES = frozenset("e x co re un de bi ex on up".split())
_PARTICLES = frozenset("up ups out outs off offs over away".split())
_SHORT_HEADS = frozenset(
    """bag bar bed bin box boy bug bye cam cap car cup day dog fly gun key law log man map mat
    men net nut pad pan pay pin pot run saw sea set tag tax tie tip top tub way web""".split()
)
_VERB_AND_PARTICLE = re.compile("(?:log|plug|sign|check|add)[io]n")  # any other is chance: cab in, less on
# Closed up, these are other words.
_OTHER_WORD = re.compile(
    "coops?$|unioniz|overtime|meantime|"
    "re(?:sign|cover|creat|form|sent|leas|serv|press|sort|treat|count|pair|mark|solv|lay|fus)"
)
_ONSET = (
    "[b-df-hj-np-tv-z]|[bcfgps]l|[bcdfgptw]r|[cgpstw]h|s[ckmnptw]|[dt]w|[gk]n|qu|s[cpt]r|spl|squ|sch|[cst]hr"
)
_CODA = (
    "(?:[lmnrw]|rl)?"
    "(?:[b-df-hk-np-tv-z]|[cgpst]h|tch|ck|ght|[bcfpsx]t|s[kmp]|bb|dd|ff|gg|pp|ss|tt|zz|g[mn]|[dfgnpx]th)s?"
)
_SAYABLE = re.compile(f"(?:{_ONSET})?[aeiouy](?:[a-z]*[aeiouy])?(?:{_CODA})?")
# Hardly a short word ends as CEO, USA, HIV and UK do.
_ODD_ENDING = re.compile(
    "(?!(?:[dgnst]o|[htw]a|hi|[mp]a|[tz]oo|who|two|ago|ego|pro|you|flu|[pst]ea|via|era|spa|ski)$)"
    ".?.[aiouv]|[aeiu]k"
)
_PLURAL = re.compile("'?s$")

_WRITTEN_WORD = re.compile(r"[^\W\d_](?:\._?[^\W\d_]\b)+|[^\W\d_]+")
_HYPHENATED = re.compile(r"\b[^\W\d_]+(?:[-‐‑][^\W\d_]+)+")
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*(?: (?:thousand|[mb]illion|trillion))?|\b[a-z]+ty-[a-z]+")
_GROUPS = re.compile(r"(?<![\d$£€.,])\d+(?:[-‐‑– ()]{1,2}\d+)*(?![\d%]|[.,]\d)")
_LABEL = re.compile(
    r"(?:\b(?:call|dial|text|phone|fax|number|no|extension|ext|code|pin|zip|id|account|card|order|room|flight|"
    r"route|highway|gate|suite|apartment|box|model|form|ending in)(?: is| was| on| at)?\W*|#|[a-z]-?)$"
)


class _Side:
    """One text's words, and what its capitals, hyphens and figures show. Few texts are ever asked."""

    def __init__(self, words: Sequence[str], text: str) -> None:
        self.words, self.text = words, text

    @cached_property
    def written(self) -> list[str]:
        return _WRITTEN_WORD.findall(self.text)

    @cached_property
    def acronyms(self) -> set[tuple[str, str]]:
        """Each with the word before it, and with "" if the text never has it as an ordinary word."""
        shouts, found, ordinary = self.text.isupper() and len(self.written) > 1, set(), set()
        for before, word in pairwise(["^", *self.written]):
            letters = word.replace(".", "").replace("_", "").lower()
            if "." in word or (word.removesuffix("s").isupper() and len(word.removesuffix("s")) > 1 > shouts):
                found.add((english(before)[-1] if english(before) else "^", letters))
            else:
                ordinary.add(letters)
        return found | {("", word) for _, word in found if word not in ordinary}

    @cached_property
    def a_and_i_are_words(self) -> bool:
        """The letters of an acronym share a case."""
        return not {("a", "I"), ("I", "a")}.isdisjoint(pairwise(self.written))

    @cached_property
    def hyphenated(self) -> set[tuple[str, str]]:
        return {pair for word in _HYPHENATED.findall(self.text) for pair in pairwise(english(word))}

    @cached_property
    def figures(self) -> set[str]:
        """The numbers that are written so as to be certainly one."""
        return {" ".join(english(figure)) for figure in _FIGURE.findall(self.text.lower())}

    @cached_property
    def codes(self) -> set[str]:
        """The figures that name and do not count. A short or round one needs a word such as `room`."""
        text, found = self.text.lower(), {re.sub(r"\D", "", m[0]) for m in TELEPHONE.finditer(self.text)}
        for match in _GROUPS.finditer(text):
            groups = re.findall(r"\d+", match[0])
            digits, labelled = "".join(groups), _LABEL.search(text, max(match.start() - 20, 0), match.start())
            is_round = all(group.endswith("00" if groups[1:] else "000") for group in groups)
            is_long = len(digits) >= (7 if groups[1:] else 5) and not is_round
            if len(digits) >= 3 and (labelled or is_long or digits[0] == "0"):
                found.add(digits)
        return found

    def is_spelt(self, i: int) -> bool:
        """Whether a word is said letter by letter."""
        word, before = self.words[i].removesuffix("'s"), self.words[i - 1] if i else "^"
        if len(word) == 1 or (len(word) < 7 and not _SAYABLE.fullmatch(word)) or _ODD_ENDING.fullmatch(word):
            return word.isascii() and word.isalpha()
        return ("", word) in self.acronyms or (before, word) in self.acronyms

    def may_close(self, span: slice, other: _Side, i: int) -> bool:
        """Whether several words are the same speech as the other side's one, which has their letters."""
        *firsts, last = parts = self.words[span]
        if set(parts) == {"a", "i"} and self.a_and_i_are_words:
            return False
        if len(_PLURAL.sub("", last)) < 2 and all(map(self.is_spelt, range(span.start, span.stop - 1))):
            if other.is_spelt(i):
                return True
            if all(len(part) == 1 for part in firsts):
                return False
        if all(pair in self.hyphenated for pair in pairwise(parts)):
            return not _is_other_word(firsts[0], other.words[i])
        return all(_is_compound(*pair) for pair in pairwise(parts))


def _is_other_word(first: str, closed: str) -> bool:
    """As resign is beside re-sign."""
    return first in ("re", "co", "un", "over", "mean") and _OTHER_WORD.match(closed) is not None


def _is_compound(first: str, last: str) -> bool:
    """Two words of content. A short last word is mostly chance, as in man age and car pet."""
    if first in _GRAMMAR or not (first.isalpha() and (len(first) > 2 or first in _PREFIXES)):
        return False
    if last in _PARTICLES or _VERB_AND_PARTICLE.fullmatch(first + last):
        return True
    if last in _GRAMMAR or _is_other_word(first, first + last):
        return False
    return len(last) > 3 or last in _SHORT_HEADS or (last == "end" and len(first) > 3)


def _closings(apart: _Side, within: slice, closed: _Side, among: slice) -> Iterator[tuple[slice, slice]]:
    """The spans of one side that the other writes as one word."""
    letters = " ".join(closed.words[among])
    for start in range(within.start, within.stop - 1):
        word = apart.words[start]
        for stop in range(start + 2, min(start + _MOST_PARTS, within.stop) + 1):
            if (word := word + apart.words[stop - 1]) not in letters:
                break
            for i in range(among.start, among.stop):
                if closed.words[i] == word and apart.may_close(slice(start, stop), closed, i):
                    yield slice(start, stop), slice(i, i + 1)


def _in_number(word: str) -> bool:
    return is_number(word) or word in ("oh", "o", "point", "double", "triple")


def _numbers(words: Sequence[str], within: slice) -> Iterator[slice]:
    """Each run of number words, with any `and` inside it."""
    if any(map(is_number, words[within])):
        shape = "".join("n" if _in_number(word) else "&" if word == "and" else " " for word in words[within])
        spans = {match.span() for pattern in ("n+", "n+(?:&n+)+") for match in re.finditer(pattern, shape)}
        yield from (slice(within.start + start, within.start + stop) for start, stop in sorted(spans))


def _groups(text: str) -> list[str]:
    """`double five oh twelve` is 55, 0 and 12. A comma only ends a number."""
    text = re.sub(r"\boh?\b", "0", to_digits(text).replace(",", ""))
    return re.sub(r"(double|triple) (\d)\b", lambda m: m[2] * (2 if m[1] == "double" else 3), text).split()


def _same_number(a: _Side, span_a: slice, b: _Side, span_b: slice) -> bool:
    """Whether b reads a's code, or runs a's numbers together only for want of punctuation."""
    ours, theirs = " ".join(a.words[span_a]), " ".join(b.words[span_b])
    digits = "".join(_groups(ours))
    for groups in map(_groups, {theirs, theirs.replace("hundred", "hundred ,", 1)}):  # 805, or 800 and 5
        if digits == "".join(groups) and any(code in digits for code in a.codes):
            return max(map(len, groups)) <= 4 or digits in b.codes  # else it is read as one amount
    return " ".join(english(to_words(ours))) == theirs and theirs not in b.figures


def _stretches(
    said: Sequence[str], heard: Sequence[str], edits: Iterable[tuple[str, int, int]]
) -> list[list[int]]:
    """The start and stop, on both sides, of each run of errors together with the number words around it."""
    found: list[list[int]] = []
    for kind, i, j in edits:
        stop_i, stop_j = i + (kind != "insert"), j + (kind != "delete")
        if found and all(_in_number(said[k]) for k in range(found[-1][1], i)):
            found[-1][1::2] = stop_i, stop_j
            continue
        while i and j and _in_number(said[i - 1]):
            i, j = i - 1, j - 1
        found.append([i, stop_i, j, stop_j])
    for stretch in found:
        while stretch[1] < len(said) and _in_number(said[stretch[1]]):
            stretch[1::2] = stretch[1] + 1, stretch[3] + 1
    return found


def respell(
    said: Sequence[str],
    heard: Sequence[str],
    edits: Iterable[tuple[str, int, int]],
    reference: str,
    hypothesis: str,
) -> list[str]:
    """`heard`, with the words of `said` wherever `edits` between them are only of spelling."""
    a, b, result, done = _Side(said, reference), _Side(heard, hypothesis), list[str](), 0
    for i, stop_i, j, stop_j in _stretches(said, heard, edits):
        if i == stop_i or j == stop_j or not 2 < stop_i - i + stop_j - j <= _MOST_WORDS:
            continue
        ours, theirs = slice(i, stop_i), slice(j, stop_j)
        same = [*_closings(a, ours, b, theirs), *(pair[::-1] for pair in _closings(b, theirs, a, ours))]
        same += [
            (x, y)
            for x in _numbers(said, ours)
            for y in _numbers(heard, theirs)
            if said[x] != heard[y] and (_same_number(a, x, b, y) or _same_number(b, y, a, x))
        ]
        begun = len(result) + j - done
        for x, y in sorted(same, key=lambda pair: (pair[1].start, -pair[1].stop)):
            if y.start >= done:
                head, tail = [*result[begun:], *heard[max(j, done) : y.start]], heard[y.stop : stop_j]
                old, new = ([*head, *middle, *tail] for middle in (heard[y], said[x]))
                if Levenshtein.distance(said[ours], new) < Levenshtein.distance(said[ours], old):
                    result += [*heard[done : y.start], *said[x]]
                    done = y.stop
    return [*result, *heard[done:]]
