"""The words that every medium shares: the verdict in a line, the rows of the table, and the next steps."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate.calibration.numbers import figure
from gate.calibration.report import Check, JudgeReport, Report, Result
from gate.text import counted, listed, quoted

TITLES = {
    "cases": "Labelled cases",
    "kappa": "Agreement with labels (κ)",
    "kappa_drop": "Change in κ",
    "order_bias": "Flips with answer order",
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

# These warn of how a judge is set up, alike on every run, so they stay in the table and out of the next steps.
_STANDING_WARNINGS = ("self_judging", "rubric", "quotes")


@dataclass(frozen=True)
class Row:
    """One check, across a judge's criteria."""

    title: str
    limit: str
    checks: dict[str, Check]


def headline(report: Report) -> str:
    """The verdict and its reason, in one plain line."""
    if report.verdict == "error":
        return f"Could not measure: {next(errors(report), 'the run did not finish.')}"
    if report.verdict == "fail":
        reasons = list(_failures(report))
        more = f" (And {counted(len(reasons) - 1, 'more failure')}.)" if len(reasons) > 1 else ""
        return f"{'Release held' if report.release else 'Failed'}: {reasons[0] if reasons else 'see below.'}{more}"
    if report.release:
        return f"Release cleared: {counted(len(report.release), 'bar')} met, by measured judges{_caveat(report)}."
    if not report.judges:
        warned = any(notice.result == "warn" for notice in report.notices)
        return "Passed: no judge needed calibrating" + (", but the gate itself changes." if warned else ".")
    return f"Passed: {_agreement(report)}{_caveat(report)}."


def errors(report: Report) -> Iterator[str]:
    if report.error:
        yield report.error
    for name, judge in report.judges.items():
        if judge.error:
            yield f"{quoted(name)}: {judge.error}" if len(report.judges) > 1 else judge.error
    yield from (bar.message for bar in report.release if bar.result == "error")


def rows(judge: JudgeReport) -> list[Row]:
    """A row for each check that applies to some criterion."""
    found = []
    for name, title in TITLES.items():
        checks = {check.criterion: check for check in judge.checks if check.name == name}
        if any(check.result != "skip" for check in checks.values()):
            found.append(Row(title, " or ".join(dict.fromkeys(c.limit for c in checks.values() if c.limit)), checks))
    return found


def next_steps(report: Report) -> list[tuple[Result, str]]:
    """What needs doing, failures first. Criteria with the same advice share a step."""
    steps: list[tuple[Result, str]] = [("fail", bar.message) for bar in report.release if bar.result == "fail"]
    steps += [("fail", notice.message) for notice in report.notices if notice.result == "fail"]
    steps += _check_steps(report, "fail")
    steps += [("warn", notice.message) for notice in report.notices if notice.result == "warn"]
    return steps + _check_steps(report, "warn")


def standing_warnings(judge: JudgeReport) -> list[str]:
    warned = (check for check in judge.checks if check.result == "warn" and check.name in _STANDING_WARNINGS)
    return list(dict.fromkeys(f"{check.message} {check.advice}".strip() for check in warned))


def spending(judge: JudgeReport) -> str:
    others = [name for name in judge.reported_models if name != judge.model]
    parts = [
        f"Model {quoted(judge.model)}" + (f", reported as {listed(others, 3)}" if others else ""),
        f"{counted(judge.calls.made, 'call')} made and {judge.calls.reused:,} reused",
        f"{judge.tokens.input:,} input and {judge.tokens.output:,} output tokens",
    ]
    if judge.cost is not None:
        parts.append(f"{judge.cost:,.{2 if judge.cost >= 0.1 or not judge.cost else 4}f} USD")
    return "; ".join(parts) + "."


def _check_steps(report: Report, result: Result) -> list[tuple[Result, str]]:
    steps: list[tuple[Result, str]] = []
    for name, judge in report.judges.items():
        groups: dict[tuple[str, str], list[Check]] = {}
        for check in _causes_first(judge):
            if check.result == result and not (result == "warn" and check.name in _STANDING_WARNINGS):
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
    yield from (bar.message for bar in report.release if bar.result == "fail")
    yield from (notice.message[0].lower() + notice.message[1:] for notice in report.notices if notice.result == "fail")


def _agreement(report: Report) -> str:
    figures = [each for judge in report.judges.values() for each in judge.criteria.values()]
    lowest = min(figures, key=lambda each: each.gated_kappa or 0, default=None)
    who = "the judge agrees" if len(report.judges) == 1 else f"all {len(report.judges)} judges agree"
    if lowest is None:
        return f"{who} with the labels"
    kappa = figure(lowest.gated_kappa, lowest.min_kappa)
    return f"{who} with the labels, at κ {kappa}" + (" on the weakest criterion" if len(figures) > 1 else "")


def _caveat(report: Report) -> str:
    changes = [each.base for judge in report.judges.values() for each in judge.criteria.values() if each.base]
    if any(base.change_interval and base.change_interval[1] < 0 for base in changes):
        return ", but this change made it worse"
    checks = (check for judge in report.judges.values() for check in judge.checks)
    if any(check.name == "kappa_drop" and check.result == "warn" for check in checks):
        return ", but it was not compared with the base"
    if any(notice.result == "warn" for notice in report.notices):
        return ", but the change needs a look"
    if any(base.change_interval and base.change_interval[0] > 0 for base in changes):
        return ", and this change made it better"
    return ""
