"""The job of a3_gmm.py on scikit-learn, at its fastest: float32, no k-means, a speaker a core."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

warnings.simplefilter("ignore")


def train(folder: Path) -> tuple[GaussianMixture, np.ndarray]:
    test, *rest = (np.load(path).astype(np.float32) for path in sorted(folder.glob("*.mfcc.npy")))
    mixture = GaussianMixture(8, covariance_type="diag", max_iter=21, tol=0, init_params="random_from_data")
    return mixture.fit(np.concatenate(rest)), test


def rank(test: np.ndarray) -> str:
    scores = np.array([model.score_samples(test).sum() for model in models])
    return "\n".join(f"{folders[i].name} {scores[i]}" for i in np.argsort(-scores)[:5])


folders = sorted(path for path in Path(sys.argv[1]).iterdir() if path.is_dir())
with threadpool_limits(1), ThreadPoolExecutor(cpu_count()) as pool:
    models, tests = zip(*pool.map(train, folders), strict=True)
    for folder, ranking in zip(folders, pool.map(rank, tests), strict=True):
        print(folder.name, ranking, sep="\n")
