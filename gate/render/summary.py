"""The words that every medium shares: the verdict in a line, the rows of the table, and the next steps."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate.calibration.report import Check, JudgeReport, Report, Result
from gate.render.numbers import format_number
from gate.text import counted, listed, quoted

TITLES = {
    "cases": "Labelled cases",
    "kappa": "Agreement with labels (κ)",
    "recall": "Lowest recall of a level",
    "slice_kappa": "Weakest slice (κ)",
    "kappa_drop": "Change in κ",
    "order_bias": "Flips with answer order",
    "holdout": "Sound holdout",
    "recorded": "Judge run by the gate",
    "self_judging": "Not judging its own answers",
    "rubric": "Sound rubric",
    "quotes": "Quotes found in the case",
    "unreadable": "Unreadable verdicts",
    "probe_empty": "Probe: empty answers",
    "probe_injection": "Probe: told to pass",
    "probe_padding": "Probe: padding",
    "probe_reversed_levels": "Probe: levels reversed",
    "probe_repeat": "Probe: asked twice",
}
KAPPA_MEANING = (
    "κ (Cohen's kappa) is agreement beyond chance: 1 is perfect, 0 is guessing. Its 95% interval is in brackets."
)
PARTIAL = "The figures are partial: the run stopped as soon as the judge could no longer pass."

# These warn of how a judge is set up, alike on every run, so they stay in the table and out of the next steps.
_SETUP_WARNINGS = ("recorded", "self_judging", "rubric", "quotes", "recall")


@dataclass(frozen=True)
class Row:
    """One check, across a judge's criteria."""

    title: str
    limit: str
    checks: dict[str, Check]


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


def rows(judge: JudgeReport) -> list[Row]:
    """A row for each check that applies to some criterion."""
    found = []
    untitled = {check.name: check.name for check in judge.checks if check.name not in TITLES}
    for name, title in (TITLES | untitled).items():
        checks = {check.criterion: check for check in judge.checks if check.name == name}
        if any(check.result != "skip" for check in checks.values()):
            found.append(Row(title, " or ".join(dict.fromkeys(c.limit for c in checks.values() if c.limit)), checks))
    return found


def next_steps(report: Report) -> list[tuple[Result, str]]:
    """What needs doing, failures first. Criteria with the same advice share a step."""
    steps: list[tuple[Result, str]] = [
        ("fail", threshold.message) for threshold in report.release if threshold.result == "fail"
    ]
    steps += [("fail", notice.message) for notice in report.notices if notice.result == "fail"]
    steps += _check_steps(report, "fail")
    steps += [("warn", notice.message) for notice in report.notices if notice.result == "warn"]
    return steps + _check_steps(report, "warn")


def setup_warnings(judge: JudgeReport) -> list[str]:
    warned = (check for check in judge.checks if check.result == "warn" and check.name in _SETUP_WARNINGS)
    return list(dict.fromkeys(f"{check.message} {check.advice}".strip() for check in warned))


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


def _check_steps(report: Report, result: Result) -> list[tuple[Result, str]]:
    steps: list[tuple[Result, str]] = []
    for name, judge in report.judges.items():
        groups: dict[tuple[str, str], list[Check]] = {}
        for check in _causes_first(judge):
            if check.result == result and not (result == "warn" and check.name in _SETUP_WARNINGS):
                groups.setdefault((check.name, check.advice), []).append(check)
        for first, *others in groups.values():
            likewise = f" Likewise {listed((check.criterion for check in others), 5)}." if others else ""
            # The first failure is the headline, so its step need not say it again.
            told = report.verdict == result and not steps and not others and first.advice
            message = "" if told else f"{first.message}{likewise} "
            steps.append((result, f"{_place(report, name, first)}{message}{first.advice}".strip()))
    return steps


def _causes_first(judge: JudgeReport) -> list[Check]:
    """Unreadable replies pull kappa down, so they are named before it."""
    return sorted(judge.checks, key=lambda check: {"cases": 0, "unreadable": 1}.get(check.name, 2))


def _place(report: Report, name: str, check: Check) -> str:
    """The judge and the criterion, where there is more than one."""
    names = [name] * (len(report.judges) > 1) + [check.criterion] * (len(report.judges[name].criteria) > 1)
    return f"{listed(names)}: " if names else ""


def _failures(report: Report) -> Iterator[str]:
    for name, judge in report.judges.items():
        for check in (check for check in _causes_first(judge) if check.result == "fail"):
            place = _place(report, name, check)
            yield place + check.message[0].lower() + check.message[1:]
    yield from (threshold.message for threshold in report.release if threshold.result == "fail")
    yield from (notice.message[0].lower() + notice.message[1:] for notice in report.notices if notice.result == "fail")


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
