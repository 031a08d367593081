"""A Kneser-Ney trigram by nltk.lm, from a text with a sentence a line: `lm_nltk.py TEXT`."""

import sys
from pathlib import Path

from nltk.lm import KneserNeyInterpolated
from nltk.lm.preprocessing import padded_everygram_pipeline


def fit(sentences):
    model = KneserNeyInterpolated(3)
    model.fit(*padded_everygram_pipeline(3, sentences))
    return model


if __name__ == "__main__":
    with Path(sys.argv[1]).open(encoding="utf-8") as text:
        fit([line.lower().split() for line in text])
