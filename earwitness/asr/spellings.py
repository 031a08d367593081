"""How a recogniser writes words, which may not be how the text does: `o` for `oh`, `why` for `y`.

They play the part of a pronunciation dictionary. A file has `<word> <share> <letters>` lines.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from earwitness.errors import InputError, note
from earwitness.files import read_lines
from earwitness.scoring.alignment import align

Spellings = Mapping[str, Mapping[str, float]]  # word -> how the recogniser writes it -> how often, of 1

LEAST = 2  # a spelling seen less often is a slip, not a habit
HOMOPHONE_SHARE = 0.3  # against 1 for the word's own spelling
# The English names of letters and digits. No sound tells them from these words, so the language model must.
_HOMOPHONES = """b be bee, c see sea, d dee, e ee, f ef, g gee, h aitch, i eye, j jay, k kay, l el, m em,
    n en, o oh owe, p pea pee, q cue queue, r are ar, s es, t tea tee, u you, v vee, x ex, y why wy,
    z zee zed, one won, two to too, four for, eight ate"""


def english_homophones() -> Spellings:
    groups = [group.split() for group in _HOMOPHONES.split(",")]
    return {word: dict.fromkeys(group, HOMOPHONE_SHARE) | {word: 1} for group in groups for word in group}


def learn_spellings(pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> Spellings:
    """From (what was said, what the recogniser wrote without a language model), both as words."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for said, written in pairs:
        for word, letters in zip(said, _shared_out(said, " ".join(written)), strict=True):
            counts[word][letters] += 1
    spellings = {}
    for word, seen in sorted(counts.items()):
        habits = {letters: count for letters, count in seen.most_common() if letters and count >= LEAST}
        habits[word] = seen[word] + 1  # its own spelling is always possible
        if len(habits) > 1:
            spellings[word] = {letters: count / sum(habits.values()) for letters, count in habits.items()}
    return spellings


def _shared_out(words: Sequence[str], written: str) -> list[str]:
    """The letters of `written` that align with each word."""
    text, shares, current = " ".join(words), [""] * len(words), 0
    owners = list(accumulate(letter == " " for letter in text))
    for i, j in align(text, written).pairs() if words else ():
        current = current if i is None else owners[i]
        shares[current] += "" if j is None else written[j].strip()
    return shares


def spellings_text(spellings: Spellings) -> str:
    return "".join(
        f"{word} {share:.3g} {letters}\n"
        for word, ways in spellings.items()
        for letters, share in ways.items()
    )


def read_spellings(path: str | Path) -> Spellings:
    spellings: dict[str, dict[str, float]] = defaultdict(dict)
    for number, line in enumerate(read_lines(path), 1):
        if fields := line.lower().split():
            try:
                if len(fields) < 3 or not 0 < (share := float(fields[1])) <= 1:
                    raise ValueError
            except ValueError:
                raise InputError(
                    f"{path}:{number}: not a spelling; write a word, a share above 0 and at most 1, "
                    "and letters, as in: oh 0.6 o"
                ) from None
            spellings[fields[0]]["".join(fields[2:])] = share
    if not spellings:
        note(f"{path}: holds no spellings")
    return dict(spellings)
