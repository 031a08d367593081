"""Digit and speaker recognition by nearest neighbour, on each kind of features.

Clips go in blocks, and distances in tiles of two blocks. Vectors wait in a temporary folder and each
clip keeps only its nearest few, so neither all vectors nor all distances are ever in memory.
"""

import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.archive import save_array
from earwitness.audio.deltas import with_deltas
from earwitness.audio.detection import endpoints
from earwitness.audio.features import Recipe, dct_basis
from earwitness.audio.reading import audio_info
from earwitness.files import natural_key
from earwitness.isolated import vectors
from earwitness.isolated.clips import analyse, read_clips
from earwitness.isolated.digits import Recording
from earwitness.isolated.neighbours import Neighbours
from earwitness.workers import LOCAL, Workers

Kind = tuple[str, int | None]  # features, and their window
RAW: Kind = ("raw", None)
DTW: Kind = ("dtw", None)
KINDS = (RAW, *((name, window) for name in ("cepstrum", "mfcc") for window in vectors.WINDOWS), DTW)
FEATURES = tuple(dict(KINDS))
_DTW_RATE = 8000  # Hz: the telephone band, which every recording has
_BLOCK = 256  # clips
_BATCH = 32  # clips whose spectra fit the cache together

# These four were chosen on takes 10-16 of FSDD, and checked on words cut from TIMIT.
_ROOT = (
    0.1  # of a band's power. Unlike a logarithm, it makes little of faint bands, which hold the room's noise.
)
_LIFTER = np.sqrt(8 + 88 * np.sin(np.pi * np.arange(13) / 22))  # the root of the usual one
_WEIGHTS = (
    np.outer([1, 6, 12], [5] + [1] * 12).ravel().astype(np.float32)
)  # level and cepstra, by order of delta
_MEAN_SHARE = np.array([1] + [0.5] * 12, np.float32)  # a word's mean is part microphone, part word
_BANDS = Recipe(hamming=True, cepstral=False)


@dataclass(frozen=True)
class Accuracy:
    task: str  # "digit" or "speaker"
    features: str
    window: int | None
    k: int
    accuracy: float
    correct: int
    clips: int
    by_digit: dict[str, float]
    by_person: dict[str, float]


def warping_features(levels: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """(T, 1 + bands) in natural logs -> (T, 39) from the start of the word to its end."""
    levels = levels[endpoints(speech)]
    powers = np.exp(levels[:, 1:] - levels[:, 1:].max())
    rooted = (powers / powers.sum(axis=1).max()) ** _ROOT * (2 / _ROOT)
    cepstra = (rooted @ dct_basis(_BANDS.filters)[:, :13] * _LIFTER).astype(np.float32)
    cepstra[:, 0] = levels[:, 0]
    return with_deltas(cepstra - _MEAN_SHARE * cepstra.mean(axis=0), 2) * _WEIGHTS


def extract(paths: Sequence[Path], kinds: Collection[Kind], rate: int) -> dict[Kind, Any]:
    """For each kind, the clips' vectors (clips, d); for DTW, their sequences. `rate` sets the mel bands."""
    parts: dict[Kind, list[np.ndarray]] = {kind: [] for kind in KINDS}
    for start in range(0, len(paths), _BATCH):
        batch = paths[start : start + _BATCH]
        clips = read_clips(batch, channel=0)
        analysis = analyse(clips, _DTW_RATE, [f"{path} (left channel)" for path in batch], _BANDS)
        if DTW in kinds:
            parts[DTW] += map(
                warping_features, analysis.cepstra.swapaxes(0, 1), analysis.speech.T, strict=True
            )
        signals = np.array([vectors.resize(samples) for samples, _ in clips])
        parts[RAW].append(signals)
        for window in {window for _, window in kinds if window}:
            spectra = vectors.magnitudes(signals, window)
            parts["cepstrum", window].append(vectors.real_cepstra(spectra))
            parts["mfcc", window].append(vectors.mel_cepstra(spectra, rate))
    return {kind: parts[kind] if kind == DTW else np.concatenate(parts[kind]) for kind in kinds}


def _extract_all(
    paths: Sequence[Path], kinds: Sequence[Kind], folder: Path, workers: Workers
) -> dict[Kind, list[Any]]:
    """For each kind, its blocks: files of centred vectors in `folder`, or lists of sequences."""
    task = partial(extract, kinds=kinds, rate=audio_info(paths[0]).rate)
    batches = [paths[start : start + _BLOCK] for start in range(0, len(paths), _BLOCK)]
    blocks: dict[Kind, list[Any]] = {kind: [] for kind in kinds}
    centres = {}
    for number, features in enumerate(workers.map(task, batches, "features")):
        for kind, block in features.items():
            if kind != DTW:
                if not number:
                    centres[kind] = block.mean(axis=0)
                file = folder / "{}-{}-{}.npy".format(number, *kind)
                save_array(file, block - centres[kind])
            blocks[kind].append(block if kind == DTW else file)
    return blocks


def _vector_tile(files: Sequence[Path]) -> np.ndarray:
    return vectors.squared_distances(*(np.asarray(np.load(file, "r")) for file in files))


def _warping_tile(blocks: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    from earwitness.isolated.dtw import dtw_distances  # numba takes a while to load

    return dtw_distances(*blocks)


def _compare(
    tile: Callable[[Any], np.ndarray], blocks: list[Any], tasks: Collection[Neighbours], workers: Workers
) -> None:
    pairs = list(combinations_with_replacement(range(len(blocks)), 2))
    tiles = workers.map(
        tile, [[blocks[i]] if i == j else [blocks[i], blocks[j]] for i, j in pairs], "distances"
    )
    for pair, distances in zip(pairs, tiles, strict=True):
        rows, columns = (slice(i * _BLOCK, (i + 1) * _BLOCK) for i in pair)
        for neighbours in tasks:
            neighbours.add(rows, columns, distances)
            if rows != columns:
                neighbours.add(columns, rows, distances.T)


def _numbered(values: Sequence[str]) -> tuple[list[str], np.ndarray]:
    names = sorted(set(values), key=natural_key)
    numbers = {name: number for number, name in enumerate(names)}
    return names, np.array([numbers[value] for value in values])


def _shares(right: np.ndarray, names: list[str], numbers: np.ndarray) -> dict[str, float]:
    return dict(zip(names, (np.bincount(numbers, right) / np.bincount(numbers)).tolist(), strict=True))


def study(
    recordings: Sequence[Recording],
    features: Collection[str] = FEATURES,
    ks: Sequence[int] = (1, 5),
    workers: Workers = LOCAL,
) -> list[Accuracy]:
    """Recognise each clip's digit without its speaker's clips, and its speaker without its digit's."""
    digit_names, digits = _numbered([recording.digit for recording in recordings])
    person_names, people = _numbered([recording.person for recording in recordings])
    kinds = [kind for kind in KINDS if kind[0] in features]
    tested, results = np.array([not recording.copy for recording in recordings]), []
    with tempfile.TemporaryDirectory(prefix="earwitness-") as folder:
        stored = _extract_all([recording.path for recording in recordings], kinds, Path(folder), workers)
        for kind, blocks in stored.items():
            tasks = {
                "digit": Neighbours.empty(digits, people, max(ks)),
                "speaker": Neighbours.empty(people, digits, max(ks)),
            }
            if kind == DTW:
                _compare(_warping_tile, blocks, tasks.values(), workers)
            else:  # multiplying vectors here is quicker than sending them to a cluster
                _compare(_vector_tile, blocks, tasks.values(), replace(workers, scheduler=None))
            for task, neighbours in tasks.items():
                for k in ks:
                    right = (neighbours.vote(k) == neighbours.labels)[tested]
                    shares = (
                        _shares(right, digit_names, digits[tested]),
                        _shares(right, person_names, people[tested]),
                    )
                    results.append(
                        Accuracy(task, *kind, k, float(right.mean()), int(right.sum()), len(right), *shares)
                    )
    return sorted(results, key=lambda result: result.task)
