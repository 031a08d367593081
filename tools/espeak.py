"""Synthetic speech from the espeak-ng program."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from earwitness.audio.reading import read_audio


def speak(text: str, voice: str, pitch: int = 50, pace: int = 175, rate: int = 16000) -> np.ndarray:
    """Float32 samples at `rate` Hz. Pitch is 0-99; pace is in words a minute."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "speech.wav")
        command = ["espeak-ng", "-v", voice, "-p", str(pitch), "-s", str(pace), "-w", str(path), "--stdin"]
        subprocess.run(command, input=text.encode(), check=True)
        return read_audio(path, rate)[0]
