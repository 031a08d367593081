"""Several configurations trained on the same splits, and scored on the same test examples."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from earwitness.corpus.duplicates import mark_duplicates
from earwitness.corpus.features import FeatureReader, open_features
from earwitness.corpus.speakers import Speaker
from earwitness.deception.examples import REFERENCE, Example, Recordings, load_examples
from earwitness.deception.metrics import Estimate, History, estimate
from earwitness.deception.settings import Settings
from earwitness.deception.splits import Protocol, Split
from earwitness.deception.words import word_scores
from earwitness.errors import import_extra
from earwitness.workers import LOCAL, Workers

if TYPE_CHECKING:  # a study of words alone does without torch
    from earwitness.deception.detector import Checkpoint, Model

Trainer = Callable[..., History]  # `fit`, from train.py


@dataclass(frozen=True)
class Fit:
    """One GRU trained on one split."""

    scores: np.ndarray  # of the test examples
    history: History
    checkpoint: Checkpoint


@dataclass(frozen=True)
class Result:
    """A GRU, a classifier of words, or the sum of their log-odds."""

    scores: np.ndarray  # of every split's test examples, split after split
    estimates: dict[str, Estimate]
    settings: Settings | None = None
    transcripts: str | None = None
    fits: Sequence[Fit] = ()  # a GRU's, for each split

    @property
    def features(self) -> str:
        return "both" if self.settings and self.transcripts else "audio" if self.settings else "text"


@dataclass(frozen=True)
class Study:
    examples: Sequence[Example]
    splits: Sequence[Split]
    reader: FeatureReader | None  # None for a study of words alone
    transcripts: Sequence[str]  # whose words are classified
    workers: Workers = LOCAL

    @classmethod
    def of(
        cls,
        speakers: list[Speaker],
        protocol: Protocol,
        audio: bool,
        systems: Sequence[str] | None,
        workers: Workers,
    ) -> Study:
        """Unless `systems` is None, the reference's words are classified, and those of each of them."""
        if systems is not None:
            import_extra("sklearn", "text")
        transcripts = [] if systems is None else list(dict.fromkeys([REFERENCE, *systems]))
        speakers, reader = open_features(speakers) if audio else (mark_duplicates(speakers), None)
        examples = load_examples(speakers, audio, transcripts[1:])
        return cls(examples, protocol.splits(examples), reader, transcripts, workers)

    @property
    def labels(self) -> np.ndarray:
        return np.array([example.lie for example in self.examples])

    @property
    def tested(self) -> list[int]:
        return [i for split in self.splits for i in split.test]

    def audio(self, model: Model, fit: Trainer, sweep: Sequence[Settings]) -> list[Result]:
        """A GRU for each of the settings."""
        assert self.reader
        recordings = Recordings([each.utterance for each in self.examples if each.utterance], self.reader)
        workers, task = self.workers, partial(_fit, model, fit, recordings, self.labels)
        if not workers.scheduler:
            recordings.frames(workers)  # before the threads start, or each would read them
        # The slowest go first, so that no core is left waiting for one at the end.
        tasks = list(product(sorted(sweep, key=lambda settings: -settings.hidden_size), self.splits))
        if len(self.splits) == 1 and not (workers.scheduler or workers.jobs):
            done = [
                task(each, workers.progress) for each in tasks
            ]  # too uneven to share: each takes every core
        else:
            done = list(workers.map(task, tasks, "training"))
        results = []
        for settings in sweep:
            fits = [each for (used, _), each in zip(tasks, done, strict=True) if used == settings]
            results.append(self._result(np.concatenate([f.scores for f in fits]), settings, None, fits))
        return results

    def text(self, transcripts: str) -> Result:
        """The classifier of words, trained and tested on the reference or on one recogniser's output."""
        task = partial(word_scores, [example.texts[transcripts] for example in self.examples], self.labels)
        return self._result(
            np.concatenate(list(self.workers.map(task, self.splits, "words"))), None, transcripts
        )

    def results(self, audio: Sequence[Result]) -> list[Result]:
        """The GRUs', each classifier of words', and each pair's sum."""
        text = [self.text(name) for name in self.transcripts]
        both = (self._result(a.scores + b.scores, a.settings, b.transcripts) for a, b in product(audio, text))
        return [*audio, *text, *both]

    def _result(
        self, scores: np.ndarray, settings: Settings | None, transcripts: str | None, fits: Sequence[Fit] = ()
    ) -> Result:
        speakers = [self.examples[i].speaker for i in self.tested]
        return Result(
            scores, estimate(self.labels[self.tested], scores, speakers), settings, transcripts, fits
        )


def _fit(
    model: Model,
    fit: Trainer,
    recordings: Recordings,
    labels: np.ndarray,
    task: tuple[Settings, Split],
    progress: Callable[..., Iterable[int]] | None = None,
) -> Fit:
    from earwitness.deception.detector import Checkpoint, Detector

    (settings, split), frames = task, recordings.frames()
    detector = Detector.new(model, settings, [frames[i] for i in split.train])
    training, validation = (
        detector.dataset([frames[i] for i in part], labels[part]) for part in (split.train, split.validation)
    )
    epochs = range(1, settings.epochs + 1)
    shown = progress(epochs, f"GRU {settings.hidden_size}", len(epochs)) if progress else epochs
    history = fit(detector.network, training, validation, settings, shown)
    seen = sorted({recordings.utterances[i].speaker for i in split.train + split.validation})
    checkpoint = Checkpoint.of(detector, settings, recordings.reader.rate, seen)
    return Fit(detector.scores([frames[i] for i in split.test]), history, checkpoint)
