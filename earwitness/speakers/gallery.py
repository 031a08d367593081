"""Comparing a pretrained network's vectors with those of the enrolled speakers."""

from collections.abc import Sequence

import numpy as np

from earwitness.speakers.embedder import unit
from earwitness.speakers.speech import Speech

COSINE_WEIGHT = 6  # of a cosine, beside the mixtures' log odds; set on splits of enrolment speech
_PRIOR_SPEAKERS = 12  # a few speakers' mean is mostly themselves, not what all voices share


def similarities(speakers: Sequence[Sequence[Speech]], clips: Sequence[Speech]) -> np.ndarray:
    """(clips, speakers): COSINE_WEIGHT times the cosine, once what all voices share is taken away.

    A long clip gets the mean for its pieces, so that strangers score no higher in it than in a short one.
    """
    voices = np.array([np.concatenate([speech.vectors for speech in own]).mean(axis=0) for own in speakers])
    # With nobody to go by, voices are taken to share only a constant, as after a network's last ReLU.
    shared = (voices.sum(axis=0) + _PRIOR_SPEAKERS * voices.mean()) / (len(voices) + _PRIOR_SPEAKERS)
    heard = np.array([unit(clip.vectors - shared).mean(axis=0) for clip in clips])
    return COSINE_WEIGHT * heard.reshape(len(clips), len(shared)) @ unit(voices - shared).T
