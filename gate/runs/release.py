"""The release gate: calibrates the entries' judges, scores the outputs, and holds them to their floor and baseline."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

from gate.calibration.numbers import format_change, format_number, format_share
from gate.calibration.report import (
    Decision,
    GeneratorKappa,
    Inputs,
    JudgeReport,
    Notice,
    RateChange,
    Report,
    ThresholdResult,
    new_report,
    worst,
)
from gate.calibration.results import OutputsDetail, Scored, ScoredPair
from gate.calibration.scope import Unmeasured
from gate.cases.audits import (
    CompleteAudit,
    audits_folder,
    change_audit_name,
    rate_audit_name,
)
from gate.cases.copies import likeness
from gate.cases.dataset import CalibrationSetup
from gate.cases.outputs import refuse_own_answers
from gate.cases.release import ReleaseEntry
from gate.changes.notices import note, warning
from gate.changes.release import Release
from gate.errors import InputError, MeasureError
from gate.judges.ask import Asking, Results, ask, is_over, missing_calls
from gate.llm.calls import CallOptions
from gate.llm.request import Reply
from gate.runs.calibrate import Plan
from gate.runs.check import calibrate_all, plans_for
from gate.runs.controls import CONTROL_CASES, Observer, for_outputs, recorded_controls, runs_code
from gate.runs.cost import with_spending
from gate.runs.product import (
    PassRate,
    audit_command,
    audit_result,
    change_by_judge,
    change_by_people,
    copies_of,
    disagreements,
    find_audit,
    kappa_on,
    other_audits,
    output_queries,
    pass_rate,
    with_verdicts,
    worse_by_people,
)
from gate.runs.score import another_model, uncalibrated_model
from gate.text import counted, listed

# Two ways to add up the same counts may differ by this much in floating point.
_NOISE = 1e-9


class Audits(NamedTuple):
    """An entry's complete audits, and the command that makes or finishes each."""

    of_rate: CompleteAudit | None
    of_change: CompleteAudit | None
    rate_command: str
    change_command: str


class Finding(NamedTuple):
    """What one of an entry's limits says. Any `code` but `ok` holds the release."""

    code: str
    text: str
    advice: str = ""


async def decide_release(release: Release, options: CallOptions) -> Report:
    """Decides whether the outputs may go out. `changes/release.py` has chosen the entries and their baselines."""
    project, entries = release.project, release.entries
    audits, notices = _find_audits(release)
    plans = {plan.name: plan for plan in plans_for(release.change, options)}
    asks = [_ask_outputs(entry, plans[entry.judge.name]) for entry in entries]
    try:
        for name, plan in plans.items():
            calls = len(missing_calls(asking for asking in asks if asking.judge.name == name))
            plan.check_budget(calls + (CONTROL_CASES if calls and runs_code(plan.setup.judge, options) else 0))
    except MeasureError as error:
        return new_report("error", error=str(error)).with_notices(release.change.notices)

    report = await calibrate_all(list(plans.values()), release.change.notices, options)
    known: dict[str, Reply] = {}
    results = []
    control_calls = Counter[str]()
    for index, entry in enumerate(entries):
        plan, calibration = plans[entry.judge.name], report.judges[entry.judge.name]
        if calibration.verdict != "pass":
            finding = Finding(
                "judge_unmeasured", "the judge is unmeasured, so it scored nothing. Make its calibration pass."
            )
            results.append(_unscored(entry, "fail", finding))
            continue
        if calibration.control_cases:  # The calibration may have found others.
            asks[index] = _ask_outputs(entry, plan)
        observer = Observer(asks[index].judge, options)
        try:
            found = await observer.fetch_outputs(asks[index], recorded_controls(calibration, plan.setup), known)
        except MeasureError as error:
            results.append(_unscored(entry, "error", Finding("call_failed", str(error)), error=str(error)))
        else:
            known |= found.replies
            refusal = _if_by_another_model(entry, found, calibration)
            results.append(refusal or decide_entry(entry, found, calibration, plan.setup, audits[index]))
        control_calls[plan.name] += observer.calls
    judges = {}
    for name, judge in report.judges.items():
        own = [asking for asking in asks if asking.judge.name == name]
        judges[name] = with_spending(judge, own, project.entry(name).prices, control_calls[name])
    verdict = worst([report.verdict, *(result.result for result in results)])
    report = report.model_copy(update={"verdict": verdict, "judges": judges, "release": tuple(results)})
    return report.with_notices(notices)


def decide_entry(
    entry: ReleaseEntry, results: Results, calibration: JudgeReport, setup: CalibrationSetup, audits: Audits
) -> ThresholdResult:
    """Holds one entry's outputs to its limits, given a measured judge's verdicts on them and on the baseline."""
    judge, criterion, passing = entry.judge, entry.threshold.criterion, entry.passing
    metrics, policy = calibration.criteria[criterion], setup.requirements.policy
    head, pairs = with_verdicts(results, criterion, entry.outputs.cases, entry.pairs)
    kappa = kappa_on(entry.outputs, judge, metrics, policy.min_kappa)
    # Dropping the inputs that failed must not lift the rate over its floor.
    dropped = [Scored(old.case, None) for old, new in pairs if new is None and not old.passes(passing)]
    rate = pass_rate(head + dropped, judge, passing, metrics, audits.of_rate)
    fields = _rate_fields(rate, kappa)

    findings: list[Finding] = []
    worse: list[ScoredPair] = []
    if baseline := entry.baseline:
        kappas = kappa, kappa_on(baseline.outputs, judge, metrics, policy.min_kappa)
        finding, found, worse = compare_with_baseline(entry, pairs, kappas, policy.max_unreadable, audits)
        findings.append(finding)
        passed_before = sum(pair.before.passes(passing) for pair in pairs)
        fields |= found | {"baseline": baseline.name, "baseline_raw_rate": passed_before / len(pairs)}
    if entry.threshold.min_pass_rate is not None:
        findings.append(_about_rate(rate, kappa, entry.threshold.min_pass_rate, audits.rate_command))

    audited = []
    differing: dict[str, Scored] = {}
    for audit in filter(None, [audits.of_rate, audits.of_change]):
        own = disagreements([*head, *(pair.before for pair in pairs)], audit.labels, passing)
        audited.append(audit_result(audit, own, passing))
        differing |= {each.case.key: each for each in own}
    detail = _quotable(entry, setup, worse, differing.values())
    findings.sort(key=lambda finding: finding.code == "ok")
    result: Decision = "pass" if findings[0].code == "ok" else "fail"
    return _result(entry, result, findings, audits=tuple(audited), detail=detail, **fields)


def _ask_outputs(entry: ReleaseEntry, plan: Plan) -> Asking:
    judge = for_outputs(plan.setup.judge, plan.control_cases(), inherit=plan.options.offline)
    asked = output_queries(judge, [entry.threshold.criterion], entry.outputs.cases, entry.pairs)
    most = plan.setup.requirements.policy.max_unreadable
    return ask(judge, asked, plan.options, max_unreadable=most, only_checked=True)


def _if_by_another_model(entry: ReleaseEntry, results: Results, calibration: JudgeReport) -> ThresholdResult | None:
    """Returns a failure if the endpoint answered as the outputs' own generator, or as a model that was not measured."""
    models = results.reported_models()
    try:
        refuse_own_answers(entry.judge, models, entry.outputs.generators)
        if entry.baseline:
            refuse_own_answers(entry.judge, models, entry.baseline.outputs.generators)
    except InputError as error:
        return _unscored(entry, "fail", Finding("own_answers", str(error)), error=str(error))
    if model := uncalibrated_model(calibration, models):
        text = f"the judge is unmeasured: {another_model(model).reason}."
        return _unscored(entry, "fail", Finding("another_model", text, "Run again with `fresh`."), model=model)
    return None


def _find_audits(release: Release) -> tuple[list[Audits], list[Notice]]:
    """Returns each entry's complete audits, and notices that name those which are incomplete or of other outputs."""
    project, found, notices = release.project, [], []
    own: set[str] = set()
    others: set[str] = set()
    for entry in release.entries:
        judge, find = entry.judge, partial(find_audit, project, entry.judge, criterion=entry.threshold.criterion)
        rate_command = audit_command(project, judge, project.path_to_type(entry.threshold.outputs))
        names = [rate_audit_name(entry.outputs.cases, judge)]
        of_rate, told = find(names[0], command=rate_command)
        notices += told
        of_change, change_command = None, ""
        if entry.baseline:
            change_command = f"{rate_command} {entry.baseline.options}"
            names.append(change_audit_name(entry.baseline.pairs, judge))
            of_change, told = find(names[1], command=change_command)
            notices += told
        found.append(Audits(of_rate, of_change, rate_command, change_command))
        own |= {f"{audits_folder(project, judge)}/{name}" for name in names}
        if not (of_rate or of_change):
            others.update(other_audits(project, judge, names))
    unused, base = sorted(others - own), release.base
    # Otherwise one small edit to the outputs would quietly undo an audit that this change had failed.
    if base and (added := [folder for folder in unused if not base.tree.names_in(base.path(folder))]):
        notices.append(warning("outdated_audits", audits=added))
    elif unused:
        notices.append(note("other_audits", audits=unused))
    return found, notices


def _quotable(
    entry: ReleaseEntry, setup: CalibrationSetup, worse: Sequence[ScoredPair], differing: Collection[Scored]
) -> OutputsDetail:
    """Leaves out any output that is like a held-out case, as happens where cases were drawn from the outputs."""
    cases = (each.case for labels in setup.dataset.checked.values() for each in labels.cases)
    hidden = {likeness(case, entry.judge)[0] for case in cases if case.held_out}

    def may_show(output: Scored | None) -> bool:
        return not (hidden and output and likeness(output.case, entry.judge)[0] in hidden)

    pairs = [pair for pair in worse if may_show(pair.before) and may_show(pair.after)]
    return OutputsDetail(entry.judge, pairs, [each for each in differing if may_show(each)])


# The change


def compare_with_baseline(
    entry: ReleaseEntry,
    pairs: Sequence[ScoredPair],
    kappas: Sequence[GeneratorKappa | Unmeasured],
    max_unreadable: float,
    audits: Audits,
) -> tuple[Finding, dict[str, Any], list[ScoredPair]]:
    """Returns what the change from the baseline means, its fields in the result, and the pairs that got worse.

    `kappas` are those that apply to the outputs and to the baseline.
    """
    passing, max_drop = entry.passing, entry.threshold.max_drop
    inputs = _inputs(pairs, len(entry.outputs.cases))
    fields: dict[str, Any] = {"inputs": inputs}
    obstacle = None
    if inputs.changed or inputs.dropped or not entry.judge.shown:  # It takes no judge to see that nothing has changed.
        obstacle = _why_judge_cannot_compare(pairs, kappas, max_unreadable)
    by_judge = None if obstacle else change_by_judge(pairs, passing)
    fix = "Fix the outputs that got worse, or first merge a `max_drop` that accepts the fall."

    if audit := audits.of_change:
        change = change_by_people(audit, entry.judge, passing, len(pairs))
        worse = worse_by_people(pairs, audit.labels, passing)
        finding = _about_change(change, "people's labels", inputs, max_drop, fix)
        # A few labels give a wide interval, which would lift many a block that they agree with.
        people_agree = by_judge and by_judge.exceeds(max_drop) and change.value <= by_judge.value + _NOISE
        if by_judge and people_agree and finding.code == "ok":
            text = f"{_in_words(by_judge, 'the judge', max_drop)} People find at least as large a fall."
            finding = Finding("worse", text, fix)
    elif by_judge:
        change, measure = by_judge, "the judge"
        worse = [pair for pair in pairs if pair.move(passing) < 0]
        if known := [each.kappa or 0 for each in kappas if isinstance(each, GeneratorKappa)]:
            fields["kappa"] = min(known)
            measure += f" (κ {format_number(min(known))})"
        advice = f"{fix} If you doubt the judge, have people decide: `{audits.change_command}`."
        finding = _about_change(change, measure, inputs, max_drop, advice)
    else:
        assert obstacle, "the judge compares unless there is one"
        return obstacle._replace(advice=f"Have people compare them: `{audits.change_command}`."), fields, []
    return finding, fields | {"change": change}, worse


def _inputs(pairs: Sequence[ScoredPair], outputs: int) -> Inputs:
    dropped = sum(after is None for _, after in pairs)
    changed = sum(after.case.key != before.case.key for before, after in pairs if after)
    return Inputs(baseline=len(pairs), changed=changed, dropped=dropped, added=outputs - len(pairs) + dropped)


def _why_judge_cannot_compare(
    pairs: Sequence[ScoredPair], kappas: Sequence[GeneratorKappa | Unmeasured], max_unreadable: float
) -> Finding | None:
    for side, kappa in zip(("these outputs", "the baseline"), kappas, strict=True):
        if isinstance(kappa, Unmeasured):
            return Finding(kappa.code, f"the judge is unmeasured on {side}: {kappa.reason}.")
    # An unreadable verdict is a fail, so many of them would make a fall or hide one.
    for side, outputs in zip(("the baseline's", "these"), zip(*pairs, strict=True), strict=True):
        unreadable = sum(each.is_unreadable for each in outputs if each)
        if is_over(unreadable, len(pairs), max_unreadable):
            return Finding("unreadable", f"the judge has no readable verdict on {unreadable:,} of {side} outputs.")
    return None


def _in_words(change: RateChange, measure: str, max_drop: float) -> str:
    figure = format_change(change.value, change.interval, max_drop)
    if change.direction == "no clear change":
        return f"no clear change, by {measure}. The pass rate moved by {figure}."
    return f"the outputs got {change.direction}, by {measure}. The pass rate moved by {figure}."


def _about_change(change: RateChange, measure: str, inputs: Inputs, max_drop: float, advice: str) -> Finding:
    text = _in_words(change, measure, max_drop)
    if change.direction == "worse" and not change.exceeds(max_drop):
        text += " `max_drop` allows that."
    if inputs.dropped:
        text += f" The new outputs lack {counted(inputs.dropped, 'input')}, by id and question. Each counts as failing."
    if inputs.added:
        text += f" The baseline lacks {counted(inputs.added, 'input')}, which cannot be compared."
    return Finding("worse", text, advice) if change.exceeds(max_drop) else Finding("ok", text)


# The pass rate


def _rate_fields(rate: PassRate, kappa: GeneratorKappa | Unmeasured) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "cases": rate.cases,
        "copies": rate.copies,
        "blank": rate.blank,
        "unreadable": rate.unreadable,
        "raw_rate": rate.raw,
        "kappa": None,
    }
    if isinstance(kappa, GeneratorKappa):
        fields |= {"kappa": kappa.kappa, "sensitivity": rate.sensitivity, "specificity": rate.specificity}
        if rate.corrected:
            fields |= {"corrected_rate": rate.corrected.value, "corrected_interval": rate.corrected[1:]}
    if estimate := rate.that_counts(kappa):
        fields |= {"method": rate.method, "rate": estimate.value, "interval": estimate[1:]}
    return fields


def _about_rate(rate: PassRate, kappa: GeneratorKappa | Unmeasured, limit: float, command: str) -> Finding:
    """Holds the pass rate to its floor. It passes only if its whole interval does."""
    estimate = rate.that_counts(kappa)
    audit = f"Have people label a sample: `{command}`."
    if estimate is None and isinstance(kappa, Unmeasured):
        return Finding(kappa.code, f"the judge is unmeasured on these outputs: {kappa.reason}.", audit)
    if estimate is None:
        return Finding("judge_too_weak", "the judge is too weak at these levels to correct for.", audit)

    start = f"the {'audited' if rate.audited else 'corrected'} pass rate is {format_share(estimate.value, limit)}"
    low, needed = format_share(estimate.low, limit), format_share(limit, limit)
    code, text, advice = "ok", f"{start}, and at least {low}, against a threshold of {needed}.", ""
    if min(estimate.value, estimate.high) < limit:
        code, text, advice = "too_low", f"{start}, below the threshold of {needed}.", "Improve the outputs."
    elif estimate.low < limit:
        code, text = "interval_too_low", f"{start}, but may be as low as {low}, below the threshold of {needed}."
        advice = "Score more outputs, or label more cases."
        if rate.audited:
            advice = f"Score more outputs, or run `{command}` with a larger `--size`."
    if rate.blank:
        text += f" No answer in {counted(rate.blank, 'output')}, and each counts as failing."
    if rate.unreadable and code != "ok" and not rate.audited:
        text += f" No readable verdict on {counted(rate.unreadable, 'output')}, and each counts as failing."
    if rate.copies:
        text += f" {rate.cases:,} of the {rate.cases + rate.copies:,} outputs are distinct."
    return Finding(code, text, advice)


# The result


def _unscored(entry: ReleaseEntry, result: Decision, finding: Finding, **details: str) -> ThresholdResult:
    cases = len(copies_of((Scored(case, None) for case in entry.outputs.cases), entry.judge))
    return _result(entry, result, [finding], cases=cases, details=details)


def _result(entry: ReleaseEntry, result: Decision, findings: Sequence[Finding], **fields: Any) -> ThresholdResult:
    """Returns an entry's result. The first finding gives it its code and its advice."""
    threshold = entry.threshold
    first, *others = findings
    others = [each for each in others if each.text != first.text]
    names = listed(dict.fromkeys([threshold.judge, threshold.criterion]))
    sentences = [first.text, *(each.text[0].upper() + each.text[1:] for each in others), first.advice]
    return ThresholdResult(
        judge=threshold.judge,
        criterion=threshold.criterion,
        outputs=threshold.outputs,
        result=result,
        message=f"{names}: {' '.join(sentences).strip()}",
        advice=first.advice,
        summary=first.text,
        min_pass_rate=threshold.min_pass_rate,
        max_drop=threshold.max_drop,
        code=first.code,
        **fields,
    )
