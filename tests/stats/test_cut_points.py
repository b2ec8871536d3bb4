"""The fitted cuts against a search of every choice, scored by scikit-learn."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from gate.stats.cut_points import better_cuts


def kind_judge(seed, cases=200):
    random = np.random.default_rng(seed)
    quality, cuts = random.normal(size=cases), [-0.8, 0, 0.8]
    return np.digitize(quality, cuts), np.digitize(quality + 0.9 + 0.3 * random.normal(size=cases), cuts)


def cuts_of(labels, verdicts, quadratic=False):
    return better_cuts(labels.tolist(), verdicts.tolist(), verdicts.tolist(), [0, 1, 2, 3], 4, quadratic=quadratic)


@pytest.mark.parametrize("weights", [None, "quadratic"])
def test_the_fit_is_the_best_of_all_rising_mappings(weights):
    labels, verdicts = kind_judge(1)

    def score(mapping):
        return cohen_kappa_score(labels, np.array(mapping)[verdicts], labels=range(4), weights=weights)

    cuts = cuts_of(labels, verdicts, quadratic=bool(weights))
    best = max(map(score, combinations_with_replacement(range(4), 4)))
    assert (cuts.fitted_kappa, score(cuts.levels)) == pytest.approx((best, best))


def test_the_order_of_the_cases_makes_no_difference():
    labels, verdicts = kind_judge(2)
    assert cuts_of(labels, verdicts) == cuts_of(labels[::-1], verdicts[::-1]) is not None


def test_too_few_cases_or_nothing_to_gain_give_no_cuts():
    labels, verdicts = kind_judge(3)
    assert cuts_of(labels[:29], verdicts[:29]) is None
    assert cuts_of(labels, labels) is None
