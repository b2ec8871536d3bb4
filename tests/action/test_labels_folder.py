"""The Action reads the labels folder, through the API or in the workspace."""

import json

import pytest

from tests.action.shop import CASES, SLOPPY, THOROUGH, UNRELATED, cases
from tests.support.github import events
from tests.support.votes import vote

ANN = "cases.labels/votes/ann.jsonl"


def rulings(value, numbers):
    return "".join(vote(value, kind="ruling", answer=f"answer {number}") for number in numbers)


@pytest.mark.parametrize("how", ["api", "a tree too large to list at once", "workspace"])
def test_a_pull_request_that_only_adds_votes_is_measured(shop, hub, how):
    hub.tree_limit = 2 if "large" in how else hub.tree_limit
    pull = hub.open_pull({ANN: "".join(vote("yes", answer=f"answer {number}") for number in (1, 3))})
    event = events.pull_request(pull)
    run = shop.run(event, **({"source": "workspace", "checkout": event.sha} if how == "workspace" else {}))
    assert (run.verdict, run.metrics["disputed"], run.metrics["kappa"]) == ("pass", 2, 0.9)
    assert "<code>kappa-gate label --case case-1</code>" in run.summary


def test_rulings_that_agree_with_a_broken_prompt_do_not_pass_it(shop, hub):
    pull = hub.open_pull(SLOPPY | {ANN: rulings("yes", range(1, 12, 2))})
    run = shop.run(events.pull_request(pull))
    assert (run.metrics["kappa"], shop.states(pull.head_sha)[-1]) == (1, "failure")


def test_votes_that_do_not_change_cost_an_unrelated_pull_request_no_download(shop, hub):
    hub.commit({ANN: rulings("yes", [0])})
    before = shop.run(events.pull_request(hub.open_pull(UNRELATED)))
    hub.commit({f"cases.labels/votes/{name}.jsonl": rulings("yes", [number]) for number, name in enumerate("bcd")})
    after = shop.run(events.pull_request(hub.open_pull(UNRELATED | {"other.txt": "Text."})))
    assert (after.report["judges"], len(after.requests)) == ({}, len(before.requests))


def test_more_labels_for_a_failing_judge_get_success_and_it_stays_unmeasured(shop, hub):
    hub.commit(SLOPPY | {"cases.jsonl": cases(numbers=range(CASES - 4))})
    pull = hub.open_pull({"cases.jsonl": cases()})
    run = shop.run(events.pull_request(pull))
    assert (run.verdict, run.exit_status, shop.states(pull.head_sha)[-1]) == ("fail", 0, "success")


def test_a_push_that_adds_disputed_cases_is_not_averaged_with_the_one_before(shop, hub, empty_store):
    pull = hub.open_pull(THOROUGH)
    assert shop.run(events.pull_request(pull)).verdict == "pass"
    disputed = "".join(json.dumps({"answer": f"answer {n}", "right": ["yes", "no"]}) + "\n" for n in range(100, 130))
    pull.push({"cases.jsonl": cases() + disputed})
    assert shop.run(events.pull_request(pull)).verdict == "fail"


def test_a_branch_is_behind_a_target_that_has_deleted_votes(shop, hub):
    hub.commit({ANN: rulings("yes", [1])})
    pull = hub.open_pull(THOROUGH)
    hub.commit({ANN: None})
    assert "behind_judge_change" in shop.run(events.pull_request(pull)).notices


def test_new_votes_on_the_target_do_not_block_an_unrelated_branch(shop, hub):
    hub.commit({"app.py": "x = 1\n"})
    pull = hub.open_pull({"app.py": "x = 2\n"})
    hub.commit({"app.py": None, "main.py": "x = 1\n", ANN: rulings("yes", [0])})
    assert shop.run(events.pull_request(pull)).verdict == "pass"
