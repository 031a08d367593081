"""Text as words: the normalisers that scoring, language models and lexicons share."""
