"""train.py, as its users run it."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import train
from earwitness.archive import Archive
from earwitness.deception.detector import Checkpoint, Detector
from earwitness.deception.metrics import expected_error
from earwitness.deception.settings import Settings
from model import LieDetector

STORED = Path(__file__).with_name("detector_v1.npz")  # hidden size 3, on the `corpus` fixture
QUICK = ("--epochs", 8)


def fit(model, settings, training, validation):
    detector = Detector.new(model, settings, training[0])
    parts = detector.dataset(*training), detector.dataset(*validation)
    return detector, train.fit(detector.network, *parts, settings, range(1, settings.epochs + 1))


@pytest.mark.parametrize("seed", range(3))
def test_the_default_run_learns_the_demos_cue(run, seed):
    result = run("--hidden_size", 10, "--seed", seed, main=train.main)
    baseline, last = result.stdout.splitlines()[-2:]
    assert float(re.fullmatch(r"Model test accuracy: (\d\.\d{3})", last)[1]) >= 0.9
    assert baseline == "Majority baseline: 0.600" and "demo corpus" in result.stderr


def test_a_sweep_writes_the_discussion_and_draws(run, corpus, tmp_path):
    flags = "--hidden_size", 5, 10, 50, "--split", "utterance", "--plot", tmp_path / "sweep.svg"
    report = run("--source", corpus(), *QUICK, *flags, main=train.main).stdout
    assert len(re.findall(r"^GRU \d+ +(\d\.\d+ \[\S+ \S+\] +){3}\d+$", report, re.MULTILINE)) == 3
    assert all(part in report for part in ("majority baseline", "no reliable difference", "shares speakers"))
    assert "GRU 50, validation" in (tmp_path / "sweep.svg").read_text()


def test_results_are_equal_on_any_number_of_cores_and_on_a_cluster(figures, corpus, scheduler):
    flags = "--source", corpus(shift=0.2), "--hidden_size", 3, 4, "--folds", 3, "--features", "both", *QUICK
    serial = figures(*flags, "--jobs", 1)
    assert figures(*flags, "--jobs", 4) == serial != figures(*flags, "--seed", 1)
    assert figures(*flags, "--scheduler", scheduler) == serial


def test_the_kept_epoch_is_validations_best_and_only_training_sets_the_normalisation():
    rng, labels = np.random.default_rng(0), np.arange(20) % 2
    training, validation = ([rng.normal(1000 + i, 3, (5 + n, 4)) for n in range(20)] for i in range(2))
    for frames in training:
        frames[:, 3] = 0.1
    detector, history = fit(LieDetector, Settings(), (training, labels), (validation, labels))
    assert history.best_epoch < 30
    assert expected_error(labels, detector.scores(validation)) == min(history.error)
    np.testing.assert_allclose(detector.centre, np.vstack(training).mean(0), 1e-6)
    np.testing.assert_allclose(detector.scale, [*np.vstack(training).std(0)[:3], 1], 1e-6)


def test_classes_count_equally():
    data = [np.zeros((3, 2))] * 40, (np.arange(40) < 4).astype(int)
    detector, _ = fit(LieDetector, Settings(batch_size=40), data, data)
    assert abs(detector.scores(data[0])[0]) < 0.1  # unweighted, it would near log(4 / 36)


def test_mean_pooling_hears_the_start_of_a_long_answer(figures, corpus):
    source = corpus(shift=6)
    for path in source.glob("*/*.npy"):
        np.save(path, np.vstack([np.load(path)] * 10 + [np.zeros((3000, 13))]))
    assert figures("--source", source, "--pooling", "mean")["accuracy"] == 1


def test_an_edited_model_trains(figures, refused, corpus, monkeypatch):
    class Edited(LieDetector):
        def __init__(self, input_size, hidden_size):
            super().__init__(input_size, 2 * hidden_size)
            self.gru = torch.nn.LSTM(input_size, hidden_size, bidirectional=True)

    monkeypatch.setattr(train, "load_model", lambda: Edited)
    source = corpus()
    assert figures("--source", source, "--optimizer", "sgd", *QUICK)["accuracy"] == 1
    assert "no pooling" in refused("--source", source, "--pooling", "mean", main=train.main)
    assert "not those of model.py" in refused("--load", STORED, source, main=train.main)


@pytest.mark.parametrize("batch_size", [1, 16])
def test_a_model_of_the_courses_kind_trains_and_reloads(figures, corpus, monkeypatch, tmp_path, batch_size):
    class Packing(torch.nn.Module):
        def __init__(self, input_size, hidden_size):
            super().__init__()
            self.gru, self.classifier = (
                torch.nn.GRU(input_size, hidden_size),
                torch.nn.Linear(hidden_size, 2, False),
            )

        def forward(self, inputs, inputs_lengths, hidden=None):
            packed = torch.nn.utils.rnn.pack_padded_sequence(inputs, inputs_lengths)
            return self.classifier(self.gru(packed, hidden)[1].squeeze())

    monkeypatch.setattr(train, "load_model", lambda: Packing)
    flags = "--source", corpus(), "--batch_size", batch_size
    assert figures(*flags, *QUICK, "--save", tmp_path / "m.npz")["accuracy"] == 1
    assert figures(*flags[:2], "--load", tmp_path / "m.npz")["accuracy"] == 1


def test_words_are_compared_with_audio_and_with_a_recognisers(figures, corpus):
    flags = "--features", "both", "--transcripts", "Kaldi", "--folds", 5
    found = figures("--source", corpus(shift=0, tell=True), *flags, *QUICK)
    assert [each["name"] for each in found["configurations"] if each["better_than_chance"]] == [
        "reference words",
        "GRU 10 + reference words",
    ]
    assert "Yes: the words" in found["findings"][1] and "Kaldi's words lose" in found["findings"][2]


def test_words_need_neither_audio_nor_torch(python, corpus):
    source = corpus(tell=True)
    for path in source.glob("*/*.npy"):
        path.unlink()
    code = "import sys, train; train.main(); assert 'torch' not in sys.modules"
    result = python("-c", code, "--source", source, "--features", "text", "--json")
    assert result.returncode == 0 and json.loads(result.stdout)["accuracy"] == 1


def test_holes_are_named_and_the_rest_is_used(run, corpus):
    source = corpus()
    (source / "S-0/transcripts.txt").write_text("")
    (source / "S-1/transcripts.Kaldi.txt").unlink()
    (source / "S-2/3.mfcc.npy").rename(source / "S-2/9.mfcc.npy")
    (source / "S-3/transcripts.Kaldi.txt").write_text("0 T/H:SURVIVAL\n")
    shutil.copy(source / "S-4/0.mfcc.npy", source / "S-4/0~aug1.mfcc.npy")
    result = run("--source", source, "--features", "both", "--transcripts", "Kaldi", *QUICK, main=train.main)
    assert "48 utterances of 8 speakers" in result.stdout
    assert re.findall(r"S-\d", result.stderr) == ["S-0", "S-1", "S-2", "S-2", "S-3"]


def test_a_saved_model_scores_as_it_did_and_labels_audio(figures, root, tmp_path):
    trained = figures("--save", tmp_path / "m.npz", "--pooling", "mean", "--epochs", 1)
    loaded = figures("--load", tmp_path / "m.npz")
    assert loaded["accuracy"] == trained["accuracy"] and loaded["test_utterances"] == 30
    one = figures("--load", tmp_path / "m.npz", root / "data/S-1/0.flac")["recordings"][0]
    assert one["lie_probability"] == pytest.approx(loaded["recordings"][0]["lie_probability"], abs=1e-3)


def test_a_version_1_checkpoint_still_opens(run, corpus):
    report = run("--load", STORED, corpus() / "S-0", main=train.main).stdout
    assert re.findall(r"npy +(\w+)", report) == ["truth", "lie"] * 3


def test_a_checkpoint_survives_a_failed_save(refused, corpus, tmp_path, monkeypatch):
    def full_disk(stream, **_):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    kept = shutil.copy(STORED, tmp_path / "m.npz")
    monkeypatch.setattr(np, "savez", full_disk)
    assert "m.npz: No space" in refused("--source", corpus(), "--save", kept, *QUICK, main=train.main)
    assert kept.read_bytes() == STORED.read_bytes()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(STORED.read_bytes()[:900]), "damaged"),
        (lambda path: torch.save(LieDetector(13, 3).state_dict(), path), "not an Earwitness"),
        (lambda path: Archive("voices", 1).save(path, {}, {}), "is a voices file"),
        (lambda path: Archive("lie detector", 2).save(path, {}, {}), "newer"),
        (
            lambda path: Checkpoint(**vars(Checkpoint.load(STORED)) | {"hidden_size": 10**9}).save(path),
            "damaged",
        ),
        (
            lambda path: Checkpoint(**vars(Checkpoint.load(STORED)) | {"scale": np.ones(2)}).save(path),
            "damaged",
        ),
        (lambda path: None, "No such file"),
    ],
)
def test_bad_checkpoints(refused, tmp_path, damage, cause):
    damage(tmp_path / "m.npz")
    error = refused("--load", tmp_path / "m.npz", main=train.main)
    assert "m.npz" in error and cause in error


@pytest.mark.parametrize(
    ("shape", "flags", "cause"),
    [
        ({"speakers": 2}, "", "2 speakers are too few"),
        ({"speakers": 4}, "--folds 5", "too few for 5 folds"),
        ({"speakers": 2}, "--folds 2", "too few for 2 folds"),
        ({"label": lambda s, i: 0}, "", "only one class (truth)"),
        ({"label": lambda s, i: s < 3}, "--folds 5", "only one class"),
        ({"label": lambda s, i: s < 2}, "", "only one class"),
        ({}, "--lr 1e6", "diverged"),
        ({}, "--lr 1e30 --optimizer sgd", "diverged"),
        ({}, "--lr 0", "--lr"),
        ({}, "--lr nan", "--lr"),
        ({}, "--hidden_size 0", "--hidden_size"),
        ({}, "--input_size 12", "width 13"),
        ({}, "--train_split 0.9 --val_split 0.1", "nothing to test"),
        ({}, "--transcripts Google", "choose from reference, Kaldi"),
        ({}, "--folds 3 --save {}/m.npz", "--save keeps one"),
        ({}, "--save {}/S-1/transcripts.txt", "also an input"),
    ],
)
def test_bad_input(refused, corpus, shape, flags, cause):
    source = corpus(**shape)
    assert cause in refused("--source", source, *(f.format(source) for f in flags.split()), main=train.main)


def test_bad_corpora(refused, corpus, monkeypatch):
    source = corpus()
    with monkeypatch.context() as patch:
        patch.setattr("earwitness.deception.examples.MAX_VALUES", 1000)
        assert "over 1,000" in refused("--source", source, main=train.main)
    np.save(source / "S-3/1.mfcc.npy", np.full((30, 13), np.nan))
    assert "1.mfcc.npy" in refused("--source", source, main=train.main)
    for path in source.glob("*/transcripts.txt"):
        path.write_text("0 no label\n")
    assert "no labels" in refused("--source", source, main=train.main)
