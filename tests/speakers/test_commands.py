"""`enroll` and `identify`, as their users meet them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import firwin

from earwitness.speakers.voices import Voices


@pytest.fixture
def identify(run, voices_file):
    return lambda *args, voices=voices_file: json.loads(run("identify", voices, *args, "--json").stdout)


@pytest.fixture
def clip(demo):
    return demo / "test/S-3/8.flac"


def written(path, samples, rate=16000, subtype=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype)
    return path


def rewritten(source, target, settings=(), **arrays):
    stored = dict(np.load(source))
    header = json.loads(str(stored["header"])) | dict(settings)
    np.savez(target, **stored | {"header": json.dumps(header)} | arrays)
    return target


def test_a_clip_gets_its_name_and_a_ranking(run, identify, voices_file, clip):
    (answer,) = identify(clip, "-k", 3)
    names, scores = zip(*answer["ranking"], strict=True)
    assert (answer["file"], answer["speaker"], names[0], len(names)) == (str(clip), "S-3", "S-3", 3)
    assert scores[0] >= answer["threshold"] > scores[1] >= scores[2]
    assert run("identify", voices_file, clip).stdout.startswith(f"{clip}: S-3  (S-3 {scores[0]:.2f}, ")


def test_false_accept_moves_the_threshold_that_rejects_strangers(identify, demo):
    strangers = (demo / "test/S-9", demo / "test/S-10")
    strict, loose = (identify(*strangers, "--false-accept", share) for share in (0.001, 0.999))
    assert {(a["speaker"], a["verdict"]) for a in strict} == {(None, "unknown")}
    assert all(answer["speaker"] for answer in loose)
    assert [answer["ranking"] for answer in strict] == [answer["ranking"] for answer in loose]


def test_the_evaluation_counts_what_the_answers_say(run, identify, voices_file, demo, tmp_path):
    tests = shutil.copytree(demo / "test", tmp_path / "test")
    (tests / "S-2/7.flac").rename(tests / "S-1/mislabelled.flac")
    answers = identify(tests)
    figures = identify(tests, "--evaluate", "--plot", tmp_path / "det.svg")
    known = [a for a in answers if Path(a["file"]).parent.name not in ("S-9", "S-10")]
    right = [a["ranking"][0][0] == Path(a["file"]).parent.name for a in known]
    assert (figures["enrolled_clips"], figures["stranger_clips"]) == (24, 6)
    assert figures["accuracy"] == np.mean(right) > 0.85 and ["S-1", "S-2", 1] in figures["confusions"]
    assert figures["false_accept"] == np.mean([bool(a["speaker"]) for a in answers if a not in known])
    assert f"{figures['open_set_eer']:.1%}" in (tmp_path / "det.svg").read_text()
    text = run("identify", voices_file, tests).stdout
    assert "mislabelled.flac: S-2" in text and "Confusions" in text and "equal error rate" in text


def test_volume_padding_channels_and_rate_do_not_change_the_answer(identify, clip, tmp_path):
    x = soundfile.read(clip)[0]
    hiss = np.random.default_rng(0).normal(0, 1e-4, 50_000)
    same = [
        written(tmp_path / "quiet.wav", x / 1000, subtype="FLOAT"),
        written(tmp_path / "padded.wav", np.pad(x, (33_333, 80_000))),
        written(tmp_path / "stereo.wav", np.column_stack([x, x])),
    ]
    near = [
        written(tmp_path / "quiet16.wav", x / 20),
        written(tmp_path / "hiss.wav", np.concatenate([hiss, x, hiss])),
        written(tmp_path / "fast.wav", soxr.resample(x, 16000, 44100), 44100),
    ]
    first, *others = identify(clip, *same, *near)
    for answer, tolerance in zip(others, [0.002] * 3 + [0.25] * 3, strict=True):
        assert answer["speaker"] == "S-3"
        assert answer["ranking"][0][1] == pytest.approx(first["ranking"][0][1], abs=tolerance)


def test_narrow_clips_are_compared_on_their_own_band(run, voices_file, clip, tmp_path):
    x = soundfile.read(clip)[0]
    call = np.convolve(x, firwin(801, (300, 3400), fs=16000, pass_zero=False), "same")
    paths = (
        written(tmp_path / "8k.wav", soxr.resample(x, 16000, 8000), 8000),
        written(tmp_path / "c.wav", call),
    )
    result = run("identify", voices_file, *paths, "--json")
    assert [answer["speaker"] for answer in json.loads(result.stdout)] == ["S-3", "S-3"]
    assert "40-3975 Hz" in result.stderr and "298-3326 Hz" in result.stderr


def test_two_speakers_one_at_8_khz_are_told_apart_at_16(run, identify, demo, tmp_path):
    for path in (demo / "enrol/S-3").iterdir():
        samples = soxr.resample(soundfile.read(path)[0], 16000, 8000)
        written(tmp_path / "Žanis" / f"{path.stem}.wav", samples, 8000)
    result = run("enroll", tmp_path / "Žanis", demo / "enrol/S-1", "-o", tmp_path / "v.npz")
    assert "recordings of Žanis hold only" in result.stderr and "rough guess" in result.stderr
    answers = identify(demo / "test/S-1", demo / "test/S-3", voices=tmp_path / "v.npz")
    assert [answer["speaker"] for answer in answers] == ["S-1"] * 3 + ["Žanis"] * 3


def test_clips_without_speech_get_that_verdict(identify, tmp_path):
    t, noise = np.arange(32_000) / 16000, np.random.default_rng(0).normal(0, 0.1, 32_000)
    sounds = {
        "zeros": 0 * t,
        "offset": 0 * t + 0.1,
        "noise": noise,
        "bursts": noise * (np.sin(9 * t) > 0),
        "tone": np.sin(2764 * t) / 2,
        "beeps": np.sin(2764 * t) * (np.sin(9 * t) > 0) / 2,
        "hum": (t * 100 % 1) / 2 + noise / 100,
        "clicks": (np.arange(32_000) % 8000 == 0) / 2 + noise / 1000,
        "short": noise[:3],
    }
    for answer in identify(*(written(tmp_path / f"{name}.wav", x) for name, x in sounds.items())):
        assert (answer["speaker"], answer["ranking"], answer["verdict"]) == (None, [], "no speech"), answer


def test_unreadable_clips_are_named_and_the_rest_answered(run, voices_file, clip, tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    low = written(tmp_path / "low.wav", soundfile.read(clip)[0][::4], 4000)
    result = run("identify", voices_file, tmp_path / "text.wav", clip, tmp_path / "gone.wav", low, "--json")
    assert result.returncode == 2
    assert [answer["speaker"] for answer in json.loads(result.stdout)] == [None, "S-3", None, None]
    causes = ("text.wav: unreadable audio", "gone.wav: No such file", "low.wav: 4000 Hz is too low")
    assert all(cause in line for cause, line in zip(causes, result.stderr.splitlines(), strict=True))


def test_adding_equals_enrolling_at_once_on_any_number_of_cores(run, identify, demo, tmp_path):
    path, folders = tmp_path / "v.npz", sorted((demo / "enrol").iterdir())
    run("enroll", *folders[3:], "-o", path, "--false-accept", 0.2)
    result = run("enroll", *folders[:4], "-o", path, "--add", "--json", "--jobs", 1)  # one of them again
    figures = json.loads(result.stdout)
    assert [row["recordings"] for row in figures["speakers"]] == [7] * 8 and figures["false_accept"] == 0.2
    assert identify(demo / "test", "--false-accept", 0.05, voices=path) == identify(demo / "test")


def test_a_failed_or_interrupted_add_leaves_the_old_file(
    run, refused, voices_file, demo, tmp_path, monkeypatch
):
    path = Path(shutil.copy(voices_file, tmp_path))
    new = shutil.copytree(demo / "test/S-9", tmp_path / "S-9")
    (new / "bad.wav").write_text("not audio")
    assert "bad.wav: unreadable" in refused("enroll", new, "-o", path, "--add")

    def interrupt(stream, **_):
        stream.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez", interrupt)
    assert run("enroll", demo / "test/S-9", "-o", path, "--add").returncode == 130
    assert path.read_bytes() == voices_file.read_bytes() and set(tmp_path.iterdir()) == {path, new}


def test_damaged_and_newer_files_are_refused(refused, voices_file, clip, tmp_path):
    path, whole, stored = tmp_path / "v.npz", voices_file.read_bytes(), np.load(voices_file)
    for damaged in (b"", whole[:-99], whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:]):
        path.write_bytes(damaged)
        assert "damaged" in refused("identify", path, clip)
    for name in set(stored) - {"header"}:
        assert "damaged" in refused(
            "identify", rewritten(voices_file, path, **{name: stored[name][1:]}), clip
        )
    for settings, cause in (
        ({"format_version": 3}, "newer"),
        ({"features": {}}, "feature settings"),
        ({"speakers": {}}, "do not agree"),
    ):
        assert cause in refused("identify", rewritten(voices_file, path, settings), clip)


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_of_every_version_still_opens(version, run, identify, root, tmp_path):
    path = shutil.copy(Path(__file__).parent / f"stored/voices-{version}.npz", tmp_path)
    assert identify(root / "data/S-3/8.flac", voices=path)[0]["ranking"][0][0] == "S-3"
    run("enroll", root / "data/S-5", "-o", path, "--add")
    assert Voices.load(path).names == ["S-1", "S-3", "S-5"]


def test_bad_requests_are_refused(refused, voices_file, demo, clip, root, tmp_path):
    out = ("-o", tmp_path / "v.npz")
    assert "No such file" in refused("enroll", tmp_path / "lost.wav", *out)
    assert "no audio" in refused("enroll", root / "samples/text", *out)
    assert "no file to add to" in refused("enroll", demo / "enrol", *out, "--add")
    assert "ends in .npz" in refused("enroll", clip.parent, "-o", tmp_path / "v.txt")
    assert "at most" in refused("enroll", clip.parent, *out, "--false-accept", 5)
    assert "not known" in refused("identify", voices_file, clip, "--evaluate")
    written(tmp_path / "ada/silent.wav", np.zeros(16000))
    assert "ada: has 0.0 s of speech" in refused("enroll", tmp_path / "ada", *out)
    written(tmp_path / "ada/more/silent.wav", np.zeros(16000))
    assert "one speaker or many" in refused("enroll", tmp_path / "ada", *out)
    assert not out[1].exists()


def test_identify_does_not_load_numba(python, voices_file, clip):
    result = python("-X", "importtime", "-m", "earwitness", "identify", voices_file, clip)
    assert "S-3" in result.stdout and "numba" not in result.stderr


def test_forgetting_add_loses_no_voices(run, voices_file, demo, tmp_path):
    path = shutil.copy(voices_file, tmp_path / "v.npz")
    for _ in range(2):
        run("enroll", demo / "test/S-9", "-o", path)
    (kept,) = tmp_path.glob("*~")
    assert kept.read_bytes() == voices_file.read_bytes() and Voices.load(path).names == ["S-9"]


def test_channels_of_opposite_polarity_do_not_cancel(identify, clip, tmp_path):
    samples, rate = soundfile.read(clip)
    soundfile.write(tmp_path / "a.wav", np.column_stack([samples, -samples]), rate)
    assert identify(tmp_path / "a.wav")[0]["speaker"] == "S-3"
