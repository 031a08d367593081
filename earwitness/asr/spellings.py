"""How a recogniser writes words, which may not be how the text does: `o` for `oh`, `why` for `y`.

They are learnt from its transcripts, or follow from a pronunciation dictionary.
A file has `<word> <share> <letters>` lines.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from earwitness.errors import InputError, note
from earwitness.files import read_lines
from earwitness.language.lexicon import Lexicon, Pronunciation
from earwitness.scoring.alignment import align

Spellings = Mapping[str, Mapping[str, float]]  # word -> how the recogniser writes it -> its share, up to 1

LEAST = 2  # a spelling seen less often is a slip, not a habit
# A homophone's share, against 1 for the word's own spelling. Where the language model has both words,
# the recogniser's choice between them is mostly right, and only a strong context should overrule it.
UNLISTED_SHARE, LISTED_SHARE = 0.3, 0.03


def with_homophones(spellings: Spellings, lexicon: Lexicon, words: Iterable[str]) -> Spellings:
    """Let each of a language model's `words` be written as any that sounds the same. Learnt shares stay."""
    sounded = {word: lexicon[word] for word in map(str.lower, words) if word in lexicon}
    if not sounded:
        note("the lexicon has none of the language model's words, so it changes nothing")
    alike: dict[Pronunciation, list[str]] = {sounds: [] for ways in sounded.values() for sounds in ways}
    for word, ways in lexicon.items():
        for sounds in ways:
            if sounds in alike:
                alike[sounds].append(word)
    merged = dict(spellings)
    for word, ways in sounded.items():
        shares = {
            other: (LISTED_SHARE if other in sounded else UNLISTED_SHARE) * ways[sounds] / max(ways.values())
            for sounds in sorted(ways, key=ways.__getitem__)
            for other in alike[sounds]
        }
        if len(shares) > 1:
            merged[word] = {**shares, word: 1, **spellings.get(word, {})}
    return merged


def learn_spellings(pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> Spellings:
    """From (what was said, what the recogniser wrote without a language model), both as words.

    A word's usual spelling has a share of 1, as do words with no other, so a varied word is not penalised.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for said, written in pairs:
        for word, letters in zip(said, _shared_out(said, " ".join(written)), strict=True):
            counts[word][letters] += 1
    spellings = {}
    for word, seen in sorted(counts.items()):
        habits = {letters: count for letters, count in seen.most_common() if letters and count >= LEAST}
        habits[word] = seen[word] + 1  # its own spelling is always possible
        if len(habits) > 1:
            spellings[word] = {letters: count / max(habits.values()) for letters, count in habits.items()}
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
