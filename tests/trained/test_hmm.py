"""The searches against brute force, and the statistics against scipy and scikit-learn."""

import math
from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from earwitness.asr.trained.search import Weights, network_of, search
from earwitness.asr.tree import build_tree
from earwitness.gmm.mixture import Mixture
from earwitness.hmm.emissions import Emissions, accumulate, best_states, emissions, reestimate
from earwitness.hmm.graphs import SILENCE, ctc_graph, triphones
from earwitness.hmm.transforms import lda, mllt
from earwitness.hmm.tying import summed, tie
from earwitness.hmm.viterbi import viterbi
from earwitness.language import kneser_ney
from earwitness.language.lookup import automaton
from earwitness.language.perplexity import SentenceScorer


def best_split(scores, states):
    """Of all ways to give each of these states one frame or more, in order."""
    cuts = combinations(range(1, len(scores)), len(states) - 1)
    paths = (np.repeat(states, np.diff([0, *each, len(scores)])) for each in cuts)
    return max((scores[np.arange(len(scores)), path].sum() for path in paths), default=-np.inf)


def states_of(phones, tying):
    padded = [SILENCE, *phones, SILENCE]
    return np.concatenate([tying[*padded[i : i + 3]] for i in range(len(phones))])


def random_tying(rng):
    tying = rng.integers(3, 40, (4, 4, 4, 3)).astype(np.int16)
    tying[:, SILENCE] = range(3)
    return tying


def with_silences(ways, most):
    for counts in product(range(most + 1), repeat=len(ways) + 1):
        yield [
            phone for count, way in zip(counts, [*ways, []], strict=True) for phone in [SILENCE] * count + way
        ]


@pytest.mark.parametrize("seed", range(8))
def test_alignment_is_the_best_of_all_paths(seed):
    rng, words = np.random.default_rng(seed), [[[2], [3, 2]], [[3]]]
    tying, scores = random_tying(rng), rng.normal(size=(13, 40)).astype(np.float32)
    scores[:, :3] += seed / 4  # so that silence is used, and repeats
    graph = triphones(words).graph(tying)
    path, found = viterbi(Emissions(scores), 0, 13, graph, 1e9)
    strings = (phones for ways in product(*words) for phones in with_silences(ways, 2))
    assert found == pytest.approx(
        max(best_split(scores, states_of(each, tying)) for each in strings), abs=1e-4
    )
    assert scores[np.arange(13), graph.states.ravel()[path]].sum() == pytest.approx(found, abs=1e-4)
    assert viterbi(Emissions(scores), 0, 5, graph, 1e9)[1] == -np.inf


@pytest.mark.parametrize("symbols", [[1], [1, 1], [1, 2, 1], [2, 2, 1]])
def test_ctc_alignment_is_the_best_path_that_spells_the_text(symbols):
    scores = np.random.default_rng(len(symbols)).normal(size=(7, 3)).astype(np.float32)
    paths = np.array(list(product(range(3), repeat=7)))
    right = [
        path for path in paths if path[(path != 0) & (np.diff(path, prepend=0) != 0)].tolist() == symbols
    ]
    best = max(scores[np.arange(7), path].sum() for path in right)
    assert viterbi(Emissions(scores), 0, 7, ctc_graph(symbols), 1e9)[1] == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_the_best_of_all_sentences(seed):
    rng, sounds = np.random.default_rng(seed), {"a": [2], "b": [3], "ab": [2, 3], "ba": [3, 2]}
    lm = kneser_ney.train([list(rng.choice(list(sounds), 3)) for _ in range(30)], 3)
    tying, scores = random_tying(rng), 3 * rng.normal(size=(11, 40)).astype(np.float32)
    scores[-1, :2] = -99  # or the search could end part-way through a silence
    steps = np.where(np.eye(4) + np.eye(4, k=1) + np.eye(4, k=-3), 0.0, -1e3)
    tree, z, log_q = build_tree(lm, ["", " ", "a", "b"], {}), 0.7, 0.5
    how = Weights(1.0, 0.0, z, log_q, 2000, 400.0, 1)
    _, _, acoustic = search(Emissions(scores), network_of(tree, tying, steps), automaton(lm), how)
    results = []
    for words in (words for count in range(4) for words in product(sounds, repeat=count)):
        strings = (each for each in with_silences([sounds[word] for word in words], 3) if 0 < len(each) < 4)
        heard = max((best_split(scores, states_of(each, tying)) for each in strings), default=-np.inf)
        prior = z * math.log(10) * SentenceScorer(lm).log_probs([words])[0] + log_q * len(words)
        results.append((heard + prior, heard))
    assert acoustic[0] == pytest.approx(max(results)[1], abs=1e-3)


def test_scores_and_an_em_step_match_the_textbook():
    rng = np.random.default_rng(0)
    weights = np.pad(rng.dirichlet([9] * 3, 2), ((0, 0), (0, 13)))
    states = Mixture(weights, rng.normal(0, 0.3, (2, 16, 5)), rng.uniform(0.8, 2, (2, 16, 5)))
    x, owners = rng.normal(size=(600, 5)), np.arange(600) % 3 - 1
    joint = norm(states.means, states.variances**0.5).logpdf(x[:, None, None]).sum(axis=3)[..., :3] + np.log(
        weights[:, :3]
    )
    likeliest, best = best_states(emissions(x, states))
    assert best == pytest.approx(logsumexp(joint, axis=2).max(axis=1), abs=1e-3)
    assert (likeliest == logsumexp(joint, axis=2).argmax(axis=1)).mean() > 0.99
    fitted, own = reestimate(accumulate(emissions(x, states), owners), 3), owners == 1
    shares = np.exp(joint[own, 1] - logsumexp(joint[own, 1], axis=1, keepdims=True))
    assert fitted.weights[1, :3] == pytest.approx(shares.mean(axis=0), abs=1e-4)
    np.testing.assert_allclose(
        fitted.means[1, :3], shares.T @ x[own] / shares.sum(axis=0)[:, None], atol=1e-4
    )


def test_the_tree_finds_a_planted_context_and_ties_the_rest():
    rng = np.random.default_rng(0)
    contexts = np.column_stack([rng.integers(2, 6, (30000, 3)), rng.integers(3, size=30000)])
    planted = (contexts[:, 1] == 2) & (contexts[:, 2] >= 4) & (contexts[:, 3] == 2)
    x = rng.normal(size=(30000, 4)) + 5 * (contexts[:, 1:2] >= 4) + 3 * planted[:, None]
    tying = tie(contexts, np.hstack([x[:, :1] ** 0, x, x * x]), 6, 100)
    assert tying.max() == 18 and len({*tying[:, 2, 4:, 2].ravel()} | {*tying[:, 2, 2:4, 2].ravel()}) == 2
    assert tying[3, 2, 4, 2] != tying[3, 2, 3, 2]


def test_lda_is_scikit_learns_and_mllt_undoes_a_shared_rotation():
    rng, classes = np.random.default_rng(0), np.arange(3000) % 5
    x = (rng.normal(size=(3000, 6)) + rng.normal(size=(5, 6))[classes]) @ rng.normal(size=(6, 6))
    ours = lda(summed(classes, np.pad(x, ((0, 0), (1, 0)), constant_values=1), 5), x.T @ x, 3)
    oracle = LinearDiscriminantAnalysis(solver="eigen").fit(x, classes).scalings_[:, :3]
    np.testing.assert_allclose(np.abs(ours), np.abs(oracle), rtol=0.02, atol=0.01)
    mixing = rng.normal(size=(4, 4))
    covariances = np.array([mixing.T @ np.diag(rng.uniform(0.2, 5, 4)) @ mixing for _ in range(9)])
    found = mllt(np.ones(9), covariances, 200)
    assert np.abs((found.T @ covariances @ found) * (1 - np.eye(4))).max() < 0.02
