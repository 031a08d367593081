"""Teaching the network each frame's state, as the mixtures aligned it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from earwitness import descent
from earwitness.archive import Archive
from earwitness.asr.trained import tdnn
from earwitness.asr.trained.features import BANDS
from earwitness.asr.trained.shards import Shard
from earwitness.outputs import forced

_BATCH_FRAMES = 4800  # of 10 ms, at most
_FEWEST_STEPS = 60  # an epoch; little speech gets smaller batches
_MIXED_SHARDS = 4  # in memory together
_MATRIX_RATE, _OTHER_RATE, _DECAY = 0.02, 0.003, 0.05
_WARP, _TEMPO = 0.05, 0.12  # the most that an utterance's bands shift, as a share, and its speed changes
_MASKED_BANDS, _MASKED_FRAMES, _FRAMES_A_MASK = 5, 6, 100
_GAP_FRAMES = 15  # between utterances, so that the network learns what lies beyond their ends
_SMOOTHING = 0.1  # of each target, shared among all states, as the alignments are not sure
_TILT = 0.08  # of a made-up microphone's response, in the features' units
_CHECKPOINT = Archive("training checkpoint", 1)

Example = tuple[np.ndarray, np.ndarray]  # frames (T, WIDTH), and states (T,)


def plan(frames: int) -> tuple[int, int]:
    """(units in a layer, epochs). More speech needs more units, and fewer looks at each frame."""
    hours = frames / 360_000
    return 64 * int(np.clip(round(3 * hours**0.2), 2, 8)), int(np.clip(32 * hours**-0.5, 6, 45))


def _varied(example: Example, rng: np.random.Generator) -> Example:
    """As another speaker might have said it, at another speed, with some bands and moments hidden."""
    times = np.arange(rng.random() * tdnn.STRIDE, len(example[1]) - 1, 1 + rng.uniform(-_TEMPO, _TEMPO))
    frames, states = (part[np.rint(times).astype(int)] for part in example)
    bands = np.arange(BANDS)
    sources = (bands + rng.uniform(-_WARP, _WARP) * np.minimum(2 * bands, BANDS / 2 + bands / 2)).clip(
        0, BANDS - 1
    )
    blend = np.maximum(1 - np.abs(bands[:, None] - sources), 0).astype(np.float32)
    tilt = np.interp(bands, np.linspace(0, BANDS, 5), rng.normal(0, _TILT, 5)).astype(np.float32)
    frames = frames.astype(np.float32)
    frames[:, :BANDS] = frames[:, :BANDS] @ blend + tilt
    for start, size in rng.integers((BANDS, _MASKED_BANDS + 1), size=(2, 2)):
        frames[:, :BANDS][:, start : start + size] = 0
    for start, size in rng.integers(
        (len(frames), _MASKED_FRAMES + 1), size=(len(frames) // _FRAMES_A_MASK, 2)
    ):
        frames[start : start + size] = 0
    gap = (0, _GAP_FRAMES)
    return np.pad(frames, (gap, (0, 0)), constant_values=tdnn.OUTSIDE), np.pad(
        states, gap, constant_values=-1
    )


def _examples(path: Path) -> list[Example]:
    shard, states = Shard.load(path), np.load(path.with_suffix(".npy"))
    return [
        (shard.frames[a:b], states[a:b]) for a, b in pairwise(shard.bounds[:, 0].tolist()) if states[a] >= 0
    ]


def _batches(paths: Sequence[Path], size: int, rng: np.random.Generator) -> Iterator[Example]:
    """Utterances end to end, with gaps. All batches are of one size, which torch likes."""
    held: list[Example] = []
    for group in np.array_split(rng.permutation(len(paths)), -(-len(paths) // _MIXED_SHARDS)):
        examples = [example for i in group for example in _examples(paths[i])]
        for i in rng.permutation(len(examples)):
            held.append(_varied(examples[i], rng))
            while sum(len(states) for _, states in held) >= size:
                frames, states = map(np.concatenate, zip(*held, strict=True))
                yield tdnn.inputs(frames[:size]), states[1 : size : tdnn.STRIDE]
                held = [(frames[size:], states[size:])]


def logits(x: torch.Tensor, weights: Sequence[torch.Tensor]) -> torch.Tensor:
    return tdnn.forward(x, weights, torch, lambda h: functional.layer_norm(h, h.shape[1:]), torch.relu)


def train_network(
    paths: Sequence[Path], frames: int, states: int, checkpoint: Path, threads: int
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield the weights at the start, and after each epoch. A shard's states lie beside it, as .npy."""
    (units, epochs), rng, done = plan(frames), np.random.default_rng(0), 0
    arrays = [
        rng.normal(0, (len(shape) - 1) * shape[0] ** -0.5, shape) for shape in tdnn.shapes(units, states)
    ]
    if checkpoint.exists():
        with _CHECKPOINT.open(checkpoint) as (settings, stored):
            done, arrays = settings["epochs"], list(stored.values())
    device, dtype = descent.hardware()
    weights = [torch.tensor(a, dtype=torch.float32, device=device, requires_grad=True) for a in arrays]
    others = {_OTHER_RATE: [weights[0], weights[-2], *weights[1::2]]}
    optimiser = descent.Descent(weights[2:-2:2], _MATRIX_RATE, _DECAY, others)
    size = int(np.clip(frames // _FEWEST_STEPS, 300, _BATCH_FRAMES)) // tdnn.STRIDE * tdnn.STRIDE

    utterances = sum(len(_examples(path)) for path in paths)

    def current() -> tuple[np.ndarray, ...]:
        return tuple(each.detach().cpu().numpy().copy() for each in weights)

    with descent.threads(threads):
        yield current()
        for epoch in range(done, epochs):
            for step, (x, wanted) in enumerate(_batches(paths, size, np.random.default_rng(epoch + 1))):
                progress = (epoch + min((step + 1) * size / (frames + _GAP_FRAMES * utterances), 1)) / epochs
                outputs = logits(torch.from_numpy(x).to(device, dtype), [each.to(dtype) for each in weights])
                targets = torch.from_numpy(wanted).to(device, torch.int64)
                functional.cross_entropy(
                    outputs, targets, ignore_index=-1, label_smoothing=_SMOOTHING
                ).backward()
                optimiser.step(progress)
            _CHECKPOINT.save(
                forced(checkpoint), {"epochs": epoch + 1}, {str(i): a for i, a in enumerate(current())}
            )
            yield current()
