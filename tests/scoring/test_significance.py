import numpy as np
import pytest
from scipy import stats

from earwitness.scoring.evaluation import Tally
from earwitness.scoring.significance import compare, compare_pairs


def system(words, errors):
    tally = Tally("system")
    tally.rows.fromlist([int(n) for row in zip(words, errors, strict=True) for n in (*row, 0, 0)])
    return tally


def simulate(random, speakers, ratio=1.0):
    """Speakers of very unequal size, each of whom suits one system better by chance."""
    owner = np.repeat(np.arange(speakers), np.ceil(random.lognormal(2.5, 0.8, speakers)).astype(int))
    words, base = random.integers(5, 30, len(owner)), random.uniform(0.05, 0.25, speakers)
    rates = (np.minimum(scale * base * random.lognormal(0, 0.3, speakers), 1) for scale in (ratio, 1))
    return *(system(words, random.binomial(words, rate[owner])) for rate in rates), list(map(str, owner))


@pytest.mark.parametrize("speakers", [6, 11, 30])
def test_false_alarms_stay_near_five_percent(speakers):
    random = np.random.default_rng(speakers)
    trials = [simulate(random, speakers) for _ in range(400)]
    assert np.mean([compare(*trial, resamples=300).significant for trial in trials]) < 0.075
    # The same data fool a bootstrap over utterances, so the simulation is a hard one.
    assert (
        np.mean([compare(a, b, [None] * len(who), resamples=100).significant for a, b, who in trials[:60]])
        > 0.15
    )


def test_a_real_difference_is_found_and_covered():
    random = np.random.default_rng(0)
    found = [compare(*simulate(random, 30, 1.5), resamples=300) for _ in range(200)]
    truth = 0.5 * 0.15 * np.exp(0.3**2 / 2)
    assert np.mean([each.significant for each in found]) > 0.8
    assert 0.9 <= np.mean([each.interval[0] < truth < each.interval[1] for each in found]) < 0.99


def test_many_equal_utterances_agree_with_the_paired_t_test():
    a, b = np.random.default_rng(4).binomial(20, [[0.206], [0.2]], (2, 2000))
    ours = compare(system([20] * 2000, a), system([20] * 2000, b), [None] * 2000)
    theirs = stats.ttest_rel(a / 20, b / 20)
    assert ours.interval == pytest.approx(theirs.confidence_interval(), abs=5e-4)
    assert ours.p_value == pytest.approx(theirs.pvalue, abs=0.02)


def test_few_speakers_or_few_differences_prove_nothing():
    good, bad = system([10] * 500, [0] * 500), system([10] * 500, [9] * 500)
    few = compare(good, bad, list("abcde") * 100)
    assert (few.difference, few.groups, few.interval, few.p_value, few.significant) == (
        -0.9,
        5,
        None,
        None,
        False,
    )
    assert not compare(good, system([10] * 500, [9] * 5 + [0] * 495), [None] * 500).significant
    assert compare(good, good, [None] * 500).p_value == 1


def test_the_seed_fixes_the_result():
    trial = simulate(np.random.default_rng(1), 12)
    assert compare(*trial, seed=1) == compare(*trial, seed=1) != compare(*trial, seed=2)


def test_holms_correction():
    random = np.random.default_rng(2)
    found = sorted(compare_pairs([simulate(random, 20, r) for r in (1, 1.3, 2)]), key=lambda c: c.p_value)
    expected = np.maximum.accumulate([min(1, c.p_value * n) for c, n in zip(found, (3, 2, 1), strict=True)])
    assert [c.p_adjusted for c in found] == pytest.approx(expected)
