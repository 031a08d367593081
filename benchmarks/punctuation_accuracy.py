"""The figures of docs/punctuation.md: `python -m benchmarks.punctuation_accuracy [PART ...]`."""

import argparse
import csv
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

import earwitness
from benchmarks.harness import SHARED
from benchmarks.peers.punctuation_bilstm import marks_by_bilstm
from earwitness.punctuation.examples import read_examples
from earwitness.punctuation.scores import overall_f1
from earwitness.punctuation.tokens import words_of
from earwitness.reports.punctuation import scores
from earwitness.transcripts.timed import Transcript, transcript_of

TEST_WORDS = 50_000


def compare(
    name: str, train: list[str], test: list[str], epochs: int, base: str | None
) -> earwitness.Punctuator:
    start = time.perf_counter()
    model = earwitness.train_punctuator(train, base=base).punctuator
    print(f"\n{name}: trained in {time.perf_counter() - start:.0f} s")
    print(scores(earwitness.score_punctuator(model, test)), flush=True)
    if not base:
        known, new = (read_examples(words_of(part), "")[0] for part in (train, test))
        start = time.perf_counter()
        f1 = overall_f1(new.marks, marks_by_bilstm(known.keys, known.marks, new.keys, epochs))
        print(f"BiLSTM: F1 {100 * f1:.1f}, in {time.perf_counter() - start:.0f} s", flush=True)
    return model


def recognised(model: earwitness.Punctuator) -> None:
    """Kaldi's words for one call. Each takes the mark of the reference's word that it is aligned with."""
    folder = SHARED / "earnings21/original"
    (heard,) = earwitness.read_transcript_file(folder / "Kaldi.ctm").values()
    rows = csv.DictReader((folder / "reference.nlp").read_text("utf-8").splitlines(), delimiter="|")
    truth = read_examples(words_of(row["token"] + row["punctuation"] for row in rows), "")[0]
    untimed = transcript_of(replace(word, start=None, end=None) for word in heard.words)
    conditions: dict[str, Transcript] = {"words alone": untimed, "with pauses": heard}
    for name, transcript in conditions.items():
        given = read_examples(words_of([model.punctuate(transcript).text]), "")[0]
        placed = np.zeros(len(truth.keys), int)
        for edit in Levenshtein.opcodes(truth.keys, given.keys):
            marks = given.marks[edit.dest_start : edit.dest_end]
            if edit.tag in ("equal", "replace"):
                placed[edit.src_start : edit.src_end] = marks
            elif edit.tag == "insert":
                placed[edit.src_start - 1] = max(placed[edit.src_start - 1], *marks)
        print(f"Kaldi's output, {name}: F1 {100 * overall_f1(truth.marks, placed):.1f}", flush=True)


def _earnings() -> tuple[list[str], list[str]]:
    words = (SHARED / "text/earnings22.txt").read_text("utf-8").split()
    return words[:-TEST_WORDS], [" ".join(words[-TEST_WORDS:])]


def earnings(base: str | None) -> earwitness.Punctuator:
    train, test = _earnings()
    recognised(model := compare("Earnings-22", [" ".join(train)], test, 3, base))
    return model


def smaller(base: str | None) -> earwitness.Punctuator:
    train, test = _earnings()
    return compare("Its first 300,000 words", [" ".join(train[:300_000])], test, 6, base)


def latvian(base: str | None) -> earwitness.Punctuator:
    train, test = ((SHARED / f"text/latvian-{part}.txt").read_text("utf-8") for part in ("train", "test"))
    return compare("Latvian", [train], [test], 12, base)


def main() -> None:
    parts = {part.__name__: part for part in (earnings, smaller, latvian)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of: {' '.join(parts)}")
    parser.add_argument("--base")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save the models there")
    args = parser.parse_args()
    for name in args.parts:
        model = parts[name](args.base)
        if args.keep:
            model.save(args.keep / f"{name}.npz")


if __name__ == "__main__":
    main()
