import numpy as np
import pytest
import python_speech_features
from scipy.signal import ShortTimeFFT, butter, lfilter

from earwitness.audio import masks
from earwitness.audio.deltas import deltas, with_deltas
from earwitness.audio.detection import SILENCE, endpoints, find_speech, frame_levels, speech_frames
from earwitness.audio.features import mfcc
from earwitness.audio.hum import without_hum
from earwitness.audio.reading import read_audio, resample

RATE = 8000


def vowel(seconds=0.3):
    time = np.arange(int(seconds * RATE)) / RATE
    return sum(np.sin(2 * np.pi * hertz * time) for hertz in (360, 720, 1200)) / 10


def word_in_noise(pole=0.0, snr=20):
    """Speech from 0.5 s to 0.8 s: frames 48 to 79 hold some of it."""
    clip = np.pad(vowel(), RATE // 2)
    noise = lfilter([1], [1, -pole], np.random.default_rng(0).normal(size=len(clip)))
    return clip + noise / noise.std() * vowel().std() * 10 ** (-snr / 20)


def found(clip):
    return speech_frames(frame_levels(clip.astype(np.float32), RATE))


def is_the_word(speech, shift=0):
    span = endpoints(speech)
    return speech[span].all() and abs(span.start - shift - 48) <= 2 and abs(span.stop - shift - 80) <= 2


@pytest.mark.parametrize("snr", [6, 15, 30, 70])
@pytest.mark.parametrize("pole", [0, 0.9, 0.995])
def test_finds_a_word_in_hiss_and_rumble(pole, snr):
    assert is_the_word(found(word_in_noise(pole, snr)))


@pytest.mark.parametrize("gain", [1e-4, 1e-2, 3e4])
def test_volume_changes_nothing(gain):
    assert np.array_equal(found(word_in_noise() * gain), found(word_in_noise()))


@pytest.mark.parametrize("offset", [0, 0.3])
def test_digital_silence_is_not_taken_for_the_background(offset):
    assert is_the_word(found(np.pad(word_in_noise() + offset, 3 * RATE)), shift=300)


def test_a_click_far_louder_than_the_word_is_not_speech():
    clip = word_in_noise() / 1000
    clip[1000] = 1
    assert is_the_word(found(clip))


def test_takes_the_energy_column_of_mfccs():
    assert is_the_word(speech_frames(mfcc(np.pad(word_in_noise(), RATE), RATE)[:, 0]), shift=100)


@pytest.mark.parametrize("fade", [0, 25])
def test_a_tightly_cut_clip_is_kept_whole(fade):
    assert found(vowel() * np.logspace(0, -fade / 20, len(vowel()))).all()


@pytest.mark.parametrize("constant", [0, 0.123])
def test_a_constant_has_no_speech(constant):
    assert endpoints(found(np.full(1000, constant))) == slice(0, 0)


def test_clips_side_by_side_get_their_own_masks():
    clips = [word_in_noise(), vowel(0.03), vowel() / 100, np.zeros(500), word_in_noise(0.9, 10)[2000:]]
    levels = [frame_levels(clip, RATE) for clip in clips]
    padded = [np.pad(each, (0, 150 - len(each)), constant_values=SILENCE) for each in levels]
    for mask, alone in zip(speech_frames(np.transpose(padded)).T, levels, strict=True):
        assert np.array_equal(np.flatnonzero(mask), np.flatnonzero(speech_frames(alone)))


@pytest.mark.parametrize("rate", [8000, 22050])
def test_levels_are_the_power_of_mfccs_frames(rate):
    noise = np.random.default_rng(0).normal(0.5, 0.1, 12 * rate)
    levels = frame_levels(noise, rate)
    assert len(levels) == len(mfcc(noise, rate))
    assert np.exp(levels[:-1]).mean() == pytest.approx(0.01, rel=0.04)


@pytest.mark.parametrize(("count", "reach"), [(1, 2), (3, 3), (40, 2)])
def test_deltas_match_python_speech_features(count, reach):
    x = np.random.default_rng(count).normal(size=(count, 4))
    np.testing.assert_allclose(deltas(x, reach), python_speech_features.delta(x, reach), atol=1e-12)
    np.testing.assert_array_equal(with_deltas(x, 2), np.hstack([x, deltas(x), deltas(deltas(x))]))


@pytest.fixture(scope="module")
def word(root):
    """`information`, from 0.05 s to 0.95 s at 16 kHz."""
    return read_audio(root / "samples/asr/word.flac")[0]


def planted(word, gains, hiss=1e-5):
    """A word every three seconds, from the first second on."""
    samples = np.random.default_rng(0).normal(0, hiss * word.std(), (3 * len(gains) + 1) * 16000)
    for number, gain in enumerate(gains):
        samples[(3 * number + 1) * 16000 :][: len(word)] += gain * word
    return samples


def are_the_words(times, numbers):
    expected = [(3 * number + 1.05, 3 * number + 1.95) for number in numbers]
    return len(times) == len(expected) and np.allclose(times, expected, atol=0.15)


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 48000])
@pytest.mark.parametrize("gain", [1e-4, 3e4])
def test_times_include_a_speaker_30_db_quieter_at_any_rate_and_volume(word, rate, gain):
    samples = resample(planted(word, [1, 0.03, 1, 0, 0.03]), 16000, rate)
    assert are_the_words(find_speech(gain * samples, rate), [0, 1, 2, 4])


def test_a_word_is_found_in_noise_as_loud_as_itself_and_on_a_telephone_line(word):
    assert are_the_words(find_speech(planted(word, [0, 1, 0, 0, 0, 0], hiss=1), 16000), [1])
    line = lfilter(*butter(6, (300, 3400), "bandpass", fs=16000), planted(word, [1, 0, 1], hiss=0.1))
    assert are_the_words(find_speech(line + np.sin(314 / 16000 * np.arange(len(line))), 16000), [0, 2])


def test_a_loud_bang_does_not_hide_quiet_speech(word):
    samples = planted(word, [0, 1])
    samples[:8000] = np.random.default_rng(0).normal(0, 1000 * word.std(), 8000)
    assert are_the_words(find_speech(samples, 16000)[-1:], [1])


def test_steady_sounds_have_no_times():
    time = np.arange(20 * RATE) / RATE
    hiss = np.random.default_rng(0).normal(size=len(time))
    rumble = lfilter([1], [1, -0.99], hiss)
    sounds = {
        "nothing": time[:0],
        "silence": 0 * time,
        "hiss": hiss,
        "buzz": np.sign(np.sin(377 * time)),
        "tone": np.sin(6000 * time),
        "a fan that starts": np.where(time > 9.03, rumble, hiss / 100),
        "hiss that swells and fades": hiss * (1.2 + np.sin(6 * time)),
        "a clock": hiss * np.where(time % 0.25 < 0.01, 1, 1e-3),
    }
    assert [name for name, samples in sounds.items() if find_speech(samples, RATE)] == []


@pytest.mark.parametrize("gain", [0.3, 30])
def test_tones_tunes_and_blows_have_no_times_alone_or_beside_a_word(word, intrusions, gain):
    for name, sound in intrusions.items():
        assert find_speech(np.pad(sound, 16000), 16000) == [], name
        samples = planted(word, [0, 0, 1])
        samples[4 * 16000 :][: len(sound)] += gain * word.std() * sound
        assert are_the_words(find_speech(samples, 16000), [2]), name


def test_a_whisper_is_speech(word):
    """Its spectrum, with the phases and so the harmonics scrambled."""
    stft = ShortTimeFFT.from_window("hann", 16000, 96, 72)
    sizes = np.abs(stft.stft(word))
    whisper = stft.istft(sizes * np.exp(7j * np.random.default_rng(0).random(sizes.shape)))
    assert are_the_words(find_speech(planted(whisper, [0, 1]), 16000), [1])


def test_hum_is_removed_and_speech_without_it_is_untouched(root):
    speech = read_audio(root / "data/S-1/1.flac", 16000)[0]
    hum = sum(np.sin(2 * np.pi * 50 * k / 16000 * np.arange(len(speech))) for k in (1, 2, 3)) * speech.std()
    assert without_hum(speech, 0, 0) is speech
    assert (without_hum(speech + hum, 0, 0) - speech)[4000:-4000].std() < hum.std() / 4


@pytest.mark.parametrize(("before", "after"), [(0, 0), (3, 0), (2, 6), (40, 1)])
def test_running_sums_and_maxima_match_a_loop(before, after):
    values = np.random.default_rng(0).random(30)
    spans = [values[max(i - before, 0) : i + after + 1] for i in range(30)]
    assert masks.highest(values, before, after).tolist() == [span.max() for span in spans]
    assert masks.total(values, before, after) == pytest.approx([span.sum() for span in spans])


def test_times_in_real_speech(shared):
    samples, rate = read_audio(shared / "cases/recordings/loud-then-quiet.flac")
    quiet = [end - max(start, 10) for start, end in find_speech(samples, rate) if end > 10]
    assert sum(quiet) > 4
    assert all(find_speech(*read_audio(path)) for path in shared.glob("data/fsdd/[36]_*"))  # tightly cut
