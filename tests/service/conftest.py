"""Real servers on loopback, with a small recogniser that was trained on the synthetic demo corpus."""

import os
import re
import subprocess
import sys
import time

import httpx2
import numpy as np
import pytest
import soundfile

import earwitness
from earwitness.corpus.finding import find_texts
from earwitness.files import bundled


class Server(httpx2.Client):
    def __init__(self, data, *flags, token=None, **options):
        self.data, self.flags = data, flags
        command = [sys.executable, "-m", "earwitness", "serve", "--port", 0, "--data", data, *flags]
        environment = os.environ | {"EARWITNESS_TOKEN": token or ""}
        self.process = subprocess.Popen(
            list(map(str, command)),
            stderr=subprocess.PIPE,
            text=True,
            env=environment,
            cwd=bundled("data").parent,
            **options,
        )
        line = self.process.stderr.readline()
        assert line.startswith("serving"), line + self.process.stderr.read()
        self.url = re.search(r"http://\S+", line)[0]
        super().__init__(base_url=self.url, timeout=60, trust_env=False)

    def kill(self):
        self.process.kill()
        return self.process.communicate()[1]

    def submit(self, path, name=None):
        answer = self.post("v1/jobs", files={"file": (name or path.name, path.read_bytes())})
        assert answer.status_code == 202, answer.text
        return f"v1/jobs/{answer.json()['id']}"

    def until(self, job, condition=lambda job: job["state"] not in ("queued", "running", "listening")):
        for _ in range(2400):
            if condition(found := self.get(job).json()):
                return found
            time.sleep(0.025)
        raise AssertionError(found)


@pytest.fixture(scope="session")
def clips():
    return list(find_texts([bundled("data")]))


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    earwitness.train_recogniser(bundled("data"), folder / "demo.npz", gmm_only=True)
    earwitness.write_arpa(folder / "demo.arpa", earwitness.train_language_model(bundled("data")))
    return "--model", folder / "demo.npz", "--lm", folder / "demo.arpa"


@pytest.fixture(scope="session")
def joined(tmp_path_factory):
    """Write clips end to end, each with a pause after it."""

    def write(chosen, pause=0.4, times=1):
        parts = [np.pad(earwitness.read_audio(each.audio)[0], (0, int(16000 * pause))) for each in chosen]
        soundfile.write(
            path := tmp_path_factory.mktemp("audio") / "talk.wav", np.concatenate(parts * times), 16000
        )
        return path

    return write


@pytest.fixture(scope="session")
def server(small_model, tmp_path_factory):
    started = Server(tmp_path_factory.mktemp("served"), *small_model, "--diarize")
    yield started
    assert "Traceback" not in (log := started.kill()), log


@pytest.fixture
def start(small_model, tmp_path):
    """Start a server of this test's own. All that it starts share one folder."""
    started = []

    def call(*flags, **options):
        started.append(
            Server(tmp_path / "served", *(() if "--model" in flags else small_model), *flags, **options)
        )
        return started[-1]

    yield call
    for each in started:
        if each.process.returncode is None:
            assert "Traceback" not in (log := each.kill()), log
