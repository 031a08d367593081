import inspect
import re

import numpy as np
import pytest
import soundfile

import earwitness
from model import LieDetector


def test_the_manual_shows_exactly_the_declared_names_and_each_loads(root):
    page = (root / "docs/python.md").read_text("utf-8")
    for name in earwitness.__all__:
        assert getattr(earwitness, name).__doc__ and re.search(rf"`{name}\b", page), name


def test_importing_loads_nothing(python):
    loaded = python("-c", "import sys, earwitness; print(*sys.modules)").stdout.split()
    assert [name for name in loaded if name.startswith(("earwitness", "numpy"))] == ["earwitness"]


def test_arrays_give_what_their_files_do(root):
    path, detector = root / "data/S-3/0.flac", root / "tests/deception/detector_v1.npz"
    pcm, rate = soundfile.read(path, dtype="int16")
    stereo = np.column_stack([pcm, pcm]), rate
    voices = earwitness.enroll(
        {name: sorted(root.glob(f"data/{name}/[1-5].flac")) for name in ("S-1", "S-3")}
    )
    calls = {
        "identify": lambda recording: earwitness.identify(voices, recording).ranking,
        "transcribe": lambda recording: earwitness.transcribe(recording, "openai/whisper-tiny"),
        "mfcc": lambda recording: earwitness.mfcc(recording).tolist(),
        "speech": earwitness.find_speech,
        "lie": lambda recording: earwitness.lie_probability(detector, LieDetector, recording),
    }
    for name, call in calls.items():
        assert call(stereo) == call(path) and call(path), name
        with pytest.raises(earwitness.InputError, match=r"give \(samples, rate\)"):
            call(pcm)
    assert earwitness.identify(voices, stereo).ranking[0][0] == "S-3"


def test_recordings_to_enrol_come_in_any_collection(root):
    ann, bo = root / "data/S-1", root / "data/S-3"
    named = {"S-1": ann.glob("*.flac"), "S-3": tuple(bo.glob("*.flac"))}
    for voices in map(earwitness.enroll, (named, [ann, bo])):
        assert {name: len(own) for name, own in voices.speech.items()} == {"S-1": 10, "S-3": 10}
    assert earwitness.enroll({7: earwitness.read_audio(ann / "0.flac"), 8: bo / "0.flac"}).names == ["7", "8"]


def test_counts_sum():
    assert sum(earwitness.score("a b", heard) for heard in ("a b", "a c")).wer == 0.25


def test_every_public_function_shows_its_signature():
    functions = [each for name in earwitness.__all__ if inspect.isfunction(each := getattr(earwitness, name))]
    assert all(str(inspect.signature(function)).startswith("(") for function in functions)
    assert "corpora" in inspect.signature(earwitness.train_recogniser).parameters
