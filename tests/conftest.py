import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from earwitness import __main__ as entry

os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # two test processes share the cores
ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and cases. Tests that use it skip without it."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def intrusions():
    """Synthetic sounds that are not speech, at 16 kHz and of unit power."""
    time, rng = np.arange(32000) / 16000, np.random.default_rng(0)

    def partials(hertz, count):
        return sum(np.sin(2 * np.pi * k * hertz * time) / k for k in range(1, count + 1))

    notes = [(partials(hertz, 9) * np.exp(-4 * time))[:6400] for hertz in (196, 247, 220, 294, 165)]
    sounds = {
        "ringing": partials(440, 1) + partials(480, 1),
        "beep": partials(1000, 1)[:8000],
        "hum": partials(60, 12),
        "knock": (rng.normal(size=len(time)) * np.exp(-60 * time))[:4000],
        "tune": np.concatenate(notes),
    }
    return {name: sound / sound.std() for name, sound in sounds.items()}


@pytest.fixture
def run(capsys):
    """Call a command in this process: `run("wer", a, b)`, or `run("-k", 3, main=a3_gmm.main)`."""

    def call(*args, main=entry.main):
        capsys.readouterr()
        status = 0
        try:
            main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        return subprocess.CompletedProcess(args, status, *capsys.readouterr())

    return call


@pytest.fixture
def refused(run):
    """Like `run`, for bad input: checks for status 2 and no report, and returns the one error line."""

    def call(*args, **options):
        result = run(*args, **options)
        errors = [line for line in result.stderr.splitlines() if not line.startswith("note: ")]
        assert (result.returncode, result.stdout, len(errors)) == (2, "", 1), result
        return errors[0]

    return call


@pytest.fixture(scope="session")
def python():
    """Run Python in a new process, from the project's folder."""

    def call(*args, cwd=ROOT, **options):
        command = [sys.executable, *map(str, args)]
        return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", **options)

    return call


@pytest.fixture(scope="session")
def cluster():
    """A Dask cluster on loopback, with two worker processes."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


@pytest.fixture
def scheduler(cluster):
    return cluster.scheduler_address
