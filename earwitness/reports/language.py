"""What `lm`, `lexicon` and `rescore` say of their results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `lexicon` needs no numpy
    from earwitness.asr.rescoring import Tuning
    from earwitness.language.ngrams import NgramModel
    from earwitness.language.perplexity import Perplexity


def model_summary(model: NgramModel) -> str:
    sizes = ", ".join(f"{size:,} {n}-grams" for n, size in enumerate(model.sizes, 1))
    return sizes + (f"; in-domain weight {model.settings['weight']}" if "weight" in model.settings else "")


def perplexity_report(result: Perplexity) -> str:
    size = f"{result.words:,} words in {result.sentences:,} sentences"
    return (
        f"perplexity {result.perplexity:,.2f} a word ({result.perplexity_known:,.2f} without OOV words)\n"
        f"OOV rate {result.oov_rate:.2%} ({result.oov:,} of {size})"
    )


def spellings_summary(words: int, clips: int) -> str:
    return f"other spellings of {words} words, from {clips} clips"


def lexicon_summary(entries: Sequence[tuple[str, Sequence[str]]]) -> str:
    return f"{len(entries)} entries, {len({unit for _, units in entries for unit in units})} units"


def tuning_figures(tuning: Tuning) -> dict[str, Any]:
    rates = {"wer_before": tuning.errors_before / tuning.words, "wer": tuning.errors / tuning.words}
    return vars(tuning) | rates


def tuning_report(tuning: Tuning) -> str:
    line = "--z {z:g} --q {q:g} takes WER from {wer_before:.2%} to {wer:.2%} on {words:,} words"
    return line.format_map(tuning_figures(tuning))
