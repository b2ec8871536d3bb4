"""The release gate: calibrates the judges that the thresholds name, then scores the candidate's outputs."""

from collections import defaultdict

from gate.calibration.release_threshold import decide_threshold, threshold_result
from gate.calibration.report import JudgeReport, Report, ThresholdResult, worst
from gate.cases.case import likeness
from gate.cases.release_candidate import Candidate, read_candidate, refuse_own_answers
from gate.changes.release_thresholds import inherited_thresholds
from gate.changes.review import review_change, whole_project
from gate.config.project import Project
from gate.errors import InputError, MeasureError
from gate.judges.batch import Batch, Request
from gate.llm.calls import CallOptions
from gate.runs.calibrate import calibrate
from gate.runs.cost import with_spending
from gate.runs.stored_report import another_model
from gate.runs.withheld import ask_again_if_too_many_withheld


async def decide_release(project: Project, options: CallOptions, *, base: Project | None = None) -> Report:
    """With `base`, the base's thresholds and limits apply too, wherever they are stricter."""
    if not project.config.release:
        raise InputError(
            f"{project.source.path}: there is no `release` section. Add the thresholds that a release must meet."
        )
    candidates = [read_candidate(project, threshold) for threshold in project.config.release]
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
    candidate: Candidate, requests: list[Request], batch: Batch, calibration: JudgeReport, options: CallOptions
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
