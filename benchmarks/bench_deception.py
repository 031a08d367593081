"""LieDetector and train.py, against padded `torch.nn.GRU`."""

import os
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import torch

from benchmarks.harness import Row, Timing, scratch, time_command, time_function
from benchmarks.inputs import course_corpus
from benchmarks.peers.gru_torch import Padded
from earwitness.workers import cores
from model import LieDetector

PEER = "padded nn.GRU"
# One forward and backward pass in a process of its own, for its peak memory.
_ONE_PASS = """
import torch
from {} as Network
torch.set_flush_denormal(True)
Network(13, 50)(torch.randn(8000, 32, 13), torch.randint(1000, 8001, (32,))).sum().backward()
"""


def passes(count: int, longest: int, hidden: int, pooling: str) -> Row:
    torch.manual_seed(hidden)
    inputs, lengths = torch.randn(longest, count, 13), torch.randint(longest // 8, longest + 1, (count,))
    ours, peer = LieDetector(13, hidden, pooling), Padded(13, hidden, pooling)
    peer.load_state_dict(ours.state_dict())

    def timed(network: torch.nn.Module, repeats: int) -> Timing:
        return time_function(
            lambda: (network.zero_grad(), network(inputs, lengths).sum().backward()), repeats
        )

    timed(ours, 1)  # loads the kernels
    timing, timings = timed(ours, 7), []
    torch.set_flush_denormal(True)  # the peer's best setting
    for threads in sorted({1, cores()}):
        torch.set_num_threads(threads)
        timings.append(timed(peer, 2))
    torch.set_flush_denormal(False)
    pairs = zip(ours.parameters(), peer.parameters(), strict=True)
    error = max((a.grad - b.grad).abs().max() / b.grad.abs().max() for a, b in pairs)
    return Row(
        f"`LieDetector` forward and backward, hidden size {hidden}, {pooling} pooling",
        f"{count} x {longest // 8:,} to {longest:,} frames",
        timing,
        PEER,
        min(timings, key=lambda each: each.seconds),
        f"gradients differ by {error:.0e}",
    )


def commands(size: str, folder: Path) -> Iterator[Row]:
    shape = {"small": (12, 9, 300), "usual": (32, 9, 8000), "large": (320, 9, 8000)}[size]
    corpus, words = course_corpus(folder / "corpus", *shape), "{} speakers x {} x {:,} frames".format(*shape)

    def ours(*flags: object, repeats: int = 2) -> Timing:
        return time_command(["train.py", "--source", corpus, *flags], repeats)

    epochs = 30 if size == "small" else 1
    peer = None if size == "large" else time_command(["benchmarks/peers/gru_torch.py", corpus, 10, epochs], 1)
    yield Row(
        f"`train.py --epochs {epochs}`",
        words,
        ours("--epochs", epochs, "--save", folder / "m.npz"),
        PEER,
        peer,
    )
    yield Row("`train.py --load`", words, ours("--load", folder / "m.npz"))
    yield Row("`train.py --features text --folds 5`", words, ours("--features", "text", "--folds", 5))
    if size == "usual":
        yield Row("`train.py`", words, ours())
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "cache")):
            yield Row("`train.py`, first run", words, ours(repeats=1), remark="compiles the kernels")
        yield Row("`train.py --folds 5`", words, ours("--folds", 5))
        yield Row("`train.py --hidden_size 5 10 50`", words, ours("--hidden_size", 5, 10, 50))


def rows(size: str) -> Iterator[Row]:
    count, longest = {"small": (8, 400), "usual": (32, 8000), "large": (320, 8000)}[size]
    for hidden in (5, 10, 50) if size == "usual" else (10,):
        yield passes(count, longest, hidden, "last")
    if size == "usual":
        yield from (passes(count, longest, hidden, "mean") for hidden in (10, 50))
        sources = "model import LieDetector", "benchmarks.peers.gru_torch import Padded"
        ours, peer = (time_command(["-c", _ONE_PASS.format(each)], 2) for each in sources)
        yield Row("one such pass at size 50, as a process", "the same", ours, PEER, peer, "mostly start-up")
    with scratch() as folder:
        yield from commands(size, Path(folder))
