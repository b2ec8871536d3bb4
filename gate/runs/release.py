"""The release gate: calibrates the judges that the bars name, then scores the candidate's outputs."""

from collections import defaultdict

from gate.calibration.bar import decide_bar, undecided
from gate.calibration.report import BarResult, JudgeReport, Notice, Report, worst
from gate.errors import InputError, MeasureError
from gate.judging.asking import Asking
from gate.judging.batch import Batch, Request
from gate.runs.base import former_names
from gate.runs.calibrate import calibrate
from gate.runs.candidates import Candidate, read_candidate, refuse_own_answers
from gate.runs.certificate import another_model
from gate.runs.change import review_change, whole_project
from gate.runs.spending import with_spending
from gate.spec.cases import likeness
from gate.spec.project import Project
from gate.spec.text import quoted


async def decide_release(project: Project, asking: Asking, *, base: Project | None = None) -> Report:
    """With `base`, the base's bars and limits apply too, wherever they are stricter."""
    if not project.config.release:
        raise InputError(
            f"{project.source.path}: there is no `release` section. Add the bars that a release must meet."
        )
    candidates = [read_candidate(project, bar) for bar in project.config.release]
    inherited, notices = _stricter_bars(project, candidates, base) if base else ([], [])
    candidates += inherited
    judges = {candidate.judge.name: candidate.judge for candidate in candidates}
    if base:
        change = review_change(project.source.path, head=project.tree, base=base.tree, always=judges)
    else:
        change = whole_project(project, judges)
    batches = {name: Batch(judge, asking.store) for name, judge in judges.items()}
    requests = [batches[each.judge.name].add_cases(each.bar.criterion, each.cases) for each in candidates]
    report = await calibrate(change, asking, reserved={name: len(batch.missing) for name, batch in batches.items()})
    if report.error:
        return report
    results = [
        await _decide(candidate, asked, batches[candidate.judge.name], report.judges[candidate.judge.name], asking)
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
    candidate: Candidate, requests: list[Request], batch: Batch, calibration: JudgeReport, asking: Asking
) -> BarResult:
    bar, cases = candidate.bar, len(candidate.cases)
    if calibration.verdict != "pass":
        return undecided(
            bar, cases, "fail", "the judge is unmeasured, so it scored nothing. Make its calibration pass."
        )
    try:
        await batch.fetch(asking)
        refuse_own_answers(candidate.judge, batch.reported_models(), candidate.generators)
    except MeasureError as error:
        return undecided(bar, cases, "error", str(error))
    except InputError as error:
        return undecided(bar, cases, "fail", str(error))
    if reason := another_model(calibration, batch.reported_models()):
        return undecided(bar, cases, "fail", f"the judge is unmeasured: {reason}. Run again with `fresh`.")
    copies = defaultdict(list)
    for case, request in zip(candidate.cases, requests, strict=True):
        copies[likeness(case, batch.judge)[0]].append(batch.verdict(request, batch.judge.criteria[bar.criterion]))
    return decide_bar(bar, candidate.passing, calibration.criteria[bar.criterion], list(copies.values()))


def _stricter_bars(project: Project, own: list[Candidate], base: Project) -> tuple[list[Candidate], list[Notice]]:
    """The base's bars that no bar of the head is as strict as."""
    inherited, notices = [], []
    renamed = {former: name for name, former in former_names(base, project).items()}
    bars = [bar.model_copy(update={"judge": renamed.get(bar.judge, bar.judge)}) for bar in base.config.release]
    for bar in bars:
        subject = (bar.judge, bar.criterion)
        alike = [each for each in own if (each.bar.judge, each.bar.criterion) == subject]
        # Each release may name a new file of outputs.
        known = {other.outputs for other in bars if (other.judge, other.criterion) == subject}
        heirs = [each for each in alike if each.bar.outputs == bar.outputs]
        heirs = heirs or [each for each in alike if each.bar.outputs not in known]
        moved = {"outputs": heirs[0].bar.outputs, "generator": heirs[0].bar.generator} if heirs else {}
        name = f"the bar on {quoted(bar.judge)}, {quoted(bar.criterion)}"
        if heirs and heirs[0].bar.outputs != bar.outputs:
            message = f"This change moves {name} from {quoted(bar.outputs)} to {quoted(heirs[0].bar.outputs)}."
            notices.append(Notice(result="warn", message=message))
        try:
            earlier = read_candidate(project, bar.model_copy(update=moved))
        except InputError as error:
            notices.append(Notice(result="warn", message=f"This change drops {name}, which cannot be applied: {error}"))
            continue
        if not any(each.passing <= earlier.passing and each.bar.min_pass_rate >= bar.min_pass_rate for each in heirs):
            inherited.append(earlier)
            message = f"This change loosens or removes {name}. The base's bar applies until it is merged."
            notices.append(Notice(result="warn", message=message))
    return inherited, notices
