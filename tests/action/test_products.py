"""`mode: release` on a pull request."""

import json

import pytest

from tests.action.shop import UNRELATED, cases, config, judge_answer
from tests.support.github import events
from tests.support.judge_server import Completion

ENTRY = {"judge": "facts", "criterion": "right", "outputs": "new.jsonl", "pass_levels": "yes"}
STATUS = "kappa-gate/release"
pytestmark = pytest.mark.usefixtures("empty_store")


def outputs(wrong=0, text=""):
    """The judge passes an even number."""
    rows = ({"id": at, "answer": f"answer {100 + 2 * at + (at < wrong)}{text * (at < wrong)}"} for at in range(40))
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def product(shop, hub):
    hub.commit(config(release=[ENTRY]) | {"new.jsonl": outputs(), "cases.jsonl": cases(numbers=range(60))})
    return shop


def test_a_worse_product_is_blocked_with_its_outputs_and_passes_once_fixed(product, hub):
    pull = hub.open_pull({"new.jsonl": outputs(wrong=12)})
    run = product.run(events.pull_request(pull), mode="release")
    (comment,) = pull.comments
    assert (product.states(pull.head_sha, STATUS), run.calls) == (["pending", "failure"], 60 + 40 + 12)
    assert all(text in comment.body for text in ("got worse", "answer 100", "answer 101", "--audit new.jsonl --base "))
    hub.commit({"new.jsonl": outputs(wrong=1)}, branch=pull.branch)
    product.run(events.pull_request(pull, "synchronize"), mode="release")
    (comment,) = pull.comments
    assert (hub.status(pull.head_sha, STATUS).state, "no clear change" in comment.body) == ("success", True)


@pytest.mark.parametrize("fork", [False, True])
def test_an_unrelated_pull_request_passes_with_no_call_though_the_target_has_newer_outputs(product, hub, fork):
    pull = hub.open_pull(UNRELATED, fork=fork)
    hub.commit({"new.jsonl": outputs(wrong=3)})
    run = product.run(events.pull_request_target(pull), mode="release")
    assert (product.states(pull.head_sha, STATUS), run.calls, pull.comments) == (["success"], 0, [])


def test_a_forks_outputs_wait_for_a_maintainer(product, hub):
    run = product.run(events.pull_request_target(hub.open_pull({"new.jsonl": outputs(12)}, fork=True)), mode="release")
    assert (run.verdict, run.calls) == ("pending", 0)


def test_generated_outputs_are_compared_with_their_baseline_and_not_quoted(product, hub):
    hub.commit(config(release=[ENTRY | {"baseline": "old.jsonl"}]) | {"new.jsonl": None, "old.jsonl": outputs()})
    pull = hub.open_pull(UNRELATED)
    checkout = hub.git.commit({"new.jsonl": outputs(12, " secret")}, pull.merge_sha)
    run = product.run(events.pull_request(pull), mode="release", source="workspace", checkout=checkout)
    assert run.report["release"][0]["code"] == "worse"
    assert "secret" not in pull.comments[0].body + run.log + run.summary + run.file("html").read_text()


def test_a_tag_with_nothing_to_hold_the_outputs_to_gets_no_status(product, hub):
    run = product.run(event := events.push(hub, tag="v1"), mode="release")
    assert (run.exit_status, run.verdict, hub.latest_statuses(event.sha)) == (0, "skipped", {})


def test_an_entry_that_is_dropped_quotes_no_private_output(product, hub):
    pull = hub.open_pull(config(release=[]))
    twice = json.dumps({"id": "a confidential merger", "answer": "Any."}) + "\n"
    checkout = hub.git.commit({"new.jsonl": twice * 2}, pull.merge_sha)
    run = product.run(events.pull_request(pull), mode="release", source="workspace", checkout=checkout)
    assert "threshold_dropped" in run.notices
    assert "confidential" not in pull.comments[0].body + run.log + run.file("report").read_text()


@pytest.mark.parametrize(("model", "code"), [("gpt-4o", "own_answers"), ("judge-1", "new_generator")])
def test_a_refusal_in_the_headline_quotes_nothing_of_private_outputs(product, hub, server, model, code):
    entry = ENTRY | {"generator": {"column": "by"}, "min_pass_rate": 0.5}
    hub.commit(config(release=[entry]) | {"new.jsonl": None})
    pull = hub.open_pull(UNRELATED)
    row = {"id": 1, "answer": "answer 100", "by": "ft:gpt-4o:confidential-merger"}
    checkout = hub.git.commit({"new.jsonl": json.dumps(row) + "\n"}, pull.merge_sha)
    server.answer = lambda body: Completion(judge_answer(body), model=model)
    run = product.run(events.pull_request(pull), mode="release", source="workspace", checkout=checkout)
    assert run.report["release"][0]["code"] == code
    assert "confidential" not in pull.comments[0].body + run.log + hub.status(pull.head_sha, STATUS).description
