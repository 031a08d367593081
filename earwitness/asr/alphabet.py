"""The letters that a CTC model writes, and whether they suit a language or a text."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from earwitness.asr.spellings import Spellings
from earwitness.errors import InputError
from earwitness.language.cleaning import FOREIGN, guess_language
from earwitness.language.ngrams import SPECIAL, NgramModel

_FOREIGN_SHARE = 0.05  # of a text's words; German and Spanish have twice that outside English's letters
_ENGLISH_SHARE = 0.5  # a short English text may be much about José and Zoë
_TELLING_WORDS = 300  # the commonest of a model show its language


class UnwritableError(InputError):
    """Its message lacks the file, which only the caller knows."""


@lru_cache(maxsize=2)
def read_symbols(name: str) -> tuple[str, ...]:
    """What each of a network's outputs spells. No weights are fetched."""
    from earwitness.pretrained import loading

    with loading(name) as transformers:
        size = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False).vocab_size
        try:
            tokenizer = transformers.Wav2Vec2CTCTokenizer.from_pretrained(name)
            labels = tokenizer.convert_ids_to_tokens([*range(size)])
        except OSError, TypeError:
            labels = []
        symbols = tuple(_symbol(label, tokenizer) for label in labels)
    if not "".join(symbols).strip():
        raise InputError(
            f"{name}: has no tokenizer; save the vocab.json that it was trained with beside its weights, "
            "or give a model trained to transcribe"
        )
    return symbols


def _symbol(label: str | None, tokenizer: Any) -> str:
    """Padding is CTC's blank, and the other special tokens spell nothing either."""
    if label == tokenizer.word_delimiter_token:
        return " "
    return "" if label is None or label in tokenizer.all_special_tokens else label.lower()


def alphabet_of(symbols: Sequence[str]) -> list[str]:
    """The blank, the space, then each letter once."""
    return list(dict.fromkeys(["", " ", *symbols]))


def check_language(name: str, language: str) -> None:
    """Refuse the default model for any language but English. Other models do not say what they hear."""
    from earwitness.asr.recogniser import WAV2VEC2

    if name == WAV2VEC2 and language != FOREIGN and language.lower()[:2] != "en":
        raise InputError(
            f"{name}: hears only English, not {language!r}; give `model` a CTC model trained on that language"
        )


def check_letters(model: NgramModel, alphabet: Sequence[str], spellings: Spellings) -> None:
    """Refuse a language model that has more than a few names' worth of words outside the alphabet."""
    words = [word.lower() for word in model.words[len(SPECIAL) :]]
    weights = 10 ** model.log_probs[1 + len(SPECIAL) : 1 + len(model.words)]
    strange = {c for c in set("".join(words)).difference(alphabet) if unicodedata.category(c)[0] in "LM"}
    lost = [
        i
        for i, word in enumerate(words)
        if not strange.isdisjoint(word) and not any(map(strange.isdisjoint, spellings.get(word, ())))
    ]
    if (share := weights[lost].sum() / (weights.sum() or 1)) <= _FOREIGN_SHARE:
        return
    commonest = (words[i] for i in (-weights).argsort()[:_TELLING_WORDS])
    if share > _ENGLISH_SHARE or guess_language(commonest) != "en":
        lacking = Counter(letter for i in lost for letter in words[i] if letter in strange).most_common(5)
        raise UnwritableError(
            f"{share:.0%} of its words have letters that the recogniser cannot write, such as "
            f"{' '.join(dict(lacking))}; give `model` a CTC model trained on that language"
        )
