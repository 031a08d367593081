"""A training corpus as files of a few minutes each, so that memory holds only those being worked on."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earwitness.archive import Archive
from earwitness.asr.trained.features import WIDTH, measure
from earwitness.asr.trained.phones import Phones
from earwitness.audio.blocks import recut
from earwitness.audio.pitch import RATE
from earwitness.audio.reading import stream_audio
from earwitness.audio.sources import Stored
from earwitness.errors import InputError
from earwitness.hmm.graphs import POSITIONS, Triphones, triphones
from earwitness.hmm.viterbi import Graph
from earwitness.outputs import forced

LONGEST_SECONDS = 120  # of an utterance
_HELD_OUT, _MOST_HELD_OUT = 0.03, 150  # a share of the utterances, and a number
_FEWEST_SHARDS, _SHARD_LETTERS = 8, 10_000  # about ten minutes
_ARCHIVE = Archive("training shard", 1)


class Spoken(NamedTuple):
    name: str
    audio: Stored
    words: tuple[str, ...]
    origin: str  # the same for a recording and its copies


@dataclass(frozen=True)
class Shard:
    """U utterances, end to end."""

    names: list[str]
    problems: dict[str, str]  # why each other utterance is not here
    frames: np.ndarray  # (T, WIDTH) float16
    bounds: np.ndarray  # (U + 1, 3): where each starts among the frames, the chains, and `plain`
    chains: Triphones  # all the utterances' together
    openings: np.ndarray  # (U,): each one's `Triphones.opening`
    plain: np.ndarray  # the phones of each word's first pronunciation

    def utterances(self, tying: np.ndarray) -> Iterator[tuple[str, int, int, int, Graph]]:
        """Each one's name, first and last frame, first chain, and graph."""
        whole, bounds = self.chains.graph(tying), pairwise(self.bounds.tolist())
        for name, ((start, a, _), (stop, b, _)), opening in zip(
            self.names, bounds, self.openings, strict=True
        ):
            yield (
                name,
                start,
                stop,
                a,
                Graph(whole.states[a:b], whole.follows[a:b], whole.repeats[a:b], int(opening)),
            )

    @classmethod
    def load(cls, path: Path) -> Shard:
        with _ARCHIVE.open(path) as (settings, arrays):
            chains = Triphones(arrays["phones"], arrays["words"], arrays["follows"], 0)
            return cls(
                settings["names"],
                settings["problems"],
                arrays["frames"],
                arrays["bounds"],
                chains,
                arrays["opening"],
                arrays["plain"],
            )


def deal(utterances: Sequence[Spoken]) -> list[list[Spoken]]:
    """Shards that each mix the speakers. The first is held out, with any copies of its recordings."""
    mixed = sorted(utterances, key=lambda each: zlib.crc32(each.origin.encode(errors="replace")))
    held = {each.origin for each in mixed[: min(_MOST_HELD_OUT, 1 + int(_HELD_OUT * len(mixed)))]}
    rest = [each for each in mixed if each.origin not in held]
    letters = sum(len(word) for each in rest for word in each.words)
    count = min(max(_FEWEST_SHARDS, letters // _SHARD_LETTERS), len(rest))
    return [[each for each in mixed if each.origin in held], *(rest[i::count] for i in range(count))]


def _frames(audio: Stored, phones: int) -> np.ndarray:
    samples = next(recut(stream_audio(audio, RATE), LONGEST_SECONDS * RATE, 1))
    if len(samples) > LONGEST_SECONDS * RATE:
        raise InputError(f"it lasts over {LONGEST_SECONDS} s; cut it up, as the harvest command does")
    if len(frames := measure(samples)) < POSITIONS * (phones + 2):
        raise InputError("it is too short for its text")
    if not np.ptp(samples):
        raise InputError("it is digital silence")
    return frames


def prepare(phones: Phones, task: tuple[Path, Sequence[Spoken]]) -> tuple[int, dict[str, str]]:
    """Write a shard, unless an earlier run did. Returns its number of frames, and its `problems`."""
    path, utterances = task
    if not path.exists():
        names, problems, frames, chains, plain = [], {}, [], [], []
        for name, audio, words, _ in utterances:
            ways = list(map(phones.ways, words))
            first = [phone for each in ways for phone in each[0]]
            try:
                frames.append(_frames(audio, len(first)).astype(np.float16))
            except (InputError, OSError) as error:
                problems[name] = str(error)
                continue
            names.append(name)
            chains.append(triphones(ways))
            plain.append(first)
        sizes = [(len(a), len(b.words), len(c)) for a, b, c in zip(frames, chains, plain, strict=True)]
        *parts, openings = zip(*chains, triphones([]), strict=True)  # one more gives the arrays their shapes
        arrays = dict(
            zip(Triphones._fields, [*map(np.concatenate, parts), np.array(openings[:-1])], strict=True)
        )
        arrays["frames"] = np.concatenate([*frames, np.empty((0, WIDTH), np.float16)])
        arrays["bounds"] = np.cumsum([(0, 0, 0), *sizes], axis=0)
        arrays["plain"] = np.array([phone for each in plain for phone in each], np.int16)
        _ARCHIVE.save(forced(path), {"names": names, "problems": problems}, arrays)
    shard = Shard.load(path)
    return len(shard.frames), shard.problems
