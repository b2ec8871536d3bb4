import numpy as np
import pytest

from benchmarks import kappa_coverage as simulation
from gate.stats.bootstrap import change_interval, kappa_interval
from gate.stats.kappa import kappa, labels_to_settle
from gate.stats.length_bias import length_lean
from gate.stats.rates import wilson_interval

HUMAN = [0, 1] * 50
GOOD = [1, 0] * 5 + HUMAN[10:]


def test_six_agreements_out_of_six_do_not_prove_a_judge():
    low, high = kappa_interval([0, 1] * 3, [0, 1] * 3, 2)
    assert low < 0.6
    assert high == 1


@pytest.mark.parametrize("quadratic", [False, True])
def test_the_interval_holds_the_measured_kappa_on_sparse_tables(quadratic):
    random = np.random.default_rng(0)
    for _ in range(40):
        levels = random.integers(2, 5)
        matrix = random.integers(30, size=(levels, levels + 1)) * (random.random((levels, levels + 1)) < 0.3)
        measured, interval = kappa(matrix, quadratic=quadratic), simulation.interval_of(matrix, quadratic=quadratic)
        assert interval is None if measured is None else -1 <= interval[0] <= float(measured) <= interval[1] <= 1


def test_intervals_do_not_depend_on_the_run_or_the_order_of_cases():
    assert kappa_interval(HUMAN, GOOD, 2) == kappa_interval(HUMAN[::-1], GOOD[::-1], 2)
    assert change_interval(HUMAN, HUMAN, GOOD, 2) == change_interval(HUMAN[::-1], HUMAN[::-1], GOOD[::-1], 2)


def test_pairing_detects_a_drop_that_the_separate_intervals_hide():
    worse = [1, 0] * 9 + HUMAN[18:]
    assert kappa_interval(HUMAN, worse, 2)[1] > kappa_interval(HUMAN, GOOD, 2)[0]
    assert change_interval(HUMAN, GOOD, worse, 2)[1] < 0


def test_equal_verdicts_leave_a_small_change_possible():
    low, high = change_interval(HUMAN, GOOD, GOOD, 2)
    assert -0.1 < low < 0 < high < 0.1


def test_a_change_from_an_undefined_kappa_is_undefined():
    assert change_interval([0, 0], [0, 0], [0, 1], 2) is None


def test_kappa_coverage_with_a_rare_label():
    intervals = simulation.kappa_intervals(simulation.guessing_judge(simulation.SKEWED, 0.9), trials=400)
    assert simulation.coverage(intervals, 0.9) >= 0.93


def test_coverage_of_a_small_change_with_a_rare_label():
    intervals = simulation.change_intervals(simulation.SKEWED, before=0.8, after=0.75, shared=1, trials=100)
    assert simulation.coverage(intervals, -0.05) >= 0.93


@pytest.mark.parametrize(
    ("measured", "interval", "expected"),
    [
        (0.7, (0.5, 0.8), 300),
        (0.5, (0.3, 0.65), 130),
        (0.7, (0.6, 0.8), 0),
        (0.4, (0.2, 0.59), 0),
        (0.4, (0.2, 0.6), 10),
        (0.6, (0.5, 0.7), None),
        (0.601, (0.5, 0.7), None),
    ],
)
def test_labels_to_settle(measured, interval, expected):
    assert labels_to_settle(measured, interval, 0.6, 100) == expected


def test_that_many_more_labels_take_the_lower_end_to_the_limit():
    matrix = np.array([[42, 8, 0], [8, 42, 0]])
    more = labels_to_settle(0.68, simulation.interval_of(matrix), 0.6, 100)
    assert simulation.interval_of(np.rint(matrix * (1 + more / 100)).astype(int))[0] == pytest.approx(0.6, abs=0.015)


def test_a_judge_that_repeats_the_labels_has_no_lean_of_its_own():
    lean = length_lean(range(100), HUMAN, HUMAN)
    assert (lean.low, lean.high) == (0, 0)


@pytest.mark.parametrize("columns", [([], [], []), ([5, 5], [0, 1], [0, 1]), ([1, 2], [0, 1], [1, 1])])
def test_no_lean_is_measured_where_a_side_never_varies(columns):
    assert length_lean(*columns) is None


def test_no_trials_say_nothing_about_a_share():
    assert wilson_interval(0, 0) == (0, 1)
    with pytest.raises(ValueError, match="not a share"):
        wilson_interval(3, 2)


def test_the_upper_end_allows_for_a_judge_that_only_misses_narrowly():
    cells = simulation.near_missing_judge(simulation.FIVE_LEVELS, right=0.7)
    intervals = simulation.kappa_intervals(cells, trials=100, quadratic=True)
    assert simulation.coverage(intervals, simulation.exact_kappa(cells, quadratic=True)) >= 0.93
