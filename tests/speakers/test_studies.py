"""`experiments` and `pca`."""

import json
from itertools import combinations

import numpy as np
import pytest
from sklearn.decomposition import PCA

import a3_gmm
from benchmarks.inputs import course_corpus
from earwitness.speakers import holding, studies
from earwitness.speakers.methods import Method
from earwitness.speakers.splits import Trial, design, run
from earwitness.workers import LOCAL


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return course_corpus(tmp_path_factory.mktemp("corpus"), 5, 3, 300)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_report_gives_the_runs_figures_on_any_number_of_cores(run, corpus, tmp_path):
    flags = ("experiments", "--source", corpus, "--splits", 2, "--cut", 0.2)
    text = run(*flags, "--jobs", 1).stdout
    figures = json.loads(run(*flags, "--jobs", 3, "--json", "--plot", "plot.svg").stdout)
    assert (tmp_path / "gmmDiscussion.txt").read_text() == text
    sweeps = figures["sweeps"]
    assert list(sweeps) == ["M", "maxIter", "epsilon", "speakers", "training_seconds", "test_seconds"]
    rows = [line.split() for line in text.splitlines()]
    for point in (point for points in sweeps.values() for point in points):
        low, high = point["interval"]
        assert low <= point["accuracy"] <= high and low < high and len(point["splits"]) == 2
        assert point["gain"] == pytest.approx(point["accuracy"] - figures["baseline"]["accuracy"])
        assert point["gain_interval"][0] < point["gain"] <= point["gain_interval"][1]
        assert [str(point["setting"]), f"{100 * point['accuracy']:.1f}"] in [row[:2] for row in rows]
    assert [point["setting"] for point in sweeps["training_seconds"]] == [1, 2, 5, "all"]  # there are 6 s
    for name in ("speakers", "test_seconds"):
        assert (sweeps[name][0]["accuracy"] > sweeps[name][-1]["accuracy"]) == (name == "speakers")
    answers = " ".join(text[text.index("1. How might") :].split())
    best = max(point["accuracy"] for point in figures["improvements"])
    quoted = [best, min(figures["rejection"].values()), *(p["accuracy"] for p in figures["alternatives"])]
    assert all(f"{figure:.1%}" in answers for figure in quoted)
    assert "seconds of test" in (tmp_path / "plot.svg").read_text()


def test_a_cluster_gives_the_local_report(run, corpus, scheduler):
    flags = ("experiments", "--source", corpus, "--splits", 1)
    assert run(*flags, "--scheduler", scheduler).stdout == run(*flags).stdout != ""


def test_whole_utterances_rank_as_in_the_handouts_script(corpus):
    plan, trial = design(corpus, 1, 0), Trial(Method(), None)
    splits = [holding.split_speaker(speaker, plan.read, 0) for speaker in plan.speakers]
    mixtures = [a3_gmm.train("", split.training) for split in splits]
    scores = (
        np.array(
            [[a3_gmm.likelihood(plan.read(split.test), model) for model in mixtures] for split in splits]
        )
        / 300
    )
    outcome = run(plan, [trial], LOCAL).outcomes[trial]
    assert outcome.ahead.tolist() == ((scores > np.diag(scores)[:, None]).sum(axis=1)).tolist()
    strangers = np.sort(scores[~np.eye(5, dtype=bool)].reshape(5, 4))
    assert outcome.best == pytest.approx(np.column_stack([scores.max(axis=1), strangers[:, -1]]), abs=1e-4)
    assert outcome.others[:, 1] == pytest.approx(strangers[:, :-1].mean(axis=1), abs=1e-4)


def test_a_copy_never_trains_for_its_original(tmp_path):
    """Utterances have nothing of their speaker, so only a leak can beat chance."""
    rng = np.random.default_rng(0)
    for speaker in range(8):
        (tmp_path / str(speaker)).mkdir()
        for index in range(3):
            frames = rng.normal(size=(100, 13)) + 2 * rng.normal(size=13)
            for name in (f"{index}", f"{index}~aug1"):
                np.save(tmp_path / f"{speaker}/{name}.mfcc.npy", frames)
    trial = Trial(Method(), None)
    assert np.mean(run(design(tmp_path, 3, 0), [trial], LOCAL).outcomes[trial].ahead == 0) < 0.4


@pytest.mark.parametrize("kind", ["codebook", "discriminant"])
def test_the_alternatives_find_planted_speakers(kind):
    rng, method = np.random.default_rng(0), Method(kind)
    means = rng.normal(size=(4, 1, 13))
    training, cuts = (list(means + rng.normal(size=(4, frames, 13))) for frames in (1000, 50))
    models = [method.fit(frames, None, 0) for frames in training]
    assert method.score(models, cuts, None).argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_fewer_speakers_is_the_average_over_every_subset():
    for ahead in range(6):
        for kept in range(2, 7):
            wins = [min(rivals) >= ahead for rivals in combinations(range(5), kept - 1)]
            assert studies.chance_of_winning(np.array([ahead]), 6, kept) == pytest.approx(np.mean(wins))


def test_pca_is_scikit_learns_on_the_training_frames_alone(run, corpus, tmp_path):
    result = run("pca", "--source", corpus, "--splits", 1, "--json", "--plot", "pca.png")
    figures, plan = json.loads(result.stdout), design(corpus, 1, 0)
    splits = [holding.split_speaker(speaker, plan.read, 0) for speaker in plan.speakers]
    oracle = PCA().fit(np.concatenate([split.training for split in splits]).astype(float))
    assert figures["explained"] == pytest.approx(oracle.explained_variance_ratio_.cumsum(), abs=1e-6)
    assert [point["setting"] for point in figures["points"]] == list(range(1, 14))
    assert figures["points"][0]["accuracy"] < figures["points"][-1]["accuracy"]
    assert f"{100 * figures['explained'][2]:.1f}" in (tmp_path / "bonusPCA.txt").read_text()
    assert (tmp_path / "pca.png").read_bytes().startswith(b"\x89PNG")


def test_holes_are_named(run, tmp_path):
    corpus = course_corpus(tmp_path / "corpus", 3, 2, 50)
    (corpus / "S-3/1.mfcc.npy").unlink()
    result = run("experiments", "--source", corpus, "--splits", 1)
    assert result.returncode == 0
    assert "S-3 has one utterance" in result.stderr and "M: 64 is left out" in result.stderr


def test_bad_requests_are_refused_and_leave_no_report(refused, corpus, tmp_path):
    for shape, cause in (((1, 3, 50), "one speaker"), ((3, 1, 50), "to spare"), ((2, 2, 5), "too few")):
        assert cause in refused("experiments", "--source", course_corpus(tmp_path / cause, *shape))
    assert "from 1 to 13" in refused("pca", "--source", corpus, "--dimensions", 14)
    assert "also an input" in refused("pca", "--source", corpus, "-o", corpus / "S-1/transcripts.txt")
    assert not list(tmp_path.glob("*.txt"))


def test_an_edited_report_is_kept(run, corpus, tmp_path):
    (report := tmp_path / "report.txt").write_text("My own answers")
    for _ in range(2):
        run("pca", "--source", corpus, "--splits", 1, "--dimensions", 2, "-o", report)
    assert [kept.read_text() for kept in tmp_path.glob("*~")] == ["My own answers"]


def test_a_tie_with_a_wrong_speaker_is_an_error():
    from types import SimpleNamespace

    from earwitness.speakers.splits import _Test, _test

    method = SimpleNamespace(score=lambda *_: np.array([[2.0, 2, -1], [0, 5, 1]]))
    found = _test(None, 0, _Test(method, [None] * 3, [(0, None), (1, None)]))
    assert found.ahead.tolist() == [1, 0] and found.best.tolist() == [[2, 2], [5, 1]]
    assert found.others.tolist() == [[0.5, -1], [0.5, 0]]
