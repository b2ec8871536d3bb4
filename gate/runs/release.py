"""The release gate: calibrates the judges that the thresholds name, then holds the outputs to those thresholds."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from fractions import Fraction

from pydantic import JsonValue

from gate.calibration.numbers import format_share
from gate.calibration.report import Decision, JudgeReport, Metrics, Notice, Report, ThresholdResult, worst
from gate.cases.copies import likeness
from gate.cases.outputs import ReleaseOutputs, read_release_outputs, refuse_own_answers
from gate.changes.base import if_loadable
from gate.changes.moves import former_names
from gate.changes.notices import warning
from gate.changes.review import review_change, whole_project
from gate.config.project import Project
from gate.config.schema import ReleaseThreshold
from gate.errors import InputError, MeasureError
from gate.judges.ask import Batch, Request
from gate.judges.verdict import Verdict
from gate.llm.calls import CallOptions
from gate.runs.calibrate import calibrate
from gate.runs.cost import with_spending
from gate.runs.score import Unmeasured, another_model, unmeasured_reason
from gate.runs.withheld import ask_again_if_too_many_withheld
from gate.stats.rates import CorrectedRate, corrected_pass_rate
from gate.text import counted, quoted


def threshold_result(
    threshold: ReleaseThreshold, cases: int, result: Decision, code: str, **details: JsonValue
) -> ThresholdResult:
    return ThresholdResult(
        judge=threshold.judge,
        criterion=threshold.criterion,
        outputs=threshold.outputs,
        result=result,
        min_pass_rate=threshold.min_pass_rate,
        cases=cases,
        code=code,
        details=details,
    )


def decide_threshold(
    threshold: ReleaseThreshold, passing: Collection[int], metrics: Metrics, outputs: Sequence[Sequence[Verdict]]
) -> ThresholdResult:
    """`outputs` has the verdicts on each distinct output's copies.

    Copies add no evidence and cannot raise the rate, but a failure that is repeated lowers it.
    An unreadable verdict takes the side that lowers the rate: a fail here, and a pass in the calibration.
    """
    passes = [[each.mark is not None and each.mark.level in passing for each in copies] for copies in outputs]
    distinct, rows = len(outputs), sum(map(len, outputs))
    rate = min(Fraction(sum(map(all, passes)), distinct), Fraction(sum(map(sum, passes)), rows))
    let_through = [sum(row[level] for level in passing) + row[-1] for row in metrics.confusion]
    true_passes = sum(let_through[level] for level in passing)
    human_passes = sum(sum(metrics.confusion[level]) for level in passing)
    human_fails = metrics.cases - human_passes
    true_fails = human_fails - (sum(let_through) - true_passes)
    corrected = corrected_pass_rate(int(rate * distinct), distinct, true_passes, human_passes, true_fails, human_fails)
    code = _code(corrected, threshold.min_pass_rate)
    return threshold_result(threshold, distinct, "pass" if code == "ok" else "fail", code).model_copy(
        update={
            "copies": rows - distinct,
            "unreadable": sum(any(each.mark is None for each in copies) for copies in outputs),
            "raw_rate": float(rate),
            "corrected_rate": corrected and corrected.rate,
            "corrected_interval": corrected and (corrected.low, corrected.high),
            "sensitivity": true_passes / human_passes if human_passes else None,
            "specificity": true_fails / human_fails if human_fails else None,
            "kappa": metrics.gated_kappa,
        }
    )


def _code(corrected: CorrectedRate | None, limit: float) -> str:
    if corrected is None:
        return "judge_too_weak"
    if corrected.low >= limit:
        return "ok"
    return "too_low" if min(corrected.rate, corrected.high) < limit else "interval_too_low"


def inherited_thresholds(
    project: Project, own: Sequence[ReleaseOutputs], base: Project
) -> tuple[list[ReleaseOutputs], list[Notice]]:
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
    """Criteria that the change removes are paired, in order, with those that it adds."""
    name = next((name for name, former in former_names(base, project).items() if former == threshold.judge), None)
    if name is None:
        return threshold
    old, new = if_loadable(lambda: base.judge(threshold.judge)), project.judge(name)
    renamed = _paired(list(old.criteria), list(new.criteria)) if old else {}
    return threshold.model_copy(
        update={"judge": name, "criterion": renamed.get(threshold.criterion, threshold.criterion)}
    )


def _new_outputs(threshold: ReleaseThreshold, old: Sequence[ReleaseThreshold], new: Sequence[ReleaseThreshold]) -> str:
    """Each release may name new files of outputs."""
    before, after = ([each.outputs for each in thresholds if _is_alike(each, threshold)] for thresholds in (old, new))
    return _paired(before, after).get(threshold.outputs, threshold.outputs)


def _paired(before: Sequence[str], after: Sequence[str]) -> dict[str, str]:
    gone, added = (
        [name for name in dict.fromkeys(one) if name not in other] for one, other in ((before, after), (after, before))
    )
    return dict(zip(gone, added, strict=False))


async def decide_release(project: Project, options: CallOptions, *, base: Project | None = None) -> Report:
    """With `base`, the base's thresholds and limits apply too, wherever they are stricter."""
    if not project.config.release:
        raise InputError(
            f"{project.source.path}: there is no `release` section. Add the thresholds that a release must meet."
        )
    candidates = [read_release_outputs(project, threshold) for threshold in project.config.release]
    inherited, notices = inherited_thresholds(project, candidates, base) if base else ([], [])
    candidates += inherited
    judges = {candidate.judge.name: candidate.judge for candidate in candidates}
    if base:
        change = review_change(project.source.path, head=project.tree, base=base.tree, always=judges)
    else:
        change = whole_project(project, judges)
    batches = {
        name: Batch(judge, options.store, max_raised=project.policy(name).max_unreadable)
        for name, judge in judges.items()
    }
    requests = [batches[each.judge.name].add_cases(each.threshold.criterion, each.cases) for each in candidates]
    for each, asked in zip(candidates, requests, strict=True):
        ask_again_if_too_many_withheld(batches[each.judge.name], asked, project.policy(each.judge.name), options)
    report = await calibrate(change, options, reserved={name: len(batch.missing) for name, batch in batches.items()})
    if report.error:
        return report
    results = [
        await _decide(candidate, asked, batches[candidate.judge.name], report.judges[candidate.judge.name], options)
        for candidate, asked in zip(candidates, requests, strict=True)
    ]
    spent = {
        name: with_spending(judge, [batches[name]], project.entry(name).prices) for name, judge in report.judges.items()
    }
    verdict = worst([report.verdict, *(result.result for result in results)])
    return report.model_copy(update={"verdict": verdict, "judges": spent, "release": tuple(results)}).with_notices(
        notices
    )


async def _decide(
    candidate: ReleaseOutputs, requests: list[Request], batch: Batch, calibration: JudgeReport, options: CallOptions
) -> ThresholdResult:
    threshold, keys = candidate.threshold, [likeness(case, batch.judge)[0] for case in candidate.cases]
    cases = len(set(keys))
    if calibration.verdict != "pass":
        return threshold_result(threshold, cases, "fail", "judge_unmeasured")
    try:
        await batch.fetch(options)
        refuse_own_answers(candidate.judge, batch.reported_models(), candidate.generators)
    except MeasureError as error:
        return threshold_result(threshold, cases, "error", "call_failed", error=str(error))
    except InputError as error:
        return threshold_result(threshold, cases, "fail", "own_answers", error=str(error))
    if model := another_model(calibration, batch.reported_models()):
        return threshold_result(threshold, cases, "fail", "another_model", model=model)
    copies = defaultdict(list)
    for key, request in zip(keys, requests, strict=True):
        copies[key].append(batch.verdict(request))
    return decide_threshold(
        threshold, candidate.passing, calibration.criteria[threshold.criterion], list(copies.values())
    )


def worded_threshold(result: ThresholdResult) -> ThresholdResult:
    """A result of an older report has no code, and keeps its own words."""
    if not result.code:
        return result
    message = f"{quoted(result.judge)}, {quoted(result.criterion)}: {_reason(result)}"
    if result.unreadable and result.result == "fail":
        message += f" No readable verdict on {counted(result.unreadable, 'output')}, and each counts as failing."
    if result.copies:
        message += f" {result.cases:,} of the {result.cases + result.copies:,} outputs are distinct."
    return result.model_copy(update={"message": message})


def _reason(result: ThresholdResult) -> str:
    if result.corrected_rate is not None and result.corrected_interval:
        limit = result.min_pass_rate
        rate, low, needed = (
            format_share(each, limit) for each in (result.corrected_rate, result.corrected_interval[0], limit)
        )
        endings = {
            "ok": f"and at least {low}, against a threshold of {needed}.",
            "too_low": f"below the threshold of {needed}. Improve the outputs.",
            "interval_too_low": f"but may be as low as {low}, below the threshold of {needed}. "
            "Score or label more cases.",
        }
        return f"the corrected pass rate is {rate}, {endings[result.code]}"
    match result.code:
        case "judge_too_weak":
            return "the judge is too weak at these levels to correct for. Label more cases on both sides, or fix it."
        case "judge_unmeasured":
            return "the judge is unmeasured, so it scored nothing. Make its calibration pass."
        case "another_model":
            reason = unmeasured_reason(Unmeasured("another_model", (str(result.details["model"]),)))
            return f"the judge is unmeasured: {reason}. Run again with `fresh`."
    return str(result.details["error"])
