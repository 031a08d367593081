"""Times our side and a peer's in the same run, and gives one row of the table."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared" / "data"
SIZES = ("small", "usual", "large")  # large is ten times usual
_ENOUGH_SECONDS = 3

# A child inherits its parent's peak memory, so a small process in between starts and measures it.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float | None = None  # peak resident memory; commands only


@dataclass(frozen=True)
class Row:
    work: str  # what was timed, and through which interface
    size: str  # the input, in words
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None
    remark: str = ""  # evidence that both sides did the same job


def _best(measure: Callable[[], Timing], repeats: int) -> Timing:
    """The fastest of up to `repeats` runs; slow work is repeated less."""
    timings = [measure()]
    while len(timings) < repeats and sum(timing.seconds for timing in timings) < _ENOUGH_SECONDS:
        timings.append(measure())
    return min(timings, key=lambda timing: timing.seconds)


def time_function(function: Callable[[], object], repeats: int = 7) -> Timing:
    def measure() -> Timing:
        start = time.perf_counter()
        function()
        return Timing(time.perf_counter() - start)

    return _best(measure, repeats)


def time_command(
    args: Sequence[object],
    repeats: int = 5,
    python: object = sys.executable,
    before: Callable[[], object] = int,
) -> Timing:
    """A whole Python process, start-up included. `before` runs, untimed, ahead of each run."""

    def measure() -> Timing:
        before()
        command = [sys.executable, "-S", "-c", _LAUNCHER, str(python), *map(str, args)]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{args} failed:\n{done.stderr}")
        return Timing(*map(float, done.stdout.split()))

    return _best(measure, repeats)


def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="earwitness-bench-")
