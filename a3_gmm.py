"""Speaker identification with Gaussian mixtures: python a3_gmm.py > gmmLiks.txt

Equation numbers are the handout's. T is frames, d coefficients and M components.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from earwitness.commands import cli, gmm
from earwitness.corpus.layout import default_root
from earwitness.gmm.mixture import Mixture, log_densities, log_gaussian, log_posteriors
from earwitness.speakers import handout

dataDir = default_root()


class theta:
    """One speaker's mixture. Assign to the arrays or edit them freely: nothing is cached."""

    def __init__(self, name: str, M: int = 8, d: int = 13) -> None:
        self.name = name
        self.omega = np.full((M, 1), 1 / M)  # weights
        self.mu = np.zeros((M, d))  # means
        self.Sigma = np.ones((M, d))  # variances: the covariances' diagonals

    def mixture(self) -> Mixture:
        return Mixture(*(np.asarray(part, float) for part in (np.ravel(self.omega), self.mu, self.Sigma)))


def log_b_m_x(m: int, x: np.ndarray, myTheta: theta, preComputedForM: object = None) -> Any:
    """Log of eq. 1, the density of component m. x (d,) -> float; x (T, d) -> (T,).

    `preComputedForM` is ignored: it would save little, and can be out of date.
    """
    return log_gaussian(x, myTheta.mu[m], myTheta.Sigma[m])


def log_p_m_x(m: int, x: np.ndarray, myTheta: theta) -> Any:
    """Log of eq. 2, the probability of component m given x. x (d,) -> float; x (T, d) -> (T,)."""
    return log_posteriors(log_densities(x, myTheta.mixture()), myTheta.omega)[0][m]


def logLik(log_Bs: np.ndarray, myTheta: theta) -> float:
    """Eq. 3, the log-likelihood of all frames, from the (M, T) matrix of `log_b_m_x`."""
    return float(log_posteriors(log_Bs, myTheta.omega)[1].sum())


def train(
    speaker: str, X: np.ndarray, M: int = 8, epsilon: float = 0.0, maxIter: int = 20, seed: int = 0
) -> theta:
    """Algorithm 1 with the updates of eq. 6 (earwitness/gmm/em.py), on X (T, d) less its digital silence."""
    fitted = handout.train_mixture(X, M, epsilon, maxIter, seed)
    myTheta = theta(speaker, *fitted.means.shape)
    myTheta.omega, myTheta.mu, myTheta.Sigma = fitted.weights[:, None], fitted.means, fitted.variances
    return myTheta


def test(mfcc: np.ndarray, correctID: int, models: Sequence[theta], k: int = 5) -> int:
    """Eq. 5: 1 if `models[correctID]` is the likeliest for mfcc (T, d), else 0. Prints the best k."""
    likelihoods = handout.log_likelihoods(mfcc, [model.mixture() for model in models])
    ranking = np.argsort(-likelihoods, kind="stable")
    if k > 0:
        print(models[correctID].name, *(f"{models[i].name} {likelihoods[i]}" for i in ranking[:k]), sep="\n")
    return int(ranking[0] == correctID)


def main(argv: Sequence[str] | None = None) -> None:
    cli.run(lambda: gmm.report(argv, dataDir, train, test))


if __name__ == "__main__":
    main()
