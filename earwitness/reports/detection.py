"""A study as a discussion file or as JSON, and the labels of `train.py --load`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from earwitness.deception.examples import CLASS_NAMES
from earwitness.deception.metrics import MEASURES, Estimate, majority_baseline, probability
from earwitness.deception.splits import Protocol
from earwitness.deception.study import Result, Study
from earwitness.reports import layout
from earwitness.reports.findings import beats_chance, findings, name

if TYPE_CHECKING:
    from earwitness.deception.labelling import Labelled

CAUTION = "This models a corpus's labels. It is not fit to judge a person."
_FEW_SPEAKERS = 10


def text(study: Study, protocol: Protocol, results: Sequence[Result], headline: Result | None) -> str:
    baseline = majority_baseline(study.labels[study.tested])
    header = ("configuration", "accuracy", "balanced accuracy", "AUC", "best epoch")
    rows = [
        (
            name(each),
            *map(_cell, each.estimates.values()),
            " ".join(str(f.history.best_epoch) for f in each.fits),
        )
        for each in results
    ]
    table = layout.table(
        header, [*rows, ("majority baseline", f"{baseline:.3f}", "0.500", "0.500", "")], left=5
    )
    blocks = [
        "\n".join(map(layout.paragraph, _setting(study, protocol, results))),
        table,
        layout.paragraph(_intervals(study, protocol)),
        *(
            "\n  ".join([layout.paragraph(answer), *map(str, differences)])
            for answer, differences in findings(results)
        ),
        CAUTION,
    ]
    if headline:
        blocks.append(closing(headline.estimates["accuracy"].value, baseline))
    return "\n\n".join(blocks)


def closing(accuracy: float, baseline: float) -> str:
    return f"Majority baseline: {baseline:.3f}\nModel test accuracy: {accuracy:.3f}"


def _cell(estimate: Estimate) -> str:
    return "{:.3f} [{:.3f}, {:.3f}]".format(estimate.value, *estimate.interval())


def _speakers(study: Study, part: Sequence[int]) -> list[str]:
    return list(dict.fromkeys(study.examples[i].speaker for i in part))


def _setting(study: Study, protocol: Protocol, results: Sequence[Result]) -> Iterator[str]:
    labels = study.labels
    speakers = len(_speakers(study, range(len(labels))))
    yield f"Corpus: {len(labels)} utterances of {speakers} speakers; {labels.sum()} are labelled as lies."
    if protocol.folds:
        sizes = f"{protocol.folds} folds, each tested once, and pooled"
    else:
        sizes = ", ".join(
            f"{role} {len(part)} utterances of {len(_speakers(study, part))} speakers"
            for role, part in asdict(study.splits[0]).items()
        )
    yield f"Split by {protocol.unit}, seed {protocol.seed}: {sizes}."
    if protocol.unit == "utterance":
        yield "This split shares speakers between training and test, so knowing a voice can pay."
    if settings := results[0].settings:
        yield (
            f"GRU n: model.py with hidden size n, {settings.pooling} pooling, {settings.optimizer}, "
            f"learning rate {settings.lr:g}, batch size {settings.batch_size}, class weights, "
            f"best of {settings.epochs} epochs on validation."
        )
    if results[-1].transcripts:
        yield "Words: logistic regression on tf-idf and on counts of fillers, pronouns, hedges and length."
    if results[-1].features == "both":
        yield "GRU + words: the sum of the two models' log-odds."


def _intervals(study: Study, protocol: Protocol) -> str:
    count = len(_speakers(study, study.tested))
    if count == 1:
        return "One test speaker says nothing of others, so the intervals are unbounded; use --folds."
    advice = " So few say little; --folds 5 tests them all." * (count < _FEW_SPEAKERS and not protocol.folds)
    return f"Brackets are 95% intervals from resampling the {count} test speakers.{advice}"


def figures(
    study: Study, protocol: Protocol, results: Sequence[Result], headline: Result | None
) -> dict[str, Any]:
    answers = findings(results)
    return {
        **(_measures(headline, len(results)) if headline else {}),
        "majority_baseline": majority_baseline(study.labels[study.tested]),
        "test_utterances": len(study.tested),
        "split": protocol.unit,
        "seed": protocol.seed,
        "configurations": [_configuration(result, len(results)) for result in results],
        "differences": [
            {
                "first": name(d.first),
                "second": name(d.second),
                "balanced_accuracy": d.value,
                "interval": [d.low, d.high],
            }
            for _, differences in answers
            for d in differences
        ],
        "findings": [answer for answer, _ in answers],
        "speakers": [
            {role: _speakers(study, part) for role, part in asdict(each).items()} for each in study.splits
        ],
    }


def _measures(result: Result, among: int) -> dict[str, Any]:
    return {
        **{measure: result.estimates[measure].value for measure in MEASURES},
        "intervals": {measure: result.estimates[measure].interval() for measure in MEASURES},
        "better_than_chance": beats_chance(result, among),
    }


def _configuration(result: Result, among: int) -> dict[str, Any]:
    described = {"name": name(result), "features": result.features, "transcripts": result.transcripts}
    if result.settings:
        described |= {
            key: value for key, value in asdict(result.settings).items() if key not in ("seed", "cuda")
        }
    return {
        **described,
        **_measures(result, among),
        "best_epochs": [fit.history.best_epoch for fit in result.fits],
    }


def labels(found: Sequence[Labelled]) -> dict[str, Any]:
    rows = [
        {
            "path": each.shown,
            "label": None if each.score is None else CLASS_NAMES[each.score > 0],
            "lie_probability": None if each.score is None else probability(np.array(each.score)),
        }
        for each in found
    ]
    tested = [
        (each.answer, each.score > 0) for each in found if each.answer is not None and each.score is not None
    ]
    answers, guesses = np.array(tested, int).reshape(-1, 2).T
    figures = (
        {"accuracy": np.mean(answers == guesses), "majority_baseline": majority_baseline(answers)}
        if tested
        else {}
    )
    return {**figures, "test_utterances": len(tested), "recordings": rows}


def labels_text(figures: dict[str, Any]) -> str:
    rows = (
        (path, label or "-", f"{p:.3f}" if label else "-")
        for path, label, p in map(dict.values, figures["recordings"])
    )
    parts = [layout.table(("recording", "label", "P(lie)"), rows, left=2)]
    if count := figures["test_utterances"]:
        parts.append(f"\nOn the {count} labelled utterances of speakers that this model has not met:")
        parts.append(closing(figures["accuracy"], figures["majority_baseline"]))
    return "\n".join(parts)
