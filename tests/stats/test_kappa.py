from fractions import Fraction
from itertools import combinations_with_replacement, product

import numpy as np
import pytest

from gate.stats.kappa import agreement, confusion, highest_kappa_matrix, kappa, majority_baseline


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[40, 10, 0], [10, 40, 0]], Fraction(3, 5)),
        ([[4 * 10**10, 10**10, 0], [10**10, 4 * 10**10, 0]], Fraction(3, 5)),
        ([[0, 5, 0], [5, 0, 0]], -1),
        ([[90, 0, 0], [10, 0, 0]], 0),
        ([[90, 10, 0], [0, 0, 0]], 0),
        ([[0, 0, 5], [0, 0, 5]], 0),
        ([[9, 0, 0], [0, 0, 0]], None),
        ([[0, 0, 0], [0, 0, 0]], None),
    ],
)
@pytest.mark.parametrize("quadratic", [False, True])
def test_kappa_is_exact(rows, expected, quadratic):
    assert kappa(np.array(rows), quadratic=quadratic) == expected


def test_in_quadratic_kappa_unreadable_costs_as_much_as_the_widest_miss():
    # One miss that costs 4, times 6 cases; against 26, 16 and 26 by chance for the three labels.
    assert kappa(confusion([0, 0, 1, 1, 2, 2], [0, 0, 1, 3, 2, 2], 3), quadratic=True) == 1 - Fraction(24, 26 + 16 + 26)


def test_agreement_and_its_baseline():
    matrix = confusion([0, 0, 0, 1], [0, 2, 1, 1], 2)
    assert (agreement(matrix), majority_baseline(matrix)) == (Fraction(1, 2), Fraction(3, 4))
    nothing = confusion([], [], 2)
    assert (agreement(nothing), majority_baseline(nothing)) == (0, 0)


@pytest.mark.parametrize(("human", "judge"), [([2], [0]), ([0], [3]), ([-1], [0]), ([0, 1], [0])])
def test_codes_off_the_scale_are_refused(human, judge):
    with pytest.raises(ValueError, match=r"coded|exactly one"):
        confusion(human, judge, 2)


def brute_force_best(matrix, pending, quadratic):
    columns = matrix.shape[1]
    ways = [
        [np.bincount(np.array(way, int), minlength=columns) for way in combinations_with_replacement(range(columns), n)]
        for n in pending
    ]
    kappas = (kappa(matrix + np.array(rows), quadratic=quadratic) for rows in product(*ways))
    return max((value for value in kappas if value is not None), default=None)


@pytest.mark.parametrize("quadratic", [False, True])
def test_the_highest_kappa_matches_brute_force(quadratic):
    random = np.random.default_rng(0)
    won_by_a_wrong_verdict = 0
    for _ in range(200):
        levels = random.integers(2, 5)
        matrix = random.integers(8, size=(levels, levels + 1)) * (random.random((levels, levels + 1)) < 0.3)
        pending = random.multinomial(random.integers(4), [1 / levels] * levels).tolist()
        best = kappa(highest_kappa_matrix(matrix, pending, quadratic=quadratic), quadratic=quadratic)
        # With one class of labels, being right on every case leaves kappa undefined, and anything else gives 0.
        assert (best or 0) == (brute_force_best(matrix, pending, quadratic) or 0), (matrix, pending)
        all_right = matrix + np.pad(np.diag(pending), [(0, 0), (0, 1)])
        won_by_a_wrong_verdict += best != kappa(all_right, quadratic=quadratic)
    assert won_by_a_wrong_verdict or not quadratic


@pytest.mark.parametrize("pending", [[1], [1, -1]])
def test_the_highest_kappa_needs_a_count_for_each_level(pending):
    with pytest.raises(ValueError, match="each of the 2 levels"):
        highest_kappa_matrix(confusion([0], [0], 2), pending)
