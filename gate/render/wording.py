"""Puts a report's results into words."""

from collections.abc import Iterator

from gate.calibration.checks import worded_check
from gate.calibration.findings import findings
from gate.calibration.report import Check, JudgeReport, Report
from gate.text import listed, quoted

_FIRST_STEPS = {
    "reversed": "Check whether the labels or the judge's scale are reversed.",
    "suggestion": "Start with the suggested `adjust`, which needs no new call.",
}


def with_wording(report: Report) -> Report:
    """The report as users get it, from the command, the Action and the Python API."""
    return report.model_copy(update={"judges": {name: _worded_judge(judge) for name, judge in report.judges.items()}})


def _worded_judge(judge: JudgeReport) -> JudgeReport:
    checks = [_with_first_step(worded_check(check, recorded=judge.recorded), judge) for check in judge.checks]
    # Where the change is what made kappa fail, that check already says to undo it.
    advised = {check.criterion for check in checks if check.details.get("cause") == "change"}
    checks = [
        check.model_copy(update={"advice": ""}) if check.name == "kappa_drop" and check.criterion in advised else check
        for check in checks
    ]
    return judge.model_copy(update={"checks": tuple(checks), "findings": judge.findings or tuple(_findings(judge))})


def _with_first_step(check: Check, judge: JudgeReport) -> Check:
    """Where a few lines of config may fix kappa, reading the disagreements is not the first thing to do."""
    if (check.name, check.result) != ("kappa", "fail") or "cause" in check.details:
        return check
    metrics = judge.criteria.get(check.criterion)
    advice = _FIRST_STEPS.get(metrics.remedies[0].code) if metrics and metrics.remedies else None
    return check.model_copy(update={"advice": advice}) if advice else check


def _findings(judge: JudgeReport) -> Iterator[str]:
    if judge.unproven_models:
        yield f"Too few replies are from {listed(judge.unproven_models, 3)} to measure it. Run again with `--fresh`."
    too_few = {check.criterion for check in judge.checks if check.name == "cases" and check.result == "fail"}
    for name, metrics in () if judge.partial else judge.criteria.items():
        prefix = f"{quoted(name)}: " if len(judge.criteria) > 1 else ""
        yield from (prefix + text for text in findings(metrics, enough_cases=name not in too_few))
