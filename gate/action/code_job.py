"""The job that runs a team's code, and what the deciding job requires of it. Its steps write nothing to GitHub."""

import json
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gate.action.events import CommitFinder, TargetCommit, checks_out_commit, default_branch, trigger_of
from gate.action.inputs import Inputs, Runner
from gate.action.runner import Log, set_outputs
from gate.action.trees import Trees, change_in, code_part, is_code, open_trees, release_projects
from gate.calibration.report import Report
from gate.changes.review import Change
from gate.errors import GateError, InputError, MeasureError
from gate.github.client import Client
from gate.judges.code.source import exception_key
from gate.llm.calls import CallOptions
from gate.runs.calibrate import plan_calibration
from gate.runs.check import check
from gate.text import quoted


@dataclass(frozen=True)
class CodeWork:
    """The measurements that need a team's code. `job` makes the calls that the deciding job will look for."""

    commit: str
    trees: Trees
    job: Callable[[CallOptions], Coroutine[Any, Any, Report]]


def plan(environ: Mapping[str, str], inputs: Inputs, runner: Runner, client: Client, log: Log) -> int:
    """Runs the step with `plan: true`, which names the commit whose code must run. Other runs then install nothing."""
    commit = ""
    try:
        if work := find_code_work(client, inputs, runner):
            commit = work.commit
        log.say(f"A code judge must run at {commit}." if commit else "No code judge is to run here.")
    except InputError as error:
        log.say(f"No code is run, and the next job reports this error: {error}")
    except GateError as error:
        log.say(f"Error: {error}")
        return error.exit_status
    set_outputs({"verdict": "skipped", "code-commit": commit}, environ)
    return 0


def find_code_work(client: Client, inputs: Inputs, runner: Runner, *, run_code: bool = False) -> CodeWork | None:
    """Returns the work, or None where no code judge is measured or the code is that of a fork or Dependabot."""
    trigger = trigger_of(runner.event)
    # The events that give a key to a run for a fork never count, whoever approves them.
    if not (checks_out_commit(runner.event) and isinstance(trigger, TargetCommit) and trigger.may_spend):
        return None
    if inputs.mistakes:
        raise GateError(" ".join(inputs.mistakes))  # The next job has other inputs, and cannot report it.
    target = CommitFinder(client, default_branch(runner.event), release=inputs.release).find(trigger)
    if not isinstance(target, TargetCommit):
        return None
    trees = open_trees(client, target, inputs, runner, run_code=run_code)
    if not inputs.release:
        change = code_part(change_in(trees, inputs.config))
        return CodeWork(target.commit, trees, partial(check, change)) if change.setups else None
    from gate.runs.release import decide_release  # It loads numpy.

    project, base = release_projects(trees, inputs.config)
    named = {threshold.judge for each in (project, base) if each for threshold in each.config.release}
    if not any(is_code(project.judge(name)) for name in project.config.judges if name in named):
        return None
    return CodeWork(target.commit, trees, partial(decide_release, project, base=base))


def require_first_job(code_job: str) -> None:
    """Raises unless the first job succeeded, whatever is stored. `code_job` is its entry in `needs`, as JSON."""
    try:
        job = json.loads(code_job)
        result, error = job["result"], (job.get("outputs") or {}).get("error")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(
            "The `code-job` input must be `${{ toJSON(needs.JOB) }}`, for a job that this one lists under `needs`."
        ) from None
    if result == "success":
        return
    if error:
        raise MeasureError(f"The job that runs the code failed. {error}", code="code_job_failed")
    ending = {"cancelled": "was cancelled", "skipped": "was skipped"}.get(result, "failed")
    raise MeasureError(
        f"The job that runs the code {ending}. See its log, then re-run all jobs.", code="code_job_failed"
    )


def require_stored_results(change: Change, options: CallOptions) -> None:
    """Refuses a code judge whose results are not stored, in a run that has no first job.

    Where only labels or `reply` change, the default branch's results suffice.
    """
    for setup in change.setups:
        if not is_code(setup.judge):
            continue
        missing = plan_calibration(setup, None, replace(options, offline=True)).missing()
        if any(options.store.get(exception_key(key)) is None for key in missing):
            raise InputError(
                f"A maintainer must run the code judge {quoted(setup.judge.name)} from a branch. Code from a fork or "
                "from Dependabot never gets the key, and `/calibrate` runs no code. Review the change, push it to a "
                "branch of this repository, and open a pull request from there. If it is on such a branch already, "
                "push a commit to it yourself.",
                code="needs_own_branch",
            )
