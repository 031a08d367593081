"""A language model as the arrays that decoding uses, so that nothing has to be parsed or linked."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from earwitness.archive import Archive
from earwitness.language.lookup import automaton
from earwitness.language.ngrams import SPECIAL, NgramModel

_ARCHIVE = Archive("language model", 1)


def save_packed(path: str | Path, model: NgramModel) -> None:
    contexts = len(model.keys) - model.sizes[-1]  # the longest n-grams have no back-off weights
    arrays = {
        "words": np.frombuffer("\n".join(model.words).encode(errors="replace"), np.uint8),
        "keys": model.keys,
        "shorter": automaton(model).shorter,
        "log_probs": model.log_probs.astype(np.float32),
        "backoffs": model.backoffs[:contexts].astype(np.float32),
    }
    _ARCHIVE.save(path, {"sizes": list(map(int, model.sizes)), "settings": model.settings}, arrays)


def load_packed(path: str | Path) -> NgramModel:
    with _ARCHIVE.open(path) as (stored, arrays):
        words, sizes = arrays["words"].tobytes().decode().split("\n"), list(map(int, stored["sizes"]))
        keys, shorter = (
            arrays["keys"].astype(np.int64, copy=False),
            arrays["shorter"].astype(np.int32, copy=False),
        )
        log_probs, backoffs, size = arrays["log_probs"].astype(float), np.zeros(len(keys)), len(words)
        backoffs[: len(keys) - sizes[-1]] = arrays["backoffs"]
        # The kernels check no bounds, and follow these links until they reach node 0.
        fits = keys.shape == shorter.shape == log_probs.shape == (1 + sum(sizes),) and sizes[0] == size
        starts = np.cumsum([1, *sizes]).tolist()
        sound = (
            fits
            and keys[size] == size - 1
            and keys[1] == 0
            and (keys[1:] > keys[:-1]).all()
            and shorter.min() == 0
        )
        for start, stop in pairwise(starts):
            sound = sound and shorter[start:stop].max(initial=0) < start and keys[stop - 1] < start * size
        if not (sound and tuple(words[: len(SPECIAL)]) == SPECIAL):
            raise ValueError("its parts do not fit together")
        return NgramModel(words, sizes, keys, log_probs, backoffs, dict(stored["settings"]), shorter)
