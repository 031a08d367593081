"""A linear classifier on an utterance's words, and on the usual counts of deception research."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from earwitness.deception.metrics import balanced_loss
from earwitness.deception.splits import Split
from earwitness.errors import import_extra
from earwitness.text.normalize import handout

# English, as the handout rule spells it: no apostrophes. "well" and "were" are too often other words.
KINDS = {
    "fillers": "um uh er erm ah hm hmm mm mhm uhhuh",
    "first person singular": "i im ive id ill me my mine myself",
    "first person plural": "we weve us our ours ourselves",
    "second person": "you youre youve youd youll your yours yourself",
    "third person": "he hes him his she shes her hers they theyre theyve them their theirs",
    "hedges": "maybe perhaps probably possibly guess think suppose believe kind kinda sort sorta somewhat "
    "basically pretty might seem seems seemed roughly",
    "certainty": "always definitely certainly absolutely really honestly actually totally sure exactly",
    "negations": "no not never none nothing nobody dont didnt doesnt isnt wasnt werent cant couldnt wont "
    "wouldnt havent hadnt",
}
_KINDS = [frozenset(words.split()) for words in KINDS.values()]
_PENALTIES = (100, 10, 1, 0.1, 0.01, 0.001)  # scikit-learn's alpha
_COUNT_WEIGHTS = (0.1, 1)  # the counts' size beside the terms'


def counts(words: Sequence[str]) -> list[float]:
    """Log length; then, per word: each of KINDS, immediate repeats, distinct words, and letters."""
    totals = [sum(map(kind.__contains__, words)) for kind in _KINDS]
    totals += [sum(a == b for a, b in pairwise(words)), len(set(words)), sum(map(len, words))]
    return [np.log1p(len(words)), *(total / max(1, len(words)) for total in totals)]


def _terms(words: Sequence[str]) -> list[str]:
    """Words, and pairs of neighbours."""
    return [*words, *map(" ".join, pairwise(words))] or [""]


def word_scores(texts: Sequence[str], labels: np.ndarray, split: Split) -> np.ndarray:
    """Choose settings on validation, fit on all but the test part, and give that part's log-odds."""
    import_extra("sklearn", "text")
    from scipy.sparse import hstack
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    documents = [handout(text) for text in texts]
    engineered = np.array([counts(words) for words in documents])

    def features(known: list[int], weight: float) -> Any:
        """A row of tf-idf has length 1, and on average a row of counts has length `weight`."""
        terms = TfidfVectorizer(analyzer=_terms, sublinear_tf=True).fit(documents[i] for i in known)
        scaled = StandardScaler().fit(engineered[known]).transform(engineered)
        return hstack([terms.transform(documents), scaled * weight / np.sqrt(scaled.shape[1])], "csr")

    def fitted(x: Any, known: list[int], penalty: float) -> Any:
        return LogisticRegression(alpha=penalty, class_weight="balanced", max_iter=1000).fit(
            x[known], labels[known]
        )

    losses = {}
    for weight in _COUNT_WEIGHTS:
        x = features(split.train, weight)
        for penalty in _PENALTIES:
            scores = fitted(x, split.train, penalty).decision_function(x[split.validation])
            losses[weight, penalty] = balanced_loss(labels[split.validation], scores)
    (weight, penalty), known = min(losses, key=losses.__getitem__), split.train + split.validation
    x = features(known, weight)
    return fitted(x, known, penalty).decision_function(x[split.test])
