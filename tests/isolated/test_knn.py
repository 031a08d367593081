import json
import shutil

import numpy as np
import pytest
import soundfile
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from earwitness.audio.reading import read_audio, resample
from earwitness.isolated import study


@pytest.fixture
def digits(root):
    return root / "samples" / "digits"


@pytest.fixture
def few(digits, tmp_path):
    for path in digits.glob("[ABC][123][ab].wav"):
        shutil.copy(path, tmp_path)
    return tmp_path


@pytest.fixture
def rows(run):
    def call(*args):
        result = run("knn", *args, "--json")
        assert result.returncode == 0, result.stderr
        return {(r["task"], r["features"], r["window"], r["k"]): r for r in json.loads(result.stdout)}

    return call


def test_the_demo_reports_every_row(run, rows):
    result, figures = run("knn"), rows()
    assert "synthetic" in result.stderr
    assert len(figures) == 2 * 8 * 2
    assert figures["digit", "dtw", None, 1]["accuracy"] > 0.85
    printed = [line.split()[2:] for line in result.stdout.splitlines() if line.startswith("person C")]
    shown = [r["by_person"]["C"] for key, r in figures.items() if (key[0], key[3]) == ("speaker", 5)]
    assert printed[3] == [f"{100 * share:.1f}" for share in shown]


@pytest.mark.parametrize("task", ["digit", "speaker"])
def test_agrees_with_scikit_learn_across_tiles(rows, digits, monkeypatch, task):
    monkeypatch.setattr(study, "_BLOCK", 36)
    paths = sorted(digits.glob("*.wav"))
    people, spoken = (np.array([path.name[i] for path in paths]) for i in (0, 1))
    labels, groups = (spoken, people) if task == "digit" else (people, spoken)
    figures = rows(digits, "-k", 1, "--features", "raw", "cepstrum", "mfcc")
    for kind, x in study.extract(paths, study.KINDS[:-1], 8000).items():
        guesses = cross_val_predict(KNeighborsClassifier(1), x, labels, groups=groups, cv=LeaveOneGroupOut())
        right, row = guesses == labels, figures[task, *kind, 1]
        assert row["accuracy"] == right.mean()
        assert row["by_digit"] == {digit: right[spoken == digit].mean() for digit in "12345"}
        assert row["by_person"] == {person: right[people == person].mean() for person in "ABCD"}


def test_same_results_on_any_workers_and_tiles(rows, few, scheduler, monkeypatch):
    expected = rows(few, "--jobs", 1)
    monkeypatch.setattr(study, "_BLOCK", 8)
    assert rows(few, "--jobs", 3) == rows(few, "--scheduler", scheduler) == expected


def test_course_files_are_read_from_the_left_channel(rows, few, tmp_path_factory):
    stereo, rng = tmp_path_factory.mktemp("stereo"), np.random.default_rng(0)
    for path in few.iterdir():
        left = resample(*read_audio(path), 22050)
        soundfile.write(path, left, 22050)
        soundfile.write(stereo / path.name.upper(), np.c_[left, rng.uniform(-1, 1, len(left))], 22050)
    assert rows(stereo) == rows(few)


def test_fsdd_names_subfolders_and_stray_files(rows, few):
    expected = rows(few)
    for path in list(few.iterdir()):
        person, digit, take = path.stem
        (few / person).mkdir(exist_ok=True)
        path.rename(few / person / f"{digit}_{person}_{'ab'.index(take)}.wav")
    for stray in ("README.txt", ".DS_Store", "._A1a.wav"):
        (few / stray).write_text("x")
    assert rows(few) == expected
    assert rows(few, "--digits", 1, 3, "--takes", 0)["digit", "raw", None, 1]["clips"] == 6


def test_a_class_that_cannot_be_recognised_is_named(run, few, digits):
    shutil.copy(digits / "A5a.wav", few)
    assert "digit 5: has one speaker only" in run("knn", few, "--features", "raw").stderr


@pytest.mark.parametrize(
    ("name", "samples", "cause"),
    [
        ("hello.wav", np.sin(np.arange(4000)), "neither A1a.wav"),
        ("A1a.flac", np.sin(np.arange(4000)), "the same person, digit and take"),
        ("A1z.wav", np.zeros(4000), "is silent"),
        ("A1z.wav", np.random.default_rng(0).integers(-1, 2, 4000) / 2**15, "is silent"),
        ("A1z.wav", np.sin(np.arange(50)), "lasts under"),
        ("A1z.wav", np.sin(np.arange(31 * 8000)), "lasts over 30 s"),
    ],
)
def test_a_bad_clip_is_named(refused, few, name, samples, cause):
    soundfile.write(few / name, samples, 8000)
    message = refused("knn", few)
    assert name in message and cause in message


@pytest.mark.parametrize(
    ("removed", "cause"),
    [("[BC]*", "only one speaker (A)"), ("?[23]*", "only one digit (1)"), ("*", "holds no audio")],
)
def test_too_little_to_leave_out(refused, few, removed, cause):
    for path in list(few.glob(removed)):
        path.unlink()
    assert f"{few}: {cause}" in refused("knn", few)


def test_a_dead_microphone_is_silent_at_any_rate(refused, few):
    soundfile.write(few / "A1z.wav", np.full(20_000, 0.01), 22050)
    assert "A1z.wav (left channel): is silent" in refused("knn", few)


def test_a_link_that_loops(refused, few):
    (few / "again").symlink_to(few)
    assert "again: links to a folder above" in refused("knn", few)


def test_a_take_that_is_not_there(refused, few):
    assert "no clip is of take 7" in refused("knn", few, "--takes", "a", 7)


def test_dtw_recognises_all_ten_digits(rows, shared):
    figures = rows(shared / "data" / "fsdd", "--features", "dtw")
    assert figures["digit", "dtw", None, 1]["accuracy"] > 0.91  # logarithms of the bands give 0.88


def test_dtw_recognises_real_digits_from_unseen_speakers(rows, shared):
    figures = rows(shared / "data" / "fsdd", "--digits", *"12345", "--takes", *"01234", "--features", "dtw")
    assert min(figures["digit", "dtw", None, k]["accuracy"] for k in (1, 5)) >= 0.92


def test_augmented_copies_are_neighbours_but_not_tests(rows, refused, few):
    shutil.copy(few / "A1a.wav", few / "A1a~aug1.wav")
    assert rows(few, "--features", "raw")["digit", "raw", None, 1]["clips"] == 18
    (few / "A1a.wav").unlink()
    assert "copy of a clip that is not here" in refused("knn", few)
