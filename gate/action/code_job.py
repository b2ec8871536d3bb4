"""The job that runs a team's code, and what the deciding job requires of it. Its steps write nothing to GitHub."""

import json
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gate.action.events import CommitFinder, TargetCommit, checks_out_commit, default_branch, trigger_of
from gate.action.inputs import Inputs, Runner
from gate.action.runner import Log, set_outputs
from gate.action.trees import Trees, change_in, code_part, is_code, open_trees, release_in
from gate.calibration.report import Report
from gate.changes.review import Change
from gate.config.judge import Judge
from gate.errors import GateError, InputError, MeasureError
from gate.github.client import Client
from gate.judges.code.stored import StoredResults
from gate.llm.calls import CallOptions
from gate.runs.calibrate import plan_calibration
from gate.runs.check import check
from gate.text import quoted

# Every step has some of these. Python's image sets the last.
_OF_THE_RUNNER = ("ACTIONS_", "GITHUB_", "INPUT_GITHUB", "GPG_KEY")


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
        if work := find_code_work(client, inputs, runner, environ):
            commit = work.commit
        log.say(f"A code judge must run at {commit}." if commit else "No code judge is to run here.")
    except InputError as error:
        log.say(f"No code is run, and the next job reports this error: {error}")
    except GateError as error:
        log.say(f"Error: {error}")
        return error.exit_status
    set_outputs({"verdict": "skipped", "code-commit": commit}, environ)
    return 0


def find_code_work(
    client: Client, inputs: Inputs, runner: Runner, environ: Mapping[str, str], *, run_code: bool = False
) -> CodeWork | None:
    """Returns the work, or None where no code judge is measured or the code is a fork's."""
    trigger = trigger_of(runner.event)
    # The events that give a key to a run for a fork never count, whoever approves them.
    if not (checks_out_commit(runner.event) and isinstance(trigger, TargetCommit)):
        return None
    if not (trigger.may_spend or trigger.by_dependabot):
        return None
    if inputs.mistakes:
        raise GateError(" ".join(inputs.mistakes))  # The next job has other inputs, and cannot report it.
    target = CommitFinder(client, default_branch(runner.event), release=inputs.release).find(trigger)
    if not isinstance(target, TargetCommit):
        return None
    trees = open_trees(client, target, inputs, runner, run_code=run_code)
    lacks_key = trigger.by_dependabot and not _has_key(environ)
    if inputs.release:
        return None if lacks_key else _release_work(target, trees, inputs)
    change = code_part(change_in(trees, inputs.config))
    # The step that plans may lack a key that the step which runs the code has. So only that one can refuse.
    upgraded = [setup.judge for setup in change.setups if setup.judge.name in change.upgraded]
    if lacks_key and not upgraded:
        return None
    if lacks_key and run_code:
        raise _needs_own_branch(upgraded[0])
    return CodeWork(target.commit, trees, partial(check, change)) if change.setups else None


def has_run_code(code_job: str) -> bool:
    """Tells whether the first job found code to run. It is for a `code_job` that `require_first_job` has accepted."""
    return bool(code_job and (json.loads(code_job).get("outputs") or {}).get("commit"))


def _release_work(target: TargetCommit, trees: Trees, inputs: Inputs) -> CodeWork | None:
    from gate.runs.release import decide_release  # A check should not wait for this import.

    release = release_in(trees, inputs.config)
    if not code_part(release.change).setups:
        return None
    return CodeWork(target.commit, trees, partial(decide_release, release))


def _has_key(environ: Mapping[str, str]) -> bool:
    """Tells whether the step has the `api-key` input, or a variable such as `ANTHROPIC_API_KEY` or `HF_TOKEN`."""
    given = [name for name, value in environ.items() if value.strip() and not name.startswith(_OF_THE_RUNNER)]
    return any(name.upper().endswith(("KEY", "TOKEN")) for name in given)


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
        stored = StoredResults(setup.judge, options.store)
        if any(stored.failure(key) is None for key in missing):
            raise _needs_own_branch(setup.judge)


def _needs_own_branch(judge: Judge) -> InputError:
    return InputError(
        f"The code judge {quoted(judge.name)} must be run, and this pull request gets no key. For a fork, review the "
        "change, push it to a branch of this repository, and open a pull request from there. For Dependabot, add the "
        "key as a Dependabot secret of the same name and re-run all jobs, or push a commit to its branch.",
        code="needs_own_branch",
    )
