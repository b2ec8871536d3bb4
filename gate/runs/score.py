"""Scores unlabelled outputs, and decides from a stored report whether each score is measured."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from gate.calibration.numbers import format_number, format_share
from gate.calibration.report import JudgeReport, Report
from gate.calibration.rules import apply_rules
from gate.cases.case import generator_names
from gate.cases.dataset import CalibrationSetup
from gate.cases.outputs import Outputs, refuse_own_answers
from gate.config.code_judge import dependencies_of
from gate.config.criterion import Criterion
from gate.config.judge import Judge, own_answers
from gate.config.project import Project, Requirements
from gate.errors import InputError, MeasureError
from gate.files import limits
from gate.files.tree import FolderTree, decode, require
from gate.judges.ask import Asking, Judged, ask, queries
from gate.judges.verdict import Evidence
from gate.llm.calls import CallOptions
from gate.runs.calibrate import calibrate, plan_calibration
from gate.runs.controls import CONTROL_CASES, Control, Observer, for_outputs, recorded_controls
from gate.runs.cost import check_budget
from gate.text import counted, quoted


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """A judge's verdict on one case and criterion, and how far it can be trusted.

    `level` is the level's name. `score` is the same, except on a range, where it is the number. Both are None
    when the reply is unreadable. Unless `measured`, `kappa` and `cases` are None and `reason` says why,
    as `reason_code` does for a program.
    """

    id: str
    criterion: str
    score: str | float | None
    level: str | None
    measured: bool
    kappa: float | None
    weighting: str
    cases: int | None
    reason: str | None
    flipped: bool
    evidence: tuple[Evidence, ...]
    reasoning: str
    note: str
    reason_code: str | None = None

    def __str__(self) -> str:
        score = "unreadable" if self.score is None else self.score
        if isinstance(score, float):
            score = f"{score:g}"
        if not self.measured:
            return f"{score} (unmeasured: {self.reason})"
        name = "quadratic κ" if self.weighting == "quadratic" else "κ"
        return f"{score} ({name} {format_number(self.kappa, places=2)}, n={self.cases})"


class Unmeasured(NamedTuple):
    """Why a score is unmeasured, for a program and for a person."""

    code: str
    reason: str


@dataclass(frozen=True)
class Scorer:
    """Scores new outputs with a calibrated judge. `generators` are the models that wrote its labelled cases."""

    judge: Judge
    requirements: Requirements
    generators: frozenset[str]
    report: Report | None

    @staticmethod
    def of(project: Project, name: str, report: Report | None) -> "Scorer":
        judge = project.judge(name)
        return Scorer(judge, project.requirements(judge), generator_names(project.entry(name).generator, ()), report)

    async def run(
        self, outputs: Outputs, options: CallOptions, labelled: CalibrationSetup | None = None
    ) -> list[Score]:
        """Returns a score for each case and criterion, in the order of the cases.

        With its `labelled` cases, a code judge is also asked its control cases.
        """
        judge, policy = self.judge, self.requirements.policy
        calibration = self.report.judges.get(judge.name) if self.report else None
        known_as = calibration.reported_models if calibration and calibration.fingerprint == judge.fingerprint else ()
        refuse_own_answers(judge, known_as, outputs.generators)

        unmeasured = why_unmeasured(self.report, judge, self.requirements, self.generators)
        vouched = calibration.control_cases if calibration and not unmeasured else None
        if labelled and calibration and not unmeasured:
            asking = self._ask(for_outputs(judge, vouched, inherit=False), outputs, options, only_checked=True)
            calls = len(asking.missing) + 2 * CONTROL_CASES
            check_budget(judge.name, calls, policy.max_calls)
            if controls := await _controls_if_unchanged(labelled, calibration, options, calls):
                results = await Observer(asking.judge, options).fetch_outputs(asking, controls)
            else:
                unmeasured = Unmeasured("judge_changed", "the judge no longer gives the verdicts that were calibrated")
                results = await self._ask(judge, outputs, options).fetch()
        else:
            results = await self._ask(for_outputs(judge, vouched, inherit=True), outputs, options).fetch()
        refuse_own_answers(judge, results.reported_models(), outputs.generators)

        scores = []
        for index in range(len(outputs.cases)):
            for name, criterion in judge.criteria.items():
                scores.append(_score(results.of(name)[index], criterion, calibration, unmeasured))
        return scores

    def _ask(self, judge: Judge, outputs: Outputs, options: CallOptions, *, only_checked: bool = False) -> Asking:
        policy = self.requirements.policy
        # `max_unreadable` is a share of many cases. On a single one, an exception is only an unreadable verdict.
        is_single = len(outputs.cases) == 1
        asking = ask(
            judge,
            queries(dict.fromkeys(judge.criteria, outputs.cases)),
            options,
            max_unreadable=100 if is_single else policy.max_unreadable,
            retry_withheld=is_single,
            only_checked=only_checked,
        )
        check_budget(judge.name, len(asking.missing), policy.max_calls)
        return asking


async def _controls_if_unchanged(
    setup: CalibrationSetup, report: JudgeReport, options: CallOptions, other_calls: int
) -> list[Control] | None:
    """Returns a code judge's control cases, or None if it is no longer the judge of this report.

    Noise alone makes a few of them differ, so a few only have it measured again.
    """
    observer = Observer(setup.judge, options)
    if controls := recorded_controls(report, setup):
        seen = await observer.look(controls)
        if not seen.suggests_a_change:
            return controls
        observer.drop()
        if seen.half_differ:
            return None
    plan = plan_calibration(setup, None, options)
    plan.check_budget(other_calls)
    now = await calibrate(plan)
    if now.error:
        raise MeasureError(now.error)
    for name, metrics in report.criteria.items():
        kappa, interval = now.criteria[name].gated_kappa, metrics.gated_interval
        if kappa is None or interval is None or kappa < interval[0]:
            return None
    return recorded_controls(now, setup) if now.verdict == "pass" else None


def read_report(path: Path) -> Report:
    """Reads a JSON report that `check` wrote, in this release or an earlier one."""
    text = decode(require(FolderTree(), str(path), limits.DATA_FILE_BYTES), str(path))
    try:
        return Report.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",) and isinstance(first["input"], int):
            raise InputError(f"{path}: this release reads reports of format 1. Upgrade Kappa Gate.") from None
        place = f" at {quoted('.'.join(map(str, first['loc'])))}" if first["loc"] else ""
        raise InputError(
            f"{path}: this is not a Kappa Gate report ({first['msg']}{place}). Write one with `check --json`."
        ) from None


def why_unmeasured(
    report: Report | None, judge: Judge, requirements: Requirements, generators: Collection[str]
) -> Unmeasured | None:
    """Says why a report does not vouch for a judge, or returns None if it does.

    `requirements` and `generators` are the config's now, which may be stricter than when the report was made.
    """
    if report is None:
        return Unmeasured("no_report", "there is no calibration report")
    found = report.judges.get(judge.name)
    if found is None:
        return Unmeasured("judge_not_in_report", "the report has no calibration of this judge")
    if found.fingerprint != judge.fingerprint:
        if found.model in ("", judge.model):
            return Unmeasured("judge_changed", "the judge changed after calibration")
        return Unmeasured("model_changed", "the model changed after calibration")
    # Production need not have the files that name its packages, so only those that are here are compared.
    if found.dependencies is not None and not dependencies_of(judge).items() <= found.dependencies.items():
        return Unmeasured("judge_changed", "a package or file that the judge uses changed after calibration")
    if found.verdict == "error":
        return Unmeasured("calibration_error", "its calibration did not finish")
    if failed := dict.fromkeys(check.name for check in found.checks if check.result == "fail"):
        return Unmeasured("calibration_failed", f"its calibration failed on {', '.join(failed)}")
    if found.verdict == "fail":
        return Unmeasured("calibration_failed", "its calibration failed")
    if own_answers([*judge.models, *found.reported_models], generators):
        return Unmeasured("own_answers", "it was calibrated on its own answers")
    if not all(_meets_limits(found, name, requirements) for name in judge.criteria):
        return Unmeasured("looser_limits", "it was calibrated under looser limits than the config now has")
    return None


def uncalibrated_model(calibration: JudgeReport, reported_models: Iterable[str]) -> str | None:
    """Returns a model that answered but was not calibrated. Providers move a name to a new snapshot without notice."""
    if not calibration.reported_models:
        return None
    proven = set(calibration.reported_models) - set(calibration.unproven_models)
    return next((model for model in reported_models if model not in proven), None)


def another_model(model: str) -> Unmeasured:
    return Unmeasured("another_model", f"the endpoint answered as {model}, not as the model that was calibrated")


def score_summary(judge: Judge, scores: Sequence[Score]) -> Iterator[str]:
    """Yields the lines that sum up a run of `score`."""
    reasons = Counter(score.reason for score in scores if score.reason)
    yield from (f"Unmeasured, {count:,} of {len(scores):,}: {reason}." for reason, count in reasons.items())
    yield f"{quoted(judge.name)} scored {counted(len(scores) // len(judge.criteria), 'output')}:"
    for name, criterion in judge.criteria.items():
        own = [score for score in scores if score.criterion == name]
        yield f"  {quoted(name)}: {_shares(criterion, own)} ({_kappa(own)})"


def _shares(criterion: Criterion, scores: Sequence[Score]) -> str:
    counts = Counter(score.level for score in scores)
    levels = criterion.scale.levels[:: -1 if criterion.scale.ranked else 1]
    names: dict[str | None, str] = {**{level: quoted(level) for level in levels}, None: "unreadable"}
    return ", ".join(f"{format_share(counts[key] / len(scores))} {name}" for key, name in names.items() if counts[key])


def _kappa(scores: Sequence[Score]) -> str:
    measured = [score for score in scores if score.measured]
    if not measured:
        return "unmeasured"
    first, others = measured[0], len(scores) - len(measured)
    name = "quadratic κ" if first.weighting == "quadratic" else "κ"
    text = f"{name} {format_number(first.kappa)} on {counted(first.cases or 0, 'labelled case')}"
    return f"{text}; {others:,} unmeasured" if others else text


def _meets_limits(calibration: JudgeReport, criterion: str, requirements: Requirements) -> bool:
    """Tells whether a criterion's stored metrics meet today's limits."""
    metrics = calibration.criteria.get(criterion)
    if metrics is None or metrics.gated_on not in requirements.weightings[criterion]:
        return False
    if requirements.needs_holdout and not metrics.development:
        return False
    return all(found.result != "fail" for found in apply_rules(metrics, requirements, criterion))


def _score(
    judged: Judged, criterion: Criterion, calibration: JudgeReport | None, unmeasured: Unmeasured | None
) -> Score:
    """Returns the score for one verdict. `unmeasured` is the reason that holds for all of the judge's scores."""
    verdict, mark, metrics = judged.verdict, judged.verdict.mark, None
    if verdict.cause:
        unmeasured = Unmeasured("unreadable", f"the reply is unreadable, {verdict.cause.replace('_', ' ')}")
    elif calibration and not unmeasured:
        if model := uncalibrated_model(calibration, [reply.model for reply in judged.replies if reply.model]):
            unmeasured = another_model(model)
        else:
            metrics = calibration.criteria[criterion.name]
    level = criterion.scale.levels[mark.level] if mark else None
    return Score(
        id=judged.query.case.id,
        criterion=criterion.name,
        score=mark.number if mark and mark.number is not None else level,
        level=level,
        measured=metrics is not None,
        kappa=metrics.gated_kappa if metrics else None,
        weighting=criterion.kappa,
        cases=metrics.cases if metrics else None,
        reason=unmeasured.reason if unmeasured else None,
        reason_code=unmeasured.code if unmeasured else None,
        flipped=verdict.flipped,
        evidence=verdict.evidence,
        reasoning=verdict.replies[0].reasoning,
        note=" ".join(dict.fromkeys(reply.note for reply in verdict.replies if reply.note)),
    )
