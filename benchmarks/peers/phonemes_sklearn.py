"""`phonemes` on python_speech_features and scikit-learn: float32, equal sizes, equal rounds of EM."""

import sys
import warnings
from pathlib import Path

import numpy as np
from python_speech_features import delta, mfcc
from scipy.io import wavfile
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture


def features(path):
    rate, samples = wavfile.read(path)
    cepstra = mfcc(samples, rate, nfft=256, winfunc=np.hamming)
    level = cepstra[:, 0]
    level -= level.max()
    speech = level >= min(0, max(-8, np.sort(level)[len(level) // 10] + 1))
    return np.hstack([cepstra, delta(cepstra, 3)])[speech].astype(np.float32)


def error_rate(train, test, components, covariance):
    names = sorted(path.name for path in Path(train).iterdir())
    models = []
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for name in names:
            model = GaussianMixture(
                components, covariance_type=covariance, max_iter=10, init_params="k-means++", reg_covar=0.2
            )
            frames = np.vstack([features(path) for path in Path(train, name).iterdir()])
            models.append(model.set_params(random_state=0).fit(frames))
    wrong = []
    for number, name in enumerate(names):
        clips = [features(path) for path in Path(test, name).iterdir()]
        frames, starts = np.vstack(clips), np.cumsum([0, *map(len, clips[:-1])])
        scores = [np.add.reduceat(model.score_samples(frames), starts) for model in models]
        wrong += list(np.argmax(scores, axis=0) != number)
    return np.mean(wrong)


if __name__ == "__main__":
    print(error_rate(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4]))
