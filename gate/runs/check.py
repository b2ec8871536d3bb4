"""A whole check, from a change to its verdict. The command, the Action and the Python API all run `check`."""

import asyncio
import importlib
from collections.abc import Collection, Coroutine, Sequence
from typing import Any

from gate.calibration.report import JudgeReport, Notice, Report, new_report, worst
from gate.changes.review import Change
from gate.changes.stale_branch import without_stale_branch
from gate.config.code_judge import CodeMethod
from gate.errors import GateError, MeasureError
from gate.interrupt import run_interruptibly
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.runs.calibrate import Plan, calibrate, calibration_notices, plan_calibration
from gate.runs.controls import OFFLINE_NOTE
from gate.runs.ratchet import ratchet_notices
from gate.runs.reruns import EarlierRuns, RuleResults, add_to_earlier_runs, needs_new_replies, withhold_pass

_NEEDED_AFTER_THE_CALLS = ("numpy", "numpy.ma", "numpy.random", "gate.calibration.judge_report")
_FIRST_REQUESTS_SECONDS = 0.08


async def check(
    change: Change, options: CallOptions, *, fail_fast: bool = False, earlier_runs: EarlierRuns | None = None
) -> Report:
    """Calibrates the judges of a change. The report's `exit_status` says whether it may merge.

    `changes/review.py` has already chosen the judges, found their bases and set the limits that they are held to.
    """
    # 1. List each judge's asks, and refuse before the first call if one would go over its budget.
    plans = plans_for(change, options)
    try:
        for plan in plans:
            plan.check_budget()
    except MeasureError as error:
        return new_report("error", error=str(error)).with_notices(change.notices)
    # Step 3 needs to know which judges had no stored replies, so look before step 2 stores any.
    asked_anew = {plan.name for plan in plans if earlier_runs and needs_new_replies(plan.setup, options)}
    if change.bases and any(setup.requirements.policy.ratchet for setup in change.setups):
        fail_fast = False  # The ratchet needs every metric of a failing judge.

    # 2. Ask each judge and its base, compute the metrics, and hold them to the limits.
    report = await calibrate_all(plans, change.notices, options, fail_fast=fail_fast)
    if not change.bases:  # Steps 3 and 4 need a base to compare with.
        return report
    # A judge that was only observed, and is as it was, has not changed. It need not pass, then.
    observed = [plan for plan in plans if plan.name in change.only_observed]
    unchanged = {plan.name for plan in observed if _is_as_before(plan, report.judges[plan.name])}
    change, report = change.without(unchanged), _without(report, unchanged)

    # 3. Record this run with the pull request's earlier ones. If there are any, hold their mean to the limits instead.
    on_means: dict[str, RuleResults] = {}
    if earlier_runs:
        try:
            report, on_means = add_to_earlier_runs(report, change, earlier_runs, asked_anew)
        except GateError as error:
            return withhold_pass(report, str(error))

    # 4. A judge whose base fails too may merge, if it only gains labels or is no worse. A notice makes the status 0.
    return report.with_notices(await ratchet_notices(change, report, on_means, options))


def _is_as_before(plan: Plan, judge: JudgeReport) -> bool:
    """Tells whether the judge gives the base's verdicts or, if the base misses `min_kappa` too, has not fallen."""
    if judge.error or judge.partial or any(metrics.base is None for metrics in judge.criteria.values()):
        return False
    least = plan.setup.requirements.policy.min_kappa
    if any(metrics.base and (metrics.base.kappa or 0) < least for metrics in judge.criteria.values()):
        return all(check != "kappa_drop" for check, _ in judge.failed_checks)
    head, base = plan.asks["head"].results(), plan.asks["base"].results()
    for name in judge.criteria:
        now = head.verdicts(name)
        if any(now[case].mark != verdict.mark for case, verdict in base.verdicts(name).items()):
            return False
    return True


def _without(report: Report, unchanged: Collection[str]) -> Report:
    judges = {name: judge for name, judge in report.judges.items() if name not in unchanged}
    rest = new_report(worst(judge.verdict for judge in judges.values()), judges=judges)
    return rest.with_notices(without_stale_branch(report.notices, unchanged))


def plans_for(change: Change, options: CallOptions) -> list[Plan]:
    return [plan_calibration(setup, change.bases.get(setup.judge.name), options) for setup in change.setups]


async def calibrate_all(
    plans: Sequence[Plan], notices: Sequence[Notice], options: CallOptions, *, fail_fast: bool = False
) -> Report:
    """Calibrates each plan's judge, and returns one report with these notices and the calibrations' own."""
    judges, notices = {}, list(notices)
    for plan in plans:
        judges[plan.name] = await calibrate(plan, fail_fast=fail_fast)
        notices += calibration_notices(plan)
    notices += store_notices(options.store)
    if options.offline and any(isinstance(plan.setup.judge.method, CodeMethod) for plan in plans):
        notices.append(Notice(result="info", code="controls_skipped", message=OFFLINE_NOTE))
    return new_report(worst(judge.verdict for judge in judges.values()), judges=judges).with_notices(notices)


def store_notices(store: Store) -> list[Notice]:
    """Returns a notice for each problem with the stored replies. Those cost calls, and never change a verdict."""
    return [
        Notice(result="info", code="store_problem", message=problem, details={"error": problem})
        for problem in store.problems
    ]


def run_job(job: Coroutine[Any, Any, Report], options: CallOptions, preload: Sequence[str] = ()) -> Report:
    """Runs a check or a release to its end or to a signal, and then prunes the store.

    `preload` names modules that the caller needs afterwards. They are imported while the first calls are open.
    """

    async def import_meanwhile() -> None:  # It starts only once the job waits for something.
        await asyncio.sleep(_FIRST_REQUESTS_SECONDS)
        for name in (*_NEEDED_AFTER_THE_CALLS, *preload):
            importlib.import_module(name)
            await asyncio.sleep(0)

    async def run() -> Report:
        importing = asyncio.create_task(import_meanwhile())
        try:
            return await job
        finally:
            importing.cancel()

    report = run_interruptibly(run())
    if any(judge.calls.made for judge in report.judges.values()):
        options.store.prune()
    return report
