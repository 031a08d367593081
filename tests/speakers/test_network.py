"""Enrolment with a pretrained network, for which a toy one stands in; and what else decides a name."""

import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import soundfile
from scipy.spatial.distance import cdist
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

import earwitness
from earwitness.audio.features import filter_banks
from earwitness.audio.reading import read_audio
from earwitness.speakers.embedder import Embedder
from earwitness.speakers.gallery import COSINE_WEIGHT
from earwitness.speakers.speech import EIGHT_KHZ, read_speech
from earwitness.speakers.voices import Voices


@pytest.mark.parametrize("window", ["povey", "hamming"])
def test_filter_banks_are_kaldis(root, window):
    samples = read_audio(root / "data/S-1/0.flac", 16000)[0][4000:20050]
    bank = mel_filter_bank(257, 80, 20, 8000, 16000, mel_scale="kaldi", triangularize_in_mel_space=True)
    options = {"center": False, "preemphasis": 0.97, "remove_dc_offset": True, "mel_floor": 1.1920929e-7}
    shape = window_function(400, window, periodic=False)
    oracle = spectrogram(samples, shape, 400, 160, 512, 2, mel_filters=bank, log_mel="log", **options)
    np.testing.assert_allclose(filter_banks(samples, 80, hamming=window == "hamming"), oracle.T, atol=5e-3)


def test_a_vector_does_not_depend_on_its_batch(onnx_file):
    model, rng = Embedder.find(onnx_file("toy.onnx")), np.random.default_rng(0)
    pieces = [rng.normal(size=size).astype(np.float32) for size in (9000, 500, 24000, 9000, 24000)]
    np.testing.assert_allclose(model.embed(pieces), [model.embed([each])[0] for each in pieces], atol=1e-5)


def test_the_networks_score_joins_the_mixtures_and_adding_equals_enrolling(run, onnx_file, demo, tmp_path):
    model, (first, *rest) = onnx_file("toy.onnx"), sorted(demo.glob("enrol/*"))
    run("enroll", *rest, "-o", added := tmp_path / "added.npz", "--model", model)
    run("enroll", first, "-o", added, "--add")
    whole, plain = (earwitness.enroll(demo / "enrol", model=each) for each in (model, None))
    clip = demo / "test/S-1/7.flac"
    fused, again, alone = (earwitness.identify(each, clip) for each in (whole, added, plain))
    assert fused.scores == pytest.approx(again.scores, abs=1e-4)
    gains = fused.scores - alone.scores
    voices = np.array([np.vstack([s.vectors for s in own]).mean(axis=0) for own in whole.speech.values()])
    shared = (voices.sum(axis=0) + 12 * voices.mean()) / (len(voices) + 12)
    distances = cdist(read_speech(clip, model=whole.model).vectors - shared, voices - shared, "cosine")
    assert gains == pytest.approx(COSINE_WEIGHT * (1 - distances.mean(axis=0)), abs=1e-3)
    with pytest.raises(earwitness.InputError, match=r"model=voices\.model"):
        whole.identify([read_speech(clip)])


def test_the_network_is_found_again_and_another_is_refused(
    run, refused, onnx_file, demo, voices_file, tmp_path
):
    (tmp_path / "old").mkdir()
    model, clip = shutil.copy(onnx_file("toy.onnx"), tmp_path / "old"), demo / "test/S-1/7.flac"
    run("enroll", *demo.glob("enrol/S-[12]"), "-o", voices := tmp_path / "v.npz", "--model", model)
    before, other = run("identify", voices, clip).stdout, onnx_file("other.onnx", seed=1)
    assert ": S-1 " in before
    for command in (("identify", voices, clip), ("enroll", clip, "-o", voices, "--add")):
        assert "is not the network" in refused(*command, "--model", other)
    assert "is not the network" in refused("diarize", clip, "--voices", voices, "--model", other)
    (tmp_path / "old").rename(tmp_path / "new")
    assert "no longer at" in refused("identify", voices, clip)
    assert run("identify", voices, clip, "--model", tmp_path / "new").stdout == before
    shutil.copy(tmp_path / "new/toy.onnx", tmp_path)
    assert run("identify", voices, clip).stdout == before
    assert "made without a network" in refused("identify", voices_file, clip, "--model", other)


def test_a_hub_name_gives_its_one_onnx_file(onnx_file, monkeypatch):
    def uncached(*_, **__):
        raise FileNotFoundError

    path = onnx_file("toy.onnx")
    monkeypatch.setattr(huggingface_hub, "snapshot_download", uncached)
    monkeypatch.setattr(
        huggingface_hub, "list_repo_files", lambda _: ["README.md", "avg_model.pt", "toy.onnx"]
    )
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, name: path.with_name(name))
    assert Embedder.find("owner/name") == Embedder("owner/name", Embedder.find(path).digest)


def test_what_is_no_speaker_embedder_is_refused(refused, onnx_file, demo, root, tmp_path):
    models = {
        onnx_file("frames.onnx", pooled=False): "one vector",
        onnx_file("fixed.onnx", shape=(1, 200, 80)): "any number of frames",
        root / "README.md": "not a speaker embedder",
        tmp_path / "missing.onnx": "no such file",
        tmp_path: "0 .onnx files",
    }
    for model, cause in models.items():
        assert cause in refused("enroll", demo / "enrol", "-o", tmp_path / "v.npz", "--model", model)


@pytest.mark.parametrize("gain", [1, 30])
def test_only_speech_decides(voices_file, demo, intrusions, gain):
    voices = Voices.load(voices_file)
    for name, sound in intrusions.items():
        assert not earwitness.identify(voices, (sound / 10, 16000)).ranking, name
        for path in demo.glob("test/S-[1-4]/7.flac"):
            speech = read_audio(path, 16000)[0]
            for parts in ([gain * speech.std() * sound, speech], [speech, gain * speech.std() * sound]):
                answer = earwitness.identify(voices, (np.concatenate(parts), 16000))
                assert answer.ranking[0][0] == path.parent.name, name


def test_real_rings_beeps_knocks_and_a_guitar(shared):
    voices, cases = earwitness.enroll(shared / "data/librispeech/enrol"), shared / "cases/recordings"
    expected = {"ring-163.flac": "163", "beep-1088.wav": "1088", "knock-1088.wav": "1088", "guitar.wav": None}
    assert {name: earwitness.identify(voices, cases / name).speaker for name in expected} == expected


def test_enrolled_clips_are_left_out_of_an_evaluation(run, refused, voices_file, demo, tmp_path):
    assert "every clip was enrolled" in refused("identify", voices_file, demo / "enrol", "--evaluate")
    shutil.copytree(demo / "test/S-1", tmp_path / "S-1")
    samples, rate = read_audio(demo / "enrol/S-1/0.flac")
    soundfile.write(tmp_path / "S-1/quieter.wav", samples / 2, rate, "FLOAT")
    result = run("identify", voices_file, tmp_path / "S-1", "--evaluate", "--json")
    figures = json.loads(result.stdout)
    assert (figures["enrolled_clips"], figures["left_out"]) == (
        3,
        1,
    ) and "1 clips are left out" in result.stderr


def test_speech_at_8_khz_keeps_its_whole_band(root):
    assert {read_speech(read_audio(p, 8000)).band for p in root.glob("data/S-1/[0-4].flac")} == {EIGHT_KHZ}
