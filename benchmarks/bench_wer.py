"""Scoring against jiwer and werx, and the English normaliser against whisper-normalizer."""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import jiwer
import numpy as np
import werx
from whisper_normalizer.english import EnglishTextNormalizer

from a3_levenshtein import Levenshtein
from benchmarks.harness import SHARED, Row, scratch, time_command, time_function
from benchmarks.inputs import made_up_words
from earwitness.files import read_lines
from earwitness.scoring.evaluation import score
from earwitness.text.normalize import handout, normalizer
from earwitness.transcripts.formats import read_kaldi

Pairs = tuple[list[str], list[str]]


def made_up_pairs(count: int, length: int) -> Pairs:
    """References of about `length` words, and hypotheses with 9% substituted, 3% deleted and 3% inserted."""
    rng = np.random.default_rng(count)
    ends = (
        np.cumsum([0, *rng.integers(length // 2, length * 3 // 2 + 1, count)]) if count > 1 else [0, length]
    )
    said, wrong = made_up_words(ends[-1], 1), made_up_words(ends[-1], 2)
    heard = [
        word if draw > 0.15 else other if draw > 0.06 else "" if draw > 0.03 else f"{word} {other}"
        for word, other, draw in zip(said, wrong, rng.random(len(said)), strict=True)
    ]
    return tuple([" ".join(filter(None, side[a:b])) for a, b in pairwise(ends)] for side in (said, heard))


def real_calls() -> Pairs:
    sides = (read_kaldi(SHARED / "earnings21/calls" / name) for name in ("reference.txt", "Kaldi.txt"))
    return tuple([" ".join(handout(side[call])) for call in sorted(side)] for side in sides)


def functions(pairs: Pairs, size: str) -> Iterator[Row]:
    """jiwer changes no word by default, so `none` is like for like."""
    found, expected = score(*pairs, normalize="none"), jiwer.process_words(*pairs)
    ours = time_function(partial(score, *pairs, normalize="none"))
    remark = f"WER {found.wer:.4f} against {expected.wer:.4f}"
    if len(pairs[0]) > 100:
        remark += f"; werx, with no counts, {time_function(partial(werx.wer, *pairs)).seconds * 1000:.3g} ms"
    peer = time_function(partial(jiwer.process_words, *pairs))
    yield Row('`score(normalize="none")`', size, ours, "jiwer", peer, remark)
    yield Row("`score`", size, time_function(partial(score, *pairs)), "jiwer", peer, "ours also normalises")


def command(pairs: Pairs, size: str, layout: str = "lines", peer: bool = True) -> Row:
    with scratch() as folder:
        paths = [Path(folder, name) for name in ("reference.txt", "system.txt")]
        for path, texts in zip(paths, pairs, strict=True):
            ids = (f"s{i % 100}-{i} " * (layout == "kaldi") for i in range(len(texts)))
            path.write_text("".join(f"{name}{text}\n" for name, text in zip(ids, texts, strict=True)))
        ours = time_command(["-m", "earwitness", "wer", *paths, "--normalize", "none"])
        theirs = time_command(["benchmarks/peers/jiwer_wer.py", layout, *paths]) if peer else None
    return Row(f"`wer` command, {layout}", size, ours, "jiwer", theirs)


def double_loop(r: list[str], h: list[str]) -> int:
    """The textbook table in plain Python. It is spared the backtrace."""
    R = [list(range(len(h) + 1))] + [[i] + [0] * len(h) for i in range(1, len(r) + 1)]
    for i in range(1, len(r) + 1):
        for j in range(1, len(h) + 1):
            R[i][j] = min(R[i - 1][j - 1] + (r[i - 1] != h[j - 1]), R[i - 1][j] + 1, R[i][j - 1] + 1)
    return R[-1][-1]


def handout_function(length: int) -> Row:
    said, heard = (list(map(str.split, side)) for side in made_up_pairs(max(4, 4000 // length), length))
    ours, peer = (
        time_function(lambda f=f: list(map(f, said, heard, strict=True))) for f in (Levenshtein, double_loop)
    )
    return Row("`Levenshtein`", f"{len(said)} lines of about {length:,} words", ours, "a double loop", peer)


def english(lines: int) -> Row:
    texts = list(islice(read_lines(SHARED / "text/earnings22.txt"), lines))
    ours, peer = (
        time_function(lambda: list(map(rule, texts)), 1)  # noqa: B023 (once: a second pass would hit the memo)
        for rule in (normalizer("english"), EnglishTextNormalizer())
    )
    size = f"{sum(len(text.split()) for text in texts):,} words of Earnings-22"
    return Row("`english` normaliser", size, ours, "whisper-normalizer", peer)


def rows(size: str) -> Iterator[Row]:
    count = {"small": 200, "usual": 20_000, "large": 200_000}[size]
    pairs, words = made_up_pairs(count, 18), f"{count:,} sentences"
    yield handout_function({"small": 20, "usual": 200, "large": 2000}[size])
    yield from functions(pairs, words)
    yield from (command(pairs, words, layout) for layout in ("lines", "kaldi"))
    if size == "large":
        yield command((pairs[0] * 5, pairs[1] * 5), "1,000,000 sentences", "kaldi", peer=False)
        yield command(made_up_pairs(1, 100_000), "one pair of 100,000 words")
    if not SHARED.is_dir():
        return print("../shared is missing, so real text is left out", file=sys.stderr)
    if size == "usual":
        yield from functions(real_calls(), "11 whole calls")
        yield command(real_calls(), "11 whole calls")
        script = ["a3_levenshtein.py", "--source", SHARED / "earnings21/course"]
        yield Row("`a3_levenshtein.py`", "11 calls, 2 systems", time_command(script))
    yield english({"small": 60, "usual": 6000, "large": 60_000}[size])
