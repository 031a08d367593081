"""The handout's structured variant of a3_gmm.py: python a3_gmm_structured.py > gmmLiks.txt

`train` and `test` compute through the functions here. What the two variants have in common (the exponent
of eq. 1, eq. 4, eq. 6 and the loop of Algorithm 1) stands once, in a3_gmm.py, which also explains the shapes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

import a3_gmm
from a3_gmm import ALL, exponent, log_sum, weighted
from earwitness.commands import cli, gmm
from earwitness.corpus.layout import default_root

dataDir = default_root()


class theta(a3_gmm.theta):
    """One speaker's mixture, with setters that check shapes."""

    def reset_omega(self, omega: np.ndarray) -> None:
        """Weights, (M,) or (M, 1)."""
        M = len(self.omega)
        self.omega = shaped("omega", omega, (M,), (M, 1)).reshape(M, 1)

    def reset_mu(self, mu: np.ndarray) -> None:
        """Means, (M, d)."""
        self.mu = shaped("mu", mu, self.mu.shape)

    def reset_Sigma(self, Sigma: np.ndarray) -> None:
        """Variances, (M, d)."""
        self.Sigma = shaped("Sigma", Sigma, self.Sigma.shape)

    def precomputedForM(self, m: int | slice) -> Any:
        """The terms of -log eq. 1 that do not depend on x.

        >>> print(f"{theta('normal', d=1).precomputedForM(0):.4f}")  # log sqrt(2 pi)
        0.9189
        """
        mu, Sigma = np.asarray(self.mu[m], float), np.asarray(self.Sigma[m], float)
        return 0.5 * (mu**2 / Sigma + np.log(2 * np.pi * Sigma)).sum(axis=-1)


def shaped(name: str, values: np.ndarray, *shapes: tuple[int, ...]) -> np.ndarray:
    if np.shape(values) not in shapes:
        raise ValueError(f"{name} has shape {np.shape(values)}; it must be {' or '.join(map(str, shapes))}")
    return np.array(values, float)


def structured(model: a3_gmm.theta) -> theta:
    """The same mixture, as this file's kind of theta."""
    myTheta = theta(model.name, *model.mu.shape)
    myTheta.reset_omega(model.omega)
    myTheta.reset_mu(model.mu)
    myTheta.reset_Sigma(model.Sigma)
    myTheta.precision = model.precision
    return myTheta


def log_b_m_x(m: int | slice, x: np.ndarray, myTheta: theta) -> Any:
    """Log of eq. 1, the density of component m. x (d,) -> float; x (T, d) -> (T,)."""
    # The exponent measures x from the mean, so what is left is the constant of a component whose mean is 0.
    centred = theta(myTheta.name, *np.shape(myTheta.mu))
    centred.reset_Sigma(myTheta.Sigma)
    return (exponent(m, x, myTheta).T - np.asarray(centred.precomputedForM(m), myTheta.precision)).T


def log_p_m_x(log_Bs: np.ndarray, myTheta: theta) -> np.ndarray:
    """Log of eq. 2 for every component and frame: (M, T) -> (M, T).

    >>> np.exp(log_p_m_x(np.log([[0.3], [0.1]]), theta("two", M=2))).round(3).ravel()
    array([0.75, 0.25])
    """
    joint = weighted(log_Bs, myTheta)
    joint -= log_sum(joint)
    return joint


def logLik(log_Bs: np.ndarray, myTheta: theta) -> float:
    """Eq. 3, the log-likelihood of all frames, from the (M, T) matrix of `log_b_m_x`."""
    return float(log_sum(weighted(log_Bs, myTheta)).sum(dtype=float))


def expect(x: np.ndarray, model: a3_gmm.theta) -> tuple[float, np.ndarray]:
    """The E-step on x (T, d): its log-likelihood, and the (M, T) log posteriors."""
    myTheta = structured(model)
    log_Bs = log_b_m_x(ALL, x, myTheta)
    return logLik(log_Bs, myTheta), log_p_m_x(log_Bs, myTheta)


def train(
    speaker: str,
    X: np.ndarray,
    M: int = 8,
    epsilon: float = 0.0,
    maxIter: int = 20,
    seed: int = 0,
    fast: bool = False,
) -> theta:
    """Algorithm 1 with the E-step above, on X (T, d) less its digital silence."""
    return structured(a3_gmm.train(speaker, X, M, epsilon, maxIter, seed, fast, expect))


def likelihood(x: np.ndarray, myTheta: theta) -> float:
    """Eq. 3, from the frames x (T, d)."""
    return logLik(log_b_m_x(ALL, x, myTheta), myTheta)


def test(mfcc: np.ndarray, correctID: int, models: Sequence[theta], k: int = 5, fast: bool = False) -> int:
    """Eq. 5: 1 if `models[correctID]` is the likeliest for mfcc (T, d), else 0. Prints the best k."""
    return a3_gmm.test(mfcc, correctID, models, k, fast, likelihood)


def main(argv: Sequence[str] | None = None) -> None:
    """Hold out an utterance of each speaker, `train` on the rest, and `test` on it."""
    cli.run(lambda: gmm.main(argv, dataDir, train, test))


if __name__ == "__main__":
    main()
