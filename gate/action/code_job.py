"""The job that runs a team's code, and what the deciding job requires of it. Its steps write nothing to GitHub."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from gate.action.events import CommitFinder, TargetCommit, checks_out_commit, default_branch, trigger_of
from gate.action.inputs import Inputs, Runner, read_inputs, read_runner
from gate.action.runner import Log, debug_logging, set_outputs
from gate.action.trees import Trees, change_in, code_part, is_code, open_trees, project_in, target_project
from gate.calibration.report import Report
from gate.changes.review import Change
from gate.errors import GateError, InputError, MeasureError
from gate.github.client import Client
from gate.judges.code.source import exception_key
from gate.llm.calls import CallOptions
from gate.runs.calibrate import plan_calibration
from gate.runs.check import check, run_job
from gate.text import quoted


@dataclass(frozen=True)
class CodeWork:
    """The measurements that need a team's code. `run` makes the calls that the deciding job will look for."""

    commit: str
    trees: Trees
    run: Callable[[CallOptions], Report]


def plan(environ: Mapping[str, str], sleep: Callable[[float], None] = time.sleep) -> int:
    """The step with `plan: true`. It names the commit whose code must run, so that other runs install nothing."""
    log, inputs, commit = Log(environ), read_inputs(environ), ""
    try:
        with debug_logging(log, environ), code_work(inputs, read_runner(environ), sleep) as work:
            commit = work.commit if work else ""
        log.say(f"A code judge must run at {commit}." if commit else "No code judge is to run here.")
    except InputError as error:
        log.say(f"No code is run, and the next job reports this error: {error}")
    except GateError as error:
        log.say(f"Error: {error}")
        return error.exit_status
    set_outputs({"verdict": "skipped", "code-commit": commit}, environ)
    return 0


@contextmanager
def code_work(
    inputs: Inputs, runner: Runner, sleep: Callable[[float], None], *, run_code: bool = False
) -> Iterator[CodeWork | None]:
    """None where no code judge is measured, or where the code is that of a fork or Dependabot."""
    with closing(Client(runner.api_url, runner.event.repository, inputs.token, sleep)) as client:
        target = _own_target(client, inputs, runner)
        trees = target and open_trees(client, target, inputs, runner, run_code=run_code)
        run = trees and (_release if inputs.release else _check)(trees, inputs.config)
        yield CodeWork(target.commit, trees, run) if target and trees and run else None


def _own_target(client: Client, inputs: Inputs, runner: Runner) -> TargetCommit | None:
    """The events that give a key to a run for a fork never count, whoever approves them."""
    trigger = trigger_of(runner.event)
    if not (checks_out_commit(runner.event) and isinstance(trigger, TargetCommit) and trigger.may_spend):
        return None
    if inputs.mistakes:
        raise GateError(" ".join(inputs.mistakes))  # The next job has other inputs, and cannot report it.
    target = CommitFinder(client, default_branch(runner.event), release=inputs.release).find(trigger)
    return target if isinstance(target, TargetCommit) else None


def _check(trees: Trees, config: str) -> Callable[[CallOptions], Report] | None:
    change = code_part(change_in(trees, config))
    if not change.setups:
        return None
    return lambda options: run_job(check(change, options), options)


def _release(trees: Trees, config: str) -> Callable[[CallOptions], Report] | None:
    from gate.runs.release import decide_release  # It loads numpy.

    project = project_in(trees, config)
    base = target_project(trees, config, project)
    named = {threshold.judge for each in (project, base) if each for threshold in each.config.release}
    if not any(is_code(project.judge(name)) for name in project.config.judges if name in named):
        return None
    return lambda options: run_job(decide_release(project, options, base=base), options)


def require_first_job(code_job: str) -> None:
    """`code_job` is the first job's entry in `needs`, as JSON. Stored results never stand in for that job."""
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
    """For a run that has no first job. Where only labels or `reply` change, the default branch's results suffice."""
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
