"""The audited rate and the paired change, and short runs of benchmarks/product.py."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from benchmarks import product
from gate.stats.rates import Moves, Stratum, audited_rate, paired_change

SYSTEMS = Path(__file__).parents[3] / "shared/data/nq301/systems.csv"
COUNTS = st.tuples(st.integers(0, 30), st.integers(0, 30), st.integers(0, 30))


def test_the_worked_example_of_a_rate():
    found = audited_rate([Stratum(300, 8, 40), Stratum(700, 57, 60)], 1000)
    assert found == pytest.approx((0.7250, 0.6545, 0.7792), abs=5e-5)


def test_the_worked_example_of_a_change():
    found = paired_change([Moves(40, 10, 2, 0), Moves(120, 2, 32, 1), Moves(10, 0, 1, 2)], 300)
    assert found == pytest.approx((-0.1003, -0.1612, -0.0286), abs=5e-5)


@pytest.mark.parametrize("passed", [0, 1, 37, 50])
def test_a_single_stratum_has_wilsons_interval(passed):
    expected = binomtest(passed, 50).proportion_ci(method="wilson")
    assert audited_rate([Stratum(900, passed, 50)], 900) == pytest.approx((passed / 50, *expected))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(COUNTS, min_size=1, max_size=3), st.integers(1, 500))
def test_a_change_is_in_its_interval_and_mirrors_when_the_sides_are_swapped(counts, more):
    inputs = sum(sum(each) + more for each in counts)
    value, low, high = paired_change([Moves(sum(each) + more, *each) for each in counts], inputs)
    assert -1 <= low <= value + 1e-12 <= high + 2e-12 <= 1 + 2e-12
    mirrored = paired_change([Moves(sum(each) + more, *each[::-1]) for each in counts], inputs)
    assert mirrored == pytest.approx((-value, -high, -low))


@pytest.mark.parametrize("worse", range(1, 12))
def test_falls_with_no_gain_are_clear_when_the_sign_test_says_so(worse):
    is_clear = paired_change([Moves(300, worse, 300 - worse, 0)], 300).high < 0
    assert is_clear == (binomtest(0, worse).pvalue < 0.05)


def test_an_audit_covers_the_true_rate_under_a_judge_that_guesses():
    assert product.rate_in_simulation(0.9, product.JUDGES["guessing"], trials=60) >= 0.88


@pytest.mark.skipif(not SYSTEMS.exists(), reason="NQ301 is not in ../shared/data")
def test_on_real_systems_intervals_cover_and_scope_spares_a_systems_own_outputs():
    """The bounds allow for the noise of so few trials."""
    systems = product.read_systems(SYSTEMS)
    rate, change = product.rate_on_systems(systems, 6), product.change_on_systems(systems, 2)
    assert (rate["Covers"] >= 0.88, rate["Width"] <= 0.145) == (True, True)
    assert (change["Covers"] >= 0.9, change["Width"] <= 0.17) == (True, True)
    assert product.scope_on_systems(systems, 3)["Own outputs marked"] == "0 of 72"
