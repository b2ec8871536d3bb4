"""Calibrates the judges of a change, and gathers the results into one report."""

from collections.abc import Mapping

from gate.calibration.report import Notice, Report, worst
from gate.errors import MeasureError
from gate.judging.asking import Asking
from gate.runs.change import Change
from gate.runs.plan import check_budget, plans_for


async def calibrate(
    change: Change, asking: Asking, *, fail_fast: bool = False, reserved: Mapping[str, int] | None = None
) -> Report:
    """`reserved` holds, by judge, the calls that the caller will make afterwards, under the same budget."""
    if not change.exams:
        return Report(verdict="pass").with_notices(change.notices)
    from gate.runs.sitting import Sitting  # It loads numpy, which a change that touches no judge never needs.

    plans = plans_for(change, asking)
    try:
        for plan in plans:
            name = plan.exam.judge.name
            check_budget(name, plan.missing() + (reserved or {}).get(name, 0), plan.exam.rules.policy.max_calls)
    except MeasureError as error:
        return Report(verdict="error", error=str(error)).with_notices(change.notices)
    judges, notices = {}, list(change.notices)
    for plan in plans:
        sitting = Sitting(plan)
        judges[plan.exam.judge.name] = await sitting.run(asking, fail_fast=fail_fast)
        notices += sitting.notices()
    notices += [Notice(result="info", message=problem) for problem in asking.store.problems]
    return Report(verdict=worst(judge.verdict for judge in judges.values()), judges=judges).with_notices(notices)


def exit_status(report: Report) -> int:
    return {"pass": 0, "fail": 1, "error": MeasureError.exit_status}[report.verdict]
