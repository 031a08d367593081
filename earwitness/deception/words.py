"""A linear classifier on an utterance's words, and on the usual counts of deception research."""

from collections.abc import Sequence
from itertools import pairwise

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
_PENALTIES = (100, 10, 1, 0.1, 0.01)  # scikit-learn's alpha


def counts(words: Sequence[str]) -> list[float]:
    """Log length; then, per word: each of KINDS, immediate repeats, distinct words, and letters."""
    totals = [sum(map(kind.__contains__, words)) for kind in _KINDS]
    totals += [sum(a == b for a, b in pairwise(words)), len(set(words)), sum(map(len, words))]
    return [np.log1p(len(words)), *(total / max(1, len(words)) for total in totals)]


def word_scores(texts: Sequence[str], labels: np.ndarray, split: Split) -> np.ndarray:
    """Fit on the training part, choose the penalty on validation, and give the test part's log-odds."""
    import_extra("sklearn", "text")
    from scipy.sparse import hstack
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    documents = [handout(text) for text in texts]
    terms = TfidfVectorizer(analyzer=lambda words: words or [""], sublinear_tf=True)
    terms.fit(documents[i] for i in split.train)
    engineered = np.array([counts(words) for words in documents])
    engineered = StandardScaler().fit(engineered[split.train]).transform(engineered)
    # A row of tf-idf has length 1, and so, on average, has a row of counts.
    features = hstack([terms.transform(documents), engineered / np.sqrt(engineered.shape[1])], "csr")
    fitted = (
        LogisticRegression(alpha=alpha, class_weight="balanced", max_iter=1000).fit(
            features[split.train], labels[split.train]
        )
        for alpha in _PENALTIES
    )
    held, answers = features[split.validation], labels[split.validation]
    best = min(fitted, key=lambda classifier: balanced_loss(answers, classifier.decision_function(held)))
    return best.decision_function(features[split.test])
