import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from earwitness import workers
from earwitness.errors import InputError
from earwitness.gmm import em
from earwitness.gmm.frames import Frames
from earwitness.gmm.mixture import Mixture


def clusters(seed, T=3000, d=13, M=4, spread=3.0):
    rng = np.random.default_rng(seed)
    return rng.normal(0, spread, (M, d))[rng.integers(M, size=T)] + rng.normal(size=(T, d))


def scipy_likelihood(X, mixture):
    pairs = zip(mixture.means, mixture.variances, strict=True)
    densities = np.array([np.atleast_1d(multivariate_normal(*pair).logpdf(X)) for pair in pairs])
    return logsumexp(densities, axis=0, b=mixture.weights[:, None]).sum()


def fitted(X, M, updates=20):
    frames = Frames(X)
    return em.fit(frames, em.initial(frames, M), updates)


@pytest.mark.parametrize("T", [1, 15, 64, 65, 256, 257, 1000])
def test_likelihoods_agree_with_scipy_at_every_block_edge(T):
    rng = np.random.default_rng(T)
    d = int(rng.integers(1, 40))
    X = clusters(T, T, d) + 500
    mixtures = [
        Mixture(rng.dirichlet(np.ones(M)), rng.normal(500, 3, (M, d)), rng.uniform(0.01, 9, (M, d)))
        for M in (1, 7, 7, 2, 64)
    ]
    expected = [scipy_likelihood(X, mixture) for mixture in mixtures]
    np.testing.assert_allclose(Frames(X).log_likelihoods(mixtures), expected, rtol=1e-6)
    assert Frames(X).frame_log_likelihoods(mixtures[1]).sum() == pytest.approx(expected[1], rel=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("spread", [0.7, 100])
def test_em_from_a_given_start_agrees_with_scikit_learn(full, spread):
    X = clusters(1, spread=spread)
    start = em.initial(Frames(X), 4, full=full)
    oracle = GaussianMixture(
        4,
        covariance_type="full" if full else "diag",
        max_iter=10,
        tol=0,
        reg_covar=0,
        weights_init=start.weights,
        means_init=start.means,
        precisions_init=np.linalg.inv(start.variances) if full else 1 / start.variances,
    ).fit(X)
    ours = em.fit(Frames(X), start, 10, -np.inf, floor=1e-12)
    np.testing.assert_allclose(ours.weights, oracle.weights_, atol=1e-5)
    np.testing.assert_allclose(ours.means, oracle.means_, atol=1e-4)
    np.testing.assert_allclose(ours.variances, oracle.covariances_, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_likelihood_never_falls(seed):
    X = clusters(seed, 800, spread=1)
    path = [scipy_likelihood(X, fitted(X, 6, updates)) for updates in range(8)]
    assert (np.diff(path) > 0).all()


@pytest.mark.parametrize("seed", range(10))
def test_planted_clusters_are_found(seed):
    np.testing.assert_allclose(fitted(clusters(seed, spread=10), 4).variances, 1, atol=0.25)


def test_a_float32_offset_changes_nothing():
    X = (clusters(2) + 1000).astype(np.float32)
    near, far = fitted(X - np.float32(1000), 4), fitted(X, 4)
    np.testing.assert_allclose(far.means - 1000, near.means, atol=1e-3)
    np.testing.assert_allclose(far.variances, near.variances, rtol=1e-3)


@pytest.mark.parametrize(
    "X",
    [
        np.c_[clusters(3, d=12), np.full(3000, 0.1)],
        np.tile(clusters(3, 3), (500, 1)),
        np.ones((100, 13)),
        clusters(3, 8),
        np.r_[clusters(3), np.full((1, 13), 1e6)],
    ],
    ids=["constant column", "three distinct frames", "one frame repeated", "a frame a component", "outlier"],
)
def test_degenerate_frames_give_a_proper_mixture(X):
    mixture = fitted(X, 8)
    assert mixture.weights.sum() == pytest.approx(1)
    assert (mixture.weights > 0).all() and (mixture.variances > 0).all()
    assert np.isfinite(Frames(X).log_likelihoods([mixture])).all()


def test_a_component_that_empties_out_leaves_the_others_right():
    X = clusters(4, M=1)
    start = Mixture(np.array([0.5, 0.5]), np.array([X[0], X[0] + 1e4]), np.ones((2, 13)))
    mixture = em.fit(Frames(X), start, 5)
    np.testing.assert_allclose(mixture.means[0], X.mean(axis=0), atol=1e-4)
    assert 0 < mixture.weights[1] < 1e-9 and np.isfinite(mixture.variances).all()


def test_the_number_of_cores_changes_no_bit(monkeypatch):
    X, results = clusters(5, 50_000), []
    for cores in (1, 5):
        monkeypatch.setattr(workers, "cores", lambda cores=cores: cores)
        results.append(fitted(X, 64, 3))
    assert np.array_equal(results[0].variances, results[1].variances)


def test_frames_of_another_width_are_refused():
    with pytest.raises(InputError, match="width 12"):
        Frames(clusters(0, d=12)).log_likelihoods([fitted(clusters(0), 2)])
