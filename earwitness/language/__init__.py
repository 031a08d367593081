"""Language models: text cleaning, n-grams, sub-words and lexicons."""
