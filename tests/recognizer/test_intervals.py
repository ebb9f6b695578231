import numpy as np
import pytest
from scipy import stats

from recognizer.evaluation.intervals import compute_accuracy_interval, compute_gain_interval

SPEAKERS = np.repeat(np.arange(6), 50)


def right(counts):
    return (np.arange(50) < np.array(counts)[:, None]).ravel()


def test_the_gain_is_a_paired_t_test_over_speakers():
    after, before = [45, 30, 48, 25, 40, 44], [30, 31, 35, 26, 20, 44]
    expected = stats.ttest_rel(np.divide(after, 50), np.divide(before, 50)).confidence_interval()
    assert compute_gain_interval(right(after), right(before), SPEAKERS) == pytest.approx(
        list(expected)
    )


def test_independent_utterances_get_wilsons_interval():
    expected = stats.binomtest(1600, 2000).proportion_ci(method="wilson")
    found = compute_accuracy_interval(np.arange(2000) < 1600, np.arange(2000))
    assert found == pytest.approx(list(expected), abs=1e-4)


def test_the_interval_covers_the_truth_when_speakers_differ():
    rng = np.random.default_rng(0)
    draws = [right(rng.binomial(50, rng.beta(8, 2, 6))) for _ in range(400)]
    intervals = np.array([compute_accuracy_interval(draw, SPEAKERS) for draw in draws])
    assert 0.92 < np.mean((intervals[:, 0] < 0.8) & (intervals[:, 1] > 0.8)) < 0.99


def test_a_perfect_score_is_not_certain():
    low, high = compute_accuracy_interval(right([50] * 6), SPEAKERS)
    assert low < 0.99 < high


def test_one_speaker_gives_no_interval():
    some, alone = right([40]), np.zeros(50, int)
    assert compute_accuracy_interval(some, alone) is None
    assert compute_gain_interval(some, ~some, alone) is None
