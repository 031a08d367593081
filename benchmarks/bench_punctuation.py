"""`punctuation restore` against a distilbert classifier. The model has the size that a million words give."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import SHARED, Row, scratch, time_command, time_function
from benchmarks.peers import punctuation_pipeline as peer
from earwitness.files import read_lines
from earwitness.punctuation import learning, network
from earwitness.punctuation.examples import read_examples
from earwitness.punctuation.features import Vocabulary
from earwitness.punctuation.model import Punctuator
from earwitness.punctuation.tokens import words_of


def rows(size: str) -> Iterator[Row]:
    examples, style, _ = read_examples(words_of(read_lines(SHARED / "text/earnings22.txt")), "")
    vocabulary, units = Vocabulary.of(examples.keys), learning.plan(len(examples.keys)).units
    shapes, rng = [(vocabulary.size, units), *network.shapes(units)], np.random.default_rng(0)
    table, *weights = (rng.normal(0, 0.1, shape).astype(np.float32) for shape in shapes)
    model = Punctuator(network.Tagger(vocabulary, table, weights), style)
    count = {"small": 200, "usual": 10_000, "large": 1_000_000}[size]
    text, name, compared = " ".join(examples.keys[-count:]), f"{count:,} words", size != "large"
    theirs = time_function(lambda p=peer.load(): peer.restore(p, text)) if compared else None  # noqa: B008
    yield Row("`Punctuator.restore`", name, time_function(lambda: model.restore(text)), "distilbert", theirs)
    with scratch() as folder:
        model.save(marks := Path(folder, "marks.npz"))
        (path := Path(folder, "text.txt")).write_text(text, "utf-8")
        ours = time_command(["-m", "earwitness", "punctuation", "restore", marks, path])
        theirs = time_command([peer.__file__, path]) if compared else None
        yield Row("`punctuation restore` command", name, ours, "distilbert", theirs)
