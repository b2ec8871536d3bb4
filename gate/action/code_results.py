"""What the deciding job knows of a code judge's results, which it may read but never make."""

import json
from dataclasses import replace

from gate.action.projects import is_code
from gate.changes.review import Change
from gate.errors import InputError, MeasureError
from gate.judges.code.source import exception_key
from gate.llm.calls import CallOptions
from gate.runs.call_plan import Plan
from gate.text import quoted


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
    for setup in (each for each in change.setups if is_code(each.judge)):
        if _lacks_results(Plan(setup, None, replace(options, offline=True)), options):
            raise InputError(
                f"A maintainer must run the code judge {quoted(setup.judge.name)} from a branch. Code from a fork or "
                "from Dependabot never gets the key, and `/calibrate` runs no code. Review the change, push it to a "
                "branch of this repository, and open a pull request from there. If it is on such a branch already, "
                "push a commit to it yourself.",
                code="needs_own_branch",
            )


def _lacks_results(plan: Plan, options: CallOptions) -> bool:
    return any(options.store.get(exception_key(key)) is None for batch in plan.batches() for key in batch.missing)
