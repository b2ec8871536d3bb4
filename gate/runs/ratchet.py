"""`policy.ratchet`: while the base's judge fails, a change that makes nothing worse may merge."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from gate.calibration.report import JudgeReport, Notice, Report
from gate.calibration.rules import RuleResult
from gate.cases.dataset import CalibrationSetup
from gate.changes.base import Base
from gate.changes.notices import warning
from gate.changes.review import Change
from gate.llm.calls import CallOptions
from gate.runs.base_run import calibrate_base
from gate.runs.reruns import RuleResults, rule_results

_log = logging.getLogger(__name__)


async def ratchet_notice(
    change: Change, report: Report, results: Mapping[str, RuleResults], options: CallOptions
) -> Notice | None:
    """`ratchet_passed` where the failing report may merge, and `ratchet_off` where only the setting stops it."""
    if report.verdict != "fail" or any(notice.result == "fail" for notice in report.notices):
        return None
    failing = [setup for setup in change.setups if report.judges[setup.judge.name].verdict == "fail"]
    is_on = all(setup.requirements.policy.ratchet for setup in failing)
    # The target's judge may be better than the merge base's.
    behind = [notice.details["judge"] for notice in report.notices if notice.code == "behind_judge_change"]
    for setup in failing:
        name = setup.judge.name
        base, judge = change.bases[name], report.judges[name]
        if base.is_first_config and is_on:
            continue
        if name in behind or not _is_comparable(setup, base, judge) or not base.setup:
            _log.info("Judge %s cannot use the ratchet: its base is missing, out of date or has other labels.", name)
            return None
        calls_left = setup.requirements.policy.max_calls - judge.calls.made
        before = await calibrate_base(base.setup, options, most_calls=calls_left if is_on else 0)
        if not before or not _is_no_worse(judge, results[name], before, rule_results(base.setup, before)):
            _log.info("Judge %s cannot use the ratchet: its base does not fail, or a check is worse.", name)
            return None
    return warning("ratchet_passed" if is_on else "ratchet_off", judges=[setup.judge.name for setup in failing])


def _is_comparable(setup: CalibrationSetup, base: Base, judge: JudgeReport) -> bool:
    """Every label of the base is kept, and so is every criterion with its kind of kappa."""
    if base.setup is None or base.edits or judge.partial:
        return False
    return base.setup.requirements.weightings == setup.requirements.weightings


def _is_no_worse(judge: JudgeReport, now: RuleResults, base: JudgeReport, before: RuleResults) -> bool:
    failed, failed_before = (
        {(check.name, check.criterion) for check in each.checks if check.result == "fail"} for each in (judge, base)
    )
    if not failed <= failed_before:
        return False
    if not all(_has_not_fallen(now.get(key), before[key]) for key in failed_before if key in before):
        return False
    drops = {criterion: now["kappa_drop", criterion].value for criterion in judge.criteria}
    # A base that could not be compared, as in an outage, seems to fail every check.
    if None in drops.values() and (judge.recorded or judge.fingerprint != base.fingerprint):
        return False
    # Added easy cases can lift a worse judge, so kappa must not fall on the same cases either.
    return all((drops[criterion] or 0) <= 0 for check, criterion in failed if check == "kappa")


def _has_not_fallen(now: RuleResult | None, before: RuleResult) -> bool:
    """A failing check that is no longer measured counts as worse. One that was undefined cannot get worse."""
    if now is None or now.result == "skip":
        return False
    if now.result == "pass" or now.value is None or before.value is None:
        return now.result == "pass" or before.value is None
    # A mean is rounded, so an unchanged value must be compared as rounded too.
    return replace(now, value=round(now.value, 10)).is_no_worse_than(replace(before, value=round(before.value, 10)))
