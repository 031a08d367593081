"""`knn`, all-pairs DTW and `phonemes`, on the synthetic samples at random speeds and in fresh noise."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from benchmarks.harness import ROOT, Row, Timing, scratch, time_command, time_function
from benchmarks.peers import knn_librosa, phonemes_sklearn
from earwitness.audio.reading import read_audio, resample
from earwitness.isolated import phonemes
from earwitness.isolated.classes import load_classes, numbered
from earwitness.isolated.digits import load_recordings
from earwitness.isolated.dtw import dtw_distances
from earwitness.isolated.study import study

RATE = 8000
SCALE = {"small": 1, "usual": 10, "large": 100}
VECTORS = ("raw", "cepstrum", "mfcc")
run = partial(time_command, repeats=2)
_read = cache(read_audio)


def write_variant(source: Path, path: Path, rng: np.random.Generator) -> None:
    samples = resample(_read(source)[0], RATE, RATE * rng.uniform(0.92, 1.08))
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples + rng.normal(0, 0.01, len(samples)), RATE)


def timed(function: Callable[[], Any]) -> tuple[Timing, Any]:
    result = function()  # librosa compiles on its first call
    return time_function(function, 3), result


def knn_rows(size: str, folder: Path) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    for person, digit, take in product("ABCD", "12345", range(6 * SCALE[size])):
        source = ROOT / "samples" / "digits" / f"{person}{digit}{'abcde'[take % 5]}.wav"
        write_variant(source, folder / f"{digit}_{person}_{take}.wav", rng)
    clips, command = f"{120 * SCALE[size]:,} clips", ["-m", "earwitness", "knn", folder]
    if size == "large":
        yield Row("`knn` with DTW, command", clips, run(command))
        return
    name, peer = "librosa + scikit-learn", [knn_librosa.__file__, folder]
    ours, results = timed(lambda: study(load_recordings(folder), VECTORS))
    theirs, expected = timed(lambda: knn_librosa.study(folder, dtw=False))
    gap = max(abs(r.accuracy - expected[r.task, r.features, r.window, 1]) for r in results if r.k == 1)
    yield Row("`knn` without DTW, function", clips, ours, name, theirs, f"1-NN accuracies within {gap:.1%}")
    theirs = run(peer)
    yield Row("`knn` without DTW, command", clips, run([*command, "--features", *VECTORS]), name, theirs)
    if size == "small":
        yield Row("`knn` with DTW, command", clips, run(command), name, run([*peer, "--dtw"]))
    else:
        yield Row("`knn` with DTW, command", clips, run(command), remark="see all-pairs DTW")


def dtw_row(size: str) -> Row:
    rng = np.random.default_rng(2)
    count = round(100 * SCALE[size] ** 0.5)  # the work grows with the number of pairs
    sequences = [rng.normal(size=(length, 39)).astype(np.float32) for length in rng.integers(20, 70, count)]
    dtw_distances(sequences[:2])
    ours, found = timed(lambda: dtw_distances(sequences))
    row = partial(Row, "all-pairs DTW, function", f"{count * (count - 1) // 2:,} pairs", ours)
    if size == "large":
        return row()
    knn_librosa.dtw_distances(sequences[:2])
    theirs, expected = timed(lambda: knn_librosa.dtw_distances(sequences))
    return row("librosa", theirs, f"distances within {np.abs(found - expected).max():.0e}")


def write_phonemes(size: str, folder: Path) -> None:
    rng = np.random.default_rng(3)
    for part, count in (("train", 50), ("test", 20)):
        for name, sources in load_classes(ROOT / "samples" / "phonemes" / part).items():
            distinct = count * min(SCALE[size], 10)
            for n in range(count * SCALE[size]):
                path = folder / part / name / f"{n}.wav"
                if n < distinct:
                    write_variant(sources[n % len(sources)], path, rng)
                else:
                    data = path.with_stem(str(n % distinct)).read_bytes()
                    path.write_bytes(data[:-2] + (n // distinct).to_bytes(2, "little"))  # no duplicate


def phoneme_rows(size: str, folder: Path) -> Iterator[Row]:
    write_phonemes(size, folder)
    train, test, clips = folder / "train", folder / "test", f"{1050 * SCALE[size]:,} clips"
    name = "python_speech_features + scikit-learn"

    def error_rate() -> float:
        model = phonemes.train(load_classes(train), RATE, 64)
        counts = phonemes.confusions(model, numbered(load_classes(test), model.names, test))
        return 1 - counts.trace() / counts.sum()

    if size != "large":
        ours, found = timed(error_rate)
        theirs, expected = timed(lambda: phonemes_sklearn.error_rate(train, test, 64, "diag"))
        yield Row("`phonemes`, function", clips, ours, name, theirs, f"PER {found:.1%}; peer {expected:.1%}")
    for covariance, components in (("diag", 64), ("full", 8))[: 1 if size == "large" else 2]:
        flags = ["-M", components, "--covariance", covariance]
        ours = run(["-m", "earwitness", "phonemes", train, test, *flags])
        peer = [phonemes_sklearn.__file__, train, test, components, covariance]
        row = partial(Row, f"`phonemes`, M = {components} {covariance}, command", clips, ours)
        yield row() if size == "large" else row(name, run(peer))


def rows(size: str) -> Iterator[Row]:
    with scratch() as folder:
        yield from knn_rows(size, Path(folder))
    yield dtw_row(size)
    with scratch() as folder:
        yield from phoneme_rows(size, Path(folder))
