"""Splits, measures and the conclusions drawn from them."""

import numpy as np
import pytest
import torch
from scipy.stats import binomtest
from sklearn import metrics as oracle

from earwitness.deception.examples import Example
from earwitness.deception.metrics import SMOOTHING, balanced_loss, estimate
from earwitness.deception.settings import Settings
from earwitness.deception.splits import Protocol
from earwitness.deception.study import Result
from earwitness.deception.words import KINDS, counts
from earwitness.reports.findings import findings


def examples(speakers, label):
    """Four recordings a speaker, each with an augmented copy."""
    return [
        Example(f"S-{s}", f"{i}{copy}", (f"S-{s}", str(i)), label(s, i), None, {})
        for s in range(speakers)
        for i in range(4)
        for copy in ("", "~aug1")
    ]


@pytest.mark.parametrize("folds", [None, 3])
@pytest.mark.parametrize("unit", ["speaker", "utterance"])
@pytest.mark.parametrize(
    "label", [lambda s, i: i % 2, lambda s, i: int(s < 3), lambda s, i: int(s < 4 and not i)]
)
def test_nothing_is_on_two_sides_and_every_part_has_both_classes(label, unit, folds):
    corpus = examples(17, label)
    originals = [i for i, each in enumerate(corpus) if not each.is_copy]
    tested = set()
    for seed in range(10):
        splits = Protocol(unit, folds, seed=seed).splits(corpus)
        for split in splits:
            parts = split.train, split.validation, split.test
            units = [{(corpus[i].speaker, unit == "speaker" or corpus[i].origin) for i in p} for p in parts]
            assert sum(map(len, units)) == len(set().union(*units)) == (17 if unit == "speaker" else 68)
            assert all({corpus[i].lie for i in part} == {0, 1} for part in parts)
            assert set(split.validation + split.test) < set(originals)
            assert len(set(split.train) - set(originals)) == len(split.train) / 2
        assert not folds or sorted(i for split in splits for i in split.test) == originals
        tested.add(tuple(splits[0].test))
    assert len(tested) > 5


def test_measures_equal_scikit_learns_and_the_loss_equals_torchs():
    rng = np.random.default_rng(0)
    labels = (rng.random(200) < 0.3).astype(int)
    scores = np.round(labels + rng.normal(size=200))  # with ties
    ours = [each.value for each in estimate(labels, scores, list("abcde") * 40).values()]
    expected = [f(labels, scores > 0) for f in (oracle.accuracy_score, oracle.balanced_accuracy_score)]
    assert ours == pytest.approx([*expected, oracle.roc_auc_score(labels, scores)])
    logits = torch.tensor(np.column_stack([0 * scores, scores]))
    each = torch.nn.CrossEntropyLoss(reduction="none", label_smoothing=SMOOTHING)(
        logits, torch.tensor(labels)
    )
    assert balanced_loss(labels, scores) == pytest.approx(
        (each[labels == 0].mean() + each[labels == 1].mean()) / 2
    )


@pytest.mark.parametrize("speakers", [3, 12])
@pytest.mark.parametrize("one_label_each", [False, True])
def test_intervals_cover_the_truth_when_speakers_differ(speakers, one_label_each, monkeypatch):
    monkeypatch.setattr("earwitness.statistics.RESAMPLES", 200)
    rng, who, covered = np.random.default_rng(1), np.arange(speakers).repeat(10), 0
    labels = (who if one_label_each else np.arange(len(who))) % 2
    for _ in range(100):
        right = rng.random(len(who)) < rng.beta(1.4, 0.6, speakers)[who]  # 0.7 on average
        low, high = estimate(labels, (right == labels) - 0.5, who)["balanced_accuracy"].interval()
        covered += low <= 0.7 <= high
    assert covered >= 88


@pytest.mark.parametrize("speakers", [2, 4, 12])
@pytest.mark.parametrize("one_label_each", [False, True])
def test_equal_classifiers_are_seldom_told_apart(speakers, one_label_each, monkeypatch):
    monkeypatch.setattr("earwitness.statistics.RESAMPLES", 120)
    rng, alarms = np.random.default_rng(2), 0
    for _ in range(150):
        who = np.arange(speakers).repeat(rng.integers(4, 30, speakers))
        labels = (who if one_label_each else np.arange(len(who))) % 2
        right = rng.random((2, len(who))) < rng.beta(1.4, 0.6, (2, speakers))[:, who]
        a, b = (estimate(labels, (each == labels) - 0.5, who)["balanced_accuracy"] for each in right)
        low, high = a.minus(b)
        alarms += not low <= 0 <= high
    assert alarms / 150 < 0.09


def test_a_perfect_score_on_few_speakers_is_not_certainty():
    labels = np.arange(4).repeat(50) % 2
    ours = estimate(labels, labels - 0.5, np.arange(4).repeat(50))["accuracy"].interval()
    assert ours == pytest.approx(tuple(binomtest(4, 4).proportion_ci(method="wilson")))


@pytest.mark.parametrize(
    ("skills", "expected"),
    [
        ((0.5, 0.5, 0.5), "no reliable difference. No size"),
        ((0.8, 0.8, 0.8), "no reliable difference. Any effect"),
        ((1, 1, 1), "no reliable difference. Even the smallest"),
        ((0.6, 0.75, 0.95), "Yes: larger"),
        ((0.95, 0.95, 0.6), "Yes: smaller"),
        ((0.6, 0.95, 0.6), "Not in one direction"),
    ],
)
def test_the_trend_follows_from_the_figures(skills, expected):
    rng, labels, results = np.random.default_rng(0), np.arange(300) % 2, []
    for size, skill in zip((5, 10, 50), skills, strict=True):
        scores = ((rng.random(300) < skill) == labels) - 0.5
        results.append(Result(scores, estimate(labels, scores, np.arange(300) // 10), Settings(size)))
    (chance, _), (trend, _) = findings(results)
    assert expected in trend and chance.startswith("No better") == (max(skills) == 0.5)


def test_engineered_counts():
    length, *kinds, repeats, distinct, letters = counts("um i i guess not".split())
    found = {kind: share for kind, share in zip(KINDS, kinds, strict=True) if share}
    assert found == {"fillers": 0.2, "first person singular": 0.4, "hedges": 0.2, "negations": 0.2}
    assert (length, repeats, distinct, letters) == (np.log(6), 0.2, 0.8, 2.4)
    assert not any(counts([]))


def test_the_word_classifier_reads_pairs_of_words():
    from earwitness.deception.splits import Split
    from earwitness.deception.words import word_scores

    labels = np.arange(60) % 2
    texts = [("red boat blue door", "blue boat red door")[label] for label in labels]
    scores = word_scores(texts, labels, Split(list(range(30)), list(range(30, 40)), list(range(40, 60))))
    assert ((scores > 0) == labels[40:]).all()


def test_each_part_gets_its_share_of_each_kind_of_speaker():
    from earwitness.deception.splits import _stratified

    classes = [{0}] * 30 + [{0, 1}] * 10 + [{1}] * 10
    for seed in range(20):
        parts = _stratified(classes, [30, 10, 10], np.random.default_rng(seed))
        assert np.bincount(parts[40:]).tolist() == [6, 2, 2] and np.bincount(parts).tolist() == [30, 10, 10]
