import numpy as np
import pytest
import python_speech_features as oracle
import soundfile

from earwitness.audio.features import mfcc
from earwitness.audio.reading import read_audio, resample, stream_audio
from earwitness.audio.silence import digital_silence
from earwitness.errors import InputError


@pytest.fixture(scope="module")
def speech(root):
    return 10 * read_audio(root / "data/S-1/0.flac")[0]


@pytest.mark.parametrize("count", [1, 399, 400, 401, 560, 561, 41_200, 41_201, 1_400_000])
def test_mfccs_equal_the_course_package_at_any_length(speech, count):
    samples = np.resize(speech, count)
    np.testing.assert_allclose(mfcc(samples, 16000), oracle.mfcc(samples.astype(float) * 32768), atol=2e-3)


@pytest.mark.parametrize(("rate", "size"), [(8000, 512), (11025, 512), (22050, 1024), (44100, 2048)])
def test_mfccs_at_other_rates_crop_no_frame(speech, rate, size):
    samples = np.r_[np.zeros(2000), speech]
    np.testing.assert_allclose(mfcc(samples, rate), oracle.mfcc(samples * 32768, rate, nfft=size), atol=2e-3)


@pytest.mark.parametrize(
    ("name", "container", "encoding", "error"),
    [
        ("a.WAV", "WAV", "PCM_24", 1e-6),
        ("a.wav", "WAV", "FLOAT", 1e-9),
        ("a.wav", "WAV", "PCM_U8", 1e-2),
        ("a.wav", "WAV", "ULAW", 2e-2),
        ("a.wav", "WAV", "IMA_ADPCM", 0.2),
        ("a.wav", "NIST", "PCM_16", 1e-4),
        ("a.flac", "FLAC", "PCM_16", 1e-4),
        ("a.mp3", "MP3", None, 0.1),
    ],
)
def test_every_encoding_reads_on_one_scale(speech, tmp_path, name, container, encoding, error):
    soundfile.write(tmp_path / name, speech, 16000, encoding, format=container)
    np.testing.assert_allclose(read_audio(tmp_path / name)[0][: len(speech)], speech, atol=error)


def test_stereo_is_mixed_down_and_streams_as_it_reads(speech, tmp_path):
    high = resample(np.tile(speech, 6), 16000, 48000)
    soundfile.write(tmp_path / "a.wav", np.c_[1.5 * high, 0.5 * high], 48000, "FLOAT")
    whole, rate = read_audio(tmp_path / "a.wav", 16000)
    assert rate == 16000
    np.testing.assert_allclose(whole, np.tile(speech, 6), atol=0.01)
    np.testing.assert_allclose(
        np.concatenate(list(stream_audio(tmp_path / "a.wav", 16000))), whole, atol=1e-5
    )
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav", channel=0)[0], 1.5 * high)


@pytest.mark.parametrize(("samples", "cause"), [([], "no samples"), ([0, np.nan], "NaN")])
def test_audio_without_sound_values_is_refused(tmp_path, samples, cause):
    soundfile.write(tmp_path / "a.wav", np.array(samples), 16000, "FLOAT")
    with pytest.raises(InputError, match=cause):
        read_audio(tmp_path / "a.wav")


def test_digital_silence_is_found_after_resampling_and_speech_is_kept(speech):
    assert not digital_silence(mfcc(speech, 16000)).any()
    padded = np.r_[np.zeros(4410, np.float32), resample(speech, 16000, 44100)]
    silent = digital_silence(mfcc(resample(padded, 44100, 16000), 16000))
    assert silent[:10].all() and not silent[13:].any()


def test_the_features_command(run, refused, speech, tmp_path):
    for name, rate in (("a/one.two.wav", 16000), ("b/0.FLAC", 44100)):
        (tmp_path / name).parent.mkdir()
        soundfile.write(tmp_path / name, resample(speech, 16000, rate), rate)
    assert run("features", tmp_path).stdout.startswith("Wrote 2 ")
    expected = oracle.mfcc(soundfile.read(tmp_path / "a/one.two.wav", dtype="int16")[0])
    np.testing.assert_allclose(np.load(tmp_path / "a/one.two.mfcc.npy"), expected, atol=2e-3)
    assert np.abs(np.load(tmp_path / "b/0.mfcc.npy")[:280] - expected[:280]).mean() < 1
    assert run("features", tmp_path).stdout.startswith("Wrote 0 ")
    assert run("features", tmp_path / "b/0.FLAC", "--overwrite").stdout.startswith("Wrote 1 ")
    assert "gone.wav: No such file" in refused("features", tmp_path / "gone.wav")
