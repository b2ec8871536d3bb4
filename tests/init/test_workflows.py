"""What actionlint and zizmor cannot know: that the workflows, the ruleset and the Action agree."""

import json
import re
from pathlib import Path

import pytest
import yaml

from gate.init.workflows import REPOSITORY, Installation, github_files, ruleset_path

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_bytes())
RULESET = ruleset_path()
GATE, FORKS = ".github/workflows/kappa-gate.yml", ".github/workflows/kappa-gate-forks.yml"
RELEASE = ".github/workflows/kappa-gate-release.yml"


@pytest.fixture(scope="module", params=[False, True], ids=["single", "sharded"])
def texts(request):
    return github_files("evals/gate.yml", sharded=request.param, release=True)


@pytest.fixture(scope="module")
def workflows(texts):
    return {path: yaml.load(text, yaml.BaseLoader) for path, text in texts.items() if path != RULESET}


def steps(workflow, action):
    return [step for job in workflow["jobs"].values() for step in job["steps"] if step["uses"].startswith(action)]


def test_they_use_only_inputs_and_outputs_that_the_action_has(texts, workflows):
    for path, workflow in workflows.items():
        assert {step["with"]["config"] for step in steps(workflow, REPOSITORY)} == {"evals/gate.yml"}
        assert {name for step in steps(workflow, REPOSITORY) for name in step["with"]} <= set(ACTION["inputs"])
        assert set(re.findall(r"steps\.gate\.outputs\.([\w-]+)", texts[path])) <= set(ACTION["outputs"])


def test_the_job_that_runs_code_may_not_write_and_the_others_check_nothing_out():
    run_code = yaml.safe_load((Path(__file__).parents[2] / "run-code/action.yml").read_bytes())
    texts = github_files("evals/gate.yml", release=True, code=Installation(install="make"))
    for workflow in (yaml.load(text, yaml.BaseLoader) for path, text in texts.items() if path not in (RULESET, FORKS)):
        first, second = workflow["jobs"].values()
        plan, *later = first["steps"]
        assert set(first["permissions"].values()) == {"read"}
        assert all("steps.plan.outputs.code-commit" in step["if"] for step in later)
        assert not any("run" in step or "checkout" in step["uses"] for step in second["steps"])
        run, gate = (step for step in (*later, *second["steps"]) if step.get("uses", "").startswith(REPOSITORY))
        assert len({(step["with"]["config"], step["with"].get("mode")) for step in (plan, run, gate)}) == 1
        assert set(run["with"]) <= set(run_code["inputs"])
        assert {*plan["with"], *gate["with"]} <= set(ACTION["inputs"])


def test_the_ruleset_requires_the_status_that_the_action_sets(texts):
    [rule] = json.loads(texts[RULESET])["rules"]
    [check] = rule["parameters"]["required_status_checks"]
    assert check["context"] == ACTION["inputs"]["status-context"]["default"]


def test_the_gate_runs_for_every_pull_request_and_queued_merge(workflows):
    for path in (GATE, RELEASE):
        assert set(workflows[path]["on"]["pull_request"]) == {"types"}
        assert "merge_group" in workflows[path]["on"]
    assert workflows[FORKS]["on"]["workflow_run"]["workflows"] == [workflows[path]["name"] for path in (GATE, RELEASE)]


def test_the_required_workflow_has_no_schedule_that_could_get_it_disabled(workflows):
    scheduled = [path for path, workflow in workflows.items() if "schedule" in workflow["on"]]
    assert scheduled == [".github/workflows/kappa-gate-weekly.yml"]
    assert set(workflows[scheduled[0]]["on"]) == {"schedule"}


def test_the_workflow_that_has_the_key_for_forks_checks_nothing_out(workflows):
    used = {step["uses"].partition("@")[0] for step in steps(workflows[FORKS], "")}
    assert used == {"actions/cache/restore", REPOSITORY, "actions/upload-artifact"}


def test_replies_are_saved_after_a_failure_under_the_key_that_later_runs_restore(workflows):
    [save] = steps(workflows[GATE], "actions/cache/save")
    assert save["if"] == "always()"
    for path in (GATE, FORKS):
        [restore] = steps(workflows[path], "actions/cache/restore")
        assert restore["with"]["path"] == save["with"]["path"]
        assert save["with"]["key"].startswith(restore["with"]["restore-keys"])
