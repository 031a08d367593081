"""Training a trigram, against nltk.lm; and measuring its perplexity."""

import random
import sys
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from benchmarks.harness import SHARED, Row, scratch, time_command, time_function
from benchmarks.peers import lm_nltk
from earwitness.files import read_lines
from earwitness.language.kneser_ney import train


def million_words() -> list[str]:
    if (path := SHARED / "text/earnings22.txt").exists():
        return list(read_lines(path))
    print(f"{path} is missing, so the text is synthetic", file=sys.stderr)
    rng = random.Random(0)
    words = ["".join(rng.choices("aeiukmnrst", k=rng.randint(2, 9))) for _ in range(20_000)]
    weights = list(accumulate(rank**-1.2 for rank in range(1, len(words) + 1)))
    return [" ".join(rng.choices(words, cum_weights=weights, k=20)) for _ in range(50_000)]


def text(size: str) -> list[str]:
    """The large text adds nine copies with each line's words shuffled, so that its n-grams are new."""
    lines, rng = million_words(), random.Random(0)
    if size != "large":
        return lines[:: 10 if size == "small" else 1]
    return lines + [" ".join(rng.sample(words, len(words))) for words in map(str.split, lines * 9)]


def rows(size: str) -> Iterator[Row]:
    lines, with_peer = text(size), size != "large"  # there nltk needs minutes
    sentences = [list(map(sys.intern, line.lower().split())) for line in lines]
    words = f"{sum(map(len, sentences)):,} words"
    ours = time_function(lambda: train(sentences, 3))
    peer = time_function(lambda: lm_nltk.fit(sentences)) if with_peer else None
    yield Row("`kneser_ney.train`, order 3", words, ours, "nltk.lm", peer)
    with scratch() as folder:
        source, model = Path(folder, "text.txt"), Path(folder, "model.arpa")
        source.write_text("\n".join(lines), "utf-8")
        ours = time_command(["-m", "earwitness", "lm", "train", source, "-o", model])
        peer = time_command([lm_nltk.__file__, source]) if with_peer else None
        remark = "nltk neither cleans the text nor writes a file" * with_peer
        yield Row("`lm train` command", words, ours, "nltk.lm", peer, remark)
        ours = time_command(["-m", "earwitness", "lm", "perplexity", model, source])
        yield Row("`lm perplexity` command", f"{words}, a {model.stat().st_size / 1e6:.0f} MB model", ours)
