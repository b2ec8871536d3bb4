"""Two configs under one status name."""

from itertools import permutations

import pytest

from tests.action.shop import CONFIG, SLOPPY, THOROUGH, UNRELATED, in_folder, judge_answer
from tests.support.github import events
from tests.support.judge_server import error

SECOND = f"second/{CONFIG}"


@pytest.fixture
def shop(shop, hub):
    hub.commit(in_folder("second"))
    return shop


@pytest.mark.parametrize("order", list(permutations([CONFIG, SECOND])))
@pytest.mark.parametrize("files", [SLOPPY, in_folder("second", SLOPPY) | THOROUGH], ids=["first", "second"])
def test_a_success_never_replaces_the_other_configs_failure(shop, hub, files, order):
    pull = hub.open_pull(files)
    verdicts = {shop.run(events.pull_request(pull), config=path).verdict for path in (*order, order[0])}
    states = shop.states(pull.head_sha)
    assert (verdicts, states[-1]) == ({"pass", "fail"}, "failure")
    assert "success" not in states[states.index("failure") :]


@pytest.mark.parametrize("order", list(permutations([CONFIG, SECOND])))
def test_the_status_is_a_success_once_each_config_is_fixed(shop, hub, server, order):
    event = events.pull_request(pull := hub.open_pull(THOROUGH | in_folder("second", THOROUGH)))
    server.answer = lambda _: error(401)
    for path in (CONFIG, SECOND):
        shop.run(event, config=path)
    server.answer, states = judge_answer, []
    for path in order:
        shop.run(event, config=path)
        states.append(hub.status(pull.head_sha).state)
    assert states == ["error", "success"]


def test_a_failure_that_arrives_while_a_success_is_being_set_is_put_back(shop, hub):
    event = events.pull_request(pull := hub.open_pull(SLOPPY))
    hub.inject(lambda: shop.run(event), "POST", "/statuses/")
    assert shop.run(event, config=SECOND).verdict == "pass"
    assert hub.status(pull.head_sha).state == "failure"


def test_a_forks_other_config_does_not_end_the_wait_for_a_maintainer(shop, hub):
    pull = hub.open_pull(THOROUGH | UNRELATED, fork=True)
    for path in (CONFIG, SECOND):
        shop.run(events.workflow_run(pull), config=path)
    assert hub.status(pull.head_sha).state == "pending"
    shop.run(events.issue_comment(pull, f"/calibrate {pull.head_sha}"))
    assert hub.status(pull.head_sha).state == "success"
