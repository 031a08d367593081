"""English numbers, from words to digits and back, in text of normalised words joined by spaces."""

import re
from decimal import Decimal
from functools import lru_cache

_UNITS = "zero one two three four five six seven eight nine".split()
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_NAMES = dict(zip([*range(20), *range(20, 100, 10)], _UNITS + _TEENS + _TENS, strict=True))
_VALUES = {word: value for value, word in _NAMES.items()}
_DIGITS = {word: str(_VALUES.get(word, 0)) for word in [*_UNITS, "oh", "o", "nought"]}
_IRREGULAR = {1: "first", 2: "second", 3: "third", 5: "fifth", 8: "eighth", 9: "ninth", 12: "twelfth"}

SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9, "trillion": 10**12}
NUMBER_WORDS = frozenset([*_VALUES, *SCALES])
NUMBER = r"(?:\d*\.)?\d+"
_MAX_DIGITS = 15  # anything longer is a code, and is read digit by digit
_AMOUNT = re.compile(r"(?:\d{0,9}\.)?\d{1,9}")
_WRITTEN = re.compile(rf"(?<!\S){NUMBER}(?: {NUMBER})*(?!\S)")


def with_ending(words: str, ending: str) -> str:
    """Spelled-out `words` as an ordinal (`th`) or a plural (`s`)."""
    head, space, last = words.rpartition(" ")
    if ending == "th" and _VALUES.get(last) in _IRREGULAR:
        return head + space + _IRREGULAR[_VALUES[last]]
    return re.sub("y$", "ie", words) + ("es" if last + ending == "sixs" else ending)


def cardinal(value: int) -> str:
    if value in _NAMES:
        return _NAMES[value]
    if value < 100:
        return f"{_NAMES[value - value % 10]} {_NAMES[value % 10]}"
    name = next(name for name in reversed(SCALES) if SCALES[name] <= value)
    count, rest = divmod(value, SCALES[name])
    return f"{cardinal(count)} {name}" + (f" {cardinal(rest)}" if rest else "")


def _one_by_one(digits: str) -> str:
    return " ".join(_UNITS[int(digit)] for digit in digits)


@lru_cache(1 << 14)
def spell(number: str) -> str:
    """The one reading that stands for all the ways to say a number."""
    whole, _, fraction = number.partition(".")
    if len(whole) > _MAX_DIGITS or (len(whole) > 1 and whole[0] == "0"):
        return _one_by_one(whole) + (f" point {_one_by_one(fraction)}" if fraction else "")
    value = int(whole or 0)
    if fraction:
        return (f"{cardinal(value)} " if value else "") + f"point {_one_by_one(fraction)}"
    for name in ("trillion", "billion", "million"):
        if value >= SCALES[name] and value * 1000 % SCALES[name] == 0:
            count = Decimal(value) / SCALES[name]
            return f"{spell(str(count))} {name}"
    century, year = divmod(value, 100)
    # Read as a year, 1230 would pass for the time 12:30.
    if 10 <= century <= 20 and value % 1000 >= 10 and (century > 12 or year >= 60):
        rest = cardinal(year) if year >= 10 else f"oh {_UNITS[year]}" if year else "hundred"
        return f"{cardinal(century)} {rest}"
    return cardinal(value)


def to_words(text: str, keep_apart: bool = False) -> str:
    """Spell each number. With `keep_apart`, one that would run into the last (20 5) stays in digits."""

    def spell_run(run: re.Match[str]) -> str:
        parts: list[str] = []
        for number in run[0].split():
            words = spell(number)
            parts.append(number if keep_apart and parts and _run_together(parts[-1], words) else words)
        return " ".join(parts)

    return _WRITTEN.sub(spell_run, text)


def _run_together(first: str, second: str) -> bool:
    return to_digits(f"{first} {second}") != f"{to_digits(first)} {to_digits(second)}"


def to_digits(text: str) -> str:
    """Write each longest number in digits: `one hundred and two hundred` is `100 and 200`."""
    words, written, i = [*text.split(), "", "", "", ""], [], 0  # the blanks allow looking ahead
    while word := words[i]:
        may_start = word in _VALUES or word in ("point", "nought") or words[i + 1] in SCALES
        if may_start and (found := _number(words, i)):
            word, i = found
        else:
            i += 1
        written.append(word)
    return " ".join(written)


def _number(words: list[str], i: int) -> tuple[str, int] | None:
    """The number that starts at `i`, fraction included, and where it ends."""
    if "." in words[i] and _AMOUNT.fullmatch(words[i]):
        number, end = words[i], i + 1
    else:
        whole = _whole(words, i)
        value, end = whole or (0, i + (words[i] == "nought"))
        fraction, end = _fraction(words, end)
        if not fraction:
            return (str(value), end) if whole else None
        number = f"{value}.{fraction}"
    if words[end] in SCALES:
        return f"{(Decimal(number) * SCALES[words[end]]).normalize():f}", end + 1
    return number, end


def _fraction(words: list[str], i: int) -> tuple[str, int]:
    """The digits of `point one four` or `point fourteen`."""
    if words[i] != "point":
        return "", i
    if _VALUES.get(words[i + 1], 0) >= 10 and (found := _whole(words, i + 1, below=100)):
        return str(found[0]), found[1]
    end = i + 1
    while words[end] in _DIGITS:
        end += 1
    digits = "".join(_DIGITS[word] for word in words[i + 1 : end])
    return digits, end if digits else i


def _whole(words: list[str], i: int, below: int = 10**_MAX_DIGITS) -> tuple[int, int] | None:
    """The longest whole number under `below` that starts at `i`, and where it ends."""
    word, i = words[i], i + 1
    if word in _VALUES:
        value = _VALUES[word]
        if value >= 20 and 0 < _VALUES.get(words[i], 0) < 10:
            value, i = value + _VALUES[words[i]], i + 1
    elif words[i] in SCALES and (word == "a" or re.fullmatch(r"[1-9]\d{0,3}", word)):
        value = 1 if word == "a" else int(word)
    else:
        return None
    for name, scale in SCALES.items():
        if words[i] == name and 0 < value * scale < below:
            value, i = value * scale, i + 1
            rest, end = _whole(words, i + (words[i] == "and"), scale) or (0, i)
            # A scale word after the rest shows that it begins the next number.
            if 0 < rest < scale and (words[end] not in SCALES or scale == 100 < SCALES[words[end]]):
                value, i = value + rest, end
    return value, i
