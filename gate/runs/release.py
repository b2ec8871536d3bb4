"""The release gate: calibrates the judges that the thresholds name, then holds the outputs to those thresholds."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from fractions import Fraction
from functools import partial

from pydantic import JsonValue

from gate.calibration.numbers import format_share
from gate.calibration.report import Decision, JudgeReport, Metrics, Notice, Report, ThresholdResult, new_report, worst
from gate.cases.copies import likeness
from gate.cases.outputs import ReleaseOutputs, read_release_outputs, refuse_own_answers
from gate.changes.base import if_loadable
from gate.changes.moves import former_names, likely_renames
from gate.changes.notices import warning
from gate.changes.review import review_change, whole_project
from gate.config.project import Project
from gate.config.schema import ReleaseThreshold
from gate.errors import InputError, MeasureError
from gate.judges.ask import Asking, Results, ask, missing_calls, queries
from gate.judges.verdict import Verdict
from gate.llm.calls import CallOptions
from gate.llm.request import Reply
from gate.runs.calibrate import Plan
from gate.runs.check import calibrate_all, plans_for
from gate.runs.controls import CONTROL_CASES, Observer, for_outputs, recorded_controls, runs_code
from gate.runs.cost import with_spending
from gate.runs.score import another_model, uncalibrated_model
from gate.stats.rates import CorrectedRate, corrected_pass_rate
from gate.text import counted, quoted


async def decide_release(project: Project, options: CallOptions, *, base: Project | None = None) -> Report:
    """Decides whether a release may go out. With `base`, its thresholds and limits apply too, where stricter."""
    if not project.config.release:
        raise InputError(
            f"{project.source.path}: there is no `release` section. Add the thresholds that a release must meet."
        )
    to_score = [read_release_outputs(project, threshold) for threshold in project.config.release]
    names = [each.judge.name for each in to_score]
    if base:
        inherited, notices = _inherited_thresholds(project, to_score, base)
        to_score += inherited
        names += [each.judge.name for each in inherited]
        change = review_change(project.source.path, head=project.tree, base=base.tree, always=names)
    else:
        change, notices = whole_project(project, names), []

    plans = {plan.name: plan for plan in plans_for(change, options)}
    asks = [_ask_outputs(each, plans[each.judge.name]) for each in to_score]
    try:
        for name, plan in plans.items():
            calls = len(missing_calls(asking for asking in asks if asking.judge.name == name))
            plan.check_budget(calls + (CONTROL_CASES if calls and runs_code(plan.setup.judge, options) else 0))
    except MeasureError as error:
        return new_report("error", error=str(error)).with_notices(change.notices)

    report = await calibrate_all(list(plans.values()), change.notices, options)
    known: dict[str, Reply] = {}
    results = []
    control_calls = Counter[str]()
    for index, each in enumerate(to_score):
        plan, calibration = plans[each.judge.name], report.judges[each.judge.name]
        if calibration.control_cases:  # The calibration may have found others.
            asks[index] = _ask_outputs(each, plan)
        observer = Observer(asks[index].judge, options)
        fetch = partial(observer.fetch_outputs, asks[index], recorded_controls(calibration, plan.setup), known)
        results.append(await _score(each, fetch, calibration))
        control_calls[plan.name] += observer.calls
        if results[-1].result != "error":
            known |= asks[index].replies
    judges = {}
    for name, judge in report.judges.items():
        own = [asking for asking in asks if asking.judge.name == name]
        judges[name] = with_spending(judge, own, project.entry(name).prices, control_calls[name])
    verdict = worst([report.verdict, *(result.result for result in results)])
    report = report.model_copy(update={"verdict": verdict, "judges": judges, "release": tuple(results)})
    return report.with_notices(notices)


def decide_threshold(
    threshold: ReleaseThreshold, passing: Collection[int], metrics: Metrics, outputs: Sequence[Sequence[Verdict]]
) -> ThresholdResult:
    """Corrects the pass rate for the judge's errors, and holds it to the threshold.

    `outputs` has the verdicts on each distinct output's copies. Copies add no evidence and cannot raise the rate,
    but a failure that is repeated lowers it.
    An unreadable verdict takes the side that lowers the rate: a fail here, and a pass in the calibration.
    """
    passes = [[each.mark is not None and each.mark.level in passing for each in copies] for copies in outputs]
    distinct, rows = len(outputs), sum(map(len, outputs))
    rate = min(Fraction(sum(map(all, passes)), distinct), Fraction(sum(map(sum, passes)), rows))
    unreadable = sum(any(each.mark is None for each in copies) for copies in outputs)

    # Weighted or grouped cases tell less than their number, and the interval must allow for that.
    confusion = [[count / metrics.design_effect for count in row] for row in metrics.confusion]
    let_through = [sum(row[level] for level in passing) + row[-1] for row in confusion]
    held_back = [sum(count for level, count in enumerate(row[:-1]) if level not in passing) for row in confusion]
    failing = [level for level in range(len(confusion)) if level not in passing]
    true_passes = sum(let_through[level] for level in passing)
    human_passes = true_passes + sum(held_back[level] for level in passing)
    true_fails = sum(held_back[level] for level in failing)
    human_fails = true_fails + sum(let_through[level] for level in failing)
    corrected = corrected_pass_rate(int(rate * distinct), distinct, true_passes, human_passes, true_fails, human_fails)

    code, reason = _against_threshold(corrected, threshold.min_pass_rate)
    if unreadable and code != "ok":
        reason += f" No readable verdict on {counted(unreadable, 'output')}, and each counts as failing."
    if rows > distinct:
        reason += f" {distinct:,} of the {rows:,} outputs are distinct."
    return _result(threshold, distinct, "pass" if code == "ok" else "fail", code, reason).model_copy(
        update={
            "copies": rows - distinct,
            "unreadable": unreadable,
            "raw_rate": float(rate),
            "corrected_rate": corrected.rate if corrected else None,
            "corrected_interval": (corrected.low, corrected.high) if corrected else None,
            "sensitivity": true_passes / human_passes if human_passes else None,
            "specificity": true_fails / human_fails if human_fails else None,
            "kappa": metrics.gated_kappa,
        }
    )


def _ask_outputs(outputs: ReleaseOutputs, plan: Plan) -> Asking:
    judge = for_outputs(plan.setup.judge, plan.control_cases(), inherit=plan.options.offline)
    asked = queries({outputs.threshold.criterion: outputs.cases})
    most = plan.setup.requirements.policy.max_unreadable
    return ask(judge, asked, plan.options, max_unreadable=most, only_checked=True)


async def _score(
    outputs: ReleaseOutputs, fetch: Callable[[], Awaitable[Results]], calibration: JudgeReport
) -> ThresholdResult:
    """Scores one threshold's outputs, if their judge is measured, and decides the threshold."""
    threshold = outputs.threshold
    keys = [likeness(case, outputs.judge)[0] for case in outputs.cases]
    cases = len(set(keys))
    if calibration.verdict != "pass":
        reason = "the judge is unmeasured, so it scored nothing. Make its calibration pass."
        return _result(threshold, cases, "fail", "judge_unmeasured", reason)
    try:
        results = await fetch()
        refuse_own_answers(outputs.judge, results.reported_models(), outputs.generators)
    except MeasureError as error:
        return _result(threshold, cases, "error", "call_failed", str(error), error=str(error))
    except InputError as error:
        return _result(threshold, cases, "fail", "own_answers", str(error), error=str(error))
    if model := uncalibrated_model(calibration, results.reported_models()):
        reason = f"the judge is unmeasured: {another_model(model).reason}. Run again with `fresh`."
        return _result(threshold, cases, "fail", "another_model", reason, model=model)
    copies = defaultdict(list)
    for key, judged in zip(keys, results.of(threshold.criterion), strict=True):
        copies[key].append(judged.verdict)
    return decide_threshold(threshold, outputs.passing, calibration.criteria[threshold.criterion], [*copies.values()])


def _against_threshold(corrected: CorrectedRate | None, limit: float) -> tuple[str, str]:
    """Returns the code and the reason for a corrected rate. It passes only if its whole interval does."""
    if corrected is None:
        return (
            "judge_too_weak",
            "the judge is too weak at these levels to correct for. Label more cases on both sides, or fix it.",
        )
    start = f"the corrected pass rate is {format_share(corrected.rate, limit)}"
    low, needed = format_share(corrected.low, limit), format_share(limit, limit)
    if corrected.low >= limit:
        return "ok", f"{start}, and at least {low}, against a threshold of {needed}."
    if min(corrected.rate, corrected.high) < limit:
        return "too_low", f"{start}, below the threshold of {needed}. Improve the outputs."
    return (
        "interval_too_low",
        f"{start}, but may be as low as {low}, below the threshold of {needed}. Score or label more cases.",
    )


def _result(
    threshold: ReleaseThreshold, cases: int, result: Decision, code: str, reason: str, **details: JsonValue
) -> ThresholdResult:
    return ThresholdResult(
        judge=threshold.judge,
        criterion=threshold.criterion,
        outputs=threshold.outputs,
        result=result,
        message=f"{quoted(threshold.judge)}, {quoted(threshold.criterion)}: {reason}",
        min_pass_rate=threshold.min_pass_rate,
        cases=cases,
        code=code,
        details=details,
    )


# The base's thresholds. Those that a change loosens or removes apply until it is merged.


def _inherited_thresholds(
    project: Project, own: Sequence[ReleaseOutputs], base: Project
) -> tuple[list[ReleaseOutputs], list[Notice]]:
    """Returns the base's thresholds that none of the project's `own` is as strict as, and what to tell the reviewer."""
    thresholds = [_in_new_names(threshold, base, project) for threshold in base.config.release]
    inherited, notices = [], []
    for threshold in thresholds:
        names = {"judge": threshold.judge, "criterion": threshold.criterion}
        outputs = _new_outputs(threshold, thresholds, project.config.release)
        if outputs != threshold.outputs:
            notices.append(warning("threshold_moved", **names, old=threshold.outputs, new=outputs))
        successors = [
            each for each in own if _is_alike(each.threshold, threshold) and each.threshold.outputs == outputs
        ]
        moved = {"outputs": outputs, "generator": successors[0].threshold.generator} if successors else {}
        try:
            earlier = read_release_outputs(project, threshold.model_copy(update=moved))
        except InputError as error:
            notices.append(warning("threshold_dropped", **names, error=str(error)))
            continue
        if not any(
            each.passing <= earlier.passing and each.threshold.min_pass_rate >= threshold.min_pass_rate
            for each in successors
        ):
            inherited.append(earlier)
            notices.append(warning("threshold_loosened", **names))
    return inherited, notices


def _is_alike(one: ReleaseThreshold, other: ReleaseThreshold) -> bool:
    return (one.judge, one.criterion) == (other.judge, other.criterion)


def _in_new_names(threshold: ReleaseThreshold, base: Project, project: Project) -> ReleaseThreshold:
    """Returns a threshold of the base, with its judge and criterion as the change names them."""
    name = next((name for name, former in former_names(base, project).items() if former == threshold.judge), None)
    if name is None:
        return threshold
    old, new = if_loadable(lambda: base.judge(threshold.judge)), project.judge(name)
    renamed = likely_renames(old.criteria, new.criteria) if old else {}
    return threshold.model_copy(
        update={"judge": name, "criterion": renamed.get(threshold.criterion, threshold.criterion)}
    )


def _new_outputs(threshold: ReleaseThreshold, old: Sequence[ReleaseThreshold], new: Sequence[ReleaseThreshold]) -> str:
    """Returns the file that takes the place of a threshold's outputs, since each release may name a new one."""
    before = [each.outputs for each in old if _is_alike(each, threshold)]
    after = [each.outputs for each in new if _is_alike(each, threshold)]
    return likely_renames(before, after).get(threshold.outputs, threshold.outputs)
