"""From texts, files or corpora to a language model, and to its perplexity."""

from __future__ import annotations  # so that `inspect.signature` needs no slow import

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earwitness.corpus.references import Texts, describe, read_sentences
from earwitness.errors import InputError, note
from earwitness.files import read_lines
from earwitness.language import kneser_ney
from earwitness.language import subwords as units
from earwitness.language.arpa import read_arpa
from earwitness.language.cleaning import Cleaner, guess_language, is_unsure, usual_cases
from earwitness.language.ngrams import MAX_ORDER, NgramModel

if TYPE_CHECKING:
    from earwitness.language.perplexity import Perplexity

_USAGE_LINES = 100_000  # that show how a text inflects its numbers


def _filled(sentences: Iterator[list[str]], texts: Texts) -> Iterator[list[str]]:
    if (first := next(sentences, None)) is None:
        cause = "no words, or none left after cleaning"
        raise InputError(f"{describe(texts)}: {cause}; give a text with a sentence a line")
    return chain([first], sentences)


def _cleaned(
    texts: Texts,
    format: str | None,
    language: str | None = None,
    raw: bool = False,
    word_list: str | Path | None = None,
    max_unknown: int = 1,
    true_case: bool = False,
) -> tuple[dict[str, Any], Cleaner, Iterator[list[str]]]:
    """The settings that a model of the text must keep, their cleaner, and the text's sentences."""
    lines = read_sentences(texts, format)
    head = list(islice(lines, 300))
    found = language or guess_language(head)
    if found == "en" and not (language or raw) and is_unsure(head):
        note("too short to tell its language, so figures are spelt in English; `language` sets another")
    settings: dict[str, Any] = {"raw": True} if raw else {} if found == "en" else {"language": found}
    cleaner, known = Cleaner(settings), None
    if cleaner.speller:
        head += islice(lines, _USAGE_LINES)
        cleaner.speller.learn(map(cleaner.tokens, head))
        settings["usage"] = cleaner.speller.usage
    if word_list:
        known = set(
            chain.from_iterable(_filled(Cleaner(settings).sentences(read_lines(word_list)), word_list))
        )
    sentences = cleaner.sentences(chain(head, lines), known, max_unknown)
    if true_case and not raw:
        head += lines
        cases, settings["true_case"] = usual_cases(head, found), True
        sentences = ([cases.get(word, word) for word in words] for words in sentences)
    return settings, cleaner, _filled(sentences, texts)


def _note_dropped(cleaner: Cleaner) -> None:
    if count := cleaner.dropped["tokens"]:
        why = "" if cleaner.english or cleaner.speller else "; `language` spells figures in 80 languages"
        note(f"dropped {count:,} tokens with digits or symbols{why}")
    if cleaner.speller and (count := cleaner.speller.plain_ordinals):
        note(f"{count:,} ordinals are spelt as cardinals, as neither the rules nor the text give their forms")
    if count := cleaner.dropped["sentences"]:
        note(f"dropped {count:,} sentences with too many words outside the word list")


def train_language_model(
    texts: Texts,
    order: int | None = None,
    *,
    vocabulary: int | None = None,
    prune: int = 0,
    adapt: Texts | None = None,
    weight: float | None = None,
    subwords: int | None = None,
    marking: str | None = None,
    format: str | None = None,
    **cleaning: Any,
) -> NgramModel:
    """A Kneser-Ney model of order 3, or of order 6 over that many `subwords`. `write_arpa` saves it.

    `texts` and the in-domain `adapt` are each a file or a corpus, or many sentences (str) and files (Path).
    The other keywords are those of `clean_text`.
    """
    if (weight is not None and not adapt) or (marking and not subwords):
        raise InputError("a setting is missing; `weight` needs `adapt`, and `marking` needs `subwords`")
    if cleaning.get("true_case") and (subwords or adapt):
        raise InputError("`true_case` is for a word model of one text; leave out `subwords` and `adapt`")
    if vocabulary and subwords:
        raise InputError("`subwords` already limits the vocabulary; leave out `vocabulary`")
    if not (
        1 <= (order := (6 if subwords else 3) if order is None else order) <= MAX_ORDER
        and 0 <= (weight or 0) <= 1
    ):
        raise InputError(f"a setting is out of range; give `order` 1 to {MAX_ORDER}, and `weight` 0 to 1")
    if marking not in (None, *units.MARKINGS):
        raise InputError(f"unknown marking {marking!r}; choose from {', '.join(units.MARKINGS)}")
    settings, cleaner, sentences = _cleaned(texts, format, **cleaning)
    in_domain = _filled(cleaner.sentences(read_sentences(adapt, format)), adapt) if adapt else None
    options: dict[str, Any] = {"in_domain": in_domain, "weight": weight, "prune": prune}
    if subwords:
        model = units.train(sentences, subwords, marking or "both", order, **options)
    else:
        model = kneser_ney.train(sentences, order, vocabulary=vocabulary, **options)
    _note_dropped(cleaner)
    return replace(model, settings=model.settings | settings)


def clean_text(
    texts: Texts, *, units_of: str | Path | None = None, format: str | None = None, **cleaning: Any
) -> list[str]:
    """Sentences as training sees them, split as the sub-word model `units_of` does if that is given.

    The other keywords are `language`, `raw`, `word_list`, `max_unknown` and `true_case`.
    """
    sentences: Iterable[list[str]]
    _, cleaner, sentences = _cleaned(texts, format, **cleaning)
    if units_of:
        if not (settings := read_arpa(units_of).settings).get("marking"):
            raise InputError(f"{units_of}: is a word model; give one of sub-words")
        sentences = map(units.Splitter(settings).sentence, sentences)
    lines = list(map(" ".join, sentences))
    _note_dropped(cleaner)
    return lines


def measure_perplexity(
    model: NgramModel | str | Path, texts: Texts, *, raw: bool = False, format: str | None = None
) -> Perplexity:
    """Of a model or an ARPA file, on a text that is cleaned as the model's own was."""
    from earwitness.language.perplexity import SentenceScorer  # loads numba

    model = model if isinstance(model, NgramModel) else read_arpa(model)
    cleaner = Cleaner({"raw": True} if raw else model.settings)
    result = SentenceScorer(model).perplexity(
        _filled(cleaner.sentences(read_sentences(texts, format)), texts)
    )
    _note_dropped(cleaner)
    return result
