"""The English normaliser: every way to write or say the same thing becomes one spoken form."""

import re

from breame.data.spelling_constants import BRITISH_ENGLISH_SPELLINGS

from earwitness.text import standard
from earwitness.text.numbers import NUMBER_WORDS, SCALES, cardinal, to_digits, to_words, with_ending
from earwitness.text.written import as_said, rewrite, rule, table, unjoin

_standard, _as_written = standard.for_language(None), standard.for_language(None, keep_letters=True)

# breame's list pairs these with other words; it lacks the second set.
_NOT_SPELLINGS = """analyses catalyses paralyses psychoanalyses groyne groynes philtre philtres pummelled
    pummelling snowploughs tonne tonnes tranquilly""".split()
_SPELLINGS = {
    **{british: word for british, word in BRITISH_ENGLISH_SPELLINGS.items() if british not in _NOT_SPELLINGS},
    **table(
        """cheque check, cheques checks, kerb curb, kerbs curbs, gaol jail, oedema edema, adviser advisor,
        advisers advisors, acknowledgement acknowledgment, judgements judgments, speciality specialty"""
    ),
}
_WORDS = {
    **_SPELLINGS,
    **{f"{british}'s": f"{word}'s" for british, word in _SPELLINGS.items()},
    **table(
        """cannot can not, can't can not, won't will not, shan't shall not, let's let us, i'm i am,
        y'all you all, gonna going to, wanna want to, gotta got to, kinda kind of, sorta sort of,
        gimme give me, lemme let me, cuz because, mr mister, mrs missus, dr doctor, prof professor,
        jr junior, vs versus, etc et cetera, etcetera et cetera, ok okay, alright all right,
        anymore any more, anytime any time"""
    ),
}
_ISE = re.compile(r"(?<=[a-z]{3}(?:al|an|ar|at|en|er|et|ic|il|im|it|iv|on|or)i)s(?=(?:e[drs]?|ing|ations?)$)")
_PLAIN = standard.Memo(lambda word: _WORDS.get(word) or _ISE.sub("z", word))  # no list has every -ise
_FILLERS = frozenset("uh uhh uhm um umm er erm ah eh hm hmm mm mmm".split())
_ANSWERS = frozenset([("uh", "huh"), ("uh", "oh"), ("mm", "hmm"), ("mm", "hm"), ("um", "hum")])

_ELIDED = table("cause because, em them, til until")
_ELISION = re.compile(r"['’‘](?<!\w.)((?ai:cause|em|til))\b(?![^'’]{0,40}['’](?!\w))")  # not a quote
_PRONOUN = "he|she|it|that|there|here|what|who|where|when|why|how"
_ADVERB = "(?:(?:not|never|just|already|always|also|ever|[a-z]+ly) )?"
_PARTICIPLE = (
    "(?:[a-z]+[a-df-z]ed(?<!shed)(?<!embed)|[a-z]{2,}shed|agreed|been|begun|bought|broken|brought|built|chosen|done|"
    "driven|eaten|fallen|felt|forgotten|found|given|gone|got|gotten|grown|had|heard|held|kept|known|left|"
    "lost|made|meant|met|paid|said|seen|sent|shown|sold|spent|spoken|taken|thought|told|won|written)"
)
_ONLY_PERFECT = "been|got|gotten|had|become|come|happened|arrived|died|occurred|risen"
_OBJECT = "the|a|an|it|me|him|her|us|them|my|your|his|our|their"
_ENDINGS = table("n't not, 're are, 've have, 'll will")
# After a noun, 's may be a possessive, so only a pronoun's is opened. The next words tell has from is.
_CONTRACTIONS = [
    rule(r"(?!ain't)([a-z]+?)((?:n't|'re|'ve|'ll)+)", lambda m: _open(m[1], m[2])),
    rule(
        rf"({_PRONOUN})'s(?= {_ADVERB}(?:{_ONLY_PERFECT}|{_PARTICIPLE} (?:{_OBJECT}))(?!\S))",
        r"\1 has",
    ),
    rule(rf"({_PRONOUN})'s", r"\1 is"),
    rule(rf"(i|you|we|they|{_PRONOUN})'d(?= {_ADVERB}(?:better|{_PARTICIPLE})(?!\S))", r"\1 had"),
    rule("(where|when|why|how)'d", r"\1 did"),
    rule(rf"(i|you|we|they|{_PRONOUN})'d", r"\1 would"),
]

_MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"
_DAYS = {with_ending(cardinal(day), "th"): cardinal(day) for day in range(1, 32)}
_DAY = "|".join(_DAYS)
_BELOW_100 = sorted(NUMBER_WORDS - set(SCALES))
_SINGLE = "dollar|euro|pound|cent|half|third|quarter"
_CUES = frozenset(f"{_MONTH}|{_SINGLE}".split("|"))  # each of these rules needs one
_BEFORE_DIGITS = [
    rule(rf"({_MONTH}) ({_DAY})", lambda m: f"{m[1]} {_DAYS[m[2]]}"),
    rule(f"a ({_SINGLE})", r"one \1"),
    rule(rf"(\d+|{'|'.join(_BELOW_100)}) and one half", lambda m: f"{to_words(m[1])} point five"),
]
# On text whose numbers are all in digits.
_SAME_AMOUNT = [
    rule(r"(\d+) (?:o'clock|o clock)", r"\1"),
    rule(r"(\d+) ([ap]) m", r"\1 \2m"),
    rule("per cent", "percent"),
    rule(r"negative(?= [\d.])", "minus"),
    rule(rf"(\d+00) and(?= (?:{_DAY})(?!\S))", r"\1"),  # a hundred and first
    rule(r"(\d+ (?:dollar|euro)s?) (?:and )?(\d\d?) cents?", r"\1 \2"),
    rule(r"(\d+ pounds?) (?:and )?(\d\d?) (?:pence|penny|p)", r"\1 \2"),
    rule(r"(0\d+)", lambda m: " ".join(m[1])),
    rule(r"((?:oh |o |0 ){1,9})(\d)", lambda m: "oh " * m[1].count(" ") + m[2]),
    rule(r"((?:\d|oh) (?:\d|oh))((?: 0| o)+)", lambda m: m[1] + " oh" * m[2].count(" ")),
    rule(r"20 oh ([1-9])", r"200\1"),
]
_DIGIT = re.compile("[0-9]")

_BREAK = "\uffff"  # not a character, so no text has it; it passes for a word until the numbers are read
_NUMBER = "|".join(sorted(NUMBER_WORDS))
_PAUSE = re.compile(
    rf"""[-.,;:!?…–—()"“”]\W{{0,4}}(?=\d|(?ai:(?:and )?(?:{_NUMBER}|{_DAY}|point|oh|and a)\b))"""
)
_NUMBER_END = re.compile(rf"(?ai)(?:\d|\b(?:{_NUMBER}|point)) ?$")
_GROUPED = re.compile(
    rf"(?ai)(?<=sand|lion), (?:and |(?:(?:{'|'.join(_BELOW_100)})[- ]){{1,2}}(?:hundred|thousand))"
)


def _open(stem: str, endings: str) -> str:
    first, *others = re.findall("|".join(_ENDINGS), endings)
    return " ".join(
        [_WORDS.get(stem + first, f"{stem} {_ENDINGS[first]}"), *map(_ENDINGS.__getitem__, others)]
    )


def _mark_pause(pause: re.Match[str]) -> str:
    """Punctuation ends a number, but not in 3.5, twenty-five, or one thousand, two hundred."""
    text, start = pause.string, pause.start()
    inside = pause[0].strip() in ("-", "–") if text[start - 1 : start].isalpha() else " " not in pause[0]
    if inside or not _NUMBER_END.search(text, max(start - 12, 0), start) or _GROUPED.match(text, start):
        return pause[0]
    return f" {_BREAK} {pause[0]}"


def is_number(word: str) -> bool:
    return word in NUMBER_WORDS or word[-1:].isdecimal()


def _without_fillers(words: list[str]) -> list[str]:
    """Keeps `uh huh` and its kind, which are answers, and `mm` after a number, which is a unit."""
    return [
        word
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False)
        if word not in _FILLERS
        or (before, word) in _ANSWERS
        or (word, after) in _ANSWERS
        or (word == "mm" and is_number(before))
    ]


def spoken(text: str) -> list[str]:
    """The standard normaliser's words, with figures and symbols spelled out and all else as written."""
    return to_words(as_said(" ".join(_as_written(unjoin(text))))).split()


def english(text: str, drop_fillers: bool = False) -> list[str]:
    text = _ELISION.sub(lambda m: _ELIDED[m[1].lower()], unjoin(text))
    words = _standard(text)
    if not NUMBER_WORDS.isdisjoint(words):
        marked = _PAUSE.sub(_mark_pause, standard.strip_tags(text))
        words = _standard(marked) if _BREAK in marked else words
    if drop_fillers:
        words = _without_fillers(words)
    text = " ".join(map(_PLAIN.__getitem__, words))
    if "'" in text:
        text = rewrite(text, _CONTRACTIONS)
    text = as_said(text)
    if not _CUES.isdisjoint(words := text.split()):
        words = (text := rewrite(text, _BEFORE_DIGITS)).split()
    if _DIGIT.search(text) or not NUMBER_WORDS.isdisjoint(words):
        # A second pass of as_said, for a unit after a number in words: five km.
        text = rewrite(as_said(to_digits(text)), _SAME_AMOUNT)
        words = to_words(text.replace(f" {_BREAK}", ""), keep_apart=True).split()
    return [word for word in words if word != _BREAK] if _BREAK in text else words
