"""Word error rates of every recogniser in a corpus: python a3_levenshtein.py > asrDiscussion.txt

Section 3.1 of the handout. r is the reference, of n words, and h the hypothesis, of m words.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import inf

import numpy as np

from earwitness.commands import cli, levenshtein
from earwitness.corpus.layout import default_root
from earwitness.errors import InputError

dataDir = default_root()

MAX_CELLS = 32_000**2  # over three hours of speech in one line; the table takes two bytes a cell

Error = tuple[str | None, str | None]  # (said, heard). An insertion has no said, and a deletion no heard.


def table(r: Sequence[str], h: Sequence[str]) -> np.ndarray:
    """The (n + 1, m + 1) edit-distance table, with each cell kept as a saving.

    The distance from r[:i] to h[:j] is usually written

        R[i, j] = min(R[i-1, j-1] + (0 if the words match, else 1),  R[i-1, j] + 1,  R[i, j-1] + 1)

    Deleting and inserting every word would cost i + j. What is saved on that, S[i, j] = i + j - R[i, j], is

        S[i, j] = max(S[i-1, j-1] + (2 if the words match, else 1),  S[i-1, j],      S[i, j-1])

    The last term is now a running maximum along the row, so numpy can fill a whole row at once.

    >>> S = table("who is there".split(), "is there".split())
    >>> np.add(*np.indices(S.shape)) - S  # R
    array([[0, 1, 2],
           [1, 1, 2],
           [2, 1, 2],
           [3, 2, 1]])
    """
    n, m = len(r), len(h)
    if n * m > MAX_CELLS:
        raise InputError(f"{n:,} x {m:,} words is too large a table; split the line, or use `earwitness wer`")
    numbers: dict[str, int] = {}  # numbers compare faster than words
    said, heard = (
        np.array([numbers.setdefault(w, len(numbers)) for w in words], np.int32) for words in (r, h)
    )

    S = np.zeros((n + 1, m + 1), np.uint16)
    np.equal(said[:, None], heard, out=S[1:, 1:])
    S[1:, 1:] += 1  # each cell starts as what its diagonal step saves: 2 or 1
    above = S[0, 1:]
    for diagonal, row in zip(S[:-1, :-1], S[1:, 1:], strict=True):
        row += diagonal  # a match or a substitution
        np.maximum(row, above, out=row)  # or a deletion
        above = np.maximum.accumulate(row, out=row)  # or an insertion
    return S


def backtrace(S: np.ndarray, r: Sequence[str], h: Sequence[str]) -> list[Error]:
    """The errors along a cheapest path through the table, in the order of the words.

    The path is traced from the last cell. Where steps tie, it takes a match, then a substitution, then
    a deletion, then an insertion.

    >>> r, h = "recognize speech".split(), "not recognize".split()
    >>> backtrace(table(r, h), r, h)
    [('recognize', 'not'), ('speech', 'recognize')]
    """
    errors: list[Error] = []
    i, j = len(r), len(h)
    while i or j:
        if i and j and r[i - 1] == h[j - 1]:  # no step is ever cheaper than a match
            i, j = i - 1, j - 1
        elif i and j and S[i, j] == S[i - 1, j - 1] + 1:
            i, j = i - 1, j - 1
            errors.append((r[i], h[j]))
        elif i and S[i, j] == S[i - 1, j]:
            i -= 1
            errors.append((r[i], None))
        else:
            j -= 1
            errors.append((None, h[j]))
    return errors[::-1]


@lru_cache(1)  # the report asks for a line's counts, and then for its errors
def align(r: tuple[str, ...], h: tuple[str, ...]) -> tuple[Error, ...]:
    return tuple(backtrace(table(r, h), r, h))


def Levenshtein(r: Sequence[str], h: Sequence[str]) -> list[float]:
    """[WER, substitutions, insertions, deletions] of hypothesis `h` against reference `r`, at unit costs.

    >>> Levenshtein("who is there".split(), "is there".split())
    [0.3333333333333333, 0, 0, 1]
    >>> Levenshtein([], "who is there".split())
    [inf, 0, 3, 0]
    """
    errors = align(tuple(r), tuple(h))
    insertions = sum(said is None for said, _ in errors)
    deletions = sum(heard is None for _, heard in errors)
    wer = len(errors) / len(r) if len(r) else inf if errors else 0.0
    return [wer, len(errors) - insertions - deletions, insertions, deletions]


def main(argv: Sequence[str] | None = None) -> None:
    """Print `<speaker> <system> <i> <WER> S:<n>, I:<n>, D:<n>` for each line, then the findings."""
    cli.run(lambda: levenshtein.main(argv, dataDir, Levenshtein, align))


if __name__ == "__main__":
    main()
