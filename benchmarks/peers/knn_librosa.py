"""The `knn` study on librosa and scikit-learn: batched, in float32, with each distance computed once."""

import sys
from itertools import combinations
from pathlib import Path

import librosa
import numpy as np
import scipy.fft
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier


def vectors(clips, rate):
    points = np.linspace(0, 1, 10_000)
    raw = np.array([np.interp(points * (len(x) - 1), np.arange(len(x)), x) for x in clips], np.float32)
    yield ("raw", None), raw
    edges = librosa.mel_frequencies(28, fmax=rate, htk=True)
    for window in (100, 500, 10_000):
        frames = librosa.util.frame(raw, frame_length=window, hop_length=window * 9 // 10).swapaxes(1, 2)
        spectra = np.abs(scipy.fft.rfft(frames, workers=-1))  # quicker than librosa.stft
        cepstra = scipy.fft.irfft(np.log(np.maximum(spectra, 1e-6)), workers=-1)
        yield ("cepstrum", window), cepstra[..., :12].reshape(len(raw), -1)
        hertz = np.arange(window) * rate / window
        bank = np.array([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(26)], np.float32)
        bands = np.concatenate([spectra, spectra[..., -2:0:-1]], axis=-1) @ bank.T
        cepstra = scipy.fft.idct(np.log(np.maximum(bands, 1e-6)), norm="ortho", workers=-1)
        yield ("mfcc", window), cepstra[..., :12].reshape(len(raw), -1)


def dtw_distances(sequences):
    units = [x / np.linalg.norm(x, axis=1, keepdims=True) for x in sequences]
    steps, weights = np.array([[1, 1], [0, 1], [1, 0]]), np.array([2.0, 1, 1])
    found = np.zeros((len(units), len(units)))
    for i, j in combinations(range(len(units)), 2):
        cost = 1 - units[i] @ units[j].T  # quicker than metric="cosine"
        table = librosa.sequence.dtw(C=cost, step_sizes_sigma=steps, weights_mul=weights, backtrack=False)
        found[i, j] = found[j, i] = (table[-1, -1] + cost[0, 0]) / sum(cost.shape)
    return found


def sequence(clip, rate):
    clip, _ = librosa.effects.trim(clip, top_db=25, frame_length=200, hop_length=80)
    cepstra = librosa.feature.mfcc(y=clip, sr=rate, n_mfcc=13, n_fft=256, hop_length=80, n_mels=26, lifter=22)
    slopes = [6**order * librosa.feature.delta(cepstra, width=5, order=order) for order in (1, 2)]
    return np.vstack([cepstra - cepstra.mean(axis=1, keepdims=True), *slopes]).T


def study(folder, dtw):
    paths = sorted(Path(folder).glob("*.wav"))
    clips, rates = zip(*(librosa.load(path, sr=None) for path in paths), strict=True)
    digits, people = (np.array([path.stem.split("_")[i] for path in paths]) for i in (0, 1))
    matrices = {kind: pairwise_distances(x) for kind, x in vectors(clips, rates[0])}
    if dtw:
        matrices["dtw", None] = dtw_distances([sequence(clip, rates[0]) for clip in clips])
    results = {}
    for kind, distances in matrices.items():
        for task, labels, groups in (("digit", digits, people), ("speaker", people, digits)):
            masked = np.where(groups[:, None] == groups, np.float32(1e30), distances.clip(0))
            classifier = KNeighborsClassifier(metric="precomputed").fit(masked, labels)
            for k in (1, 5):
                results[task, *kind, k] = classifier.set_params(n_neighbors=k).score(masked, labels)
    return results


if __name__ == "__main__":
    print(study(sys.argv[1], "--dtw" in sys.argv))
