"""A byte-identical recording never lands on both sides of a split."""

import json
import shutil

import numpy as np
import pytest

import a3_gmm
import train
from earwitness.corpus.duplicates import find_duplicates, mark_duplicates
from earwitness.corpus.layout import load_corpus
from earwitness.isolated.classes import all_clips, hold_out, load_classes


@pytest.fixture
def noise(tmp_path):
    """Ten speakers of pure noise, whose every recording has two duplicates, all labelled."""
    rng = np.random.default_rng(0)
    for speaker in range(10):
        (folder := tmp_path / f"S-{speaker}").mkdir()
        lines = []
        for index in range(6):
            frames, label = rng.normal(size=(30, 13)), ("T", "LU")[index % 2]
            for name in (f"{index}", f"{index} - Copy", f"Copy of {index}"):
                np.save(folder / f"{name}.mfcc.npy", frames)
                lines.append(f"{name.replace(' ', '_')} {label}/H:A words\n")
        (folder / "transcripts.txt").write_text("".join(lines))
    return tmp_path


def test_only_equal_bytes_count(tmp_path):
    paths = [tmp_path / name for name in ("a - Copy", "a", "b", "missing")]
    for path, start in zip(paths, (b"1", b"1", b"2"), strict=False):
        path.write_bytes(start + bytes(1000))
    assert find_duplicates(paths) == {paths[0]: paths[1]}


def test_a_duplicates_augmented_copies_follow_it(noise):
    np.save(noise / "S-0/0 - Copy~aug1.mfcc.npy", np.ones((9, 13)))
    origins = {u.index: u.origin for u in mark_duplicates(load_corpus(noise))[0].utterances}
    assert origins["0_-_Copy~aug1"] == origins["Copy_of_0"] == origins["0"] == ("S-0", "0")


def test_noise_is_not_identified(run, noise):
    shutil.copytree(noise / "S-1", noise / "S-1 - Copy")
    result = run("--source", noise, main=a3_gmm.main)
    assert "has the same bytes as" in result.stderr and "S-1 - Copy: left out" in result.stderr
    assert float(result.stderr.split("Accuracy: ")[1][:5]) <= 0.4
    flags = "--source", noise, "--splits", 1, "--dimensions", 13, "-o", noise / "pca.txt", "--json"
    assert json.loads(run("pca", *flags).stdout)["baseline"]["accuracy"] <= 0.4


@pytest.mark.parametrize("split", ["utterance", "speaker"])
def test_noise_is_not_learnt(run, noise, split):
    for folder in list(noise.iterdir()):
        shutil.copytree(folder, f"{folder} - Copy")
    flags = "--source", noise, "--split", split, "--hidden_size", 30, "--epochs", 10, "--json"
    found = json.loads(run(*flags, main=train.main).stdout)
    assert found["test_utterances"] == 12 and not found["better_than_chance"]


def test_digits_and_phonemes_are_not_tested_on_duplicates(run, refused, root, tmp_path):
    digits = shutil.copytree(root / "samples/digits", tmp_path / "digits")
    for path in list(digits.glob("A*.wav")):
        shutil.copy(path, digits / f"Z{path.name[1:]}")
    clean, doubled = (run("knn", *folder, "--features", "raw", "-k", 1).stdout for folder in ([], [digits]))
    assert doubled == clean
    sounds = shutil.copytree(root / "samples/phonemes/train", tmp_path / "sounds")
    assert "also a training clip" in refused("phonemes", root / "samples/phonemes/train", sounds)
    for path in list(sounds.glob("*/*.wav")):
        shutil.copy(path, path.with_stem(f"{path.stem} - Copy"))
    training, test = (
        {clip.read_bytes() for clip in all_clips(part)} for part in hold_out(load_classes(sounds))
    )
    assert test and training.isdisjoint(test)
