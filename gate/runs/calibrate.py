"""Calibrates the judges of a change, and gathers the results into one report."""

from collections.abc import Mapping

from gate.calibration.report import Notice, Report, new_report, worst
from gate.changes.review import Change
from gate.errors import MeasureError
from gate.llm.calls import CallOptions
from gate.runs.base_run import own_labels_notices
from gate.runs.calibration_run import CalibrationRun
from gate.runs.call_plan import check_budget, plans_for


async def calibrate(
    change: Change, options: CallOptions, *, fail_fast: bool = False, reserved: Mapping[str, int] | None = None
) -> Report:
    """`reserved` holds, by judge, the calls that the caller will make afterwards, under the same budget."""
    if not change.setups:
        return new_report("pass").with_notices(change.notices)
    plans = plans_for(change, options)
    try:
        for plan in plans:
            name = plan.setup.judge.name
            check_budget(name, plan.missing() + (reserved or {}).get(name, 0), plan.setup.requirements.policy.max_calls)
    except MeasureError as error:
        return new_report("error", error=str(error)).with_notices(change.notices)
    judges, notices = {}, list(change.notices)
    for plan in plans:
        name, run = plan.setup.judge.name, CalibrationRun(plan)
        judges[name] = await run.run(options, fail_fast=fail_fast)
        notices += run.notices()
        notices += await own_labels_notices(name, change.bases.get(name), options)
    notices += [
        Notice(result="info", code="store_problem", details={"error": problem}) for problem in options.store.problems
    ]
    return new_report(worst(judge.verdict for judge in judges.values()), judges=judges).with_notices(notices)


def exit_status(report: Report) -> int:
    return {"pass": 0, "fail": 1, "error": MeasureError.exit_status}[report.verdict]
