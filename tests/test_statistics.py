"""Intervals on shares, by simulation and against scipy. Error rates are in scoring/test_significance.py."""

import numpy as np
import pytest
from scipy import stats

from earwitness.statistics import estimates, resample


def means(*shares, trials):
    table = np.column_stack(shares)
    return estimates(lambda drawn: drawn @ table / len(table), len(table), *[trials] * len(shares))


def test_intervals_cover_the_truth_when_speakers_differ():
    rng = np.random.default_rng(0)
    shares = rng.binomial(40, rng.beta(4, 1, (500, 12))) / 40
    covered = [low <= 0.8 <= high for low, high in (means(row, trials=48)[0].interval() for row in shares)]
    assert 0.93 < np.mean(covered) < 1


@pytest.mark.parametrize("speakers", [2, 5, 30])
def test_paired_differences_raise_few_false_alarms(speakers):
    rng = np.random.default_rng(speakers)
    skills = rng.beta(4, 1, (400, 1, speakers)) * rng.uniform(0.8, 1, (400, 2, speakers))
    tests = rng.integers(5, 60, speakers)
    pairs = (means(*pair, trials=4 * speakers) for pair in rng.binomial(tests, skills) / tests)
    assert np.mean([not low <= 0 <= high for low, high in (a.minus(b) for a, b in pairs)]) < 0.06


@pytest.mark.parametrize("comparisons", [1, 10])
def test_a_difference_agrees_with_the_paired_t_test_and_bonferroni(comparisons):
    rng = np.random.default_rng(1)
    shares = rng.uniform(0.3, 0.7, 15) + rng.normal([[0.05], [0]], 0.05, (2, 15))
    a, b = means(*shares, trials=10_000)
    expected = stats.ttest_rel(*shares).confidence_interval(1 - 0.05 / comparisons)
    assert a.minus(b, comparisons) == pytest.approx(tuple(expected), abs=0.003)


@pytest.mark.parametrize("comparisons", [1, 10])
def test_a_perfect_score_has_a_width(comparisons):
    a, b = means(np.ones(12), np.ones(12), trials=48)
    expected = stats.binomtest(48, 48).proportion_ci(1 - 0.05 / comparisons, "wilson")
    assert a.interval(comparisons) == pytest.approx(tuple(expected))
    assert a.minus(b)[1] > 0.04


def test_one_speaker_says_nothing():
    a, b = means([1.0], [0.2], trials=1000)
    assert a.interval() == b.interval() == (0, 1) and a.minus(b) == (-1, 1)


def test_alike_speakers_are_drawn_in_proportion_and_by_the_seed():
    counts = np.array([900, 100])
    (observed, drawn), again, other = (resample(lambda w: w, counts, seed, 500) for seed in (1, 1, 2))
    assert observed.tolist() == [900, 100] and (drawn.sum(axis=1) == 1000).all()
    assert drawn[:, 1].std() == pytest.approx(stats.binom(1000, 0.1).std(), rel=0.1)
    assert (drawn == again[1]).all() and (drawn != other[1]).any()


def test_comparing_error_rates_loads_no_scipy(python):
    code = "from earwitness.scoring.significance import *; import sys; rate_margin(np.eye(4), 0, 9)"
    loaded = python("-c", f"{code}; print(*sys.modules)").stdout.split()
    assert "numpy" in loaded and "scipy" not in loaded


def test_a_difference_of_a_few_speakers_has_students_interval():
    from scipy import stats

    from earwitness.statistics import estimates

    a, b = np.array([0.5, 0.7, 0.6, 0.8]), np.array([0.5, 0.6, 0.65, 0.6])
    first, second = estimates(lambda drawn: drawn @ np.column_stack([a, b]) / 4, 4, 1e9, 1e9)
    assert first.minus(second) == pytest.approx(tuple(stats.ttest_rel(a, b).confidence_interval()), abs=0.01)
