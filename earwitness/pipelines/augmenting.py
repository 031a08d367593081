"""A corpus with degraded copies beside each original."""

import shutil
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from earwitness.audio.augment import NARROWBAND_HZ, Condition, change_speed, degrade, simulate_room
from earwitness.audio.reading import audio_info, read_audio, replay_audio
from earwitness.audio.sources import Excerpt, file_of
from earwitness.corpus.layout import is_audio, load_corpus
from earwitness.corpus.speakers import COPY_MARK, Speaker, Utterance, as_index
from earwitness.corpus.transcripts import read_transcripts, transcripts_path, write_transcripts
from earwitness.corpus.writing import Job, plan_job, write_audio
from earwitness.errors import InputError, note
from earwitness.outputs import atomic_write, forced
from earwitness.workers import LOCAL, Workers

MAX_ROOM_SECONDS = 30


@dataclass(frozen=True)
class Plan:
    """Each original gets a dry and a reverberant copy at each speed."""

    speeds: tuple[float, ...] = (0.9, 1.0, 1.1)
    reverb: bool = True
    rooms: tuple[Path, ...] = ()  # impulse responses; rooms are simulated without any
    narrowband: float = 0.5  # share of the copies
    snr: float | None = None  # dB
    seed: int = 0


_USUAL = Plan()


@dataclass(frozen=True)
class Outcome:
    originals: int
    original_seconds: float
    copies: int
    copy_seconds: float
    reverberant: int
    narrowband: int


@dataclass(frozen=True)
class _Copy:
    index: str
    speed: float
    reverb: bool
    narrowband: bool


def _rng(plan: Plan, speaker: str, index: str) -> np.random.Generator:
    """Seeded by name, so that a file does not depend on the order of work or on an interruption."""
    return np.random.default_rng([plan.seed, zlib.crc32(ascii((speaker, index)).encode())])


def _copies(plan: Plan, utterance: Utterance) -> Iterator[_Copy]:
    kinds = list(product((False, True)[: 1 + plan.reverb], plan.speeds))
    rng = _rng(plan, utterance.speaker, utterance.index)
    narrow = (rng.permutation(len(kinds)) + rng.random()) / len(kinds) < plan.narrowband
    for number, ((reverb, speed), narrowband) in enumerate(zip(kinds, narrow, strict=True), 1):
        if reverb or narrowband or speed != 1 or plan.snr is not None:
            yield _Copy(f"{utterance.index}{COPY_MARK}{number}", speed, reverb, bool(narrowband))


def _carry(job: Job, path: Path, target: Path) -> None:
    if job.lacks(target):
        with path.open("rb") as source, atomic_write(target) as stream:
            shutil.copyfileobj(source, stream)


def _carry_original(job: Job, utterance: Utterance) -> None:
    """Under a name that gives its index, which in a Kaldi folder a file's own need not."""
    folder, audio = job.folder / utterance.speaker, utterance.audio
    if isinstance(audio, Excerpt):
        if job.lacks(target := folder / f"{utterance.index}.wav"):
            write_audio(target, *replay_audio(audio))
    elif audio:
        name = audio.stem if as_index(audio.stem) == utterance.index else utterance.index
        _carry(job, audio, folder / f"{name}{audio.suffix if is_audio(audio) else '.wav'}")
    if utterance.features:
        _carry(job, utterance.features, folder / utterance.features.name)


def _carry_systems(job: Job, speaker: Speaker) -> None:
    """No recogniser has heard the copies, so they get no lines."""
    folder = job.folder / speaker.name
    for system, path in speaker.systems.items():
        if not speaker.ids:  # in a Kaldi folder, one file holds every speaker's
            _carry(job, path, folder / path.name)
        elif job.lacks(target := transcripts_path(folder, system)):
            write_transcripts(target, read_transcripts(speaker, system).items())


def _write(plan: Plan, job: Job, utterance: Utterance) -> None:
    folder = job.folder / utterance.speaker
    _carry_original(job, utterance)
    missing = [copy for copy in _copies(plan, utterance) if job.lacks(folder / f"{copy.index}.wav")]
    if not (utterance.audio and missing):
        return
    audio, rate = replay_audio(utterance.audio)
    paced = {speed: change_speed(audio, rate, speed) for speed in {copy.speed for copy in missing}}
    for copy in missing:
        rng, room = _rng(plan, utterance.speaker, copy.index), None
        if copy.reverb and plan.rooms:
            room = read_audio(plan.rooms[rng.integers(len(plan.rooms))], rate, channel=0)[0]
        elif copy.reverb:
            room = simulate_room(rate, rng)
        cutoff = min(NARROWBAND_HZ[rng.integers(2)], rate // 2) if copy.narrowband else None
        degraded = degrade(paced[copy.speed], rate, Condition(room, cutoff, plan.snr), rng)
        write_audio(folder / f"{copy.index}.wav", degraded, rate)


def _check(source: Path, utterances: list[Utterance], plan: Plan) -> None:
    if not any(utterance.audio for utterance in utterances):
        raise InputError(f"{source}: has no audio; features alone cannot be augmented")
    for utterance in utterances:
        if utterance.is_copy:
            raise InputError(f"{utterance.path}: is already a copy; augment the original corpus")
        if not utterance.audio:
            note(f"{utterance.path}: carried along without copies, as it has no audio")
    for path in plan.rooms:
        if audio_info(path).seconds > MAX_ROOM_SECONDS or not read_audio(path, channel=0)[0].any():
            raise InputError(f"{path}: silent, or over {MAX_ROOM_SECONDS} s long; give an impulse response")


def augment_corpus(
    source: str | Path, out: str | Path, plan: Plan = _USUAL, workers: Workers = LOCAL
) -> Outcome:
    """Write `source` and its copies to `out`, or finish doing so."""
    speakers, source, out = load_corpus(source), Path(source), forced(out, False)
    utterances = [utterance for speaker in speakers for utterance in speaker.utterances]
    _check(source, utterances, plan)
    seconds = {u: audio_info(u.audio).seconds for u in utterances if u.audio}
    references = [read_transcripts(speaker) for speaker in speakers]
    inputs = [source, *plan.rooms, *(file_of(u.audio or u.path) for u in utterances)]
    spans = [(u.index, u.audio) for u in utterances if isinstance(u.audio, Excerpt)]
    job = plan_job(
        out, {"command": "augment", **asdict(plan), "rooms": len(plan.rooms)}, inputs, [*references, *spans]
    )
    job.begin()
    for speaker in speakers:
        (job.folder / speaker.name).mkdir(exist_ok=True)
    list(workers.map(partial(_write, plan, job), utterances, "augmenting"))
    copies = {utterance: list(_copies(plan, utterance)) for utterance in seconds}
    for speaker, lines in zip(speakers, references, strict=True):
        _carry_systems(job, speaker)
        spoken = [u for u in speaker.utterances if u in copies and u.index in lines]
        lines |= {copy.index: lines[u.index] for u in spoken for copy in copies[u]}
        if speaker.reference and job.lacks(target := transcripts_path(job.folder / speaker.name)):
            write_transcripts(target, lines.items())
    made = [(copy, seconds[utterance] / copy.speed) for utterance in copies for copy in copies[utterance]]
    return Outcome(
        len(seconds),
        sum(seconds.values()),
        len(made),
        sum(length for _, length in made),
        sum(copy.reverb for copy, _ in made),
        sum(copy.narrowband for copy, _ in made),
    )
