import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from earwitness.audio.reading import read_audio, resample
from earwitness.gmm.mixture import Mixture
from earwitness.isolated import phonemes
from earwitness.isolated.classes import characters, hold_out, load_classes
from earwitness.reports.phoneme_plots import ellipse

A, KI, GU = "0C85", "0C950CBF", "0C970CC1"
STORED = Path(__file__).with_name("model_v1.npz")


@pytest.fixture
def sets(root, tmp_path):
    """A training and a test folder of three classes."""
    for part in ("train", "test"):
        for name in (A, KI, GU):
            shutil.copytree(root / "samples" / "phonemes" / part / name, tmp_path / part / name)
    return tmp_path / "train", tmp_path / "test"


@pytest.fixture
def figures(run):
    def call(*args):
        result = run("phonemes", *args, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return call


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        (KI, "ಕಿ"),
        ("0c85", "ಅ"),
        ("7", "7"),
        ("0001", "0001"),
        ("face", "face"),
        ("0C8", "0C8"),
        ("0C85D800", "0C85D800"),
    ],
)
def test_characters(name, shown):
    assert characters(name) == shown


@pytest.mark.parametrize("covariance", ["diag", "full"])
def test_the_demo(run, covariance):
    result = run("phonemes", "--covariance", covariance, "--json")
    found = json.loads(result.stdout)
    assert "synthetic" in result.stderr
    assert (found["clips"], len(found["classes"]), found["covariance"]) == (60, 15, covariance)
    assert found["error_rate"] <= 0.05


def test_misfiled_clips_show_as_confusions(run, figures, sets):
    train, test = sets
    shutil.copy(test / A / "0.wav", test / KI / "misfiled.wav")
    shutil.rmtree(test / GU)
    found = figures(train, test)
    assert found["confusion"] == [[4, 0, 0], [1, 4, 0], [0, 0, 0]]
    assert (found["error_rate"], found["mean_class_error_rate"]) == (1 / 9, 0.1)
    assert [row["error_rate"] for row in found["classes"]] == [0, 0.2, None]
    assert f"{KI} 5 1 20.0 ಕಿ mistaken for ಅ x1" in " ".join(run("phonemes", train, test).stdout.split())


@pytest.mark.parametrize(("full", "static"), [(False, False), (True, True)])
def test_scores_are_likelihood_times_prior(sets, full, static):
    classes = load_classes(sets[0])
    classes[A] = classes[A][:5]
    model = phonemes.train(classes, 8000, 2, full=full, static=static)
    clips = sorted(sets[1].glob("*/0.wav"))
    for clip, scores in zip(clips, phonemes.score(model, clips), strict=True):
        x, _ = phonemes.speech_features([clip], 8000, static)  # alone, so no neighbour can leak in
        assert x.shape[1] == (12 if static else 26)
        for score, mixture, prior in zip(scores, model.mixtures, (0.2, 0.4, 0.4), strict=True):
            parts = zip(mixture.weights, mixture.means, mixture.variances, strict=True)
            joint = [np.log(weight) + multivariate_normal(mean, cov).logpdf(x) for weight, mean, cov in parts]
            assert score == pytest.approx(logsumexp(joint, axis=0).sum() + np.log(prior), rel=1e-5)


def test_volume_noise_padding_and_rate_do_not_change_decisions(figures, sets):
    rng = np.random.default_rng(0)
    for path in sets[1].glob("*/*.wav"):
        clip = np.pad(read_audio(path)[0], 8000)
        clip = np.pad(clip + rng.normal(0, 0.002, len(clip)), 8000) / 50
        soundfile.write(path, resample(clip, 8000, 44100), 44100, "FLOAT")
    assert figures(*sets)["error_rate"] == 0


def test_mixed_rates_are_brought_to_the_lowest(run, refused, sets, tmp_path):
    train, test = sets
    for path in train.glob("*/*.wav"):
        soundfile.write(path, resample(*read_audio(path), 16000), 16000)
    result = run("phonemes", train, test, "--save", tmp_path / "narrow.npz")
    assert "all audio at 8000 Hz" in result.stderr and "PER 0.00%" in result.stdout
    assert phonemes.load(tmp_path / "narrow.npz").rate == 8000
    run("phonemes", train, "--save", tmp_path / "wide.npz")
    assert "8000 Hz is under the model's 16000" in refused("phonemes", "--load", tmp_path / "wide.npz", test)


def test_same_model_on_any_workers(figures, sets, scheduler, tmp_path):
    results = []
    for flags in (("--jobs", 1), ("--jobs", 3), ("--scheduler", scheduler)):
        found = figures(*sets, *flags, "--save", tmp_path / "m.npz")
        results.append((found, [m.means.tolist() for m in phonemes.load(tmp_path / "m.npz").mixtures]))
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("covariance", ["diag", "full"])
def test_a_saved_model_measures_and_names(figures, sets, tmp_path, covariance):
    train, test = sets
    model = tmp_path / "model.npz"
    expected = figures(train, test, "--covariance", covariance, "--save", model)
    (test / KI).rename(test / "ಕಿ")
    assert figures("--load", model, test) == expected
    named = figures("--load", model, test / A / "0.wav", test / "ಕಿ")["clips"]
    assert [clip["characters"] for clip in named] == ["ಅ"] + ["ಕಿ"] * 4


def test_a_held_out_run_saves_a_model_of_every_clip(figures, sets, tmp_path):
    assert figures(sets[0], "--save", tmp_path / "held.npz")["clips"] == 9
    figures(*sets, "--save", tmp_path / "all.npz")
    held, whole = (phonemes.load(tmp_path / name).mixtures[0] for name in ("held.npz", "all.npz"))
    np.testing.assert_array_equal(held.means, whole.means)


def test_a_held_out_clip_takes_its_copies_with_it():
    clips = [Path(f"a/{n}{copy}.wav") for n in range(14) for copy in ("", "~aug1")]
    train, test = (part["a"] for part in hold_out({"a": clips}))
    assert (len(train), len(test)) == (20, 4)
    assert not {clip.stem.removesuffix("~aug1") for clip in train} & {clip.stem for clip in test}


def test_the_first_format_still_opens(run, sets):
    assert "\tಕಿ\t" in run("phonemes", "--load", STORED, sets[1] / KI / "0.wav").stdout


def test_damaged_models_are_refused(refused, sets, tmp_path):
    model, path = phonemes.load(STORED), tmp_path / "model.npz"
    negative = tuple(replace(mixture, variances=-mixture.variances) for mixture in model.mixtures)
    for damaged in (replace(model, names=("a",)), replace(model, rate=0), replace(model, mixtures=negative)):
        phonemes.save(damaged, path)
        assert f"{path}: damaged" in refused("phonemes", "--load", path, sets[1])


@pytest.mark.filterwarnings("error")  # such as a missing glyph
def test_plot(run, sets, tmp_path):
    pytest.importorskip("matplotlib")
    assert run("phonemes", *sets, "--plot", tmp_path / "figures.svg").returncode == 0
    picture = (tmp_path / "figures.svg").read_text(encoding="utf-8")
    assert picture.count("Density of") == 3 and "recognised as" in picture


def test_the_ellipse_is_one_standard_deviation_of_the_whole_mixture():
    mean, outline = ellipse(
        Mixture(np.full(2, 0.5), np.array([[-3.0, 1], [5, 1]]), np.array([9 * np.eye(2)] * 2))
    )
    np.testing.assert_allclose(mean, [1, 1])
    np.testing.assert_allclose(((outline[0] - 1) / 5) ** 2 + ((outline[1] - 1) / 3) ** 2, 1)


def test_bad_folders_and_clips_are_named(refused, sets):
    train, test = sets
    assert f"{train / A}: has 0 subfolders" in refused("phonemes", train / A)
    assert "frames are too few for 4000" in refused("phonemes", train, "-M", 4000)
    soundfile.write(test / A / "mute.wav", np.zeros(4000), 8000)
    assert f"{test / A / 'mute.wav'}: is silent" in refused("phonemes", train, test)
    (test / A).rename(test / "new")
    assert f"{test / 'new'}: this class was never trained" in refused("phonemes", train, test)
    (train / "empty").mkdir()
    assert f"{train / 'empty'}: the class is empty" in refused("phonemes", train)
    shutil.copy(train / A / "0.wav", train / "empty")
    assert f"{train / 'empty'}: too few clips" in refused("phonemes", train)
    for name in ("empty", KI, GU):
        shutil.rmtree(train / name)
    assert "only one class" in refused("phonemes", train)


def test_flags_that_would_lose_work_are_refused(refused, sets):
    assert "does not fit" in refused("phonemes", *sets, "--save", sets[1] / A / "0.wav")
    assert "not for --load" in refused("phonemes", "--load", STORED, sets[1], "-M", 2)
    assert "--plot needs" in refused("phonemes", "--load", STORED, sets[1] / A, "--plot", "a.png")


def test_real_digits_as_classes(shared):
    def takes(digit, numbers):
        return [
            path for n in numbers for path in sorted((shared / "data" / "fsdd").glob(f"{digit}_*_{n}.wav"))
        ]

    model = phonemes.train({str(digit): takes(digit, range(5, 20)) for digit in range(10)}, 8000)
    counts = phonemes.confusions(model, {digit: takes(digit, range(5)) for digit in range(10)})
    assert counts.sum() == 300 and 1 - counts.trace() / 300 <= 0.006
