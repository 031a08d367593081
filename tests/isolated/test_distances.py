"""Vectors, DTW and voting, each against the plain statement of its rule."""

from collections import Counter

import librosa
import numpy as np
import pytest
import scipy.fft
import scipy.ndimage
from scipy.spatial.distance import cdist

from earwitness.isolated import vectors
from earwitness.isolated.dtw import dtw_distances
from earwitness.isolated.neighbours import Neighbours


@pytest.mark.parametrize("length", [300, 10_000, 23_456])
def test_resize_is_linear_interpolation(length):
    x = np.random.default_rng(0).normal(size=length)
    expected = scipy.ndimage.zoom(x, 10_000 / length, order=1, mode="nearest")
    np.testing.assert_allclose(vectors.resize(x), expected, atol=1e-6)


@pytest.mark.parametrize(("window", "count"), [(100, 111), (500, 22), (10_000, 1)])
def test_cepstra_follow_their_definitions(window, count):
    x = np.random.default_rng(window).normal(size=(2, 10_000)).astype(np.float32)
    x[1, :700] = 0
    edges = librosa.mel_frequencies(28, fmax=22050, htk=True)
    bank = [np.interp(np.arange(window) * 22050 / window, edges[i : i + 3], [0, 1, 0]) for i in range(26)]
    real, mel = [], []
    for start in np.arange(count) * (window * 9 // 10):
        spectrum = np.abs(np.fft.fft(x[1, start : start + window].astype(float)))
        real += list(np.fft.ifft(np.log(np.maximum(1e-6, spectrum))).real[:12])
        mel += list(scipy.fft.idct(np.log(np.maximum(1e-6, bank @ spectrum)), norm="ortho")[:12])
    spectra = vectors.magnitudes(x, window)
    np.testing.assert_allclose(vectors.real_cepstra(spectra)[1], real, atol=1e-4)
    np.testing.assert_allclose(vectors.mel_cepstra(spectra, 22050)[1], mel, atol=1e-4)


def test_squared_distances():
    a, b = np.random.default_rng(0).normal(size=(2, 9, 50))
    np.testing.assert_allclose(vectors.squared_distances(a, b[:4]), cdist(a, b[:4], "sqeuclidean"))


def warped(a, b):
    cost = cdist(a, b, "cosine")
    table = np.full((len(a) + 1, len(b) + 1), np.inf)
    table[0, 0] = 0
    for (i, j), step in np.ndenumerate(cost):
        table[i + 1, j + 1] = step + min(table[i, j] + step, table[i, j + 1], table[i + 1, j])
    return table[-1, -1] / (len(a) + len(b))


def test_dtw_matches_the_recurrence():
    rng = np.random.default_rng(0)
    sequences = [rng.normal(size=(length, 5)) for length in [1, *rng.integers(1, 14, 34)]]
    expected = np.array([[warped(a, b) for b in sequences] for a in sequences])
    np.testing.assert_allclose(dtw_distances(sequences), expected, atol=1e-6)
    np.testing.assert_allclose(dtw_distances(sequences[:3], sequences[3:]), expected[:3, 3:], atol=1e-6)


def test_dtw_ignores_pace():
    rng = np.random.default_rng(0)
    word = rng.normal(size=(20, 13))
    slower, backwards = dtw_distances([word], [word.repeat(rng.integers(1, 4, 20), axis=0), word[::-1]])[0]
    assert slower < 1e-6 < 0.5 < backwards


def plain_vote(ranked, k):
    for grown in range(min(k, len(ranked)), len(ranked) + 1):
        leaders = Counter(ranked[:grown]).most_common(2)  # equal counts stay in order of nearness
        if len(leaders) == 1 or leaders[0][1] > leaders[1][1]:
            break
    return leaders[0][0]


@pytest.mark.parametrize("k", [1, 2, 5, 8])
@pytest.mark.parametrize(("count", "classes"), [(6, 3), (300, 2), (300, 7)])
def test_votes_from_tiles_equal_votes_from_whole_rows(count, classes, k):
    rng = np.random.default_rng(k)
    labels, groups = rng.integers(classes, size=count), np.arange(count) % 3
    distances = rng.integers(50, size=(count, count)).astype(np.float32)  # many are equal
    neighbours = Neighbours.empty(labels, groups, k)
    for row in range(0, count, 64):
        for column in reversed(range(0, count, 64)):
            tile = slice(row, row + 64), slice(column, column + 64)
            neighbours.add(*tile, distances[tile])
    expected = [
        plain_vote([labels[j] for j in np.argsort(row, kind="stable") if groups[j] != group], k)
        for row, group in zip(distances, groups, strict=True)
    ]
    assert neighbours.vote(k).tolist() == expected
