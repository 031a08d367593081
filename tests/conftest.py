import subprocess
import sys
from pathlib import Path

import pytest

from earwitness import __main__ as entry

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
