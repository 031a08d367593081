"""`serve` under load, against the command and a wrapper of faster-whisper, named as in bench_whisper.py.

Servers run on loopback. The trained model is so quick that the service's own cost shows.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import numpy as np
import psutil
import soundfile
from websockets.sync.client import connect

import earwitness
from benchmarks.bench_whisper import short_clips
from benchmarks.harness import ROOT, Row, Timing, scratch, time_command
from earwitness.asr.recogniser import WAV2VEC2
from earwitness.files import bundled

CLIENTS = 50


@contextmanager
def running(*command: object) -> Iterator[tuple[httpx2.Client, psutil.Process]]:
    """The command is given a free port as its last argument."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = psutil.Popen(list(map(str, [*command, port])), cwd=ROOT, stderr=subprocess.DEVNULL)
    try:
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}/v1", timeout=600, trust_env=False) as client:
            for _ in range(1200):
                with suppress(httpx2.ConnectError):
                    client.get("models")
                    break
                time.sleep(0.1)
            yield client, process
    finally:
        process.kill()
        process.wait()


def served(folder: Path, *flags: object):
    return running(sys.executable, "-m", "earwitness", "serve", "--data", folder / "jobs", *flags, "--port")


def load(server: tuple[httpx2.Client, psutil.Process], paths: Sequence[Path]) -> tuple[Timing, list[str]]:
    """All the clips, by up to CLIENTS at once. The memory is the server's when they are done."""

    def ask(path: Path) -> str:
        answer = server[0].post("audio/transcriptions", files={"file": path.read_bytes()})
        return answer.raise_for_status().json()["text"]

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        texts = list(pool.map(ask, paths))
    return Timing(time.perf_counter() - start, server[1].memory_info().rss / 2**20), texts


def against_the_command(
    folder: Path, name: str, paths: list[Path], flags: Sequence[object], rounds: int = 1
) -> Iterator[Row]:
    command = time_command(
        ["-m", "earwitness", "transcribe", *paths, *flags, "-o", out := folder / "out.txt"], 2
    )
    wanted = [line.partition(" ")[2] for line in out.read_text("utf-8").splitlines()]
    with served(folder, *flags) as server:
        results = [load(server, paths) for _ in range(rounds)]
    right = sum(a == b for _, texts in results for a, b in zip(texts, wanted, strict=True))
    remark = f"{right} of {rounds * len(paths)} texts are the command's"
    if rounds > 1:
        first, last = (results[i][0].megabytes for i in (0, -1))
        remark += f"; {first:.0f} MB after one round, {last:.0f} after {rounds}"
    best = min((timing for timing, _ in results), key=lambda timing: timing.seconds)
    yield Row(f"`serve`, {name}", f"{len(paths)} clips at once", best, "`transcribe`", command, remark)


def dictation_delay(client: httpx2.Client, paths: Sequence[Path]) -> float:
    """The most seconds from the end of a clip's speech to its text, when samples come in real time."""
    delays = []
    with connect(str(client.base_url).replace("http", "ws") + "dictation", proxy=None) as link:
        link.recv()
        for path in paths:
            samples, spoken = earwitness.read_audio(path, 16000)[0], earwitness.find_speech(path)[-1][1]
            padded, start, last = (
                (np.pad(samples, (0, 64000)) * 32767).astype("<i2"),
                time.perf_counter(),
                np.inf,
            )
            for at in range(0, len(padded), 1600):
                with suppress(TimeoutError):
                    while json.loads(link.recv(max(start + (at + 1600) / 16000 - time.perf_counter(), 0))):
                        last = time.perf_counter()
                link.send(padded[at : at + 1600].tobytes())
            delays.append(last - start - spoken)
    return max(delays)


def rows(size: str) -> Iterator[Row]:
    with scratch() as name:
        (audio := (folder := Path(name)) / "audio").mkdir()
        short_clips(audio, 20)
        paths, demo = sorted(audio.iterdir()), sorted(bundled("data").glob("*/*.flac"))
        if size == "small":
            earwitness.train_recogniser(bundled("data"), model := folder / "demo.npz", gmm_only=True)
            earwitness.write_arpa(
                lm := folder / "demo.arpa", earwitness.train_language_model(bundled("data"))
            )
            yield from against_the_command(
                folder, "a trained model", demo, ["--model", model, "--lm", lm], 10
            )
        elif size == "usual":
            (row,) = against_the_command(folder, "whisper-small", paths, [])
            yield row
            python, model = (os.environ.get(f"FASTER_WHISPER_{part}") for part in ("PYTHON", "MODEL"))
            if python and model:
                with running(python, "benchmarks/peers/faster_whisper_server.py", model) as server:
                    yield Row(
                        row.work, row.size, row.ours, "FastAPI + faster-whisper", load(server, paths)[0]
                    )
        else:
            samples = np.concatenate([earwitness.read_audio(path, 16000)[0] for path in paths])
            soundfile.write(hour := folder / "hour.wav", np.resize(samples, 3600 * 16000), 16000)
            with served(folder, "--model", WAV2VEC2) as server:
                delay = Timing(dictation_delay(server[0], paths[:4]))
                yield Row(
                    "dictation, wav2vec2", "the slowest of 4 phrases", delay, remark="from the end of speech"
                )
                alone = load(server, paths[:1])[0]
                server[0].post("jobs", files={"file": hour.read_bytes()}).raise_for_status()
                worst = max((load(server, paths[:1])[0] for _ in range(4)), key=lambda timing: timing.seconds)
                remark = f"the slowest of 4; {alone.seconds:.1f} s when alone"
                yield Row("`serve`, wav2vec2", "one clip, during an hour's job", worst, remark=remark)
