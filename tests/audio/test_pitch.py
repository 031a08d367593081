import numpy as np
import pytest

from earwitness.audio import pitch

TIMES = np.arange(pitch.RATE) / pitch.RATE


def track(samples):
    indices, voicing = pitch.track(abs(pitch.spectra(pitch.thin_frames(samples, 97, 512))))
    return pitch.PITCHES[indices], voicing


def harmonics(hertz, first=1):
    return sum(np.sin(2 * np.pi * k * hertz * TIMES + k * k) / k for k in range(first, int(3400 / hertz)))


@pytest.mark.parametrize("hertz", [75, 110, 155, 220, 330])
@pytest.mark.parametrize("first", [1, 2])
def test_finds_a_planted_pitch_even_without_its_fundamental(hertz, first):
    pitches, voicing = track(harmonics(hertz, first))
    assert np.median(pitches) == pytest.approx(hertz, rel=0.025) and np.median(voicing) > 0.3


def test_noise_and_silence_are_unvoiced():
    assert track(np.random.default_rng(0).standard_normal(len(TIMES)))[1].max() < 0.2
    assert not track(0 * TIMES)[1].any()


def test_frames_are_centred_on_those_of_the_spectrum():
    pitches, _ = track(np.where(TIMES < 0.5, harmonics(120), harmonics(190)))
    change = np.flatnonzero(pitches > 150)[0]
    assert (change * 160 + 256) / pitch.RATE == pytest.approx(0.5, abs=0.011)
