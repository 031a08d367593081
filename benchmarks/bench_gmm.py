"""EM and the whole of a3_gmm.py, against scikit-learn."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import a3_gmm
from benchmarks.harness import Row, scratch, time_command, time_function
from benchmarks.inputs import course_corpus, speech_like

UPDATES = 21  # Algorithm 1 at maxIter = 20


def product_rate() -> float:
    """This machine's float32 matrix-product rate on all cores, in FLOP/s."""
    square = np.ones((2048, 2048), np.float32)
    return 2 * 2048**3 / time_function(lambda: square @ square).seconds


def training(frames: int, M: int, peak: float) -> Iterator[Row]:
    rng = np.random.default_rng(M)
    X = speech_like(rng, rng.normal(size=(400, 13)), frames).astype(np.float32)
    peer = GaussianMixture(
        M, covariance_type="diag", max_iter=UPDATES, tol=0, init_params="random_from_data", random_state=0
    )
    timings = []
    for threads in (1, None) if frames * M < 2e7 else (None,):
        with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
            timings.append(time_function(lambda: peer.fit(X), 3))
    fastest = min(timings, key=lambda timing: timing.seconds)
    flops = UPDATES * frames * M * 4 * (2 * 13 + 1)  # two products with [x^2, x, 1]
    for work, fast in (("`train`", False), ("`train(fast=True)`", True)):
        train = partial(a3_gmm.train, "", X, M, -np.inf, fast=fast)
        likelihood, ours = a3_gmm.likelihood(X, train()) / frames, time_function(train)
        remark = (
            f"log-likelihood a frame {likelihood:.2f} against {peer.score(X):.2f}; "
            f"{flops / ours.seconds / peak:.0%} of BLAS's {peak / 1e9:.0f} GFLOP/s"
        )
        yield Row(work, f"{frames:,} frames, M = {M}", ours, "scikit-learn", fastest, remark)


def rows(size: str) -> Iterator[Row]:
    frames = {"small": 6400, "usual": 64_000, "large": 640_000}[size]
    peak = product_rate()
    for M in (8, 64, 256) if size == "usual" else (8, 64):
        yield from training(frames, M, peak)
    with scratch() as folder:
        shape = {"small": (12, 9, 300), "usual": (32, 9, 8000), "large": (320, 9, 8000)}[size]
        corpus = course_corpus(Path(folder), *shape)
        peer = time_command(["benchmarks/peers/gmm_sklearn.py", corpus], 2)
        for command in ("a3_gmm.py", "a3_gmm.py --fast"):
            ours = time_command([*command.split(), "--source", corpus])
            yield Row(
                f"`{command}`", "{} speakers x {} x {:,} frames".format(*shape), ours, "scikit-learn", peer
            )
