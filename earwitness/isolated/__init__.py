"""Isolated words and phonemes: one short clip, one label."""
