import numpy as np
import pytest
import python_speech_features
from scipy.signal import lfilter

from earwitness.audio.deltas import deltas, with_deltas
from earwitness.audio.endpoints import SILENCE, endpoints, frame_levels, speech_frames
from earwitness.audio.features import mfcc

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
