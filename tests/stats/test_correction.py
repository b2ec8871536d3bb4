from pathlib import Path

import numpy as np
import pytest

from benchmarks import pass_rate_coverage as simulation
from gate.stats.rates import corrected_pass_rate, wilson_interval

NQ301 = Path(__file__).parents[3] / "shared" / "data" / "nq301"


def random_counts(trials):
    random = np.random.default_rng(0)
    for scored, passes, fails in random.integers(5, 200, (trials, 3)).tolist():
        passed, good, bad = random.integers([1, passes // 2, fails // 2], [scored + 1, passes, fails + 1]).tolist()
        if found := corrected_pass_rate(passed, scored, good, passes, bad, fails):
            yield found, (passed, scored, good, passes, bad, fails)


def test_the_estimate_undoes_the_judges_errors():
    # A true rate of 0.7 shows as 0.7·0.9 + 0.3·0.4.
    assert corrected_pass_rate(750, 1000, 90, 100, 60, 100).value == 0.7


def test_a_flawless_judge_on_endless_labels_leaves_the_raw_interval():
    found = corrected_pass_rate(700, 1000, *[10**9] * 4)
    assert (found.low, found.high) == pytest.approx(wilson_interval(700, 1000), abs=1e-4)


def test_endless_outputs_do_not_make_up_for_few_labels():
    found = corrected_pass_rate(7 * 10**8, 10**9, 45, 50, 45, 50)
    assert found.high - found.low > 0.15


def test_the_interval_holds_the_estimate_and_mirrors_for_the_fail_rate():
    for found, (passed, scored, good, passes, bad, fails) in random_counts(500):
        assert 0 <= found.low <= found.value <= found.high <= 1
        mirrored = corrected_pass_rate(scored - passed, scored, bad, fails, good, passes)
        assert (found.low, found.high) == pytest.approx((1 - mirrored.high, 1 - mirrored.low))


def test_an_unreadable_verdict_never_raises_the_lower_end():
    """It takes a pass from the candidate, or turns a judge's fail into a pass in the calibration."""
    for found, (passed, scored, good, passes, bad, fails) in random_counts(1000):
        for other in (
            corrected_pass_rate(passed - 1, scored, good, passes, bad, fails),
            corrected_pass_rate(passed, scored, good + 1, passes, bad, fails),
            corrected_pass_rate(passed, scored, good, passes, bad - 1, fails),
        ):
            assert other is None or other.low <= found.low


def test_a_few_outputs_prove_little_however_strict_the_judge():
    assert corrected_pass_rate(5, 5, 700, 1000, 1000, 1000).low <= wilson_interval(5, 5)[0]


@pytest.mark.parametrize(
    "counts",
    [
        (0, 0, 9, 10, 9, 10),
        (5, 10, 0, 0, 9, 10),
        (5, 10, 9, 10, 0, 0),
        (5, 10, 50, 100, 50, 100),
        (5, 10, 10, 100, 10, 100),
        (5, 10, 7, 10, 6, 10),
    ],
)
def test_nothing_is_claimed_without_a_judge_that_clearly_beats_chance(counts):
    assert corrected_pass_rate(*counts) is None


def test_impossible_counts_are_refused():
    with pytest.raises(ValueError, match="from 0 to its total"):
        corrected_pass_rate(11, 10, 9, 10, 9, 10)


@pytest.mark.parametrize("judge", simulation.JUDGES)
@pytest.mark.parametrize(("true_rate", "size"), [(0.5, (90, 10, 200)), (0.9, (50, 50, 200)), (0.97, (10, 90, 2000))])
def test_coverage(judge, true_rate, size):
    run = simulation.simulate(true_rate, judge, size, trials=600)
    assert simulation.coverage(run.corrected, true_rate) >= 0.93


def test_a_lenient_judge_that_the_raw_rate_would_let_through_is_held():
    bad, good = (simulation.simulate(rate, simulation.LENIENT, (100, 100, 1000), trials=300) for rate in (0.84, 0.95))
    assert np.mean(bad.raw_rates >= simulation.THRESHOLD) > 0.95
    assert bad.released(simulation.THRESHOLD) <= 0.025
    assert good.released(simulation.THRESHOLD) > 0.95


@pytest.mark.skipif(not NQ301.exists(), reason="the NQ301 data is not beside this checkout")
def test_on_nq301_the_corrected_interval_covers_the_human_rate_and_the_raw_one_does_not():
    human, judge = simulation.read_nq301(NQ301)
    assert (len(human), round(human.mean(), 4), np.sum(judge == simulation.UNREADABLE)) == (1488, 0.5477, 10)
    run, truths = simulation.split(human, judge, trials=400)
    assert simulation.coverage(run.corrected, truths) >= 0.93
    assert simulation.coverage(run.raw, truths) < 0.2
