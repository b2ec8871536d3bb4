"""The statistics against scikit-learn and SciPy, on seeded random inputs."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, cohen_kappa_score, confusion_matrix

from gate.stats.bootstrap import change_interval, kappa_interval
from gate.stats.kappa import agreement, confusion, kappa
from gate.stats.length_bias import length_lean
from gate.stats.rates import wilson_interval


def noisy(labels, choices, right, random):
    return np.where(random.random(len(labels)) < right, labels, random.integers(choices, size=len(labels)))


def percentile_bootstrap(statistic, *columns):
    found = stats.bootstrap(
        columns, statistic, paired=True, vectorized=False, n_resamples=1000, method="percentile", rng=0
    )
    return tuple(found.confidence_interval)


def two_level_kappa(human, judge):
    chance = human.mean() * judge.mean() + (1 - human.mean()) * (1 - judge.mean())
    return (np.mean(human == judge) - chance) / (1 - chance)


@pytest.mark.parametrize("levels", [2, 3, 5, 11])
def test_unreadable_is_a_category_of_its_own(levels):
    random = np.random.default_rng(levels)
    for _ in range(3):
        human = random.integers(levels, size=random.integers(20, 300))
        judge = noisy(human, levels + 1, random.random(), random)
        matrix = confusion(human, judge, levels)
        assert matrix.tolist() == confusion_matrix(human, judge, labels=range(levels + 1))[:-1].tolist()
        assert float(kappa(matrix)) == pytest.approx(cohen_kappa_score(human, judge))
        assert float(agreement(matrix)) == pytest.approx(accuracy_score(human, judge))


@pytest.mark.parametrize("used", [[0, 1], [0, 1, 2, 3, 4], [0, 3, 4]])
def test_quadratic_kappa_keeps_the_distance_across_unused_levels(used):
    random = np.random.default_rng(len(used))
    places = random.integers(len(used), size=150)
    human, judge = np.take(used, places), np.take(used, noisy(places, len(used), 0.6, random))
    expected = cohen_kappa_score(human, judge, labels=range(5), weights="quadratic")
    assert float(kappa(confusion(human, judge, 5), quadratic=True)) == pytest.approx(expected)


@pytest.mark.parametrize(("successes", "total"), [(0, 1), (1, 1), (0, 20), (3, 20), (20, 20), (761, 1488)])
def test_wilson_interval(successes, total):
    expected = stats.binomtest(successes, total).proportion_ci(method="wilson")
    assert wilson_interval(successes, total) == pytest.approx(tuple(expected))


def test_on_many_cases_the_intervals_match_plain_resampling():
    random = np.random.default_rng(0)
    human = random.integers(2, size=1000)
    before = noisy(human, 2, 0.8, random)
    after = noisy(before, 2, 0.9, random)

    def change(labels, old, new):
        return two_level_kappa(labels, new) - two_level_kappa(labels, old)

    expected = percentile_bootstrap(two_level_kappa, human, before)
    assert kappa_interval(human, before, 2) == pytest.approx(expected, abs=0.007)
    expected = percentile_bootstrap(change, human, before, after)
    assert change_interval(human, before, after, 2) == pytest.approx(expected, abs=0.007)


def test_length_lean_is_spearman_with_the_width_that_resampling_gives():
    random = np.random.default_rng(0)
    lengths = random.integers(40, size=400)
    human = random.integers(3, size=400)
    judge = np.where(random.random(400) < 0.3, lengths // 14, human)

    def difference(sizes, labels, verdicts):
        correlations = np.corrcoef(stats.rankdata([sizes, labels, verdicts], axis=1))
        return correlations[0, 2] - correlations[0, 1]

    lean = length_lean(lengths, human, judge)
    assert lean.human == pytest.approx(stats.spearmanr(lengths, human).statistic)
    assert lean.judge == pytest.approx(stats.spearmanr(lengths, judge).statistic)
    assert (lean.low, lean.high) == pytest.approx(percentile_bootstrap(difference, lengths, human, judge), abs=0.015)
