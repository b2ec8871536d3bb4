"""While the base's judge fails, a change may merge if it only adds labels, or by `policy.ratchet` if it is no worse."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from gate.calibration.checks import checks_before_any_call
from gate.calibration.report import JudgeReport, Notice, Report
from gate.calibration.rules import MEAN_DECIMALS, RuleResult
from gate.cases.dataset import CalibrationSetup
from gate.changes.base import Base
from gate.changes.labels import only_adds_labels
from gate.changes.notices import warning
from gate.changes.review import Change
from gate.llm.calls import CallOptions
from gate.runs.calibrate import calibrate, plan_calibration
from gate.runs.reruns import RuleResults, rule_results

_log = logging.getLogger(__name__)


async def ratchet_notices(
    change: Change, report: Report, means: Mapping[str, RuleResults], options: CallOptions
) -> list[Notice]:
    """Returns the notices that let a failing report merge, `ratchet_off` if only the setting stops it, or nothing.

    `means` has, by judge, the results on the mean of several runs, which count in place of this run's.
    """
    if report.verdict != "fail" or any(notice.result == "fail" for notice in report.notices):
        return []
    failing = [setup for setup in change.setups if report.judges[setup.judge.name].verdict == "fail"]
    more_labelled = [setup.judge.name for setup in failing if await _only_gains_labels(setup, change, options)]
    added = [warning("labels_added", judges=more_labelled)] if more_labelled else []
    failing = [setup for setup in failing if setup.judge.name not in more_labelled]
    if not failing:
        return added
    is_on = all(setup.requirements.policy.ratchet for setup in failing)
    if not is_on and all(change.bases[setup.judge.name].is_unchanged for setup in failing):
        return []  # No judge changed, so advice to turn the ratchet on would not help.
    for setup in failing:
        name = setup.judge.name
        base, judge = change.bases[name], report.judges[name]
        if base.is_first_config and is_on:
            continue
        if not base.setup or not _is_comparable(setup, base, judge):
            _log.info("Judge %s cannot use the ratchet: its base is missing or has other labels.", name)
            return []
        calls_left = setup.requirements.policy.max_calls - judge.calls.made if is_on else 0
        before = await _calibrate_base(base.setup, options, calls_left)
        now = rule_results(setup, judge) | means.get(name, {})
        if not before or not _is_no_worse(judge, now, before, rule_results(base.setup, before)):
            _log.info("Judge %s cannot use the ratchet: its base does not fail, or a check is worse.", name)
            return []
    names = [setup.judge.name for setup in failing]
    return [*added, warning("ratchet_passed", judges=names)] if is_on else [warning("ratchet_off", judges=names)]


async def _only_gains_labels(setup: CalibrationSetup, change: Change, options: CallOptions) -> bool:
    """Tells whether the change only adds labels to a judge that fails without them too."""
    base = change.bases[setup.judge.name]
    if not (base.setup and only_adds_labels(base, setup)):
        return False
    if any(check.result == "fail" for check in checks_before_any_call(base.setup)):
        return True
    before = await _calibrate_base(base.setup, options, setup.requirements.policy.max_calls)
    if before is None or any(check == "unreadable" for check, _ in before.failed_checks):
        return False  # An outage can make any judge seem to fail.
    return before.verdict == "fail"


async def _calibrate_base(setup: CalibrationSetup, options: CallOptions, most_calls: int) -> JudgeReport | None:
    """Calibrates the base on its own labels. Returns None if that fails, or would take more new calls than this."""
    options = replace(options, offline=options.offline or not most_calls)
    plan = plan_calibration(replace(setup, dataset=setup.dataset.only_checked()), None, options)
    if len(plan.missing()) > most_calls:
        return None
    report = await calibrate(replace(plan, is_of_a_base=True))
    return None if report.verdict == "error" else report


def _is_comparable(setup: CalibrationSetup, base: Base, judge: JudgeReport) -> bool:
    """Tells whether every label of the base is kept, and every criterion with its kind of kappa."""
    if base.setup is None or any(edit.is_checked for edit in base.edits) or judge.partial:
        return False
    if base.packages != "none" and any(metrics.base is None for metrics in judge.criteria.values()):
        return False  # Measured here, the base would have the head's packages, and so all its faults.
    return base.setup.requirements.weightings == setup.requirements.weightings


def _is_no_worse(judge: JudgeReport, now: RuleResults, base: JudgeReport, before: RuleResults) -> bool:
    failed, failed_before = judge.failed_checks, base.failed_checks
    if not failed <= failed_before:
        return False
    if not all(_has_not_fallen(now.get(key), before[key]) for key in failed_before if key in before):
        return False
    drops = {criterion: now["kappa_drop", criterion].value for criterion in judge.criteria}
    # A base that could not be compared, as when its request is refused, seems to fail every check.
    if None in drops.values() and (judge.recorded or judge.fingerprint != base.fingerprint):
        return False
    # Added easy cases can lift a worse judge, so kappa must not fall on the same cases either.
    return all((drops[criterion] or 0) <= 0 for check, criterion in failed if check == "kappa")


def _has_not_fallen(now: RuleResult | None, before: RuleResult) -> bool:
    """Tells whether a check that the base fails is no worse now. One that is no longer measured is worse."""
    if now is None or now.result == "skip":
        return False
    if now.result == "pass" or before.value is None:
        return True
    if now.value is None:
        return False
    # A mean is rounded, so an unchanged value must be compared as rounded too.
    return now.rule.meets(round(now.value, MEAN_DECIMALS), round(before.value, MEAN_DECIMALS))
