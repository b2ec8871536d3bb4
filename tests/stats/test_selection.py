import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from gate.stats.bootstrap import Ratings, change_interval, differences_from_first, expected_kappa


def judges_of(random, labels, true_kappas, levels=2):
    """Each knows the label with the probability that is its true kappa, and otherwise guesses."""
    shape = (len(true_kappas), len(labels))
    return np.where(random.random(shape) < np.array(true_kappas)[:, None], labels, random.integers(levels, size=shape))


def test_the_best_of_equal_judges_is_expected_at_their_true_kappa():
    random, expected, measured = np.random.default_rng(0), [], []
    for _ in range(20):
        labels = np.arange(100) % 2
        judges = judges_of(random, labels, [0.5] * 10)
        expected.append(expected_kappa([Ratings(2, labels, judges)]))
        measured.append(2 * (judges == labels).mean(axis=1).max() - 1)
    assert np.mean(measured) > 0.6
    assert np.mean(expected) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("weights", [None, "quadratic"])
def test_a_clear_winner_keeps_its_kappa(weights):
    random = np.random.default_rng(1)
    labels = random.integers(4, size=400)
    judges = judges_of(random, labels, [0.2, 0.8], levels=4)
    measured = cohen_kappa_score(labels, judges[1], weights=weights)
    assert measured - 0.01 < expected_kappa([Ratings(4, labels, judges, bool(weights))]) <= measured + 1e-12


def test_the_lowest_criterion_counts_on_the_cases_that_it_labels():
    random = np.random.default_rng(2)
    labels = random.integers(2, size=600)
    first, second = judges_of(random, labels, [1, 0.9]), judges_of(random, labels, [0.1, 0.6])
    expected = expected_kappa([Ratings(2, labels, first), Ratings(2, labels[:400], second[:, :400])])
    assert expected == pytest.approx(cohen_kappa_score(labels[:400], second[1, :400]), abs=0.01)


def test_the_order_of_cases_makes_no_difference():
    random = np.random.default_rng(3)
    labels = (np.arange(40) < 5).astype(int)
    judges, order = judges_of(random, labels, [0.7] * 4), random.permutation(40)
    assert expected_kappa([Ratings(2, labels, judges)]) == expected_kappa([Ratings(2, labels[order], judges[:, order])])


@pytest.mark.parametrize(("cases", "quadratic"), [(30, False), (200, True)])
def test_shared_draws_give_the_interval_of_each_pair_alone(cases, quadratic):
    random = np.random.default_rng(4)
    labels = random.integers(3, size=cases)
    first, second = judges_of(random, labels, [0.8, 0.5], levels=3).tolist()
    others = [second, first, [3] * 5 + second[5:]]
    ratings = Ratings(3, labels.tolist(), [first, *others], quadratic)
    for other, found in zip(others, differences_from_first(ratings), strict=True):
        low, high = change_interval(labels.tolist(), first, other, 3, quadratic=quadratic)
        assert found == pytest.approx((low, high), abs=0.08 * (high - low))
