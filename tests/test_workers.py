import os
import shutil
import signal
import socket
import time
from functools import partial

import pytest

import a3_gmm
from earwitness.errors import InputError
from earwitness.workers import Workers


@pytest.mark.parametrize("jobs", [1, 3])
def test_results_keep_their_order_and_few_tasks_run_ahead(jobs):
    started = []
    results = Workers(jobs).map(lambda i: started.append(i) or time.sleep(0.002 * (i % 3)) or i, range(40))
    for expected, result in enumerate(results):
        assert result == expected and len(started) <= expected + 1 + 2 * jobs
    assert len(started) == 40


def test_a_cluster_gives_the_local_reports(run, cluster):
    local, remote = (
        run(*flags, main=a3_gmm.main) for flags in ([], ["--scheduler", cluster.scheduler_address])
    )
    assert remote.stdout == local.stdout and remote.returncode == 0


def test_a_cluster_writes_the_local_files_and_reports_bad_ones(run, refused, cluster, root, tmp_path):
    remote = ("--scheduler", cluster.scheduler_address)
    source = shutil.copytree(root / "data/S-1", tmp_path / "in/S-1").parent
    for name, flags in (("local", ()), ("remote", remote)):
        run("augment", source, "-o", tmp_path / name, *flags)
        run("features", tmp_path / name, *flags)
    here, there = ({p.name: p.read_bytes() for p in tmp_path.glob(f"{n}/S-1/*")} for n in ("local", "remote"))
    assert here == there and "9~aug6.mfcc.npy" in here
    (source / "S-1/3.mfcc.npy").write_text("nonsense")
    assert "3.mfcc.npy" in refused("--source", source, *remote, main=a3_gmm.main)


def test_a_worker_killed_mid_run_loses_nothing(cluster, tmp_path):
    def square(marker, i):
        if i == 7 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)  # a worker of this test's own cluster
        return i * i

    results = Workers(scheduler=cluster.scheduler_address).map(
        partial(square, tmp_path / "killed"), range(20)
    )
    assert list(results) == [i * i for i in range(20)] and (tmp_path / "killed").exists()


def test_an_unreachable_scheduler_is_one_line(monkeypatch):
    monkeypatch.setattr("earwitness.workers.CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:  # bound, so the port is ours, but not listening
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            list(Workers(scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}").map(abs, [1]))
