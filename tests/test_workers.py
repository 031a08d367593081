import importlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import partial

import pytest

import a3_gmm
from earwitness.errors import InputError, note, notes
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


def test_notes_reach_the_call_that_made_them_in_order(scheduler):
    for workers in (Workers(1), Workers(3), Workers(scheduler=scheduler)):
        with notes() as heard:
            list(workers.map(note, list("abcdefgh")))
            bystander = threading.Thread(target=note, args=["another call's"])
            bystander.start()
            bystander.join()
        assert heard == list("abcdefgh")


@pytest.mark.parametrize("command", [["a3_gmm.py", "--speakers", 3], ["train.py", "--epochs", 1]])
def test_a_scripts_own_code_travels_to_the_cluster(python, run, scheduler, command):
    local = run(*command[1:], main=importlib.import_module(command[0][:-3]).main)
    assert python(*command, "--scheduler", scheduler).stdout == local.stdout != ""


def test_a_scheduler_that_stops_is_one_line(root):
    code = """import distributed, time
options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp", "processes": False}
own = distributed.LocalCluster(n_workers=1, **options)
print(own.scheduler_address, flush=True), time.sleep(60)"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=root, stdout=subprocess.PIPE, text=True) as child:
        results = Workers(scheduler=child.stdout.readline().strip()).map(time.sleep, [0.05] * 100)
        next(results)
        child.kill()
        with pytest.raises(InputError, match="the scheduler stopped"):
            list(results)
