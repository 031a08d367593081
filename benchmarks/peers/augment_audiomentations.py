"""The six copies of `earwitness augment` by audiomentations, a file a core."""

import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from os import cpu_count
from pathlib import Path

import audiomentations as effects
import soundfile

source, out, room = map(Path, sys.argv[1:])
out.mkdir()


def write(path: Path) -> None:
    samples, rate = soundfile.read(path, dtype="float32")
    for number, (speed, reverb) in enumerate(product((0.9, 1, 1.1), (False, True))):
        chain = [effects.Resample(int(rate / speed), int(rate / speed), p=1)] * (speed != 1)
        chain += [reverberate] * reverb
        chain += [effects.AddGaussianSNR(30, 30, p=1)]
        chain += [effects.LowPassFilter(3400, 3400, p=1)] * (number < 3)
        copy = effects.Compose(chain)(samples, rate)
        soundfile.write(out / f"{path.parent.name}-{path.stem}-{number}.wav", copy, rate)


reverberate = effects.ApplyImpulseResponse(room, p=1)
with ThreadPoolExecutor(cpu_count()) as pool:
    list(pool.map(write, source.glob("*/*.wav")))
