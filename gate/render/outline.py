"""What is said about a report, as plain data: the verdict, the next steps, and each judge's tables and findings.

The comment, the terminal and the page all draw one `Outline`. Its text is unescaped, with users' names in backticks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gate.calibration.numbers import format_interval, format_kappa_limit, format_money, format_number
from gate.calibration.report import Check, Decision, JudgeReport, Report, Result, ThresholdResult
from gate.calibration.results import Detail
from gate.render.tables import CriterionTables, ReleaseTable, Row, check_rows, criterion_tables, release_table
from gate.text import counted, listed, quoted

KAPPA_MEANING = (
    "κ (Cohen's kappa) is agreement beyond chance: 1 is perfect, 0 is guessing. Its 95% interval is in brackets."
)
_CORRECTION = (
    "The corrected rate allows for the judge's known errors. "
    "It assumes that the judge errs on these outputs as it did on the labelled cases."
)
_PARTIAL = "The figures are partial: the run stopped as soon as the judge could no longer pass."
_NOT_CERTAIN = "but more labels could change that"
# These warn of how a judge is set up, alike on every run, so they are no step.
_SETUP_WARNINGS = ("recorded", "self_judging", "rubric", "quotes", "recall")


class Step(NamedTuple):
    """One thing to do. `config` has any lines to paste."""

    result: Result | Decision
    text: str
    config: str = ""


@dataclass(frozen=True)
class JudgeOutline:
    """What is said about one judge. Whatever does not apply is empty."""

    name: str
    verdict: Decision
    error: str
    spending: str
    provenance: str
    partial: str
    # The table of checks, which has a column for each of `criteria`.
    rows: list[Row]
    criteria: dict[str, CriterionTables]
    failures: list[Check]
    # What else would help, beyond the report's steps.
    remedies: list[Step]
    findings: list[str]
    setup_warnings: list[str]
    # The names of the checks that fail, with `kappa_drop` where the change has made the judge clearly worse.
    urgent: set[str]
    # The cases, from which `samples.py` takes as many as a medium has room for.
    detail: Detail | None


@dataclass(frozen=True)
class Outline:
    """What is said about a run. Whatever does not apply is empty."""

    verdict: Decision
    # The verdict as an icon or a colour shows it. A failure that the ratchet lets through is a warning.
    tone: Result | Decision
    # The verdict in a few words, and why it is so.
    title: str
    reason: str
    # What the reason leaves out of an error of several lines, such as a traceback.
    rest_of_error: str
    # Whether more labels could change the verdict, and what a failure means for the judges' scores.
    meaning: str
    release: list[ReleaseTable]
    # What the release's figures take for granted.
    assumption: str
    judges: list[JudgeOutline]
    steps: list[Step]
    notes: list[str]
    commit: str


def outline_of(report: Report) -> Outline:
    """Returns all that the comment, the terminal and the page say about a report."""
    return Outline(
        verdict=report.verdict,
        tone="warn" if report.passed_by_ratchet else report.verdict,
        title=_title(report),
        reason=_reason(report),
        rest_of_error=next(errors(report), "").strip().partition("\n")[2],
        meaning=f"{_doubt(report)} {_unmeasured(report)}".strip(),
        release=[release_table(threshold) for threshold in report.release],
        assumption=_assumption(report),
        judges=[_judge_outline(name, judge) for name, judge in report.judges.items()],
        steps=_next_steps(report),
        notes=[notice.message for notice in report.notices if notice.result == "info"],
        commit=(report.commit or "")[:12],
    )


def headline(report: Report) -> str:
    """Returns the verdict and its reason, in one plain line."""
    return f"{_title(report)}. {_reason(report)}"


def errors(report: Report) -> Iterator[str]:
    """Yields the message of the run's error, then those of its judges and its release thresholds."""
    if report.error:
        yield report.error
    for name, judge in report.judges.items():
        if judge.error:
            yield f"{quoted(name)}: {judge.error}" if len(report.judges) > 1 else judge.error
    yield from (threshold.message for threshold in report.release if threshold.result == "error")


def is_worth_saying(check: Check) -> bool:
    """Tells whether to show a warning."""
    # These only say what kind of judge it is, and a warning that never clears teaches people to ignore the others.
    return check.code not in ("no_rubric", "none_asked", "not_run")


# The verdict


def _title(report: Report) -> str:
    if report.verdict == "error":
        return "Could not measure"
    if report.verdict == "fail":
        return _failure_title(report)
    if report.release:
        return "Release cleared" + _caveat(report, "the judge")
    if len(report.judges) > 1:
        return f"All {len(report.judges)} judges passed" + _caveat(report, "one")
    if report.judges:
        return "Judge passed" + _caveat(report, "it")
    if any(notice.result == "warn" for notice in report.notices):
        return "Passed, but the gate itself changes"
    return "Passed"


def _failure_title(report: Report) -> str:
    if report.release:
        return "Release held"
    if report.passed_by_ratchet:
        return "Still unmeasured"
    failed = [judge for judge in report.judges.values() if judge.verdict == "fail"]
    if not failed:
        return "Change blocked"
    title = "Judge failed" if len(report.judges) == 1 else f"{len(failed)} of {len(report.judges)} judges failed"
    if any(notice.result == "fail" for notice in report.notices) or any(map(_got_worse, failed)):
        return title
    failures = [(judge, check) for judge in failed for check in judge.checks if check.result == "fail"]
    if all(check.name == "cases" for _, check in failures):
        return f"{title} for lack of labels"
    if all(_needs_more_labels(judge, check) for judge, check in failures):
        return f"{title}, {_NOT_CERTAIN}"
    return title


def _reason(report: Report) -> str:
    if report.verdict == "error":
        return next(errors(report), "The run did not finish.").strip().partition("\n")[0]
    if report.verdict == "fail":
        return _failure_reason(report)
    if report.release:
        lowest = min(report.release, key=lambda each: each.change.value if each.change else 1)
        more = f" ({counted(len(report.release) - 1, 'more threshold')} met.)" if len(report.release) > 1 else ""
        return f"{_about_entry(report, lowest)}{more}{_recorded_note(report)}"
    if report.judges:
        return f"{_agreement(report)}.{_recorded_note(report)}"
    if any(notice.code == "no_outputs_changed" for notice in report.notices):
        return "No outputs needed measuring."
    return "No judge needed calibrating."


def _failure_reason(report: Report) -> str:
    reasons = []
    for name, judge in report.judges.items():
        failed = [check for check in _causes_first(judge) if check.result == "fail"]
        reasons += [_located(report, name, check) for check in failed if not _explains_a_failure(judge, check)]
    reasons += [_about_entry(report, threshold) for threshold in report.release if threshold.result == "fail"]
    reasons += [notice.message for notice in report.notices if notice.result == "fail"]
    more = f" (And {counted(len(reasons) - 1, 'more failure')}.)" if len(reasons) > 1 else ""
    return f"{reasons[0] if reasons else 'See below.'}{more}"


def _about_entry(report: Report, entry: ThresholdResult) -> str:
    """Returns what decided a release entry, and says which that is where there are several."""
    if len(report.release) == 1:
        return entry.summary[:1].upper() + entry.summary[1:] or entry.message
    return f"For {listed(dict.fromkeys([entry.judge, entry.criterion]))}, {entry.summary or entry.message}"


def _agreement(report: Report) -> str:
    metrics = [each for judge in report.judges.values() for each in judge.criteria.values()]
    lowest = min(metrics, key=lambda each: each.gated_kappa or 0, default=None)
    who = "It agrees" if len(report.judges) == 1 else "They agree"
    if lowest is None:
        return f"{who} with the labels"
    kappa = format_number(lowest.gated_kappa, lowest.min_kappa)
    return f"{who} with the labels, at κ {kappa}" + (" on the weakest criterion" if len(metrics) > 1 else "")


def _caveat(report: Report, judge_name: str) -> str:
    """Returns the most important thing to add to a pass. `judge_name` is what the title calls a judge."""
    if any(map(_got_worse, report.judges.values())):
        return f", but {judge_name} got worse"
    checks = (check for judge in report.judges.values() for check in judge.checks)
    if any(check.name == "kappa_drop" and check.result == "warn" for check in checks):
        return f", but {judge_name} was not compared with the base"
    if any(notice.result == "warn" for notice in report.notices):
        return ", but the change needs a look"
    if _doubt(report):
        return f", {_NOT_CERTAIN}"
    changes = [each.base for judge in report.judges.values() for each in judge.criteria.values() if each.base]
    if any(base.change_interval and base.change_interval[0] > 0 for base in changes):
        return f", and {judge_name} got better"
    return ""


def _got_worse(judge: JudgeReport) -> bool:
    return any(metrics.got_worse for metrics in judge.criteria.values())


def _is_in_doubt(judge: JudgeReport, check: Check) -> bool:
    """Tells whether this is a kappa check whose interval straddles its limit."""
    # With too few cases, that check already says how many labels are needed.
    if check.name != "kappa" or judge.partial or ("cases", check.criterion) in judge.failed_checks:
        return False
    return judge.criteria[check.criterion].straddles_limit


def _needs_more_labels(judge: JudgeReport, check: Check) -> bool:
    """Tells whether more labels could lift this failure. More labels from annotators who disagree could not."""
    if not _is_in_doubt(judge, check):
        return False
    remedies = [remedy.code for remedy in judge.criteria[check.criterion].remedies]
    return "more_labels" in remedies and "annotators" not in remedies


def _doubt(report: Report) -> str:
    """Says where kappa's interval straddles the limit. A release that is held is not about a judge that passes."""
    in_doubt = []
    for name, judge in report.judges.items():
        if judge.verdict == report.verdict or not report.release:
            in_doubt += [(name, check) for check in judge.checks if _is_in_doubt(judge, check)]
    if not in_doubt:
        return ""
    name, check = min(in_doubt, key=lambda each: each[1].result != "fail")
    metrics = report.judges[name].criteria[check.criterion]
    assert metrics.gated_interval and metrics.min_kappa is not None, "an interval that straddles a limit has both"
    place = _place(report, name, check.criterion)
    if place and report.verdict == "fail" and check.result == "pass":
        text = f"Kappa passes for {place}, but its"
    else:
        text = f"For {place}, kappa's" if place else "Kappa's"
    text += f" 95% interval, {format_interval(metrics.gated_interval, metrics.min_kappa)}, straddles the limit of "
    text += format_kappa_limit(metrics.min_kappa)
    if metrics.got_worse:
        text += ". The fall from the base is beyond chance, though."
    else:
        text += ", so the true figure may be on either side."
    if len(in_doubt) > 1:
        return f"{text} The interval also straddles the limit for {counted(len(in_doubt) - 1, 'other kappa')}."
    # For a failure, a remedy says how many labels to add.
    if report.verdict == "pass" and metrics.labels_worth_adding:
        text += f" About {counted(metrics.labels_worth_adding, 'more label')} would settle it."
    return text


def _recorded_note(report: Report) -> str:
    recorded = [name for name, judge in report.judges.items() if judge.recorded]
    return f" The gate did not run {listed(recorded, 3)}: the verdicts were recorded." if recorded else ""


def _unmeasured(report: Report) -> str:
    failed = [name for name, judge in report.judges.items() if judge.verdict == "fail"]
    if not failed or report.passed_by_ratchet:  # The ratchet's own notice says it.
        return ""
    return f"Scores from {listed(failed, 5)} are unmeasured until every check passes."


def _assumption(report: Report) -> str:
    sentences = []
    if any(each.change and each.change.by == "judge" for each in report.release):
        sentences.append("The judge's figure is the change in its own verdicts. People might find a different one.")
    if any(each.method == "corrected" and each.min_pass_rate is not None for each in report.release):
        sentences.append(_CORRECTION)
    return " ".join(sentences)


# The steps


def _next_steps(report: Report) -> list[Step]:
    """Returns what to do, the most urgent first. Where the run did not pass, the first step answers the reason."""
    steps = []
    if report.verdict == "error":
        steps.append(Step("error", "Fix the cause and run the check again. This is neither a pass nor a fail."))
    steps += [Step("error", error) for error in list(errors(report))[1:]]
    steps += _check_steps(report, "fail")
    for threshold in report.release:
        if threshold.result == "fail":
            text = threshold.message
            if threshold.advice and report.verdict == "fail" and not steps:
                text = threshold.advice  # The reason has just said the rest.
            steps.append(Step("fail", text))
    failures = [Step("fail", notice.message) for notice in report.notices if notice.result == "fail"]
    # With no other failure, the first is the reason, which says what to do.
    steps += failures if steps else failures[1:]
    steps += [Step("warn", notice.message) for notice in report.notices if notice.result == "warn"]
    return steps + _check_steps(report, "warn")


def _check_steps(report: Report, result: Result) -> list[Step]:
    """Returns a step for each check with this result. Criteria with the same advice share one."""
    steps: list[Step] = []
    for name, judge in report.judges.items():
        groups: dict[tuple[str, Step], list[Check]] = {}
        for check in _causes_first(judge):
            if check.result == result and not _is_setup_warning(check) and not _explains_a_failure(judge, check):
                advice = Step(result, check.advice)
                if check.remedy:
                    advice = Step(result, check.remedy.text, check.remedy.config)
                groups.setdefault((check.name, advice), []).append(check)
        for (_, advice), (first, *others) in groups.items():
            problem = _located(report, name, first)
            if others:
                problem += f" The same goes for {listed((check.criterion for check in others), 5)}."
            elif advice.text and report.verdict == result and not steps:
                problem = ""  # The reason has just named it.
            steps.append(advice._replace(text=f"{problem} {advice.text}".strip()))
    return steps


def _causes_first(judge: JudgeReport) -> list[Check]:
    """Returns the checks with too few cases and unreadable replies first, since those pull kappa down."""
    return sorted(judge.checks, key=lambda check: {"cases": 0, "unreadable": 1}.get(check.name, 2))


def _located(report: Report, name: str, check: Check) -> str:
    """Returns a check's message, which says whose it is where there are several judges or criteria."""
    place = _place(report, name, check.criterion)
    return f"For {place}, {check.message[:1].lower()}{check.message[1:]}" if place else check.message


def _place(report: Report, name: str, criterion: str) -> str:
    """Names the judge where there are several, and the criterion where that judge has several."""
    names = []
    if len(report.judges) > 1:
        names.append(quoted(name))
    if len(report.judges[name].criteria) > 1:
        names.append(quoted(criterion))
    return " on ".join(names)


def _is_setup_warning(check: Check) -> bool:
    return check.result == "warn" and check.name in _SETUP_WARNINGS


def _explains_a_failure(judge: JudgeReport, check: Check) -> bool:
    """Tells whether this is the fall in kappa that made the kappa check fail, and so needs no step of its own."""
    if check.name != "kappa_drop" or check.result not in ("warn", "fail"):
        return False
    return any(other.criterion == check.criterion and other.details.get("cause") == "change" for other in judge.checks)


# One judge


def _judge_outline(name: str, judge: JudgeReport) -> JudgeOutline:
    explanations = [check.message for check in judge.checks if _explains_a_failure(judge, check)]
    warned = [check for check in judge.checks if _is_setup_warning(check) and is_worth_saying(check)]
    urgent = {check for check, _ in judge.failed_checks}
    if _got_worse(judge):
        urgent.add("kappa_drop")
    return JudgeOutline(
        name=name,
        verdict=judge.verdict,
        error=judge.error or "",
        spending=_spending(judge),
        provenance=f"Provenance: {judge.provenance}" if judge.provenance else "",
        partial=_PARTIAL if judge.partial else "",
        rows=check_rows(judge),
        criteria={criterion: criterion_tables(judge, criterion) for criterion in judge.criteria},
        failures=[check for check in judge.checks if check.result == "fail"],
        remedies=_other_remedies(judge),
        findings=[*explanations, *judge.findings],
        setup_warnings=list(dict.fromkeys(f"{check.message} {check.advice}".strip() for check in warned)),
        urgent=urgent,
        detail=judge.detail,
    )


def _other_remedies(judge: JudgeReport) -> list[Step]:
    """Returns a failing judge's remedies that are not already a step. The commands to try come once, last."""
    if judge.verdict != "fail":
        return []
    told = [(check.criterion, check.remedy) for check in judge.checks]
    steps, search = [], []
    for criterion, metrics in judge.criteria.items():
        prefix = f"{quoted(criterion)}: " if len(judge.criteria) > 1 else ""
        for remedy in metrics.remedies:
            if remedy.code == "search":
                search = [Step("fail", remedy.text)]
            elif (criterion, remedy) not in told:
                steps.append(Step("fail", prefix + remedy.text, remedy.config))
    return steps + search


def _spending(judge: JudgeReport) -> str:
    """Returns the judge's model, and the calls, tokens and money that the run spent on it."""
    if judge.recorded:
        return "Recorded verdicts" + (f" of {quoted(judge.model)}" if judge.model else "") + "; no call made."
    model = f"Model {quoted(judge.model)}" if judge.model else "Model not declared"
    if judge.model == "none":
        model = "No model"
    if others := [name for name in judge.reported_models if name != judge.model]:
        model += f", reported as {listed(others, 3)}"
    parts = [model, f"{counted(judge.calls.made, 'call')} made and {judge.calls.reused:,} reused"]
    if judge.tokens.input or judge.tokens.output:
        parts.append(f"{judge.tokens.input:,} input and {judge.tokens.output:,} output tokens")
    if judge.cost is not None:
        parts.append(f"{format_money(judge.cost)} USD")
    return "; ".join(parts) + "."
