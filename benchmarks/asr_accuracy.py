"""The accuracy figures of transcribe and lm.

    python -m benchmarks.asr_accuracy an4|latvian|whisper [--cache FOLDER]

Everything that AN4's test set is decoded with comes from an4/train. z and q are tuned on n-best lists of a
third of its speakers, with a model and spellings from the rest. Those are then learnt again from all.
"""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import bench_asr
from benchmarks.harness import SHARED, scratch
from benchmarks.peers import asr_pipeline
from earwitness.asr.decoding import Decoder, Search, path_words
from earwitness.asr.recogniser import Recogniser
from earwitness.asr.rescoring import Rescorer
from earwitness.asr.spellings import learn_spellings
from earwitness.corpus.finding import find_clips, read_references
from earwitness.files import read_lines
from earwitness.language import kneser_ney, subwords
from earwitness.language.cleaning import Cleaner
from earwitness.language.ngrams import NgramModel
from earwitness.language.perplexity import SentenceScorer
from earwitness.reports.layout import table
from earwitness.scoring.evaluation import score
from earwitness.workers import LOCAL

HELD_OUT = 3  # every third training speaker tunes z and q


class Part:
    """an4/train or an4/test: by clip, the words said, the network's frames, and their greedy reading."""

    def __init__(self, name: str, cache: Path) -> None:
        def frames(clip: str) -> np.ndarray:
            if not (stored := cache / f"{name}_{clip}.npy").exists():
                np.save(stored, bench_asr.log_probs(clips[clip]))
            return np.load(stored)

        clips, alphabet = find_clips([SHARED / "an4" / name]), bench_asr.alphabet()
        self.said = {clip: text.split() for clip, text in read_references(SHARED / "an4" / name).items()}
        self.frames = dict(zip(self.said, LOCAL.map(frames, self.said), strict=True))
        self.greedy = {
            clip: [word.text for word in path_words(each.argmax(axis=1), alphabet, 0, 1)]
            for clip, each in self.frames.items()
        }

    def figures(self, texts: Iterable[str]) -> tuple[int, str]:
        counts = score(list(map(" ".join, self.said.values())), list(texts), normalize="none")
        return counts.errors, f"{counts.wer:.2%}"

    def searched(self, decoder: Decoder) -> tuple[int, str]:
        return self.figures(decoder.decode(frames)[1][0].text for frames in self.frames.values())


def learn(
    train: Part, clips: Iterable[str], estimate: Callable[..., NgramModel], spell: bool, search: Search
) -> tuple[NgramModel, Decoder]:
    pairs = [(train.said[clip], train.greedy[clip]) for clip in clips]
    model = estimate([said for said, _ in pairs])
    return model, Decoder(model, bench_asr.alphabet(), search, learn_spellings(pairs) if spell else None)


def tune(train: Part, estimate: Callable[..., NgramModel], spell: bool) -> Search:
    speakers = {clip: clip.partition("-")[0] for clip in train.said}
    held_out = sorted(set(speakers.values()))[::HELD_OUT]
    rest = [clip for clip in train.said if speakers[clip] not in held_out]
    model, decoder = learn(train, rest, estimate, spell, Search(nbest=50))
    references = {clip: " ".join(said) for clip, said in train.said.items() if speakers[clip] in held_out}
    lists = {clip: [list(decoder.decode(train.frames[clip])[1])] for clip in references}
    tuning = Rescorer(lists, model).tune(references, str.split)
    return Search(tuning.z, tuning.q)


def an4(cache: Path) -> str:
    train, test = Part("train", cache), Part("test", cache)
    rows = [("greedy", "", "", *test.figures(map(" ".join, test.greedy.values())))]
    if peer := bench_asr.pyctcdecode(test.frames, kneser_ney.train(train.said.values())):
        rows.append(("pyctcdecode, trigram", "", "", *test.figures(peer[1])))
    units = partial(subwords.train, size=100)
    for name, estimate, spell, tuned in [
        ("trigram, default weights", kneser_ney.train, False, False),
        ("trigram", kneser_ney.train, False, True),
        ("trigram and spellings", kneser_ney.train, True, True),
        ("100 sub-words", units, False, True),
    ]:
        search = tune(train, estimate, spell) if tuned else Search()
        _, decoder = learn(train, train.said, estimate, spell, search)
        rows.append((name, f"{search.z:g}", f"{search.q:g}", *test.searched(decoder)))
    return table((f"an4/test, {sum(map(len, test.said.values()))} words", "z", "q", "errors", "WER"), rows)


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


def whisper() -> str:
    """Larger models are slow, so they hear fewer of the clips."""
    corpus, rows = SHARED / "librispeech/enrol", []
    for size, step in (("tiny", 1), ("small", 4)):
        model, clips = f"openai/whisper-{size}", dict(list(find_clips([corpus]).items())[::step])
        said = list(map(read_references(corpus).get, clips))
        ours = [clip.text for clip in Recogniser(model).transcribe_all(clips.values())]
        peer = asr_pipeline.transcribe(asr_pipeline.load(model), clips.values(), 1)
        counts = [score(said, texts, normalize="english") for texts in (ours, peer)]
        rows.append((model, counts[0].words, *(f"{each.wer:.2%}" for each in counts)))
    return table(("LibriSpeech", "words", "WER", "pipeline's"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", choices=("an4", "latvian", "whisper"))
    parser.add_argument("--cache", type=Path, help="a folder that keeps wav2vec2's output between runs")
    args = parser.parse_args()
    with scratch() as folder:
        figures = {"an4": partial(an4, args.cache or Path(folder)), "latvian": latvian, "whisper": whisper}
        print(figures[args.figures]())


if __name__ == "__main__":
    main()
