"""What to do about a report: the steps in order, and what else there is to try or to know."""

from collections.abc import Iterator
from typing import NamedTuple

from gate.calibration.advice import WordedRemedy, remedies
from gate.calibration.report import Check, Decision, JudgeReport, Report, Result
from gate.render import summary
from gate.text import listed

# These warn of how a judge is set up, alike on every run, so they are no step.
_SETUP_WARNINGS = ("recorded", "self_judging", "rubric", "quotes", "recall")


class Step(NamedTuple):
    """One thing to do. `config` has any lines to paste."""

    result: Result | Decision
    text: str
    config: str = ""


def next_steps(report: Report) -> list[Step]:
    """The most urgent first. Where the run did not pass, the first step answers the headline."""
    steps = []
    if report.verdict == "error":
        steps.append(Step("error", "Fix the cause and run the check again. This is neither a pass nor a fail."))
    steps += [Step("error", error) for error in list(summary.errors(report))[1:]]
    steps += _check_steps(report, "fail")
    steps += [Step("fail", threshold.message) for threshold in report.release if threshold.result == "fail"]
    for result in ("fail", "warn"):
        steps += [Step(notice.result, notice.message) for notice in report.notices if notice.result == result]
    return [*steps, *_check_steps(report, "warn")]


def other_remedies(name: str, judge: JudgeReport) -> list[WordedRemedy]:
    """The remedies that are not already a step."""
    told = {check.criterion for check in judge.checks if _best_remedy(name, judge, check)}
    criteria = {
        criterion: metrics.model_copy(update={"remedies": metrics.remedies[1:]}) if criterion in told else metrics
        for criterion, metrics in judge.criteria.items()
    }
    return remedies(name, judge.model_copy(update={"criteria": criteria}))


def findings(judge: JudgeReport) -> list[str]:
    """What the figures say."""
    return [*(check.message for check in judge.checks if _explains_a_failure(judge, check)), *judge.findings]


def setup_warnings(judge: JudgeReport) -> list[str]:
    warned = (check for check in judge.checks if _is_setup(check) and is_worth_saying(check))
    return list(dict.fromkeys(f"{check.message} {check.advice}".strip() for check in warned))


def is_worth_saying(check: Check) -> bool:
    """Most judges need no rubric, and a warning that cannot be cleared teaches people to ignore the others."""
    return check.code != "no_rubric"


def _check_steps(report: Report, result: Result) -> Iterator[Step]:
    """Criteria with the same advice share a step."""
    is_headline = report.verdict == result
    for name, judge in report.judges.items():
        groups: dict[tuple[str, WordedRemedy], list[Check]] = {}
        for check in summary.causes_first(judge):
            if check.result == result and not _is_setup(check) and not _explains_a_failure(judge, check):
                advice = _best_remedy(name, judge, check) or WordedRemedy(check.advice)
                groups.setdefault((check.name, advice), []).append(check)
        for (_, advice), (first, *others) in groups.items():
            likewise = f" The same goes for {listed((check.criterion for check in others), 5)}." if others else ""
            problem = f"{summary.located(report, name, first)}{likewise} "
            # The headline has just named the first failure.
            text = advice.text if is_headline and advice.text and not others else problem + advice.text
            yield Step(result, text.strip(), advice.config)
            is_headline = False


def _best_remedy(name: str, judge: JudgeReport, check: Check) -> WordedRemedy | None:
    """Where kappa is low for no other known cause, a remedy from the figures says more than the check's advice."""
    if check.name != "kappa" or check.code not in ("too_low", "interval_too_low") or "cause" in check.details:
        return None
    metrics = judge.criteria.get(check.criterion)
    if not metrics or not metrics.remedies or metrics.remedies[0].code == "search":
        return None
    return next(iter(remedies(name, judge.model_copy(update={"criteria": {check.criterion: metrics}}))), None)


def _is_setup(check: Check) -> bool:
    return check.result == "warn" and check.name in _SETUP_WARNINGS


def _explains_a_failure(judge: JudgeReport, check: Check) -> bool:
    """Whether this is the fall in kappa that made the kappa check fail, and so needs no step of its own."""
    return (check.name, check.result) == ("kappa_drop", "warn") and any(
        other.criterion == check.criterion and other.details.get("cause") == "change" for other in judge.checks
    )
