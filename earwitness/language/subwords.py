"""Sub-word units from byte-pair encoding, and the marks that let them be joined into words again.

tag     <w> kā <w> pie dzīv ojums <w>
left    kā pie +dzīv +ojums
right   kā pie+ dzīv+ ojums
both    kā pie+ +dzīv+ +ojums
"""

import base64
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

from earwitness.errors import InputError, import_extra
from earwitness.language import kneser_ney
from earwitness.language.kneser_ney import Sentences
from earwitness.language.ngrams import GAP, SPECIAL, NgramModel

MARKINGS = ("tag", "left", "right", "both")
TAG = "<w>"
_ESCAPES = {"%": "%25", "+": "%2B", "<": "%3C"}  # so that no unit of a word looks like a mark


def mark(unit: str, first: bool, last: bool, marking: str) -> str:
    """A unit as the model's token, given its place in its word."""
    left, right = marking in ("left", "both") and not first, marking in ("right", "both") and not last
    return "+" * left + unit.translate(str.maketrans(_ESCAPES)) + "+" * right


def unmark(token: str, marking: str | None) -> tuple[str, list[bool], list[bool]]:
    """(unit, whether it may be first in a word, whether last). A whole word has no `marking`."""
    if marking is None:
        return token, [True], [True]
    first = [not token.startswith("+")] if marking in ("left", "both") else [False, True]
    last = [not token.endswith("+")] if marking in ("right", "both") else [False, True]
    unit = token.strip("+")
    for plain, escaped in reversed(_ESCAPES.items()):
        unit = unit.replace(escaped, plain)
    return unit, first, last


def join(tokens: Iterable[str], marking: str) -> list[str]:
    """The words that `tokens` were made from."""
    text = ""
    for token in tokens:
        unit, first, last = (" ", [], []) if token == TAG else unmark(token, marking)
        text += " " * (first == [True]) + unit + " " * (last == [True])
    return text.split()


def train(
    sentences: Sentences,
    size: int,
    marking: str = "both",
    order: int = 6,
    *,
    in_domain: Sentences | None = None,
    **options: Any,
) -> NgramModel:
    """A model of about `size` units, and at least every letter. The options are those of a word model."""
    sentences, adapting = list(sentences), list(in_domain or ())
    settings = {"marking": marking, "bpe": _learn(Counter(chain.from_iterable(sentences + adapting)), size)}
    splitter = Splitter(settings)
    options |= {"in_domain": in_domain and map(splitter.sentence, adapting), "extra_words": splitter.tokens()}
    model = kneser_ney.train(map(splitter.sentence, sentences), order, **options)
    return replace(model, settings=model.settings | settings)


def _learn(counts: Counter[str], size: int) -> str:
    """A sentencepiece model, in base 64."""
    del counts[GAP]
    if not counts:
        raise InputError(kneser_ney.NO_WORDS)
    stored = io.BytesIO()
    import_extra("sentencepiece", "subword").SentencePieceTrainer.train(
        sentence_iterator=(f"{word}\t{count}" for word, count in counts.items()),
        input_format="tsv",
        model_writer=stored,
        model_type="bpe",
        vocab_size=max(size, len(set("".join(counts)))) + len(SPECIAL),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    return base64.b64encode(stored.getvalue()).decode()


class Splitter:
    """Turns words into a sub-word model's tokens."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.marking = settings["marking"]
        self.opening = [TAG] if self.marking == "tag" else []
        processor = import_extra("sentencepiece", "subword").SentencePieceProcessor
        try:
            self._bpe = processor(model_proto=base64.b64decode(settings["bpe"]))
        except (RuntimeError, ValueError, KeyError) as error:
            raise InputError("the model's sub-word units are damaged; train it again") from error
        self.word = cache(self._word)

    def _word(self, word: str) -> list[str]:
        if word == GAP:
            return [GAP, *self.opening]
        units = self._bpe.encode(word, out_type=str)
        marked = [mark(unit, i == 0, i == len(units) - 1, self.marking) for i, unit in enumerate(units)]
        return marked + self.opening

    def sentence(self, words: Iterable[str]) -> list[str]:
        return self.opening + [token for word in words for token in self.word(word)]

    def tokens(self) -> Iterator[str]:
        """Every unit in every place: a model that knows them all can spell any word."""
        for unit in self._bpe.id_to_piece(list(range(len(SPECIAL), len(self._bpe)))):
            yield from (
                mark(unit, first, last, self.marking) for first in (True, False) for last in (True, False)
            )
