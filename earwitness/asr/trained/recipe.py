"""From corpora to a trained model, in stages. Each is stored, so a run can be taken up again."""

import hashlib
import json
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

from earwitness.archive import save_array
from earwitness.asr.trained import mixtures, tdnn
from earwitness.asr.trained.mixtures import Aligned, Passes
from earwitness.asr.trained.model import AcousticModel
from earwitness.asr.trained.phones import Phones
from earwitness.asr.trained.shards import Spoken, deal, prepare
from earwitness.audio.sources import file_of
from earwitness.corpus.finding import find_texts
from earwitness.errors import InputError, note
from earwitness.language.cleaning import guess_language, said_words
from earwitness.language.lexicon import read_lexicon
from earwitness.outputs import forced, updating, write_text
from earwitness.workers import LOCAL, Workers, cores, one_blas_thread

_HOUR = 360_000  # frames
_LEAST_FRAMES = 1000
# Mixtures gain little from more speech than this. The network has all of it.
_MONOPHONE_FRAMES, _TRIPHONE_FRAMES, _LDA_FRAMES = _HOUR // 2, 2 * _HOUR, 10 * _HOUR
_MOST_LACKING = 0.5  # of the words


@dataclass(frozen=True)
class Stage:
    name: str
    states: int
    accuracy: float  # the share of held-out frames whose likeliest state is of the aligned phone
    seconds: float  # of work in this run


@dataclass(frozen=True)
class Training:
    utterances: int
    hours: float
    phones: int
    lacking: dict[str, int]  # how often each word with no pronunciation is said, commonest first
    left_out: dict[str, str]  # each utterance that was not used, and why
    stages: list[Stage]


def _read(corpora: Sequence[Path], language: str | None) -> tuple[list[Spoken], str]:
    found = list(find_texts(corpora))
    language = language or guess_language(each.text for each in found[:: 1 + len(found) // 300])
    words = said_words(language)
    return [Spoken(each.name, each.audio, tuple(words(each.text)), each.origin) for each in found], language


def _work_folder(output: Path, utterances: Sequence[Spoken], phones: Phones) -> Path:
    """Named by a digest of the inputs, so that a run never takes up what other inputs began."""
    stats = (file_of(each.audio).stat() for each in utterances)
    versions = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
    digest = hashlib.sha256(ascii((utterances, versions, phones)).encode()).hexdigest()[:12]
    (home := output.absolute().with_name(f".{output.name}.training")).mkdir(exist_ok=True)
    for other in home.iterdir():
        if other.name != digest:
            shutil.rmtree(other, ignore_errors=True)
    if (home / digest).exists():
        note(f"taking up the interrupted run in {home}")
    (home / digest).mkdir(exist_ok=True)
    return Path(home / digest)


def _stored_states(model: AcousticModel, left_out: frozenset[str], path: Path) -> np.ndarray:
    """Write a shard's states beside it, and count them."""
    if not (target := path.with_suffix(".npy")).exists():
        save_array(forced(target), mixtures.aligned(model, left_out, path).states.astype(np.int16))
    return np.bincount(np.load(target) + 1, minlength=len(model.mixtures.weights) + 1)[1:]


def _network_accuracy(model: AcousticModel, held_out: Aligned) -> float:
    states = held_out.states[1 :: tdnn.STRIDE]
    likeliest = tdnn.log_posteriors(held_out.shard.frames.astype(np.float32), model.network).argmax(axis=1)
    right = model.phone_of[likeliest[: len(states)]] == model.phone_of[states]
    return float(right[states >= 0].sum() / max((states >= 0).sum(), 1))


def _with_network(model: AcousticModel, passes: Passes, folder: Path) -> AcousticModel:
    from earwitness.asr.trained.learning import plan, train_network

    store = partial(_stored_states, model, passes.left_out)
    counts = sum(passes.workers.map(store, passes.paths, "aligning"), np.ones(()))
    threads = passes.workers.jobs or cores()
    epochs = train_network(passes.paths, passes.frames, len(counts), folder / "epoch.npz", threads)
    with one_blas_thread():  # or its threads spin while torch's work
        (network,) = deque(passes.workers.shown(epochs, "network", 1 + plan(passes.frames)[1]), 1)
    steps = mixtures.step_log_probs(model, passes, tdnn.STRIDE)
    return replace(model, network=network, log_priors=np.log(counts / counts.sum()), steps=steps)


def _stages(
    phones: Phones,
    language: str,
    sizes: dict[Path, int],
    left_out: dict[str, str],
    network: bool,
    workers: Workers,
) -> Iterator[tuple[Stage, AcousticModel]]:
    """`sizes` has each shard's frames, with the held-out one first. Misfits are added to `left_out`."""
    held, *paths = sizes
    folder = held.parent

    def passes(most: float = np.inf) -> Passes:
        totals = np.cumsum([sizes[path] for path in paths])
        count = min(len(paths), 1 + int(totals.searchsorted(most)))
        return Passes(paths[:count], int(totals[count - 1]), frozenset(left_out), workers)

    def stage(name: str, train: Callable[[], AcousticModel]) -> tuple[Stage, AcousticModel]:
        start, path = perf_counter(), folder / f"{name}.npz"
        if not path.exists():
            train().save(forced(path))
        model = AcousticModel.load(path)  # so a resumed run goes on from the very same numbers
        found = mixtures.aligned(model, frozenset(left_out), held)
        accuracy, shortfall = mixtures.held_out_scores(model, found)
        accuracy = _network_accuracy(model, found) if model.network else accuracy
        done = Stage(name, len(model.mixtures.weights), accuracy, perf_counter() - start)
        return done, replace(model, shortfall=shortfall)

    yield (
        last := stage(
            "monophones", lambda: mixtures.train_monophones(phones, language, passes(_MONOPHONE_FRAMES))
        )
    )
    if not (record := folder / "misfits.json").exists():
        write_text(
            forced(record), json.dumps(mixtures.misfits(last[1], replace(passes(), paths=list(sizes))))
        )
    for name in json.loads(record.read_bytes()):
        left_out[name] = "it does not fit its text"
        note(f"{name}: left out, as {left_out[name]}")
    yield (last := stage("triphones", lambda: mixtures.train_triphones(last[1], passes(_TRIPHONE_FRAMES))))
    yield (last := stage("LDA", lambda: mixtures.train_lda(last[1], passes(_LDA_FRAMES), passes().frames)))
    if network:
        yield stage("network", lambda: _with_network(last[1], passes(), folder))


def train_recogniser(
    corpora: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    lexicon: str | Path | None = None,
    language: str | None = None,
    gmm_only: bool = False,
    workers: Workers = LOCAL,
    on_stage: Callable[[Stage], None] = lambda stage: None,
) -> Training:
    """Train on recordings and their untimed texts. Calling again finishes an interrupted run."""
    roots = [Path(root) for root in ([corpora] if isinstance(corpora, str | Path) else corpora)]
    utterances, language = _read(roots, language)
    words = [word for each in utterances for word in each.words]
    phones = Phones.of(set(words), read_lexicon(lexicon) if lexicon else None)
    lacking = phones.lacking(words)
    if lacking.total() >= _MOST_LACKING * len(words):
        where, remedy = (
            (lexicon, "give a lexicon of this language") if lexicon else (roots[0], "write them in letters")
        )
        raise InputError(f"{where}: {lacking.total()} of {len(words)} words have no pronunciation; {remedy}")
    if lacking:
        some = " ".join(word for word, _ in lacking.most_common(5))
        note(f"{len(lacking)} words, said {lacking.total()} times, have no pronunciation: {some}")
    with updating(output):
        folder = _work_folder(Path(output), utterances, phones)
        tasks = [(folder / f"{number}.npz", shard) for number, shard in enumerate(deal(utterances))]
        sizes, left_out = dict[Path, int](), dict[str, str]()
        for (path, _), (size, problems) in zip(
            tasks, workers.map(partial(prepare, phones), tasks, "reading"), strict=True
        ):
            sizes |= {path: size} if size else {}
            left_out |= problems
        for name, problem in left_out.items():
            note(f"{name}: left out, as {problem}")
        if sum(list(sizes.values())[1:]) < _LEAST_FRAMES:
            shutil.rmtree(folder.parent)
            raise InputError(
                f"{roots[0]}: has under 10 s of usable speech to train on; give more, best an hour"
            )
        stages = []
        for stage, model in _stages(phones, language, sizes, left_out, not gmm_only, workers):  # noqa: B007
            on_stage(stage)
            stages.append(stage)
        model.save(output)
        shutil.rmtree(folder.parent)
    used, hours = len(utterances) - len(left_out), sum(sizes.values()) / _HOUR
    return Training(used, hours, len(phones.names) - 2, dict(lacking.most_common()), left_out, stages)
