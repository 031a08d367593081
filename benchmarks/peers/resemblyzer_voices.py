"""Enrolment and identification with Resemblyzer: `enroll FOLDER OUT.npz`, or `identify VOICES.npz FOLDER`."""

import sys
from pathlib import Path

import numpy as np
from resemblyzer import VoiceEncoder, preprocess_wav

encoder = VoiceEncoder("cpu", verbose=False)
command, first, second = sys.argv[1:]
if command == "enroll":
    folders = sorted(Path(first).iterdir())
    # One pass over a speaker's joined speech is batched, so it is faster than `embed_speaker`.
    speech = (np.concatenate([preprocess_wav(path) for path in folder.glob("*.flac")]) for folder in folders)
    voices = [encoder.embed_utterance(samples) for samples in speech]
    np.savez(second, names=[folder.name for folder in folders], voices=voices)
else:
    stored = dict(np.load(first))
    for path in sorted(Path(second).glob("*/*.flac")):
        scores = stored["voices"] @ encoder.embed_utterance(preprocess_wav(path))
        print(path, stored["names"][scores.argmax()])
