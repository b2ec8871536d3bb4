"""A crash or a cancelled job leaves no status pending."""

import signal
from pathlib import Path

import pytest

from tests.action.shop import CASES, SLOPPY, THOROUGH, judge_answer
from tests.support.github import events
from tests.support.judge_server import HANG


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_cancelled_job_sets_an_error_and_keeps_its_replies(shop, hub, server, processes, stop):
    def answer(body):
        if len(server.requests) <= CASES:
            return judge_answer(body)
        if len(server.requests) == CASES + 1:
            processes.kill(stop)
        return HANG

    server.answer = answer
    pull = hub.open_pull(SLOPPY)
    environ = shop.environ(events.pull_request(pull))
    assert processes.run(environ) == 128 + stop
    assert shop.states(pull.head_sha) == ["pending", "error"]
    assert "verdict=error" in Path(environ["GITHUB_OUTPUT"]).read_text()
    server.answer = judge_answer
    assert shop.run_in(environ).calls < 2 * CASES


@pytest.mark.parametrize(("method", "path"), [("GET", "/pulls/"), ("GET", "/blobs/"), ("POST", "/comments")])
def test_a_signal_while_github_is_being_asked_sets_an_error(shop, hub, processes, method, path):
    hub.inject(lambda: processes.kill(signal.SIGTERM), method, path)
    pull = hub.open_pull(THOROUGH)
    assert processes.run(shop.environ(events.pull_request(pull))) == 128 + signal.SIGTERM
    assert hub.status(pull.head_sha).state == "error"


def test_a_crash_sets_an_error(shop, hub):
    pull = hub.open_pull(THOROUGH)
    environ = shop.environ(events.pull_request(pull))
    run = shop.run_in(environ | {"GITHUB_STEP_SUMMARY": environ["RUNNER_TEMP"]})
    assert (run.exit_status, shop.states(pull.head_sha)) == (3, ["pending", "error"])
    assert "crashed" in pull.comments[0].body


@pytest.mark.parametrize(("is_rerun", "states"), [(False, ["pending", "error"]), (True, ["pending", "pending"])])
def test_the_companion_clears_what_a_hard_kill_left(shop, hub, processes, is_rerun, states):
    hub.inject(lambda: processes.kill(signal.SIGKILL), "GET", "/comments")
    pull = hub.open_pull(THOROUGH)
    environ = shop.environ(events.pull_request(pull))
    assert processes.run(environ) == -signal.SIGKILL
    if is_rerun:
        left = hub.status(pull.head_sha)
        hub.add_status(pull.head_sha, "pending", description=left.description, target_url=f"{left.target_url}0")
    event = events.workflow_run(pull, conclusion="cancelled")
    event.payload["workflow_run"]["id"] = int(environ["GITHUB_RUN_ID"])
    shop.run(event)
    assert shop.states(pull.head_sha) == states
