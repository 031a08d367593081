"""The mathematics behind `enroll` and `identify`, and their accuracy on real speech."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy.stats import gumbel_r, multivariate_t, norm
from sklearn.metrics import roc_curve

from benchmarks import speaker_accuracy
from earwitness.audio.reading import read_audio
from earwitness.errors import InputError
from earwitness.gmm.adaptation import memberships
from earwitness.gmm.mixture import Mixture
from earwitness.gmm.quadratic import quadratic_forms
from earwitness.speakers import models, training
from earwitness.speakers.features import features, warp
from earwitness.speakers.folders import read_speakers
from earwitness.speakers.rejection import equal_error_rate, error_curve, fit_strangers
from earwitness.speakers.speech import PITCH, WIDE, analyse, read_speech
from earwitness.speakers.voices import MOST_ROWS, Voices, condense, enroll
from earwitness.workers import Workers


@pytest.fixture(scope="module")
def voices(voices_file):
    return Voices.load(voices_file)


def test_densities_are_students_once_the_likeliest_microphone_is_removed():
    rng, (M, d, c) = np.random.default_rng(0), (3, 22, 5)
    roots = rng.normal(size=(M, d, 3 * d))
    covariances, weights = roots @ roots.mT / (3 * d), np.full(M, 1 / M)
    mixtures = [Mixture(weights, rng.normal(size=(M, d)), covariances) for _ in range(2)]
    classes, precisions = (
        Mixture(weights, rng.normal(size=(M, 19)), np.ones((M, 19))),
        np.linalg.inv(covariances),
    )
    stacks = map(np.array, zip(*map(quadratic_forms, mixtures), strict=True))
    fitted = models.Models(WIDE, classes, np.zeros(d), precisions[:, :c, :c], *stacks)
    clips = [rng.normal(size=(count, d)) for count in (30, 900)]
    found = list(models.log_densities(fitted, clips))
    gaps = []
    for clip, x in enumerate(clips):
        sounds = memberships(x[:, models.CLASS_COLUMNS], classes).argmax(axis=0)
        curvature = precisions[sounds, :c, :c].sum(axis=0) + np.diag(
            np.arange(1, c + 1) ** 3 / models.MICROPHONE_SPREAD**2
        )
        for voice, mixture in enumerate(mixtures):
            slope = np.einsum("tij,tj->i", precisions[sounds, :c], x - mixture.means[sounds])
            moved = x - np.pad(np.linalg.solve(curvature, slope), (0, d - c))
            for m, (owners, densities) in enumerate(found):
                oracle = multivariate_t(mixture.means[m], covariances[m], models.DEGREES_OF_FREEDOM).logpdf(
                    moved[sounds == m]
                )
                gaps += list(densities[owners == clip, voice] - oracle)
    assert len(gaps) == 2 * 930 and np.ptp(gaps) < 0.01


def test_a_clips_scores_do_not_depend_on_its_company(voices, demo):
    clips = [read_speech(path) for path in sorted(demo.glob("test/*/*"))] * 2
    together = voices.identify(clips)
    for index in (0, 17, 59):
        assert voices.identify([clips[index]])[0].scores == pytest.approx(together[index].scores, abs=1e-4)


def test_memory_against_a_thousand_voices_does_not_grow_with_the_clips(voices):
    fitted = voices.fitted[WIDE][0]
    forms, peaks = (np.broadcast_to(a[0], (1000, *a.shape[1:])) for a in (fitted.forms, fitted.peaks))
    many, rows, used = replace(fitted, forms=forms, peaks=peaks), voices.speech["S-1"][0].rows[:12], []
    for count in (32, 128):
        tracemalloc.start()
        models.score(many, [rows] * count, Workers(1))
        used.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert used[1] < 1.1 * used[0] < 100e6


def test_a_recording_that_two_speakers_share_is_no_strangers_trial(voices, monkeypatch):
    speakers = [own[:2] for own in list(voices.speech.values())[:4]]
    monkeypatch.setattr(training, "fit_strangers", lambda best, *_: best)
    alone, shared = (training.train(group, WIDE)[1] for group in (speakers, [*speakers, speakers[0]]))
    assert len(shared) < len(alone)


def test_calibration_hides_a_stranger_and_their_copies_from_the_models(voices, monkeypatch):
    """Spoil one speaker's copy. If calibration leaked it, that speaker's trials would score differently."""
    speakers = [own[:2] for own in list(voices.speech.values())[:4]]
    space = training._fit_space([own[0].rows for own in speakers], WIDE)
    monkeypatch.setattr(training, "_fit_space", lambda *_: space)
    monkeypatch.setattr(training, "BACKGROUND_VOICES", 8)
    monkeypatch.setattr(training, "fit_strangers", lambda best, *_: best)
    first, second = (
        training.train([[*speakers[0], replace(copy, copy=True)], *speakers[1:]], WIDE)[1]
        for copy in (speakers[0][0], voices.speech["S-8"][0])
    )
    assert len(first) == len(second) and first[0] == second[0] and first[-1] != second[-1]


def test_augmented_copies_are_known_as_such(run, demo, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/S-1").symlink_to(demo / "test/S-1")
    run("augment", tmp_path / "in", "-o", tmp_path / "out", "--speeds", 1, "--narrowband", 1)
    voices = enroll(read_speakers([tmp_path / "out"]))
    assert [speech.copy for speech in voices.speech["S-1"]].count(True) == 6 and voices.band == WIDE


def test_a_copy_at_another_speed_keeps_its_speakers_pitch(run, demo, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/S-1").symlink_to(demo / "test/S-1")
    run("augment", tmp_path / "in", "-o", tmp_path / "out", "--speeds", 0.8, "--no-reverb", "--narrowband", 0)
    original, copy = read_speakers([tmp_path / "out"])["S-1"][:2]
    assert copy.copy != original.copy
    assert np.median(copy.rows[:, PITCH]) == pytest.approx(np.median(original.rows[:, PITCH]), abs=1)


def test_a_faster_copy_of_8_khz_speech_is_enrolled(run, root, tmp_path):
    (tmp_path / "in/ann").mkdir(parents=True)
    soundfile.write(tmp_path / "in/ann/0.wav", *read_audio(root / "data/S-1/0.flac", 8000))
    run("augment", tmp_path / "in", "-o", tmp_path / "out", "--speeds", 1.1, "--no-reverb", "--narrowband", 0)
    original, copy = read_speakers([tmp_path / "out"])["ann"]
    assert copy.frames == pytest.approx(original.frames, abs=5)


def test_one_narrow_speaker_is_still_found_and_narrows_nobody_else(voices, demo, tmp_path):
    clips = (read_audio(path, 8000) for path in demo.glob("enrol/S-2/*"))
    enroll(voices.speech | {"S-2": [analyse(*clip) for clip in clips]}).save(tmp_path / "v.npz")
    mixed, paths = Voices.load(tmp_path / "v.npz"), sorted(demo.glob("test/S-[1-8]/*"))
    assert mixed.band == WIDE and len(mixed.fitted) == 2
    answers = mixed.identify(list(map(read_speech, paths)))
    assert [answer.ranking[0][0] for answer in answers] == [path.parent.name for path in paths]


def test_a_long_enrolment_is_thinned(voices):
    speech = voices.speech["S-1"][0]
    (kept,) = condense([replace(speech, rows=np.tile(speech.rows, (400, 1)))])
    assert 0.99 * MOST_ROWS < len(kept.rows) <= MOST_ROWS


def test_warping_is_like_playing_faster(root):
    samples, rate = read_audio(root / "data/S-1/0.flac")
    plain, faster = analyse(samples, rate).rows, analyse(samples, int(rate * 1.16)).rows
    warped = warp(plain, WIDE, 1.16)
    before, after, target = (features(rows, WIDE)[:, 1:20].mean(axis=0) for rows in (plain, warped, faster))
    assert np.linalg.norm(after - target) < np.linalg.norm(before - target) / 2
    assert np.median(warped[:, PITCH]) == pytest.approx(np.median(faster[:, PITCH]), abs=1)


def test_the_threshold_passes_the_share_asked_for():
    strangers = fit_strangers(gumbel_r(0.7, 0.1).rvs(20_000, random_state=0), 10_000)
    for share in (0.001, 0.05, 0.5):
        assert gumbel_r(0.7, 0.1).sf(strangers.threshold(share)) == pytest.approx(share, rel=0.1)


def test_error_rates_agree_with_theory_and_scikit_learn():
    rng = np.random.default_rng(0)
    targets, impostors = rng.normal(2, 1, 20_000), rng.normal(0, 1, 30_000)
    assert equal_error_rate(targets, impostors) == pytest.approx(norm.cdf(-1), abs=0.005)
    targets, impostors = targets[:40].round(1), impostors[:70].round(1)  # with ties
    accepts, hits, _ = roc_curve([1] * 40 + [0] * 70, np.r_[targets, impostors], drop_intermediate=False)
    corners = {tuple(point) for point in np.round(error_curve(targets, impostors), 9).T}
    assert corners <= {tuple(point) for point in np.round([accepts, 1 - hits], 9).T}
    assert equal_error_rate(targets, impostors) == pytest.approx(np.interp(0, accepts + hits - 1, accepts))
    cases = ([2, 3], [0, 1]), ([0, 1], [2, 3]), ([1, 1], [1])
    assert [equal_error_rate(*map(np.array, case)) for case in cases] == [0, 1, 0.5]


def test_the_api_refuses_bad_arguments(voices):
    for call, cause in (
        (lambda: enroll({}), "nobody"),
        (lambda: voices.identify([], 1.5), "between 0 and 1"),
        (lambda: analyse(np.ones((9, 2)), 16000), "one channel"),
    ):
        with pytest.raises(InputError, match=cause):
            call()


def test_an4_has_half_the_best_peers_error(shared, tmp_path):
    enrol, tests = speaker_accuracy.an4(tmp_path)
    assert speaker_accuracy.measure(enroll(read_speakers([enrol])), tests).accuracy > 1 - 0.028


def test_librispeech_strangers_are_rejected(shared):
    folder = shared / "data/librispeech"
    voices = enroll(read_speakers([folder / "enrol"]))
    result = speaker_accuracy.measure(voices, folder / "other-chapter", folder / "strangers")
    assert result.open_set_eer < 0.11 and result.false_accept <= 0.1 and result.accuracy > 0.9


def test_the_threshold_is_gumbels_and_rises_for_short_clips():
    from scipy.stats import gumbel_r

    from earwitness.speakers.rejection import Strangers

    half_a_second, two, ten = (Strangers(0.3, 0.2).threshold(0.05, frames) for frames in (50, 200, 1000))
    assert half_a_second > two == ten == pytest.approx(gumbel_r.isf(0.05, 0.3, 0.2))
