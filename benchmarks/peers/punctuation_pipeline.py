"""A distilbert token classifier in the transformers pipeline: `punctuation_pipeline.py TEXT`.

Its last layer is untrained, which does not change its speed. Its passages do not overlap.
"""

import sys
from pathlib import Path

import transformers

NAME, WORDS = "distilbert/distilbert-base-uncased", 150


def load():
    transformers.logging.set_verbosity_error()
    model = transformers.AutoModelForTokenClassification.from_pretrained(NAME, num_labels=4)
    return transformers.pipeline("token-classification", model, tokenizer=NAME, batch_size=4)


def restore(pipeline, text):
    words = text.split()
    return pipeline([" ".join(words[i : i + WORDS]) for i in range(0, len(words), WORDS)])


if __name__ == "__main__":
    print(len(restore(load(), Path(sys.argv[1]).read_text("utf-8"))))
