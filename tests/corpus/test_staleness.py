"""Stored features are used only while they are of the audio beside them."""

import shutil

import numpy as np
import pytest
import python_speech_features as psf
import soundfile

import train
from earwitness.audio.reading import read_audio, resample
from earwitness.corpus.features import open_features
from earwitness.corpus.layout import load_corpus
from earwitness.errors import InputError


@pytest.fixture
def corpus(root, tmp_path):
    """Six recordings of 13 s or more, with features by `kind`; by default as the course made them."""

    def make(kind=psf.mfcc, rate=16000):
        (folder := tmp_path / "corpus/ann").mkdir(parents=True)
        for i in range(6):
            samples = np.concatenate(
                [read_audio(path, rate)[0] for path in root.glob(f"data/S-{i + 1}/*.flac")]
            )
            soundfile.write(folder / f"{i}.wav", samples[: (13 + i) * rate] / 2, rate)
            if kind:
                np.save(folder / f"{i}.mfcc.npy", kind(soundfile.read(folder / f"{i}.wav", dtype="int16")[0]))
        return folder

    return make


def stale(folder):
    (speaker,), _ = open_features(load_corpus(folder.parent))
    return [utterance.index for utterance in speaker.utterances if not utterance.features]


def change(path, edit):
    samples, rate = soundfile.read(path)
    soundfile.write(path, edit(samples), rate)


@pytest.mark.parametrize(
    "edit", [np.flip, lambda x: x[:-800], lambda x: x * 0.8, lambda x: resample(x, 17, 16)], ids=range(4)
)
def test_a_changed_recording_loses_its_features(corpus, edit, caplog):
    folder = corpus()
    assert stale(folder) == [] and not caplog.text
    change(folder / "2.wav", edit)
    assert stale(folder) == ["2"] and "2.mfcc.npy: not used" in caplog.text
    assert stale(shutil.copytree(folder, folder.parent.parent / "copy/ann")) == ["2"]


def test_a_later_edit_is_found_wherever_it_is(corpus, monkeypatch):
    folder = corpus()
    monkeypatch.setattr("earwitness.corpus.staleness._COPYING_SECONDS", 0)
    change(folder / "1.wav", lambda x: np.r_[x[:8000], np.zeros(800), x[8800:]])
    assert stale(folder) == ["1"]


def test_replacing_every_recording_is_found_too(corpus):
    folder = corpus()
    for path in folder.glob("*.wav"):
        change(path, np.flip)
    assert len(stale(folder)) == 6


@pytest.mark.parametrize("rate", [8000, 22050, 44100])
def test_our_own_files_are_fresh_until_the_volume_changes(corpus, run, rate):
    folder = corpus(None, rate)
    run("features", folder)
    assert stale(folder) == []
    for path in folder.glob("*.wav"):
        change(path, lambda x: x / 2)
    assert len(stale(folder)) == 6 and "Wrote 6" in run("features", folder).stdout and stale(folder) == []


@pytest.mark.parametrize(
    "kind",
    [
        lambda x: psf.mfcc(x, winfunc=np.hamming),
        lambda x: psf.mfcc(x) - psf.mfcc(x).mean(axis=0),
        lambda x: psf.logfbank(x, winstep=0.02),
    ],
    ids=["hamming", "centred", "filter banks"],
)
def test_a_users_own_kind_is_kept_while_its_length_fits(corpus, kind):
    folder = corpus(kind)
    for path in folder.glob("*.wav"):
        path.touch()
    assert stale(folder) == []
    change(folder / "3.wav", lambda x: x[:50_000])
    with pytest.raises(InputError, match=r"3\.mfcc\.npy: .* other audio"):
        stale(folder)


def test_a_fresh_copy_of_the_demo_is_not_stale(root, tmp_path, caplog):
    shutil.copytree(root / "data", tmp_path / "data", copy_function=shutil.copyfile)
    speakers, _ = open_features(load_corpus(tmp_path / "data"))
    assert all(u.features for speaker in speakers for u in speaker.utterances) and not caplog.text


def test_labelling_hears_the_new_recording_and_gives_silence_no_label(corpus, run, root):
    folder = corpus()
    change(folder / "0.wav", lambda x: 0 * x)
    rows = run(
        "--load", root / "tests/deception/detector_v1.npz", folder, main=train.main
    ).stdout.splitlines()
    assert rows[1].split() == [str(folder / "0.wav"), "-", "-"] and rows[2].split()[1] in ("truth", "lie")
