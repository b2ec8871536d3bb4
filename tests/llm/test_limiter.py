"""Pacing, on a simulated clock."""

import math

import pytest

from gate.llm.pacing import Limiter
from gate.llm.request import Failure
from tests.support.simulated_endpoint import (
    fixed_window,
    held_up,
    most_at_once,
    queueing,
    refusal,
    refusing_at_random,
    simulate,
    token_bucket,
    unlimited,
)


def start_all(limiter, now):
    permits = []
    while limiter.delay(now) == 0:
        permits.append(limiter.start(now))
    return permits


def test_concurrency_climbs_while_the_endpoint_keeps_up():
    run = simulate(unlimited(0.2), 400)
    assert run.most_open == 128
    assert run.seconds < 10 * 0.2


@pytest.mark.parametrize("concurrency", [1, 7, 300])
def test_a_given_concurrency_is_the_start_and_the_ceiling(concurrency):
    assert len(start_all(Limiter(concurrency, 180), 0)) == concurrency
    run = simulate(unlimited(0.2), 10 * concurrency, concurrency)
    assert run.most_open == concurrency
    assert run.seconds < 11 * 0.2


@pytest.mark.parametrize(("latency", "spread"), [(4, 0.3), (4, 0.6), (70, 0.3)])
@pytest.mark.parametrize("seed", range(3))
def test_slow_or_uneven_replies_are_not_taken_for_a_queue(latency, spread, seed):
    run = simulate(unlimited(latency, spread, seed), 4000)
    assert run.most_open == 128
    assert run.seconds < 2 * 4000 * latency / 128


def test_concurrency_recovers_when_a_judge_with_longer_replies_follows():
    quick, slow = unlimited(0.2), unlimited(2)
    run = simulate(lambda now: quick(now) if now < 3 else slow(now), 6000)
    assert run.seconds < 1.5 * 5000 * 2 / 128


@pytest.mark.parametrize("seconds", [0.05, 3, 11, 30])
def test_a_server_that_answers_one_call_at_a_time_is_kept_busy_and_never_timed_out(seconds):
    run = simulate(queueing(seconds), 1000, timeout=180)
    assert run.longest < 180
    assert run.most_open <= 16
    assert run.seconds == pytest.approx(1000 * seconds, rel=0.01)


def test_a_server_with_several_slots_has_them_all_filled():
    assert simulate(queueing(3, slots=8), 1000).seconds < 1.05 * 1000 * 3 / 8


@pytest.mark.parametrize("header", ["exact", "seconds", "none"])
@pytest.mark.parametrize(("rate", "burst", "latency"), [(50, 50, 0.2), (20, 20, 0.2), (8, 500, 3), (8, 8, 3)])
def test_a_token_bucket_is_used_to_nine_tenths_with_few_refusals(rate, burst, latency, header):
    run = simulate(token_bucket(rate, burst, header, unlimited(latency, 0.3)), 2000)
    assert (2000 - burst) / run.seconds >= 0.9 * rate
    assert run.refused < 0.05 * 2000


@pytest.mark.parametrize("rate", [20, 50])
def test_a_call_that_is_held_up_does_not_make_the_limit_seem_higher(rate):
    for seed in range(15, 30):  # Timing a span to the refused call's start fails on seeds 15, 23, 26 and 28.
        run = simulate(held_up(0.05, 0.05, token_bucket(rate, rate, "exact", unlimited(0.2)), seed), 1500)
        assert (1500 - rate) / run.seconds >= 0.9 * rate
        assert run.refused < 0.05 * (1500 + run.refused)


@pytest.mark.parametrize(("most", "seconds", "latency"), [(50, 1, 0.2), (60, 60, 2), (500, 60, 3)])
def test_a_fixed_window_is_used_to_nine_tenths_with_few_refusals(most, seconds, latency):
    run = simulate(fixed_window(most, seconds, "exact", unlimited(latency, 0.3)), 3000)
    assert 3000 / run.seconds >= 0.9 * most / seconds
    assert run.refused < 0.05 * 3000


def test_a_limit_per_minute_is_waited_out_without_a_retry_after_header():
    assert not simulate(fixed_window(60, 60, "none", unlimited(0.2)), 300).gave_up


def test_a_limit_on_open_calls_is_no_reason_to_give_up():
    run = simulate(most_at_once(2, "none", unlimited(100)), 50)
    assert not run.gave_up


def test_the_rate_climbs_again_once_a_limit_is_lifted():
    limited, free = token_bucket(5, 5, "exact", unlimited(0.2)), unlimited(0.2)
    assert simulate(lambda now: limited(now) if now < 20 else free(now), 5000).seconds < 5000 / 5 / 8


@pytest.mark.parametrize(("share", "wait"), [(0.1, 0), (0.3, 0), (0.3, 1)])
def test_refusals_that_ignore_the_rate_do_not_bring_it_to_a_halt(share, wait):
    run = simulate(refusing_at_random(share, wait, unlimited(0.2)), 1000)
    assert not run.gave_up
    assert run.seconds < 1000 * 0.2 + 3 * run.refused * wait


@pytest.mark.parametrize(("header", "seconds"), [("exact", 5), ("none", 70)])
def test_endless_refusals_end_within_a_bound(header, seconds):
    run = simulate(lambda _: refusal(0, header), 1000)
    assert run.gave_up
    assert run.seconds < seconds
    assert run.refused < 50


def test_no_call_starts_before_retry_after_has_passed():
    limiter = Limiter(None, 180)
    limiter.on_failure(limiter.start(0), 1, Failure("rate_limit", "", 20))
    limiter.release()
    assert limiter.delay(1) == 20
    assert limiter.delay(21) == 0


@pytest.mark.parametrize(("code", "left"), [("timeout", 8), ("overload", 12), ("server_error", 16)])
def test_calls_that_fail_together_lower_concurrency_once(code, left):
    limiter = Limiter(16, 180)
    permits = start_all(limiter, 0)
    assert limiter.delay(0) == math.inf
    for permit in permits:
        limiter.on_failure(permit, 1, Failure(code, ""))
        limiter.release()
    assert len(start_all(limiter, 1)) == left
