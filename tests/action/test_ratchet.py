"""A failing judge can improve in steps."""

import pytest

from tests.action.shop import (
    CASES,
    FILES,
    HASTY,
    SLOPPY,
    THOROUGH,
    cases,
    config,
    judge,
    judge_answer,
    mistakes,
    recorded,
)
from tests.support.github import events
from tests.support.judge_server import prompt_of

# The base, `sloppy`, has kappa 0.4 and `hasty` has 0.8. Both fail.
LIMITS = {"min_kappa": 0.9}
RATCHET = LIMITS | {"ratchet": True}


def ending(shop, files, **inputs):
    pull = shop.hub.open_pull(files)
    run = shop.run(events.pull_request(pull), **inputs)
    return run, (run.verdict, run.exit_status, shop.hub.status(pull.head_sha).state)


MERGES, BLOCKED = ("fail", 0, "success"), ("fail", 1, "failure")


@pytest.mark.parametrize("fail_fast", ["false", "true"])
@pytest.mark.usefixtures("empty_store")
def test_a_better_judge_that_still_fails_may_merge(shop, hub, fail_fast):
    hub.commit(SLOPPY | config(policy=RATCHET))
    run, ended = ending(shop, HASTY, fail_fast=fail_fast)
    assert (ended, run.report["verdict"], run.calls) == (MERGES, "fail", 2 * CASES)


def test_the_status_and_the_comment_say_that_it_is_still_unmeasured(shop, hub, snapshot):
    hub.commit(SLOPPY | config(policy=RATCHET))
    run, _ = ending(shop, HASTY)
    assert [run.summary.splitlines()[0], hub.status(run.report["commit"]).description] == snapshot


def test_more_labels_that_are_still_too_few_may_merge(shop, hub):
    hub.commit(config(policy={"min_cases": 100, "ratchet": True}))
    assert ending(shop, {"cases.jsonl": cases(numbers=range(30))})[1] == MERGES


@pytest.mark.parametrize("files", [HASTY, HASTY | config(policy=RATCHET)], ids=["off", "on in the change"])
@pytest.mark.usefixtures("empty_store")
def test_a_blocked_improvement_names_the_setting_at_no_cost(shop, hub, files):
    hub.commit(SLOPPY | config(policy=LIMITS))
    run, ended = ending(shop, files)
    assert (ended, run.calls, "ratchet_off" in run.notices) == (BLOCKED, 2 * CASES, True)
    assert "`policy.ratchet: true`" in run.summary


def test_turning_it_on_merges_alone(shop, hub):
    hub.commit(SLOPPY | config(policy=LIMITS))
    assert ending(shop, config(policy=RATCHET))[1] == ("pass", 0, "success")


@pytest.mark.parametrize(("policy", "ended"), [(RATCHET, MERGES), (LIMITS, BLOCKED)])
def test_a_first_config_may_turn_it_on(bare_shop, policy, ended):
    assert ending(bare_shop, FILES | SLOPPY | config(policy=policy))[1] == ended


@pytest.mark.parametrize(
    ("base", "files"),
    [
        (HASTY, SLOPPY),
        (THOROUGH, HASTY),
        (SLOPPY, {"cases.jsonl": cases(numbers=[n for n in range(CASES) if n not in (1, 3)])}),
        (SLOPPY, {"cases.jsonl": cases(lambda n: n % 2 == 0 or n in (1, 3))}),
        (HASTY, SLOPPY | {"cases.jsonl": cases(numbers=range(80))}),
        (SLOPPY, HASTY | config({"facts": judge(generator="judge-1")}, RATCHET)),
    ],
    ids=["worse", "base passes", "hard cases dropped", "relabelled", "easy cases added", "another check breaks"],
)
def test_these_are_not_improvements(shop, hub, base, files):
    hub.commit(base | config(policy=RATCHET))
    run, ended = ending(shop, files)
    assert (ended, {"ratchet_off", "ratchet_passed"} & set(run.notices)) == (BLOCKED, set())


def test_a_branch_behind_a_better_judge_must_be_updated(shop, hub):
    hub.commit(SLOPPY | config(policy=RATCHET))
    pull = hub.open_pull(HASTY)
    hub.commit(THOROUGH)
    assert shop.run(events.pull_request(pull)).exit_status == 1


def test_a_lucky_rerun_of_a_worse_judge_does_not_merge(shop, hub, server):
    hub.commit(HASTY | config(policy=RATCHET))
    pull = hub.open_pull(THOROUGH)
    for wrong in (mistakes(5), mistakes(2)):
        server.answer = lambda body, wrong=wrong: (judge_answer if "hasty" in prompt_of(body) else wrong)(body)
        assert shop.run(events.pull_request(pull)).exit_status == 1


@pytest.mark.parametrize(("wrong", "ended"), [(6, BLOCKED), (2, MERGES)])
def test_easy_cases_do_not_hide_worse_recorded_verdicts(shop, hub, wrong, ended):
    hub.commit(recorded(2, policy=RATCHET | {"min_kappa": 0.99}))
    assert ending(shop, {"cases.jsonl": recorded(wrong, count=80)["cases.jsonl"]})[1] == ended


def test_a_base_that_fails_only_in_an_outage_lets_nothing_through(shop, hub, server):
    hub.commit(config(policy={"min_recall": 90, "ratchet": True}))
    server.answer = lambda body: "" if "careful" in prompt_of(body) else judge_answer(body)
    assert ending(shop, HASTY)[1] == ("error", 3, "error")


def test_a_renamed_judge_that_is_behind_a_better_one_must_be_updated(shop, hub):
    hub.commit(SLOPPY | config(policy=RATCHET))
    pull = hub.open_pull(config({"truth": judge(model="judge-2")}, RATCHET))
    hub.commit(THOROUGH)
    run = shop.run(events.pull_request(pull))
    assert (run.exit_status, run.notices["behind_judge_change"]) == (1, {"judge": "truth"})
