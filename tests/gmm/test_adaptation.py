import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from earwitness.gmm.adaptation import LEAST_SHARE, adapt, memberships, moments
from earwitness.gmm.mixture import Mixture

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4)) @ RNG.normal(size=(4, 4))
DIAGONAL = Mixture(np.array([0.2, 0.3, 0.5]), RNG.normal(size=(3, 4)), RNG.uniform(1, 4, (3, 4)))
BACKGROUND = Mixture(DIAGONAL.weights, DIAGONAL.means, np.array([np.diag(v) for v in DIAGONAL.variances]))


@pytest.mark.parametrize("softness", [1, 3])
def test_memberships_are_scipys_posteriors(softness):
    parts = zip(DIAGONAL.weights, DIAGONAL.means, DIAGONAL.variances, strict=True)
    joint = np.array([np.log(w) + multivariate_normal(mean, v).logpdf(X) for w, mean, v in parts])
    assert memberships(X, DIAGONAL, softness) == pytest.approx(softmax(joint / softness, axis=0), abs=1e-5)


@pytest.mark.parametrize(("mean_frames", "covariance_frames"), [(0, 0), (10, 200)])
def test_adaptation_is_the_naive_weighted_average(mean_frames, covariance_frames):
    shares = memberships(X, DIAGONAL)
    adapted = adapt(BACKGROUND, moments(X, shares), mean_frames, covariance_frames)
    for m, share in enumerate(np.where(shares > LEAST_SHARE, shares, 0)):
        mean = (share @ X + mean_frames * BACKGROUND.means[m]) / (share.sum() + mean_frames)
        scatter = sum(weight * np.outer(x - mean, x - mean) for weight, x in zip(share, X, strict=True))
        covariance = (scatter + covariance_frames * BACKGROUND.variances[m]) / (
            share.sum() + covariance_frames
        )
        assert adapted.means[m] == pytest.approx(mean, abs=1e-5)
        assert adapted.variances[m] == pytest.approx(covariance, abs=1e-5)


def test_a_component_that_saw_nothing_stays_the_backgrounds():
    adapted = adapt(BACKGROUND, moments(X, np.zeros((3, len(X)))), 10, 200)
    assert np.allclose(adapted.means, BACKGROUND.means) and np.allclose(
        adapted.variances, BACKGROUND.variances
    )
