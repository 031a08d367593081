"""Enrolled speakers: `enroll` makes them, `Voices.identify` names a clip's speaker, and a file keeps them."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from earwitness.archive import Archive
from earwitness.audio.features import COURSE
from earwitness.audio.pitch import RATE
from earwitness.errors import InputError, note
from earwitness.files import natural_key
from earwitness.gmm.mixture import Mixture
from earwitness.speakers.features import DELTAS, count_cepstra, thin
from earwitness.speakers.models import Models, score
from earwitness.speakers.rejection import FALSE_ACCEPT, Strangers
from earwitness.speakers.speech import BANDS, FILTERS, SPOKEN, Band, Speech
from earwitness.speakers.training import train
from earwitness.workers import LOCAL, Workers

LEAST_SECONDS = 1  # of a speaker's speech
MOST_ROWS = 24_000  # kept of a speaker: four minutes
_ARCHIVE = Archive("voices", 1)
_CLASSES = ("weights", "means", "variances")
_MODELS = ("centre", "channel", "forms", "peaks")


@dataclass(frozen=True)
class Answer:
    speaker: str | None  # None for a stranger, or if nobody spoke
    ranking: list[tuple[str, float]]  # best first; empty if nobody spoke
    threshold: float | None  # what the best score had to reach
    scores: np.ndarray = field(repr=False, compare=False)  # in the order of `Voices.names`


@dataclass(frozen=True)
class Voices:
    """The speech is kept beside the models, so speakers can be added, and narrower bands fitted on demand."""

    speech: dict[str, list[Speech]] = field(repr=False)
    band: Band
    false_accept: float
    fitted: dict[Band, tuple[Models, Strangers]] = field(repr=False)

    @property
    def names(self) -> list[str]:
        return list(self.speech)

    @property
    def threshold(self) -> float:
        return self.fitted[self.band][1].threshold(self.false_accept)

    def identify(
        self,
        clips: Sequence[Speech],
        false_accept: float | None = None,
        top: int = 5,
        workers: Workers = LOCAL,
    ) -> list[Answer]:
        """An answer for each clip, from the band that it shares with the enrolment."""
        false_accept = _checked(self.false_accept if false_accept is None else false_accept)
        answers, names = [Answer(None, [], None, np.empty(0))] * len(clips), self.names
        bands = {i: clip.band.overlap(self.band) for i, clip in enumerate(clips) if clip.frames}
        for band in sorted(set(bands.values())):
            if band not in self.fitted:
                self.fitted[band] = train(list(self.speech.values()), band, workers)
            models, strangers = self.fitted[band]
            chosen = [i for i in bands if bands[i] == band]
            scores = score(models, [clips[i].rows for i in chosen], workers)[:, : len(names)]
            for i, row in zip(chosen, scores.astype(np.float32), strict=True):
                ranking = [(names[j], round(float(row[j]), 4)) for j in np.argsort(-row, kind="stable")[:top]]
                threshold = round(strangers.threshold(false_accept, clips[i].frames), 4)
                name, best = ranking[0]
                answers[i] = Answer(name if best >= threshold else None, ranking, threshold, row)
        return answers

    def save(self, path: str | Path) -> None:
        """Write a voices file, atomically."""
        models, strangers = self.fitted[self.band]
        recordings = [speech for own in self.speech.values() for speech in own]
        settings = {
            "features": _feature_settings(self.band),
            "speakers": {name: len(own) for name, own in self.speech.items()},
            "band": self.band,
            "false_accept": self.false_accept,
            "strangers": astuple(strangers),
        }
        arrays = {
            "rows": np.concatenate([speech.rows for speech in recordings]),
            "recordings": np.array([(len(speech.rows), *speech.band, speech.copy) for speech in recordings]),
            **{name: getattr(models.classes, name) for name in _CLASSES},
            **{name: getattr(models, name) for name in _MODELS},
        }
        _ARCHIVE.save(path, settings, arrays)

    @classmethod
    def load(cls, path: str | Path) -> "Voices":
        with _ARCHIVE.open(path) as (settings, arrays):
            band, table, rows = Band(*settings["band"]), arrays["recordings"], arrays["rows"]
            if band not in BANDS or settings["features"] != _feature_settings(band):
                raise ValueError("its feature settings are not this release's")
            parts = zip(np.split(rows, table[:-1, 0].cumsum()), table.tolist(), strict=True)
            recordings = (Speech(part, Band(low, high), bool(copy)) for part, (_, low, high, copy) in parts)
            speech = {name: list(islice(recordings, n)) for name, n in dict(settings["speakers"]).items()}
            classes = Mixture(*(arrays[name] for name in _CLASSES))
            models = Models(band, classes, *(arrays[name] for name in _MODELS))
            sound = rows.dtype == np.uint8 and rows.shape == (table[:, 0].sum(), SPOKEN + 1)
            if not (sound and 0 < len(speech) <= len(models.forms) and all(speech.values())):
                raise ValueError("its speakers, speech and models do not agree")
            score(models, [rows[:50]])  # fails if any shape is wrong
            strangers = Strangers(*map(float, settings["strangers"]))
            return cls(speech, band, float(settings["false_accept"]), {band: (models, strangers)})


def enroll(
    speakers: Mapping[str, Sequence[Speech]], false_accept: float = FALSE_ACCEPT, workers: Workers = LOCAL
) -> Voices:
    """Learn each named speaker's voice, and a threshold that about `false_accept` of strangers pass."""
    _checked(false_accept)
    speech = {name: condense(speakers[name]) for name in sorted(speakers, key=natural_key)}
    if not speech:
        raise InputError("nobody to enrol; give at least one speaker's recordings")
    for name, own in speech.items():
        if (seconds := sum(s.seconds for s in own)) < LEAST_SECONDS:
            raise InputError(
                f"{name}: has {seconds:.1f} s of speech; give {LEAST_SECONDS} s at least, best 15"
            )
    widest = {name: _widest_band(own) for name, own in speech.items()}
    band = max(widest.values(), key=BANDS.index)
    if len(set(widest.values())) > 1:
        narrowest = next(name for name in widest if widest[name] == band)
        note(f"all speakers are compared on {band}, as {narrowest}'s recordings hold no more")
    return Voices(speech, band, false_accept, {band: train(list(speech.values()), band, workers)})


def condense(recordings: Sequence[Speech]) -> list[Speech]:
    """Those that hold speech, each once, and evenly thinned if they come to more than MOST_ROWS."""
    distinct = {speech.rows.tobytes(): speech for speech in recordings if speech.frames}.values()
    total = sum(len(speech.rows) for speech in distinct)
    return [
        replace(speech, rows=thin(speech.rows, len(speech.rows) * MOST_ROWS // total)) for speech in distinct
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


def _feature_settings(band: Band) -> dict[str, float]:
    return {
        "rate": RATE,
        "step_seconds": COURSE.step_seconds,
        "filters": FILTERS,
        "cepstra": count_cepstra(band),
        "deltas": DELTAS,
    }
