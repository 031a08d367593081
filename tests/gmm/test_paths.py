"""a3_gmm.py's plain EM, held to the compiled kernel and to scipy."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

import a3_gmm
import a3_gmm_structured
from earwitness.errors import InputError


def clusters(T=3000, d=13, spread=3.0):
    rng = np.random.default_rng(1)
    return rng.normal(0, spread, (4, d))[rng.integers(4, size=T)] + rng.normal(size=(T, d))


CASES = {
    "overlapping": clusters(40_000, spread=0.7),
    "far apart": clusters(spread=300),
    "float32 offset": (clusters() + 1000).astype(np.float32),
    "float64 offset": clusters() + 1e8,
    "tiny": clusters() * 1e-8,
    "huge": (clusters() * 1e11).astype(np.float32),
    "whole numbers": np.rint(clusters() * 10).astype(int),
    "constant column": np.c_[clusters(d=12), np.full(3000, 1000.1)],
    "outlier": np.r_[clusters(), np.full((1, 13), 1e6)],
    "a frame a component": clusters(4),
}


def scipy_likelihood(X, model):
    log_Bs = norm.logpdf(X.astype(float), model.mu[:, None], np.sqrt(model.Sigma)[:, None]).sum(axis=2)
    return logsumexp(log_Bs, axis=0, b=model.omega).sum()


@pytest.mark.parametrize("script", [a3_gmm, a3_gmm_structured])
@pytest.mark.parametrize("case", CASES)
def test_both_paths_train_the_same_mixture_and_score_it_as_scipy_does(script, case, capsys):
    X, before = CASES[case], CASES[case].copy()
    plain, fast = (script.train("a", X, 4, -np.inf, 10, fast=fast) for fast in (False, True))
    np.testing.assert_allclose(plain.omega, fast.omega, atol=1e-5)
    assert (np.abs(plain.mu - fast.mu) < 1e-3 * np.sqrt(fast.Sigma)).all()
    np.testing.assert_allclose(plain.Sigma, fast.Sigma, rtol=1e-3)
    script.test(X, 0, [plain], 1)
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(scipy_likelihood(X, plain), rel=1e-6)
    assert np.array_equal(X, before)


@pytest.mark.parametrize("X", [np.tile(clusters(3), (500, 1)), np.ones((100, 13))])
def test_more_components_than_distinct_frames_give_a_proper_mixture(X):
    model = a3_gmm.train("a", X)
    assert model.omega.sum() == pytest.approx(1) and (model.omega > 0).all() and (model.Sigma > 0).all()
    assert np.isfinite(a3_gmm.likelihood(X, model))


@pytest.mark.parametrize("script", [a3_gmm, a3_gmm_structured])
def test_utility_functions_work_in_float64_whatever_they_are_given(script):
    X = CASES["float32 offset"]
    model = script.train("a", X, 4)
    model.mu, model.Sigma = model.mu.astype(np.float32), model.Sigma.astype(np.float32)
    found = script.logLik(script.log_b_m_x(slice(None), X, model), model)
    model.mu, model.Sigma = model.mu.astype(float), model.Sigma.astype(float)
    assert found == pytest.approx(scipy_likelihood(X, model), rel=1e-12)


@pytest.mark.parametrize("fast", [False, True])
def test_bad_frames_are_refused_on_both_paths(fast):
    with pytest.raises(InputError, match="NaN"):
        a3_gmm.train("a", np.r_[clusters(), np.full((1, 13), np.inf)], fast=fast)
    with pytest.raises(InputError, match="NaN"):
        a3_gmm.test(np.full((5, 13), np.nan), 0, [a3_gmm.theta("a")], 0, fast)
    with pytest.raises(InputError, match="width 12"):
        a3_gmm.test(clusters(d=12), 0, [a3_gmm.theta("a")], 0, fast)
