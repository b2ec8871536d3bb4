"""The words that every medium shares: the verdict in a line, its errors, and what the run cost."""

from collections.abc import Iterator

from gate.calibration.numbers import format_number
from gate.calibration.report import Check, JudgeReport, Report
from gate.text import counted, listed, quoted

KAPPA_MEANING = (
    "κ (Cohen's kappa) is agreement beyond chance: 1 is perfect, 0 is guessing. Its 95% interval is in brackets."
)
PARTIAL = "The figures are partial: the run stopped as soon as the judge could no longer pass."


def headline(report: Report) -> str:
    """The verdict and its reason, in one plain line."""
    if report.verdict == "error":
        return "Could not measure: " + next(errors(report), "the run did not finish.").strip().partition("\n")[0]
    if report.verdict == "fail":
        reasons = list(_failures(report))
        more = f" (And {counted(len(reasons) - 1, 'more failure')}.)" if len(reasons) > 1 else ""
        opening = "Release held" if report.release else "Still unmeasured" if passed_by_ratchet(report) else "Failed"
        return f"{opening}: {reasons[0] if reasons else 'see below.'}{more}"
    if report.release:
        met = counted(len(report.release), "threshold")
        return f"Release cleared: {met} met, by measured judges{_caveat(report)}.{_recorded_note(report)}"
    if not report.judges:
        warned = any(notice.result == "warn" for notice in report.notices)
        return "Passed: no judge needed calibrating" + (", but the gate itself changes." if warned else ".")
    return f"Passed: {_agreement(report)}{_caveat(report)}.{_recorded_note(report)}"


def rest_of_error(report: Report) -> str:
    """What the headline leaves out of an error of several lines, such as a traceback."""
    return next(errors(report), "").strip().partition("\n")[2]


def unmeasured(report: Report) -> str:
    """What a failure means for the judge's scores. The ratchet's own notice says it too."""
    failed = [name for name, judge in report.judges.items() if judge.verdict == "fail"]
    if not failed or passed_by_ratchet(report):
        return ""
    return f"Scores from {listed(failed, 5)} are now unmeasured. Do not rely on them until every check passes."


def passed_by_ratchet(report: Report) -> bool:
    """Whether the judge still fails, but `policy.ratchet` lets the change through."""
    return report.verdict == "fail" and any(notice.code == "ratchet_passed" for notice in report.notices)


def errors(report: Report) -> Iterator[str]:
    if report.error:
        yield report.error
    for name, judge in report.judges.items():
        if judge.error:
            yield f"{quoted(name)}: {judge.error}" if len(report.judges) > 1 else judge.error
    yield from (threshold.message for threshold in report.release if threshold.result == "error")


def spending(judge: JudgeReport) -> str:
    if judge.recorded:
        return "Recorded verdicts" + (f" of {quoted(judge.model)}" if judge.model else "") + "; no call made."
    others = [name for name in judge.reported_models if name != judge.model]
    parts = [
        (f"Model {quoted(judge.model)}" if judge.model else "Model not declared")
        + (f", reported as {listed(others, 3)}" if others else ""),
        f"{counted(judge.calls.made, 'call')} made and {judge.calls.reused:,} reused",
    ]
    if judge.tokens.input or judge.tokens.output:
        parts.append(f"{judge.tokens.input:,} input and {judge.tokens.output:,} output tokens")
    if judge.cost is not None:
        parts.append(f"{judge.cost:,.{2 if judge.cost >= 0.1 or not judge.cost else 4}f} USD")
    return "; ".join(parts) + "."


def causes_first(judge: JudgeReport) -> list[Check]:
    """Unreadable replies pull kappa down, so they are named before it."""
    return sorted(judge.checks, key=lambda check: {"cases": 0, "unreadable": 1}.get(check.name, 2))


def located(report: Report, name: str, check: Check) -> str:
    """A check's message, which says whose it is where there are several judges or criteria."""
    several_judges, several_criteria = len(report.judges) > 1, len(report.judges[name].criteria) > 1
    place = " on ".join([quoted(name)] * several_judges + [quoted(check.criterion)] * several_criteria)
    return f"For {place}, {_lower(check.message)}" if place else check.message


def _lower(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def _failures(report: Report) -> Iterator[str]:
    for name, judge in report.judges.items():
        yield from (_lower(located(report, name, check)) for check in causes_first(judge) if check.result == "fail")
    yield from (threshold.message for threshold in report.release if threshold.result == "fail")
    yield from (_lower(notice.message) for notice in report.notices if notice.result == "fail")


def _agreement(report: Report) -> str:
    metrics = [each for judge in report.judges.values() for each in judge.criteria.values()]
    lowest = min(metrics, key=lambda each: each.gated_kappa or 0, default=None)
    who = "the judge agrees" if len(report.judges) == 1 else f"all {len(report.judges)} judges agree"
    if lowest is None:
        return f"{who} with the labels"
    kappa = format_number(lowest.gated_kappa, lowest.min_kappa)
    return f"{who} with the labels, at κ {kappa}" + (" on the weakest criterion" if len(metrics) > 1 else "")


def _recorded_note(report: Report) -> str:
    recorded = [name for name, judge in report.judges.items() if judge.recorded]
    return f" The gate did not run {listed(recorded, 3)}: the verdicts were recorded." if recorded else ""


def _caveat(report: Report) -> str:
    changes = [each.base for judge in report.judges.values() for each in judge.criteria.values() if each.base]
    if any(base.is_clearly_worse for base in changes):
        return ", but this change made it worse"
    checks = (check for judge in report.judges.values() for check in judge.checks)
    if any(check.name == "kappa_drop" and check.result == "warn" for check in checks):
        return ", but it was not compared with the base"
    if any(notice.result == "warn" for notice in report.notices):
        return ", but the change needs a look"
    if any(base.change_interval and base.change_interval[0] > 0 for base in changes):
        return ", and this change made it better"
    return ""
