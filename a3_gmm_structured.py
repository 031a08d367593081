"""The handout's structured variant of a3_gmm.py: python a3_gmm_structured.py > gmmLiks.txt

Only the interface differs. T is frames, d coefficients and M components.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

import a3_gmm
from a3_gmm import logLik as logLik
from a3_gmm import test as test
from earwitness.commands import cli, gmm
from earwitness.corpus.layout import default_root
from earwitness.gmm.mixture import log_posteriors

dataDir = default_root()


class theta(a3_gmm.theta):
    """One speaker's mixture, with setters that check shapes."""

    def reset_omega(self, omega: np.ndarray) -> None:
        """Weights, (M,) or (M, 1)."""
        M = len(self.omega)
        self.omega = _shaped("omega", omega, (M,), (M, 1)).reshape(M, 1)

    def reset_mu(self, mu: np.ndarray) -> None:
        """Means, (M, d)."""
        self.mu = _shaped("mu", mu, self.mu.shape)

    def reset_Sigma(self, Sigma: np.ndarray) -> None:
        """Variances, (M, d)."""
        self.Sigma = _shaped("Sigma", Sigma, self.Sigma.shape)

    def precomputedForM(self, m: int) -> float:
        """The terms of -log eq. 1 that do not depend on x, which is its value at x = 0."""
        return -float(log_b_m_x(m, np.zeros(len(self.mu[m])), self))


def _shaped(name: str, values: np.ndarray, *shapes: tuple[int, ...]) -> np.ndarray:
    if np.shape(values) not in shapes:
        raise ValueError(f"{name} has shape {np.shape(values)}; it must be {' or '.join(map(str, shapes))}")
    return np.array(values, float)


def log_b_m_x(m: int, x: np.ndarray, myTheta: theta) -> Any:
    """Log of eq. 1, the density of component m. x (d,) -> float; x (T, d) -> (T,)."""
    return a3_gmm.log_b_m_x(m, x, myTheta)


def log_p_m_x(log_Bs: np.ndarray, myTheta: theta) -> np.ndarray:
    """Log of eq. 2 for every component and frame: (M, T) -> (M, T)."""
    return log_posteriors(log_Bs, myTheta.omega)[0]


def train(
    speaker: str, X: np.ndarray, M: int = 8, epsilon: float = 0.0, maxIter: int = 20, seed: int = 0
) -> theta:
    """Algorithm 1, on X (T, d) less its digital silence."""
    fitted = a3_gmm.train(speaker, X, M, epsilon, maxIter, seed)
    myTheta = theta(speaker, *fitted.mu.shape)
    myTheta.omega, myTheta.mu, myTheta.Sigma = fitted.omega, fitted.mu, fitted.Sigma
    return myTheta


def main(argv: Sequence[str] | None = None) -> None:
    cli.run(lambda: gmm.report(argv, dataDir, train, test))


if __name__ == "__main__":
    main()
