"""From texts to a punctuator, and to its score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from earwitness.corpus.references import Texts, describe, read_sentences
from earwitness.errors import InputError
from earwitness.punctuation.examples import Examples, Style, read_examples
from earwitness.punctuation.model import Punctuator, WordScorer
from earwitness.punctuation.scores import Detection, compare, overall_f1
from earwitness.punctuation.tokens import STOP, Token, words_of
from earwitness.transcripts.reading import PLAIN, TranscriptFile
from earwitness.workers import LOCAL, Workers

_LEAST_WORDS, _LEAST_SENTENCES, _LONGEST_SENTENCES = 500, 30, 200  # the last is a mean, in words
_HELD_OUT, _MOST_HELD_OUT = 0.04, 20_000  # a share of the words, and a number
_EAGERNESS, _SURE_MARKS = np.arange(-4, 9) / 4, 500  # what is tried; held-out marks that halve a doubt of it
_USUAL_EAGERNESS = 0.5  # F1 is highest where a mark is put at a probability of about F1 / 2


@dataclass(frozen=True)
class Learnt:
    punctuator: Punctuator
    words: int
    held_out_words: int
    held_out_f1: float


def _read(texts: Texts, format: str | None) -> tuple[Examples, Style, list[str]]:
    examples, style, written = read_examples(words_of(read_sentences(texts, format)), describe(texts))
    if not examples.marks.any():
        raise InputError(f"{describe(texts)}: has no punctuation; give ordinary text, with its marks")
    return examples, style, written


def train_punctuator(
    texts: Texts,
    *,
    base: str | None = None,
    seed: int = 0,
    format: str | None = None,
    workers: Workers = LOCAL,
) -> Learnt:
    """From scratch, or by fine-tuning the pretrained encoder `base`. The last words are held out."""
    examples, style, _ = _read(texts, format)
    words, sentences = len(examples.keys), int((examples.marks >= STOP).sum())
    if words < _LEAST_WORDS or sentences < max(_LEAST_SENTENCES, words / _LONGEST_SENTENCES):
        raise InputError(
            f"{describe(texts)}: {sentences:,} sentence ends in {words:,} words are too few to learn from; "
            f"give at least {_LEAST_WORDS} words, in {_LEAST_SENTENCES} sentences that all have their marks"
        )
    cut = words - min(int(_HELD_OUT * words), _MOST_HELD_OUT)
    if base:
        from earwitness.punctuation.encoder import fine_tune

        scorer: WordScorer = fine_tune(base, examples[:cut], seed, workers)
    else:
        from earwitness.punctuation.learning import train_tagger

        scorer = train_tagger(examples[:cut], seed, workers)
    model, held = Punctuator(scorer, style), examples[cut:]
    logits = np.concatenate(list(model.logits(held.keys)))

    def f1(eagerness: float) -> float:
        return overall_f1(held.marks, replace(model, eagerness=eagerness).choose(logits)[0])

    trust = (marks := (held.marks > 0).sum()) / (marks + _SURE_MARKS)
    eagerness = float(trust * max(_EAGERNESS, key=f1) + (1 - trust) * _USUAL_EAGERNESS)
    return Learnt(replace(model, eagerness=eagerness), cut, words - cut, f1(eagerness))


def score_punctuator(
    model: Punctuator | str | Path, texts: Texts, *, format: str | None = None, workers: Workers = LOCAL
) -> dict[str, Detection]:
    """Take the marks, capitals and line ends out of a text, restore it, and compare."""
    model = model if isinstance(model, Punctuator) else Punctuator.load(model)
    examples, _, written = _read(texts, format)
    model.check_script(examples.keys, describe(texts))
    marks, cases = model.choose(np.concatenate(list(model.logits(examples.keys, workers))))
    plain = (Token("", word, "", key) for word, key in zip(written, examples.keys, strict=True))
    given = model.written(zip(plain, marks.tolist(), cases.tolist(), strict=True))
    return compare(examples.marks, written, marks, [token.word for token in given])


def restore_file(model: Punctuator, path: Path, format: str | None, workers: Workers) -> Iterator[str]:
    """Plain text is one stream of words. Lines that start with ids are restored one by one."""
    file = TranscriptFile(path, format).find_ids()
    if file.format == "lines":
        yield from model.stream((f"{line}\n" for line in file.lines()), str(path), workers)
    elif file.format in (*PLAIN, "kaldi"):
        model.check_script((token.key for token in words_of(file.opening)), str(path))
        for lead, text in file.split_lines():
            yield lead + "".join(model.stream([text], None)) + "\n"
    else:
        raise InputError(
            f"{path}: is {file.format}, whose layout would be spoilt; give plain text or <id> <text> lines, "
            "or punctuate as you transcribe"
        )
