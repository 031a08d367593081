"""Speaker identification with Gaussian mixtures: python a3_gmm.py > gmmLiks.txt

Equation numbers are the handout's. T is frames, d coefficients and M components. Wherever a function
takes a component m, a slice of components puts one more axis in front: (T,) becomes (M, T).
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from earwitness.commands import cli, gmm
from earwitness.corpus.layout import default_root
from earwitness.speakers import handout
from earwitness.workers import on_one_blas_thread, spread

dataDir = default_root()

ALL = slice(None)  # every component
FLOOR = 1e-6  # the least variance, as a share of its column's
FAINT = -41.6  # the least log posterior, so that a component that empties out never divides by zero


class theta:
    """One speaker's mixture. Assign to the arrays or edit them freely: nothing is cached."""

    precision: Any = np.float64  # of the arithmetic; `train` and `test` use float32 where that is enough

    def __init__(self, name: str, M: int = 8, d: int = 13) -> None:
        self.name = name
        self.omega = np.full((M, 1), 1 / M)  # weights
        self.mu = np.zeros((M, d))  # means
        self.Sigma = np.ones((M, d))  # variances: the covariances' diagonals


# Section 2.1: utility functions


def powers(x: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """(T, d) -> (T, 2d + 1): x^2, x and 1 side by side, with x measured from `origin`, in its precision."""
    *frames, d = np.shape(x)
    table = np.empty((*frames, 2 * d + 1), origin.dtype, order="F")
    np.square(np.subtract(x, origin, out=table[..., d:-1]), out=table[..., :d])
    table[..., -1] = 1
    return table


def exponent(m: int | slice, x: np.ndarray, myTheta: theta) -> Any:
    """What eq. 1 raises e to: the sum over n of -(x[n] - mu[n])^2 / (2 Sigma[n])."""
    mu, Sigma = np.asarray(myTheta.mu[m], float), np.asarray(myTheta.Sigma[m], float)
    if np.shape(x)[-1:] != mu.shape[-1:]:
        raise ValueError(f"points of shape {np.shape(x)} do not fit means of shape {mu.shape}")
    # Multiplied out, the square is x^2, x and 1, each times a factor: one matrix product for all m and t.
    # Measuring from among the means keeps those terms small, so that they don't cancel.
    origin = np.atleast_2d(mu).mean(axis=0).astype(myTheta.precision)
    mu = mu - origin
    factors = np.hstack([-0.5 / Sigma, mu / Sigma, -0.5 * (mu**2 / Sigma).sum(axis=-1, keepdims=True)])
    return factors.astype(myTheta.precision) @ powers(x, origin).T


def log_b_m_x(m: int | slice, x: np.ndarray, myTheta: theta, preComputedForM: object = None) -> Any:
    """Log of eq. 1, the density of component m. x (d,) -> float; x (T, d) -> (T,).

    `preComputedForM` is ignored: it would save little, and can be out of date.

    >>> print(f"{log_b_m_x(0, np.zeros(1), theta('normal', d=1)):.4f}")  # 1 / sqrt(2 pi)
    -0.9189
    """
    log_denominator = 0.5 * np.log(2 * np.pi * np.asarray(myTheta.Sigma[m], float)).sum(axis=-1)
    return (exponent(m, x, myTheta).T - log_denominator.astype(myTheta.precision)).T


def weighted(log_Bs: np.ndarray, myTheta: theta) -> np.ndarray:
    """Log of omega_m b_m(x), the numerator of eq. 2. (M, T) -> (M, T)."""
    with np.errstate(divide="ignore"):  # a weight may be zero
        return (np.transpose(log_Bs) + np.log(np.ravel(myTheta.omega), dtype=myTheta.precision)).T


def log_sum(logs: np.ndarray) -> Any:
    """Eq. 4's sum over components, of terms that are given as logs. (M, T) -> (T,)."""
    top = logs.max(axis=0, initial=np.finfo(logs.dtype).min)  # taken out, or exp would underflow
    terms = logs - top
    with np.errstate(divide="ignore"):  # a frame may be impossible
        return top + np.log(np.exp(terms, out=terms).sum(axis=0))


def log_p_m_x(m: int | slice, x: np.ndarray, myTheta: theta, log_Bs: np.ndarray | None = None) -> Any:
    """Log of eq. 2, the probability of component m given x. x (d,) -> float; x (T, d) -> (T,).

    A caller that already has the (M, T) matrix of `log_b_m_x` may give it as `log_Bs`.

    >>> np.exp(log_p_m_x(ALL, np.zeros(13), theta("twins", M=2))).round(3)
    array([0.5, 0.5])
    """
    joint = weighted(log_b_m_x(ALL, x, myTheta) if log_Bs is None else log_Bs, myTheta)
    joint -= log_sum(joint)
    return joint[m]


def logLik(log_Bs: np.ndarray, myTheta: theta) -> float:
    """Eq. 3, the log-likelihood of all frames, from the (M, T) matrix of `log_b_m_x`."""
    return float(log_sum(weighted(log_Bs, myTheta)).sum(dtype=float))


# Section 2.2: training


def expect(x: np.ndarray, myTheta: theta) -> tuple[float, np.ndarray]:
    """The E-step on x (T, d): its log-likelihood, and the (M, T) log posteriors."""
    log_Bs = log_b_m_x(ALL, x, myTheta)
    return logLik(log_Bs, myTheta), log_p_m_x(ALL, x, myTheta, log_Bs)


def gather(expect: Callable, myTheta: theta, x: np.ndarray) -> tuple[float, np.ndarray]:
    """A block's log-likelihood, and its part of eq. 6's sums of p x^2, p x and p: (M, 2d + 1)."""
    L, log_Ps = expect(x, myTheta)
    Ps = np.clip(log_Ps, FAINT, np.inf)
    return L, (powers(x, np.zeros(1, myTheta.precision)).T @ np.exp(Ps, out=Ps).T).T.astype(float)


def update(myTheta: theta, sums: np.ndarray) -> None:
    """The M-step, eq. 6."""
    pxx, px, p = np.hsplit(sums, [myTheta.mu.shape[1], -1])
    myTheta.omega = p / p.sum()  # which is T
    myTheta.mu = px / p
    myTheta.Sigma = np.maximum(pxx / p - myTheta.mu**2, FLOOR)


@on_one_blas_thread
def train(
    speaker: str,
    X: np.ndarray,
    M: int = 8,
    epsilon: float = 0.0,
    maxIter: int = 20,
    seed: int = 0,
    fast: bool = False,
    expect: Callable = expect,
) -> theta:
    """Algorithm 1, on X (T, d) less its digital silence. With `fast`, a compiled kernel does the same work.

    >>> np.sort(train("ann", np.array([[1.0], [2.0], [3.0], [10.0], [12.0]]), M=2).mu.ravel()).round(2)
    array([ 2., 11.])
    """
    myTheta = theta(speaker)
    if fast:
        myTheta.omega, myTheta.mu, myTheta.Sigma = handout.train_fast(X, M, epsilon, maxIter, seed)
        return myTheta

    frames = handout.standardise(X, M, seed)  # columns of mean 0 and variance 1, in blocks that fit the cache
    myTheta.omega, myTheta.mu, myTheta.Sigma = frames.start
    i, prev_L, improvement = 0, -np.inf, np.inf
    while i <= maxIter and improvement >= epsilon and (improvement > 0 or maxIter < np.inf):
        myTheta.precision = handout.precision_for(myTheta.mu, myTheta.Sigma)
        Ls, sums = zip(*spread(partial(gather, expect, myTheta), frames.blocks), strict=True)
        L = sum(Ls)
        update(myTheta, np.sum(sums, axis=0))
        improvement, prev_L, i = L - prev_L, L, i + 1

    myTheta.mu, myTheta.Sigma = frames.centre + myTheta.mu * frames.scale, myTheta.Sigma * frames.scale**2
    myTheta.precision = np.float64
    return myTheta


# Section 2.3: classification


def likelihood(x: np.ndarray, myTheta: theta) -> float:
    """Eq. 3, from the frames x (T, d)."""
    return logLik(log_b_m_x(ALL, x, myTheta), myTheta)


@on_one_blas_thread
def test(
    mfcc: np.ndarray,
    correctID: int,
    models: Sequence[theta],
    k: int = 5,
    fast: bool = False,
    likelihood: Callable = likelihood,
) -> int:
    """Eq. 5: 1 if `models[correctID]` is the likeliest for mfcc (T, d), else 0. Prints the best k."""
    if fast:
        Ls = handout.score_fast(mfcc, [(model.omega, model.mu, model.Sigma) for model in models])
    else:
        blocks = handout.heard_blocks(mfcc, [model.mu for model in models])  # less digital silence
        Ls = np.array([sum(likelihood(x, model) for x in blocks) for model in map(handout.quickest, models)])
    ranking = np.argsort(-Ls, kind="stable")
    if k > 0:
        print(models[correctID].name, *(f"{models[s].name} {Ls[s]}" for s in ranking[:k]), sep="\n")
    return int(ranking[0] == correctID)


def main(argv: Sequence[str] | None = None) -> None:
    """Hold out an utterance of each speaker, `train` on the rest, and `test` on it."""
    cli.run(lambda: gmm.main(argv, dataDir, train, test))


if __name__ == "__main__":
    main()
