"""The six copies of `earwitness augment` by sox, a process a core. sox is spared the noise."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from os import cpu_count
from pathlib import Path

source, out = map(Path, sys.argv[1:])
out.mkdir()


def write(path: Path) -> None:
    for number, (speed, reverb) in enumerate(product((0.9, 1, 1.1), (False, True))):
        effects = f"speed {speed} rate 16k " * (speed != 1) + "reverb " * reverb + "sinc -3400" * (number < 3)
        target = out / f"{path.parent.name}-{path.stem}-{number}.wav"
        subprocess.run(["sox", "-V1", "-D", path, target, *effects.split()], check=True)


with ThreadPoolExecutor(cpu_count()) as pool:
    list(pool.map(write, source.glob("*/*.wav")))
