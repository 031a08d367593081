"""Scoring transcripts: `normalize` makes words, `alignment` pairs them, `evaluation` counts the errors."""
