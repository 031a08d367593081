import errno
import shutil

import numpy as np
import pytest
import soundfile
from scipy import signal

from earwitness.audio import augment
from earwitness.audio.augment import Condition, convolve, simulate_room
from earwitness.audio.blocks import Replay
from earwitness.corpus.features import feature_reader
from earwitness.corpus.layout import load_corpus
from earwitness.corpus.transcripts import read_transcripts
from earwitness.pipelines import augmenting
from earwitness.speakers.holding import split_speaker

rng = np.random.default_rng(0)
NOISE = rng.normal(0, 0.05, 48000).astype(np.float32)
TONE = (0.3 * np.sin(2 * np.pi * 1000 / 16000 * np.arange(48000))).astype(np.float32)


def streamed(function):
    return lambda samples, *args: np.concatenate(
        list(function(Replay(lambda: np.array_split(samples, 7)), *args))
    )


change_speed, degrade = streamed(augment.change_speed), streamed(augment.degrade)


@pytest.fixture
def corpus(root, tmp_path):
    for name in ("S-1", "S-2"):
        shutil.copytree(
            root / "data" / name, tmp_path / "in" / name, ignore=shutil.ignore_patterns("[3-9].*")
        )
    return tmp_path / "in"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*")}


@pytest.mark.parametrize(("count", "taps"), [(1, 1), (5, 300), (3840, 256), (20000, 2047), (48000, 9000)])
def test_convolution_agrees_with_scipy(count, taps):
    expected = signal.fftconvolve(NOISE[:count].astype(float), NOISE[-taps:])
    np.testing.assert_allclose(convolve(NOISE[:count], NOISE[-taps:]), expected, atol=1e-5)


@pytest.mark.parametrize("speed", [0.9, 1.1])
def test_speed_changes_length_and_pitch(speed):
    copy = change_speed(TONE, 16000, speed)
    assert len(copy) == pytest.approx(48000 / speed, abs=1)
    assert np.abs(np.fft.rfft(copy, 16000)).argmax() == 1000 * speed


def test_a_narrowband_copy_has_nothing_above_the_band_not_even_noise():
    hertz, power = signal.welch(degrade(NOISE, 16000, Condition(cutoff=3400, snr=10), rng), 16000)
    assert power[hertz > 4000].max() < 1e-7 * power[(hertz > 200) & (hertz < 3000)].min()


@pytest.mark.parametrize("cutoff", [None, 3400])
def test_noise_is_at_the_set_snr_and_nothing_is_delayed(cutoff):
    copy = degrade(TONE, 16000, Condition(room=np.r_[np.zeros(99), 0.1], cutoff=cutoff, snr=15), rng)
    assert 10 * np.log10(np.var(TONE) / np.var(copy - TONE)) == pytest.approx(15, abs=0.1)


def test_loud_copies_are_scaled_not_clipped():
    copy = degrade(np.sign(TONE), 16000, Condition(simulate_room(16000, rng), snr=0), rng)
    assert np.abs(copy).max() < 1 and (np.abs(copy) > 0.998).sum() < 3


def test_copies_carry_labels_and_stay_with_their_original(run, corpus, tmp_path):
    assert "36 copies" in run("augment", corpus, "-o", tmp_path / "out", "--snr", 30).stdout
    speaker = load_corpus(tmp_path / "out")[0]
    lines, read = read_transcripts(speaker), feature_reader([speaker])
    assert len(speaker.utterances) == 21 and len(speaker.systems) == 2
    assert all(lines[u.index] == lines[u.origin[1]] and lines[u.index].label for u in speaker.utterances)
    split = split_speaker(speaker, read, 0)
    assert not split.test.is_copy
    assert len(split.training) == sum(
        len(read(u)) for u in speaker.utterances if u.origin != split.test.origin
    )


def test_a_run_stopped_by_a_full_disk_is_finished_by_the_next(run, refused, corpus, tmp_path, monkeypatch):
    run("augment", corpus, "-o", tmp_path / "whole")
    whole, write = contents(tmp_path / "whole"), augmenting.write_audio

    def fill_up(path, *args):
        if path.name == "1~aug3.wav":
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        write(path, *args)

    with monkeypatch.context() as patch:
        patch.setattr(augmenting, "write_audio", fill_up)
        assert "No space left" in refused("augment", corpus, "-o", tmp_path / "out")
    assert contents(tmp_path / "out").items() < whole.items()
    (tmp_path / "out/S-1/.0123456789ab.part").touch()
    run("augment", corpus, "-o", tmp_path / "out", "--jobs", 1)
    assert contents(tmp_path / "out") == whole
    run("augment", corpus, "-o", tmp_path / "other", "--seed", 1)
    assert contents(tmp_path / "other") != whole


def test_the_users_impulse_response_is_used(run, corpus, tmp_path):
    soundfile.write(tmp_path / "echo.wav", np.r_[0.5, np.zeros(799), 0.25], 16000)
    flags = ("--speeds", 1, "--narrowband", 0, "--rooms", tmp_path / "echo.wav")
    assert "6 copies" in run("augment", corpus, "-o", tmp_path / "out", *flags).stdout
    dry, wet = (soundfile.read(tmp_path / "out/S-1" / name)[0] for name in ("0.flac", "0~aug2.wav"))
    assert np.corrcoef(wet, dry + 0.5 * np.pad(dry, (800, 0))[:-800])[0, 1] > 0.9999


def test_outputs_that_would_touch_other_work_are_refused(run, refused, corpus, tmp_path):
    before = contents(corpus)
    for out in (corpus, corpus / "more", tmp_path):
        assert "overlaps the input" in refused("augment", corpus, "-o", out)
    run("augment", corpus, "-o", tmp_path / "out", "--no-reverb")
    assert "holds other work" in refused("augment", corpus, "-o", tmp_path / "out")
    assert "already a copy" in refused("augment", tmp_path / "out", "-o", tmp_path / "again")
    assert contents(corpus) == before
