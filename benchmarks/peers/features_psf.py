"""The job of `earwitness features` on python_speech_features, a file a core."""

import sys
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

import numpy as np
import soundfile
from python_speech_features import mfcc


def write(path: Path) -> None:
    np.save(path.with_suffix(".mfcc.npy"), mfcc(*soundfile.read(path, dtype="int16")))


with ThreadPoolExecutor(cpu_count()) as pool:
    list(pool.map(write, Path(sys.argv[1]).glob("*.wav")))
