import shutil

import numpy as np
import pytest
import soundfile

from earwitness.audio.detection import find_speech
from earwitness.audio.reading import read_audio
from earwitness.speakers.folders import read_speakers
from earwitness.speakers.voices import enroll


@pytest.fixture(scope="session")
def demo(root, tmp_path_factory):
    """`enrol` has utterances 0-6 of eight demo voices; `test` has 7-9 of those and of two strangers."""
    folder = tmp_path_factory.mktemp("speakers")
    for number in range(1, 11):
        for index in range(0 if number <= 8 else 7, 10):
            home = folder / ("enrol" if index < 7 else "test") / f"S-{number}"
            home.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / f"data/S-{number}/{index}.flac", home)
    return folder


@pytest.fixture(scope="session")
def voices_file(demo):
    enroll(read_speakers([demo / "enrol"])).save(demo / "voices.npz")
    return demo / "voices.npz"


@pytest.fixture(scope="session")
def onnx_file(tmp_path_factory):
    """Make a stand-in for a speaker network: a random projection of each band's spread over time."""
    from onnx import TensorProto, helper, numpy_helper, save

    folder = tmp_path_factory.mktemp("networks")

    def make(name, seed=0, shape=("batch", "frames", 80), pooled=True):
        weights = np.random.default_rng(seed).normal(size=(shape[-1], 64)).astype(np.float32)
        weights -= weights.mean(axis=0)
        nodes = [
            helper.make_node("Abs", ["feature"], ["sizes"]),
            helper.make_node("ReduceMean", ["sizes"], ["spread"], axes=[1], keepdims=0),
            helper.make_node("MatMul", ["spread" if pooled else "sizes", "weights"], ["embedding"]),
        ]
        ends = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, size)]
            for name, size in (("feature", shape), ("embedding", None))
        )
        graph = helper.make_graph(nodes, "toy", *ends, [numpy_helper.from_array(weights, "weights")])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        save(model, folder / name)
        return folder / name

    return make


@pytest.fixture(scope="session")
def talk(root, tmp_path_factory):
    """Two synthetic voices in turn: the recording, and its true turns in an RTTM file beside it."""
    path, parts, lines, now = tmp_path_factory.mktemp("talk") / "talk.wav", [], [], 0
    for index in range(4, 10):
        for name in ("S-1", "S-8"):
            parts.append(np.pad(read_audio(root / f"data/{name}/{index}.flac", 16000)[0], (0, 16000)))
            ((start, _), *_), end = (spans := find_speech(parts[-1], 16000)), spans[-1][1]
            lines.append(f"SPEAKER talk 1 {now + start} {end - start} <NA> <NA> {name} <NA> <NA>\n")
            now += len(parts[-1]) / 16000
    soundfile.write(path, np.concatenate(parts), 16000)
    path.with_suffix(".rttm").write_text("".join(lines))
    return path
