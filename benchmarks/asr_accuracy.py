"""The accuracy figures of transcribe and lm.

    python -m benchmarks.asr_accuracy an4|ordinary|latvian [--cache FOLDER]

Everything that AN4's test set is decoded with comes from an4/train. Each recipe has a row at the default
z and q, and one at those that do best in a cross-validation over the training speakers.
"""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import bench_asr
from benchmarks.harness import SHARED, scratch
from earwitness.asr.decoding import Decoder, Search, path_words
from earwitness.asr.spellings import learn_spellings
from earwitness.corpus.finding import find_clips
from earwitness.corpus.references import read_references
from earwitness.files import read_lines
from earwitness.language import kneser_ney, subwords
from earwitness.language.cleaning import Cleaner
from earwitness.language.lexicon import Lexicon, read_lexicon
from earwitness.language.ngrams import NgramModel
from earwitness.language.perplexity import SentenceScorer
from earwitness.reports.layout import table
from earwitness.scoring.evaluation import score
from earwitness.workers import LOCAL

FOLDS = 6
GRID = [Search(), *(Search(z, q) for z in (0.5, 0.6, 0.7, 0.8, 0.9, 1) for q in (3, 10, 20, 50, 100))]


class Part:
    """A set of recordings: by clip, the words said, the network's frames, and their greedy reading."""

    def __init__(self, name: str, cache: Path, said: dict[str, list[str]] | None = None) -> None:
        def frames(clip: str) -> np.ndarray:
            if not (stored := cache / f"{Path(name).name}_{clip}.npy").exists():
                np.save(stored, bench_asr.log_probs(clips[clip]))
            return np.load(stored)

        clips, alphabet = find_clips([SHARED / name]), bench_asr.alphabet()
        self.said = said or {clip: Cleaner({})(text) for clip, text in read_references(SHARED / name).items()}
        self.frames = dict(zip(self.said, LOCAL.map(frames, self.said), strict=True))
        self.greedy = {
            clip: [word.text for word in path_words(each.argmax(axis=1), alphabet, 0, 1)]
            for clip, each in self.frames.items()
        }

    def figures(self, texts: Iterable[str]) -> tuple[int, str]:
        counts = score(list(map(" ".join, self.said.values())), list(texts), normalize="none")
        return counts.errors, f"{counts.wer:.2%}"

    def searched(self, decoders: Iterable[Decoder], how: Search) -> tuple[int, str]:
        """With a decoder for each clip."""
        texts = []
        for decoder, frames in zip(decoders, self.frames.values(), strict=True):
            decoder.search = how
            texts.append(decoder.decode(frames)[1][0].text)
        return self.figures(texts)


class Recipe(NamedTuple):
    """What a search may know."""

    estimate: Callable[..., NgramModel] = kneser_ney.train
    spell: bool = False
    lexicon: Lexicon | None = None

    def learn(self, train: Part, clips: Iterable[str]) -> Decoder:
        pairs = [(train.said[clip], train.greedy[clip]) for clip in clips]
        model, spellings = (
            self.estimate([said for said, _ in pairs]),
            learn_spellings(pairs) if self.spell else None,
        )
        return Decoder(model, bench_asr.alphabet(), Search(), spellings, self.lexicon)


def cross_validate(train: Part, recipe: Recipe) -> dict[Search, tuple[int, str]]:
    """Each setting's figures, with every clip decoded by what other speakers taught."""
    speakers = sorted({clip.partition("-")[0] for clip in train.said})
    folds = {clip: speakers.index(clip.partition("-")[0]) % FOLDS for clip in train.said}
    decoders = [recipe.learn(train, (clip for clip in folds if folds[clip] != k)) for k in range(FOLDS)]
    return {how: train.searched([decoders[k] for k in folds.values()], how) for how in GRID}


def an4(cache: Path) -> str:
    train, test = Part("an4/train", cache), Part("an4/test", cache)
    greedy = [part.figures(map(" ".join, part.greedy.values())) for part in (train, test)]
    rows = [("greedy", "", "", greedy[0][1], *greedy[1])]
    if peer := bench_asr.pyctcdecode(test.frames, kneser_ney.train(train.said.values())):
        rows.append(("pyctcdecode, trigram", "", "", "", *test.figures(peer[1])))
    cmu = read_lexicon(SHARED / "lexicons/cmudict.dict")
    for name, recipe in {
        "trigram": Recipe(),
        "trigram, CMUdict": Recipe(lexicon=cmu),
        "trigram, spellings": Recipe(spell=True),
        "trigram, spellings, CMUdict": Recipe(spell=True, lexicon=cmu),
        "100 sub-words": Recipe(partial(subwords.train, size=100)),
    }.items():
        held_out, decoder = cross_validate(train, recipe), recipe.learn(train, train.said)
        for how in Search(), min(GRID, key=lambda how: held_out[how][0]):
            figures = test.searched([decoder] * len(test.said), how)
            rows.append((name, f"{how.z:g}", f"{how.q:g}", held_out[how][1], *figures))
    words = sum(map(len, test.said.values()))
    return table((f"an4/test, {words} words", "z", "q", "an4/train's WER", "errors", "WER"), rows)


def ordinary(cache: Path) -> str:
    """Errors on speech that has nothing to do with the language model's text."""
    clean, rows = Cleaner({}), []
    model = kneser_ney.train(clean.sentences(read_lines(SHARED / "text/earnings22.txt")))
    lexicons = None, read_lexicon(SHARED / "lexicons/cmudict.dict")
    plain, sounded = (Decoder(model, bench_asr.alphabet(), Search(), None, each) for each in lexicons)
    calls = {
        path.stem: [word for turn in read_lines(path) for word in clean(turn.partition(":")[2])]
        for path in sorted(SHARED.glob("conversations/calls/*.txt"))
    }
    for name, said in {"timit/corpus": None, "conversations/calls": calls}.items():
        part = Part(name, cache, said)
        errors = [
            part.searched([decoder] * len(part.said), how)[0]
            for decoder, how in ((plain, Search()), (sounded, Search()), (plain, Search(0.4, 3)))
        ]
        greedy = part.figures(map(" ".join, part.greedy.values()))[0]
        rows.append((name, sum(map(len, part.said.values())), greedy, *errors))
    return table(("errors", "words", "greedy", "trigram", "with CMUdict", "z 0.4, q 3"), rows)


def latvian() -> str:
    train, test = (
        list(Cleaner({"language": "lv"}).sentences(read_lines(SHARED / f"text/latvian-{part}.txt")))
        for part in ("train", "test")
    )
    models = {"words, order 3": kneser_ney.train(train)}
    models |= {
        f"1000 units, {marking}": subwords.train(train, 1000, marking) for marking in subwords.MARKINGS
    }
    rows = []
    for name, model in models.items():
        scorer = SentenceScorer(model)
        result, total = scorer.perplexity(test), scorer.log_probs(test, spell_unknown=True).sum()
        spelt = 10 ** (-total / (result.words + result.sentences))
        rows.append((name, f"{result.oov_rate:.2%}", f"{result.perplexity:,.0f}", f"{spelt:,.0f}"))
    return table(("Latvian", "OOV rate", "perplexity a word", "with OOV words spelt"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", choices=("an4", "ordinary", "latvian"))
    parser.add_argument("--cache", type=Path, help="a folder that keeps wav2vec2's output between runs")
    args = parser.parse_args()
    with scratch() as folder:
        cache = args.cache or Path(folder)
        figures = {"an4": partial(an4, cache), "ordinary": partial(ordinary, cache)}
        print({**figures, "latvian": latvian}[args.figures]())


if __name__ == "__main__":
    main()
