"""A recogniser trained from a corpus's audio and untimed texts alone.

`shards` prepares the corpus, `mixtures` trains the HMM-GMM stages, and `learning` the `tdnn` on their
alignments; `recipe` runs those in turn. `model` is what is stored, and `recognising` runs `search` with it.
"""
