"""Pushes, schedules, the merge queue, releases and shards."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from gate.llm.store import MOST_FILES
from tests.action.shop import CASES, CONFIG, SLOPPY, THOROUGH, UNRELATED, cases, config
from tests.support.github import DEPENDABOT, events


@pytest.mark.parametrize("start", [events.push, events.schedule, events.workflow_dispatch])
@pytest.mark.usefixtures("empty_store")
def test_the_default_branch_is_calibrated_whole(shop, hub, start):
    commit = hub.commit(UNRELATED)
    run = shop.run(start(hub))
    assert (run.calls, shop.states(commit), hub.comments) == (CASES, ["pending", "success"], {})
    assert hub.status(commit).target_url.endswith(f"/actions/runs/{run.environ['GITHUB_RUN_ID']}")


@pytest.mark.usefixtures("empty_store")
def test_a_push_warms_the_cache_and_only_a_schedule_asks_afresh(shop, hub, tmp_path):
    def calls(event, **inputs):
        return shop.run(event, cache_dir=tmp_path / "cache", **inputs).calls

    assert [calls(events.push(hub)), calls(events.workflow_dispatch(hub))] == [CASES, 0]
    assert [calls(events.schedule(hub)), calls(events.schedule(hub), fresh="false")] == [CASES, 0]
    assert calls(events.push(hub), fresh="True") == CASES
    assert calls(events.pull_request(hub.open_pull(THOROUGH))) == CASES


@pytest.mark.usefixtures("empty_store")
def test_the_default_cache_is_outside_the_workspace_and_is_pruned(shop, hub):
    environ = shop.environ(events.push(hub))
    cache = Path(environ["RUNNER_TEMP"], "kappa-gate-cache")
    cache.mkdir()
    for number in range(MOST_FILES + 5):
        file = cache / f"replies-v1-1999-{number}.jsonl"
        file.touch()
        os.utime(file, (0, 0))
    shop.run_in(environ)
    assert len(list(cache.iterdir())) == MOST_FILES
    assert list(Path(environ["GITHUB_WORKSPACE"]).rglob("*.jsonl")) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away, as the container does")
def test_files_are_handed_to_the_runners_user(shop, hub):
    environ = shop.environ(events.push(hub), cache_dir="new/cache")
    for name in ("RUNNER_TEMP", "GITHUB_WORKSPACE"):
        os.chown(environ[name], 1001, 1001)
    shop.run_in(environ)
    assert {file.stat().st_uid for file in Path(environ["GITHUB_WORKSPACE"]).rglob("*")} == {1001}


def test_a_commit_without_the_config_is_an_error(shop, hub):
    commit = hub.commit({CONFIG: None})
    assert (shop.run(events.push(hub)).exit_status, shop.states(commit)) == (2, ["error"])


def test_a_deleted_branch_and_dependabots_push_are_skipped(shop, hub):
    deletion = events.push(hub)
    deletion.payload["deleted"] = True
    for event in (deletion, events.push(hub, actor=DEPENDABOT)):
        run = shop.run(event)
        assert (run.exit_status, run.verdict, run.requests) == (0, "skipped", [])


def test_an_unknown_event_is_refused(shop, hub):
    run = shop.run(replace(events.push(hub), name="pull_request_review"))
    assert (run.exit_status, run.requests) == (2, [])
    assert "merge_group" in run.log


@pytest.mark.parametrize(
    ("files", "states"),
    [(UNRELATED, ["success"]), (SLOPPY | config(policy={"min_kappa": 0.1}), ["pending", "failure"])],
)
def test_the_merge_queue_gets_a_status_on_its_own_commit(shop, hub, files, states):
    event = events.merge_group(hub.open_pull(files, fork=True))
    shop.run(event)
    assert (shop.states(event.sha), hub.comments) == (states, {})


def test_a_queue_entry_answers_for_the_entries_ahead_of_it(shop, hub):
    ahead = events.merge_group(hub.open_pull(SLOPPY))
    assert shop.run(events.merge_group(hub.open_pull(UNRELATED), behind=ahead)).verdict == "fail"


@pytest.mark.usefixtures("empty_store")
def test_a_sharded_run_equals_a_single_run(shop, hub, tmp_path):
    pull = hub.open_pull(SLOPPY)
    shards = [shop.run(events.pull_request(pull), shard=f"{n}/3", cache_dir=tmp_path / f"all/{n}") for n in (1, 2, 3)]
    assert [(run.exit_status, run.verdict) for run in shards] == [(0, "skipped")] * 3
    assert (hub.statuses(pull.head_sha), pull.comments) == ([], [])

    merged, single = (
        shop.run(events.pull_request(pull), cache_dir=tmp_path / "all"),
        shop.run(events.pull_request(pull)),
    )
    assert (merged.calls, sum(run.calls for run in shards)) == (0, single.calls)
    assert all(run.calls for run in shards)
    for key in ("verdict", "criteria", "checks"):
        assert merged.report["judges"]["facts"][key] == single.report["judges"]["facts"][key]


@pytest.mark.usefixtures("empty_store")
def test_a_failing_shard_sets_no_status(shop, hub):
    pull = hub.open_pull(SLOPPY)
    assert shop.run(events.pull_request(pull), shard="4/3").exit_status == 2
    assert shop.run(events.pull_request(pull), shard="1/3", api_key="", base_url="").exit_status == 3
    assert (hub.statuses(pull.head_sha), pull.comments) == ([], [])


def release(threshold, good):
    """A config with a threshold, and 40 outputs of which `good` are right."""
    numbers = [100 + 2 * index + (index >= good) for index in range(40)]
    outputs = "".join(json.dumps({"id": at, "answer": f"answer {number}"}) + "\n" for at, number in enumerate(numbers))
    thresholds = [
        {
            "judge": "facts",
            "criterion": "right",
            "outputs": "new.jsonl",
            "pass_levels": "yes",
            "min_pass_rate": threshold,
        }
    ]
    return config(release=thresholds) | {"new.jsonl": outputs, "cases.jsonl": cases(numbers=range(60))}


@pytest.mark.parametrize(("good", "state"), [(39, "success"), (10, "failure")])
def test_a_tag_gets_the_release_status(shop, hub, good, state):
    commit = hub.commit(release(0.6, good))
    shop.run(events.push(hub, tag="v1"), mode="release", status_context="kappa-gate")
    assert {name: status.state for name, status in hub.latest_statuses(commit).items()} == {"kappa-gate/release": state}


def test_a_release_pull_request_cannot_lower_its_bar_even_with_a_tag(shop, hub):
    hub.commit(release(0.9, 39))
    pull = hub.open_pull(release(0.1, 25))
    assert shop.run(events.pull_request(pull), mode="release").verdict == "fail"
    assert shop.run(events.push(hub, pull.branch, tag="v1"), mode="release").verdict == "pass"
    assert shop.states(pull.head_sha, "kappa-gate/release") == ["pending", "failure"]
    assert len(pull.comments) == 1
