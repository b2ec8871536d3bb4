"""GitHub refuses, fails or limits the rate."""

import pytest

from tests.action.shop import SLOPPY, THOROUGH, UNRELATED, config
from tests.support.github import DropConnection, RateLimit, ServerError, events


@pytest.mark.parametrize(
    "fault",
    [
        ServerError(),
        ServerError(after_effect=True),
        DropConnection(after_effect=True),
        RateLimit(),
        RateLimit(True, 429),
    ],
    ids=repr,
)
def test_every_request_may_fail_once_and_there_is_still_one_comment(shop, hub, fault):
    seen = set()

    def fail_the_first_time(request):
        is_new = (request.method, request.path) not in seen
        seen.add((request.method, request.path))
        return fault if is_new else None

    hub.hook = fail_the_first_time
    pull = hub.open_pull(SLOPPY)
    run = shop.run(events.pull_request(pull))
    [comment] = pull.comments
    assert (run.exit_status, hub.status(pull.head_sha).state) == (1, "failure")
    assert hub.status(pull.head_sha).target_url == comment.html_url


def test_no_lasting_failure_at_any_request_turns_into_a_pass(shop, hub):
    def run_failing_at(path_number, fault):
        pull, paths = hub.open_pull(SLOPPY | config(policy={"min_kappa": 0.1})), {}
        hub.hook = lambda request: fault if paths.setdefault(request.path, len(paths)) == path_number else None
        run = shop.run(events.pull_request(pull))
        assert run.exit_status in (1, 3)
        assert "Traceback" not in run.log
        assert shop.states(pull.head_sha)[-1:] in ([], ["failure"], ["error"])
        return len(paths)

    for number in range(run_failing_at(None, None)):
        run_failing_at(number, ServerError(500))
        run_failing_at(number, ServerError(404))


@pytest.mark.parametrize(
    ("fault", "least"), [(RateLimit(wait=30), 29), (RateLimit(True, wait=7), 7), (RateLimit(True, wait=None), 60)]
)
def test_a_rate_limit_is_waited_out(shop, hub, fault, least):
    hub.inject(fault, "GET", "/commits$")
    run = shop.run(events.pull_request(hub.open_pull(UNRELATED)))
    assert run.verdict == "pass"
    assert least <= sum(run.waits) <= least + 2


def test_a_long_rate_limit_is_an_error_that_says_when_to_try_again(shop, hub):
    hub.inject(RateLimit(wait=1830), "GET", "/commits$")
    pull = hub.open_pull(UNRELATED)
    run = shop.run(events.pull_request(pull))
    assert (run.exit_status, run.waits, shop.states(pull.head_sha)) == (3, [], ["error"])
    assert "31 min" in run.log


def test_without_the_right_to_comment_the_status_and_summary_still_tell(shop, hub):
    pull = hub.open_pull(THOROUGH)
    run = shop.run(events.pull_request(pull), token=hub.add_token(pull_requests="read"))
    assert (run.exit_status, hub.status(pull.head_sha).state) == (0, "success")
    assert "pull-requests: write" in run.log
    assert "facts" in run.summary


def test_without_the_right_to_set_a_status_the_step_fails(shop, hub):
    pull = hub.open_pull(THOROUGH)
    run = shop.run(events.pull_request(pull), token=hub.add_token(statuses=None))
    assert (run.exit_status, len(pull.comments)) == (3, 1)
    assert "statuses: write" in run.log
    assert "facts" in run.summary


def test_without_the_right_to_read_files_it_is_an_error(shop, hub):
    pull = hub.open_pull(UNRELATED)
    run = shop.run(events.pull_request(pull), token=hub.add_token(contents=None))
    assert (run.exit_status, shop.states(pull.head_sha)) == (3, ["error"])
    assert "contents: read" in run.summary


def test_a_wrong_token_is_named_and_not_shown(shop, hub):
    run = shop.run(events.pull_request(hub.open_pull(UNRELATED)), token="ghs_expiredLongAgo")
    assert (run.exit_status, run.waits) == (3, [])
    assert "github-token" in run.log
    assert "ghs_expiredLongAgo" not in run.log + run.summary
