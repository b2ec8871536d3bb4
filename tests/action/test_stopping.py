"""A crash or a cancelled job leaves no status pending, and no pass that was for another target."""

import signal
import time
from pathlib import Path

import pytest

from tests.action.shop import CASES, SLOPPY, THOROUGH, UNRELATED, judge_answer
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


def test_a_signal_does_not_wait_for_github_to_keep_a_measurement(shop, hub, processes):
    pull, states = hub.open_pull(THOROUGH), []

    def signal_and_hang():
        processes.kill(signal.SIGTERM)
        deadline = time.monotonic() + 20
        while hub.status(pull.head_sha).state == "pending" and time.monotonic() < deadline:
            time.sleep(0.02)
        states.append(hub.status(pull.head_sha).state)

    hub.inject(signal_and_hang, "POST", "/statuses/", skip=1)
    assert processes.run(shop.environ(events.pull_request(pull))) == 128 + signal.SIGTERM
    assert "pending" not in states
    assert hub.status(pull.head_sha).state == "error"


def test_a_crash_sets_an_error(shop, hub):
    pull = hub.open_pull(THOROUGH)
    environ = shop.environ(events.pull_request(pull))
    run = shop.run_in(environ | {"GITHUB_STEP_SUMMARY": environ["RUNNER_TEMP"]})
    assert (run.exit_status, shop.states(pull.head_sha)) == (3, ["pending", "error"])
    assert "IsADirectoryError" in pull.comments[0].body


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


@pytest.fixture
def retargeted(shop, hub):
    """It passed into a branch with a bad prompt, and now brings that prompt to the default branch."""
    hub.commit(SLOPPY, branch="stacked")
    pull = hub.open_pull(UNRELATED, base="stacked")
    shop.run(events.pull_request(pull))
    pull.base = "main"
    return pull


@pytest.mark.parametrize("conclusion", ["failure", "cancelled"])
def test_a_run_that_never_starts_does_not_leave_the_old_targets_pass(shop, retargeted, conclusion):
    shop.run(events.workflow_run(retargeted, conclusion))
    assert shop.states(retargeted.head_sha) == ["success", "error"]


def test_a_shard_withdraws_the_old_targets_pass(shop, retargeted):
    for shard in ("1/2", "2/2"):
        shop.run(events.pull_request(retargeted, "edited"), shard=shard)
        assert shop.states(retargeted.head_sha) == ["success", "pending"]


def test_a_forks_shard_does_not_claim_to_be_measuring(shop, hub):
    hub.commit(SLOPPY, branch="stacked")
    pull = hub.open_pull(UNRELATED, base="stacked", fork=True)
    shop.run(events.workflow_run(pull))
    pull.base = "main"
    shop.run(events.pull_request_target(pull, "edited"), shard="1/2")
    shop.run(events.pull_request_target(pull, "edited"))
    assert "/calibrate" in hub.status(pull.head_sha).description


@pytest.mark.parametrize(("conclusion", "states"), [("failure", ["error"]), ("cancelled", [])])
def test_a_run_that_sets_no_status_is_explained_unless_it_made_way(shop, hub, conclusion, states):
    pull = hub.open_pull(UNRELATED)
    shop.run(events.workflow_run(pull, conclusion))
    assert shop.states(pull.head_sha) == states


def test_a_dead_run_for_an_older_commit_is_left_alone(shop, hub):
    pull = hub.open_pull(UNRELATED)
    event, older = events.workflow_run(pull, "failure"), pull.head_sha
    pull.push(THOROUGH)
    shop.run(event)
    assert hub.statuses(older) == hub.statuses(pull.head_sha) == []


@pytest.mark.parametrize("base", ["main", "next"])
@pytest.mark.parametrize(("files", "state"), [(THOROUGH, "success"), (SLOPPY, "failure")])
def test_a_verdict_for_the_present_target_outlives_later_shards_and_dead_runs(shop, hub, base, files, state):
    hub.commit(UNRELATED, branch=base)
    pull = hub.open_pull(files, base=base)
    shop.run(events.pull_request(pull))
    shop.run(events.pull_request(pull, "edited"), shard="1/2")
    shop.run(events.workflow_run(pull, "failure"))
    assert shop.states(pull.head_sha) == ["pending", state]


def test_a_newer_runs_verdict_that_arrives_during_the_clearing_up_is_put_back(shop, hub, retargeted):
    hub.inject(lambda: shop.run(events.pull_request(retargeted, "edited")), "POST", "/statuses/")
    shop.run(events.workflow_run(retargeted, "cancelled"))
    assert shop.states(retargeted.head_sha) == ["success", "pending", "failure", "error", "failure"]
