"""Restoring commas, sentence ends, question marks and capitals, learnt from ordinary text."""
