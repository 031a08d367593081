"""MFCCs, against librosa and python_speech_features."""

from collections.abc import Iterator
from pathlib import Path

import librosa
import numpy as np
import python_speech_features
import soundfile

from benchmarks.harness import Row, scratch, time_command, time_function
from benchmarks.inputs import demo_audio
from earwitness.audio.features import mfcc

LIKE_OURS = {"sr": 16000, "n_mfcc": 13, "n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 26}


def rows(size: str) -> Iterator[Row]:
    seconds = {"small": 5, "usual": 600, "large": 6000}[size]
    samples, words = demo_audio(seconds), f"{seconds:,} s"
    librosa.feature.mfcc(y=samples[:8000], **LIKE_OURS)  # its first call compiles
    ours = time_function(lambda: mfcc(samples, 16000))
    yield Row(
        "`mfcc`", words, ours, "librosa", time_function(lambda: librosa.feature.mfcc(y=samples, **LIKE_OURS))
    )
    if size != "large":
        peer = time_function(lambda: python_speech_features.mfcc(samples))
        yield Row("`mfcc`", words, ours, "python_speech_features", peer)
    with scratch() as folder:
        for i, clip in enumerate(np.array_split(samples, 1 + seconds // 80)):
            soundfile.write(Path(folder, f"{i}.wav"), clip, 16000)
        ours = time_command(["-m", "earwitness", "features", folder, "--overwrite"])
        peer = time_command(["benchmarks/peers/features_psf.py", folder])
        yield Row("`features` command", words, ours, "python_speech_features", peer)
