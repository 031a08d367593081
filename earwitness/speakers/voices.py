"""Enrolled speakers: `enroll` makes them, `Voices.identify` names a clip's speaker, and a file keeps them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from earwitness.archive import Archive
from earwitness.audio.features import COURSE
from earwitness.audio.pitch import RATE
from earwitness.errors import InputError, note
from earwitness.files import natural_key
from earwitness.gmm.mixture import Mixture
from earwitness.speakers.embedder import Embedder
from earwitness.speakers.features import CEPSTRA_A_FILTER, CEPSTRA_WITH_DELTAS, thin
from earwitness.speakers.gallery import similarities
from earwitness.speakers.models import Models, score
from earwitness.speakers.rejection import FALSE_ACCEPT, Strangers
from earwitness.speakers.speech import BANDS, FILTERS, SPOKEN, WIDE, Band, Speech
from earwitness.speakers.training import train
from earwitness.transcripts.marks import nfc
from earwitness.workers import LOCAL, Workers

LEAST_SECONDS = 1  # of a speaker's speech
MOST_ROWS = 24_000  # kept of a speaker: four minutes
BAND_HOLDERS_SHARE = 0.8  # the share that must hold a band. The others must not narrow everyone's.
_FEATURES = {
    "rate": RATE,
    "step_seconds": COURSE.step_seconds,
    "filters": FILTERS,
    "cepstra_a_filter": CEPSTRA_A_FILTER,
    "deltas": CEPSTRA_WITH_DELTAS,
}
_ARCHIVE = Archive("voices", 2)
_CLASSES = ("weights", "means", "variances")
_MODELS = ("centre", "channel", "forms", "peaks")


@dataclass(frozen=True)
class Answer:
    speaker: str | None  # None for a stranger, or if nobody spoke
    ranking: list[tuple[str, float]]  # best first; empty if nobody spoke
    threshold: float | None  # what the best score had to reach
    scores: np.ndarray = field(repr=False, compare=False)  # in the order of `Voices.names`
    voices: int = 1  # how many the clip seems to hold


@dataclass(frozen=True)
class Voices:
    """The speech is kept beside the models, so speakers can be added, and narrower bands fitted on demand."""

    speech: dict[str, list[Speech]] = field(repr=False)
    band: Band
    false_accept: float
    fitted: dict[Band, tuple[Models, Strangers]] = field(repr=False)
    model: Embedder | None = None  # the pretrained network whose vectors the speech has

    @property
    def names(self) -> list[str]:
        return list(self.speech)

    @property
    def threshold(self) -> float:
        return self.fitted[self.band][1].threshold(self.false_accept)

    @cached_property
    def _own_bands(self) -> list[Band]:
        return list(map(_widest_band, self.speech.values()))

    def identify(
        self,
        clips: Sequence[Speech],
        false_accept: float | None = None,
        top: int = 5,
        workers: Workers = LOCAL,
    ) -> list[Answer]:
        """An answer for each clip, from the band that it shares with the enrolment."""
        false_accept = _checked(self.false_accept if false_accept is None else false_accept)
        if self.model and not all(clip.vectors.size for clip in clips if clip.frames):
            raise InputError("these voices use a pretrained network; read each clip with model=voices.model")
        answers, names = [Answer(None, [], None, np.empty(0))] * len(clips), self.names
        bands = {i: clip.band.overlap(self.band) for i, clip in enumerate(clips) if clip.frames}
        for band in sorted(set(bands.values())):
            chosen = [i for i in bands if bands[i] == band]
            scores = self._score([clips[i].rows for i in chosen], band, workers)
            if self.model:
                scores += similarities(list(self.speech.values()), [clips[i] for i in chosen])
            strangers = self.fitted[band][1]
            for i, row in zip(chosen, scores.astype(np.float32), strict=True):
                ranking = [(names[j], round(float(row[j]), 4)) for j in np.argsort(-row, kind="stable")[:top]]
                threshold = round(strangers.threshold(false_accept, clips[i].frames), 4)
                name, best = ranking[0]
                answers[i] = Answer(
                    name if best >= threshold else None, ranking, threshold, row, clips[i].voices
                )
        return answers

    def fit(self, band: Band, workers: Workers = LOCAL) -> Models:
        if band not in self.fitted:
            self.fitted[band] = train(list(self.speech.values()), band, workers)
        return self.fitted[band][0]

    def _score(self, clips: Sequence[np.ndarray], band: Band, workers: Workers) -> np.ndarray:
        """(clips, speakers). A speaker who was enrolled on less than `band` is scored on that."""
        shared = [band.overlap(own) for own in self._own_bands]
        scores = {each: score(self.fit(each, workers), clips, workers) for each in sorted({band, *shared})}
        return np.column_stack([scores[each][:, speaker] for speaker, each in enumerate(shared)])

    def save(self, path: str | Path) -> None:
        """Write a voices file, atomically."""
        recordings = [speech for own in self.speech.values() for speech in own]
        settings = {
            "features": _FEATURES,
            "speakers": {name: len(own) for name, own in self.speech.items()},
            "band": self.band,
            "false_accept": self.false_accept,
            "fitted": [(band, astuple(strangers)) for band, (_, strangers) in self.fitted.items()],
            "model": self.model and asdict(self.model),
        }
        arrays = {
            "rows": np.concatenate([speech.rows for speech in recordings]),
            "recordings": np.array([(len(speech.rows), *speech.band, speech.copy) for speech in recordings]),
        }
        if self.model:
            arrays["vectors"] = np.concatenate([speech.vectors for speech in recordings])
            arrays["pieces"] = np.array([len(speech.vectors) for speech in recordings])
        for i, (models, _) in enumerate(self.fitted.values()):
            arrays |= {f"{name}{i}": getattr(models.classes, name) for name in _CLASSES}
            arrays |= {f"{name}{i}": getattr(models, name) for name in _MODELS}
        _ARCHIVE.save(path, settings, arrays)

    @classmethod
    def load(cls, path: str | Path, model: str | Path | None = None) -> Voices:
        """`model` says where the file's pretrained network is now, if it has moved."""
        with _ARCHIVE.open(path) as (settings, arrays):
            band, table, rows = Band(*settings["band"]), arrays["recordings"], arrays["rows"]
            if band not in BANDS or settings["features"] != _FEATURES:
                raise ValueError("its feature settings are not this release's")
            used = settings.get("model") and Embedder(**settings["model"])  # version 1 has none
            vectors = np.split(arrays["vectors"], arrays["pieces"].cumsum()[:-1]) if used else None
            parts = zip(np.split(rows, table[:-1, 0].cumsum()), table.tolist(), strict=True)
            recordings = (Speech(part, Band(low, high), bool(copy)) for part, (_, low, high, copy) in parts)
            if vectors:
                pairs = zip(list(recordings), vectors, strict=True)
                recordings = (replace(speech, vectors=own) for speech, own in pairs)
                similarities(
                    [[Speech(rows, vectors=own)] for own in vectors], []
                )  # fails if a shape is wrong
            speech = {name: list(islice(recordings, n)) for name, n in dict(settings["speakers"]).items()}
            fitted = {}
            for i, (edges, strangers) in enumerate(settings["fitted"]):
                classes = Mixture(*(arrays[f"{name}{i}"] for name in _CLASSES))
                models = Models(Band(*edges), classes, *(arrays[f"{name}{i}"] for name in _MODELS))
                score(models, [rows[:50]])  # fails if any shape is wrong
                fitted[models.band] = models, Strangers(*map(float, strangers))
            sound = rows.dtype == np.uint8 and rows.shape == (table[:, 0].sum(), SPOKEN + 1)
            if not (sound and 0 < len(speech) <= len(fitted[band][0].forms) and all(speech.values())):
                raise ValueError("its speakers, speech and models do not agree")
            named, false_accept = (
                dict(zip(map(nfc, speech), speech.values(), strict=True)),
                float(settings["false_accept"]),
            )
        network = used.find_again(Path(path), model) if used else None
        if len(named) < len(speech):  # one person, under two spellings of their name
            return enroll(speech, false_accept, model=network)
        return cls(named, band, false_accept, fitted, network)


def enroll(
    speakers: Mapping[str, Sequence[Speech]],
    false_accept: float = FALSE_ACCEPT,
    workers: Workers = LOCAL,
    model: Embedder | None = None,
) -> Voices:
    """Learn each named speaker's voice, and a threshold that about `false_accept` of strangers pass.

    Speech that was read with a pretrained `model` needs it here too.
    """
    _checked(false_accept)
    merged: dict[str, list[Speech]] = {}
    for name, recordings in speakers.items():
        merged.setdefault(nfc(name), []).extend(recordings)
    speech = {name: condense(merged[name]) for name in sorted(merged, key=natural_key)}
    if not speech:
        raise InputError("nobody to enrol; give at least one speaker's recordings")
    for name, own in speech.items():
        if any(bool(each.vectors.size) != bool(model) for each in own):
            raise InputError(f"{name}: was read with another `model` than this; give both calls the same")
        if (seconds := sum(s.seconds for s in own)) < LEAST_SECONDS:
            raise InputError(
                f"{name}: has {seconds:.1f} s of speech; give {LEAST_SECONDS} s at least, best 15"
            )
    widest = {name: _widest_band(own) for name, own in speech.items()}
    band = next(b for b in BANDS if np.mean([own.holds(b) for own in widest.values()]) >= BAND_HOLDERS_SHARE)
    voices = Voices(speech, band, false_accept, {}, model)
    for each in sorted({band, *(band.overlap(own) for own in widest.values())}, key=BANDS.index):
        voices.fit(each, workers)
        if len(set(widest.values())) > 1 and each != WIDE:
            names = ", ".join([name for name in widest if widest[name] == each][:5])
            who = "all speakers" if each == band else "they"
            note(f"the recordings of {names} hold only {each}, so {who} are compared on that")
    return voices


def condense(recordings: Sequence[Speech]) -> list[Speech]:
    """Those that hold speech, each once, and evenly thinned if they come to more than MOST_ROWS."""
    distinct = {speech.rows.tobytes(): speech for speech in recordings if speech.frames}.values()
    total = sum(len(speech.rows) for speech in distinct)
    share = MOST_ROWS / max(total, MOST_ROWS)
    return [
        replace(
            speech,
            rows=thin(speech.rows, len(speech.rows) * MOST_ROWS // total),
            vectors=thin(speech.vectors, int(len(speech.vectors) * share), 1),
        )
        for speech in distinct
    ]


def _widest_band(recordings: Sequence[Speech]) -> Band:
    """The widest band that a third of a speaker's original speech holds."""
    originals = [speech for speech in recordings if not speech.copy] or recordings
    least = sum(speech.frames for speech in originals) / 3
    return next(band for band in BANDS if sum(s.frames for s in originals if s.band.holds(band)) >= least)


def _checked(false_accept: float) -> float:
    if not 0 < false_accept < 1:
        raise InputError(
            f"a false-accept rate of {false_accept} is not between 0 and 1; give a share, as 0.01"
        )
    return false_accept
