"""Forced alignment of a short clip, with a trained model or a pretrained CTC one."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earwitness.asr.pieces import RATE
from earwitness.asr.recogniser import Recogniser, is_trained
from earwitness.asr.trained.features import measure
from earwitness.asr.trained.mixtures import BEAM
from earwitness.asr.trained.model import load_model
from earwitness.asr.tree import SPACE
from earwitness.audio.features import COURSE
from earwitness.audio.masks import runs, total
from earwitness.errors import InputError
from earwitness.hmm.emissions import Emissions, best_states, path_scores
from earwitness.hmm.graphs import POSITIONS, ctc_graph, triphones
from earwitness.hmm.viterbi import Graph, align

_DOUBT_SECONDS = 1.0  # over which a path's shortfall is averaged
_CTC_SHORTFALL = 1.5  # a frame, in log probability; a right text has next to none
_SHORTFALL_RATIO = 2.0  # over a trained model's usual one
_FRAME_LEAD = (COURSE.frame_seconds - COURSE.step_seconds) / 2  # a frame stands for its middle 10 ms

Span = tuple[float, float]


class Forced(NamedTuple):
    """In seconds of the clip."""

    words: list[Span]
    phones: list[tuple[float, float, str]]
    doubts: list[Span]  # where the audio sounds far more like something else


def _path(scores: Emissions, graph: Graph, step: float, limit: float) -> tuple[np.ndarray, list[Span]] | None:
    """Each frame's position, and the doubtful spans."""
    path, score = align(scores, 0, len(scores.frames), graph, 2 * BEAM)
    if score == -np.inf:
        return None
    reach = round(_DOUBT_SECONDS / step / 2)
    shortfalls = best_states(scores)[1] - path_scores(scores, graph.states.ravel()[path])
    poor = runs(total(shortfalls - limit, reach, reach) > 0, reach)
    return path, [
        (max(run.start - reach / 2, 0) * step, min(run.stop + reach / 2, len(path)) * step) for run in poor
    ]


def _spans(owners: np.ndarray, count: int, step: float, lead: float = 0) -> list[Span]:
    """From each frame's word, or -1. A word with no frame lies, with no length, after the one before it."""
    frames = np.flatnonzero(owners >= 0)
    firsts, lasts = (np.searchsorted(owners[frames], np.arange(count), side) for side in ("left", "right"))
    ends = np.r_[0, frames + 1][lasts]
    starts = np.where(firsts < lasts, np.r_[frames, 0][firsts], ends)
    return list(zip((starts * step + lead).tolist(), (ends * step + lead).tolist(), strict=True))


def _trained(name: str, samples: np.ndarray, words: Sequence[str]) -> Forced | None:
    """By its mixtures, whose frames are three times finer than its network's."""
    model, step = load_model(name), COURSE.step_seconds
    chains = triphones(list(map(model.phones.ways, words)))
    scores = model.mixture_scores(measure(samples))
    if not (found := _path(scores, chains.graph(model.tying), step, _SHORTFALL_RATIO * model.shortfall)):
        return None
    own = found[0] // POSITIONS
    edges = np.flatnonzero(np.diff(own, prepend=-1, append=-1))
    phones = [
        (
            start * step + _FRAME_LEAD,
            stop * step + _FRAME_LEAD,
            model.phones.names[chains.phones[own[start], 1]],
        )
        for start, stop in zip(edges.tolist(), edges[1:].tolist(), strict=False)
        if chains.words[own[start]] >= 0
    ]
    return Forced(_spans(chains.words[own], len(words), step, _FRAME_LEAD), phones, found[1])


def _ctc(name: str, samples: np.ndarray, words: Sequence[str]) -> Forced | None:
    model, _ = Recogniser(name).load()
    if not hasattr(model, "alphabet"):
        raise InputError(f"{name}: Whisper cannot align a text; give a CTC model, or a trained one")
    numbers, symbols, owners = {letter: i for i, letter in enumerate(model.alphabet)}, [], []
    for index, word in enumerate(words):
        letters = (
            letter if letter in numbers else unicodedata.normalize("NFD", letter)[0] for letter in word
        )
        if known := [numbers[letter] for letter in letters if letter in numbers]:
            symbols += [*known, SPACE]
            owners += [index] * len(known) + [-1]
    log_probs = model.log_probs(samples)
    log_probs[:, 0] = np.logaddexp(log_probs[:, 0], log_probs[:, SPACE])  # a pause may hold more spaces
    step = len(samples) / len(log_probs) / RATE
    if not (found := _path(Emissions(log_probs), ctc_graph(symbols[:-1]), step, _CTC_SHORTFALL)):
        return None
    spoken = np.where(found[0] % 2, np.r_[owners, -1][found[0] // 2], -1).astype(int)
    # A letter shows as a spike inside its sound, so words reach towards each other over short gaps.
    starts, ends = np.array(_spans(spoken, len(words), step), float).reshape(-1, 2).T
    gaps = np.minimum(np.r_[starts, len(samples) / RATE] - np.r_[0, ends], 4 * step) / 2
    return Forced(
        list(zip((starts - gaps[:-1]).tolist(), (ends + gaps[1:]).tolist(), strict=True)), [], found[1]
    )


def force(model: str, samples: np.ndarray, words: Sequence[str]) -> Forced | None:
    """None if the clip is too short for its words."""
    return (
        (_trained if is_trained(model) else _ctc)(model, samples, words)
        if len(samples) >= RATE // 20
        else None
    )
