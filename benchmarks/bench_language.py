"""Training a trigram, against KenLM; and loading it.

LMPLZ names the `lmplz` that cmake builds from kenlm's source package. It is given the text as we clean it.
"""

import os
import random
import sys
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import kenlm

from benchmarks.harness import SHARED, Row, scratch, time_command, time_function
from earwitness.files import read_lines
from earwitness.language.arpa import read_arpa, write_arpa
from earwitness.language.lookup import automaton
from earwitness.language.modelling import clean_text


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
    lines = text(size)
    words = f"{sum(len(line.split()) for line in lines):,} words"
    with scratch() as folder:
        source, clean, model, packed = (Path(folder, name) for name in ("a.txt", "b.txt", "m.arpa", "m.npz"))
        source.write_text("\n".join(lines), "utf-8")
        clean.write_text("\n".join(clean_text(source)) + "\n", "utf-8")
        peer = None
        if lmplz := os.environ.get("LMPLZ"):  # it is slower with more memory than it needs
            flags = ["-o", 3, "--discount_fallback", "-T", folder, "--text", clean, "--arpa", model, "-S"]
            tries = (time_command([*flags, memory], python=lmplz) for memory in ("100M", "500M"))
            peer = min(tries, key=lambda timing: timing.seconds)
        train = ["-m", "earwitness", "lm", "train", "--force", "-o", model]
        yield Row("`lm train --raw` command", words, time_command([*train, clean, "--raw"]), "lmplz", peer)
        ours = time_command([*train, source])
        yield Row(
            "`lm train` command", words, ours, "lmplz", peer, "ours also cleans the text and spells figures"
        )
        write_arpa(packed, read_arpa(model))
        for path in (model, packed):
            ours = time_function(lambda path=path: automaton(read_arpa(path)))
            theirs = time_function(lambda: kenlm.Model(str(model))) if path == model else None
            yield Row(
                f"loading {path.suffix}",
                f"{words}, {path.stat().st_size / 1e6:.0f} MB",
                ours,
                "KenLM",
                theirs,
            )
