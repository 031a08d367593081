"""English figures and symbols in the order they are said: `$ 5.50` is `5 dollars 50 cents`.

The text is the standard normaliser's words, joined by spaces. Numbers stay in digits.
"""

import re
from collections.abc import Callable

from earwitness.text.numbers import NUMBER, SCALES, cardinal, spell, with_ending

Rule = tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]


def table(text: str) -> dict[str, str]:
    """`a b c, d e` is {"a": "b c", "d": "e"}."""
    return dict(entry.strip().split(" ", 1) for entry in text.split(","))


def rule(pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> Rule:
    """A replacement of whole words. A match takes in the space before them, which `re` finds quickly."""
    spaced = f" {replacement}" if isinstance(replacement, str) else lambda match: f" {replacement(match)}"
    return re.compile(rf" (?:{pattern})(?!\S)"), spaced


def rewrite(text: str, rules: list[Rule]) -> str:
    text = f" {text}"
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return text[1:]


_CURRENCIES = table("$ dollar, £ pound, € euro, ¥ yen, ₹ rupee, ₩ won, ₽ ruble, ¢ cent")
_SMALL_CHANGE = table("dollar cent, euro cent, pound penny")
_MONEY_SCALES = table("k thousand, m million, mm million, mn million, b billion, bn billion, tn trillion")
# One-letter units (m, g, s) and `in` mean too many other things.
_UNITS = table(
    """mm millimeter, cm centimeter, km kilometer, ft foot, mi mile, yd yard, mg milligram, kg kilogram,
    lb pound, lbs pound, oz ounce, ml milliliter, ms millisecond, sec second, secs second, min minute,
    mins minute, hr hour, hrs hour, mph mile per hour, kph kilometer per hour, hz hertz, khz kilohertz,
    mhz megahertz, ghz gigahertz, kb kilobyte, mb megabyte, gb gigabyte, tb terabyte, kw kilowatt,
    mw megawatt, db decibel, ° degree"""
)
_PLURALS = table(
    """foot feet, penny pence, yen yen, won won, hertz hertz, kilohertz kilohertz, megahertz megahertz,
    gigahertz gigahertz"""
)
_SYMBOLS = table("% percent, & and, + plus, @ at, = equals, × times, ± plus or minus, ÷ divided by")
_SIGN, _SCALE = f"[{''.join(_CURRENCIES)}]", "|".join(SCALES)
_FIGURES = re.compile(f"[0-9¼½¾{''.join(_SYMBOLS)}]")


def _quantity(article: str | None, amount: str, unit: str) -> str:
    """After `a` the unit is singular, as in `a 5 dollar bill`."""
    noun, space, rest = unit.partition(" ")
    if not article and amount != "1":
        noun = _PLURALS.get(noun, noun + "s")
    return f"{article or ''}{amount} {noun}{space}{rest}"


def _money(match: re.Match[str]) -> str:
    article, amount, scale = match["article"], match["amount"], match["scale"]
    currency = _CURRENCIES[match["sign"]]
    if scale:
        return _quantity(article, f"{amount} {_MONEY_SCALES.get(scale, scale)}", currency)
    whole, _, fraction = amount.partition(".")
    if len(fraction) != 2 or currency not in _SMALL_CHANGE:
        return _quantity(article, amount, currency)
    change = _quantity(article, str(int(fraction)), _SMALL_CHANGE[currency])
    if fraction == "00":
        return _quantity(article, whole or "0", currency)
    if not whole.strip("0"):
        return change
    return f"{_quantity(article, whole, currency)} {change.removeprefix(article or '')}"


def _fraction(match: re.Match[str]) -> str:
    whole, above, below = match[1], int(match[2]), int(match[3])
    if above >= below:
        return match[0][1:]
    part = {2: "half", 4: "quarter"}.get(below) or with_ending(cardinal(below), "th")
    count = "a" if whole and above == 1 else above
    return f"{whole + 'and ' if whole else ''}{count} {part}{'s' * (above > 1)}"


def _clock(match: re.Match[str]) -> str:
    hour, minutes = int(match[1]), int(match[2])
    return f"{hour} {minutes}" if minutes >= 10 else f"{hour} oh {minutes}" if minutes else str(hour)


_AMOUNT = rf"(?P<amount>{NUMBER})(?: (?P<scale>{_SCALE}|{'|'.join(_MONEY_SCALES)}))?"
_NAMED_SIGN = rf"(?P<dollar>\$)|(?P<pound>£)|(?P<euro>€)|{_SIGN}"
_NAMED_AGAIN = "(?(dollar) dollars|(?(pound) pounds|(?(euro) euros)))"  # as in $5 dollars
_RULES: list[Rule] = [
    (re.compile(rf"({_SIGN}) -(?=[\d.])"), r"- \1 "),
    (re.compile(r"(?<!\S)-(?: (?=\S)|(?=[\d.]))"), "minus "),
    (re.compile("[¼½¾]"), lambda m: {"¼": " 1/4", "½": " 1/2", "¾": " 3/4"}[m[0]]),
    rule(r"(\d+)(?:st|nd|rd|th)", lambda m: with_ending(spell(m[1]), "th")),
    rule(r"(\d+0)'?s", lambda m: with_ending(spell(m[1]), "s")),
    (re.compile(r"(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)|  +"), " "),  # 5mm, q3
    rule(rf"(?P<article>an? )?(?P<sign>{_NAMED_SIGN}) {_AMOUNT}(?:{_NAMED_AGAIN})?", _money),
    rule(rf"(?P<article>an? )?{_AMOUNT} (?P<sign>{_SIGN})", _money),
    rule(rf"({NUMBER}) bn", r"\1 billion"),
    rule(r"° ([cf])", lambda m: "° celsius" if m[1] == "c" else "° fahrenheit"),
    rule(rf"(an? )?({NUMBER}) ({'|'.join(_UNITS)})", lambda m: _quantity(m[1], m[2], _UNITS[m[3]])),
    rule(r"([01]?\d|2[0-4])(?::|\.(?=\d\d [ap]m\b))([0-5]\d)", _clock),
    rule(r"(\d+ )?([1-9])/([2-9]|10)", _fraction),
    (re.compile(r"(?<=\d)[/:](?=\d)"), " "),  # 24/7
    rule(r"#(?= \d)", "number"),
    rule(f"([{''.join(_SYMBOLS)}])", lambda m: _SYMBOLS[m[1]]),
]


_FIGURE = r"\d+(?:[.,]\d+)*"
_JOINED: list[Rule] = [
    (re.compile(rf"({_SIGN})({_FIGURE})[-–]\1?(?=\d)"), r"\2 to \1"),
    (re.compile(rf"(\d%?)[-–](?={_FIGURE} ?%)"), r"\1 to "),
    (re.compile(r"km/h\b", re.IGNORECASE), "kph"),
]
_JOINS = re.compile(rf"[-–/](?:[\dhH]|{_SIGN})")
TELEPHONE = re.compile(
    rf"""(?<![\w.,-])(?<!{_SIGN}) (?:
        (?:1[-.])? (?: \(\d{{3}}\)\ ? | \d{{3}}[-.] ) \d{{2,3}} [-.] \d{{4}}
      | (?!\d\d0-[1-9]\d\d0) \d{{3}}-\d{{4}}  # two round numbers are a range
      | (?: (?<=\+)\d{{1,3}}[-\ ]\d{{1,4}} | 0[1-9]\d{{1,3}} ) (?: [-\ ]\d{{3,6}} ){{1,3}}
    ) (?![\w%]|[-.,]\d)""",
    re.VERBOSE,
)
_LONG_FIGURE = re.compile("[0-9][-. ][0-9]{3}")


def unjoin(text: str) -> str:
    """Open the telephone numbers, ranges and units of raw text, while its hyphens and slashes show them."""
    if _LONG_FIGURE.search(text):
        text = TELEPHONE.sub(lambda number: " ".join(filter(str.isdecimal, number[0])), text)
    return rewrite(text, _JOINED) if _JOINS.search(text) else text


def as_said(text: str) -> str:
    return rewrite(text, _RULES) if _FIGURES.search(text) else text
