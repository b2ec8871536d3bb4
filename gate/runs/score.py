"""Scores unlabelled outputs, and decides from a stored report whether each score is measured."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from gate.calibration.numbers import format_number, format_share
from gate.calibration.report import JudgeReport, Metrics, Report
from gate.calibration.rules import apply_rules
from gate.cases.case import generator_names
from gate.cases.outputs import Outputs, refuse_own_answers
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.model_names import own_answers
from gate.config.project import Project, Requirements
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import FolderTree, decode, require
from gate.judges.ask import Batch, Request
from gate.judges.verdict import Evidence, Verdict
from gate.llm.calls import CallOptions
from gate.llm.request import Reply
from gate.runs.call_plan import check_budget
from gate.runs.withheld import ask_again_if_too_many_withheld
from gate.text import counted, quoted


@dataclass(frozen=True, slots=True)
class Unmeasured:
    """Why a score is unmeasured: a code, and the checks, model or cause that it is about."""

    code: str
    names: tuple[str, ...] = ()


def read_report(path: Path) -> Report:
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
    """`requirements` and `generators` are the config's now, which may be stricter than when the report was made."""
    if report is None:
        return Unmeasured("no_report")
    found = report.judges.get(judge.name)
    if found is None:
        return Unmeasured("judge_not_in_report")
    if found.fingerprint != judge.fingerprint:
        return Unmeasured("judge_changed" if found.model in ("", judge.model) else "model_changed")
    if found.verdict == "error":
        return Unmeasured("calibration_error")
    failed = tuple(dict.fromkeys(check.name for check in found.checks if check.result == "fail"))
    if failed or found.verdict == "fail":
        return Unmeasured("calibration_failed", failed)
    if own_answers([*judge.models, *found.reported_models], generators):
        return Unmeasured("own_answers")
    if missed := [check for name in judge.criteria for check in _missed_today(found, name, requirements)]:
        return Unmeasured("looser_limits", tuple(dict.fromkeys(missed)))
    return None


def _missed_today(calibration: JudgeReport, criterion: str, requirements: Requirements) -> list[str]:
    metrics = calibration.criteria.get(criterion)
    if metrics is None or metrics.gated_on not in requirements.weightings[criterion]:
        return ["kappa"]
    if requirements.needs_holdout and not metrics.development:
        return ["holdout"]
    return [found.rule.check for found in apply_rules(metrics, requirements, criterion) if found.result == "fail"]


def another_model(calibration: JudgeReport, reported_models: Iterable[str]) -> str | None:
    """A model that answered but was not calibrated. Providers move a name to a new snapshot without notice."""
    proven = set(calibration.reported_models) - set(calibration.unproven_models)
    return next((model for model in reported_models if calibration.reported_models and model not in proven), None)


@dataclass(frozen=True, slots=True)
class ScoredCase:
    """A verdict on one case and criterion, with either the calibration's metrics or the reason it is unmeasured."""

    id: str
    criterion: Criterion
    verdict: Verdict
    calibration: Metrics | Unmeasured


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

    async def run(self, outputs: Outputs, options: CallOptions) -> Iterator[ScoredCase]:
        """A score for each case and criterion, in the order of the cases."""
        calibration = self.report.judges.get(self.judge.name) if self.report else None
        same_model = calibration and calibration.fingerprint == self.judge.fingerprint
        refuse_own_answers(
            self.judge, calibration.reported_models if calibration and same_model else (), outputs.generators
        )
        max_raised = self.requirements.policy.max_unreadable if len(outputs.cases) > 1 else 100
        batch = Batch(self.judge, options.store, max_raised=max_raised)
        requests = {name: batch.add_cases(name, outputs.cases) for name in self.judge.criteria}
        for asked in requests.values():
            ask_again_if_too_many_withheld(batch, asked, self.requirements.policy, options)
        check_budget(self.judge.name, len(batch.missing), self.requirements.policy.max_calls)
        await batch.fetch(options)
        refuse_own_answers(self.judge, batch.reported_models(), outputs.generators)
        reason = why_unmeasured(self.report, self.judge, self.requirements, self.generators)

        def scored(case: str, criterion: Criterion, request: Request) -> ScoredCase:
            verdict = batch.verdict(request)
            calibration = self._calibration(criterion.name, verdict, batch.replies_to(request), reason)
            return ScoredCase(case, criterion, verdict, calibration)

        return (
            scored(case.id, criterion, requests[name][index])
            for index, case in enumerate(outputs.cases)
            for name, criterion in self.judge.criteria.items()
        )

    def _calibration(
        self, criterion: str, verdict: Verdict, replies: Iterable[Reply], reason: Unmeasured | None
    ) -> Metrics | Unmeasured:
        if verdict.cause:
            return Unmeasured("unreadable", (verdict.cause,))
        if reason:
            return reason
        assert self.report, "without a report there is always a reason"
        calibration = self.report.judges[self.judge.name]
        model = another_model(calibration, (reply.model for reply in replies if reply.model))
        return Unmeasured("another_model", (model,)) if model else calibration.criteria[criterion]


_REASONS = {
    "no_report": "there is no calibration report",
    "judge_not_in_report": "the report has no calibration of this judge",
    "model_changed": "the model changed after calibration",
    "judge_changed": "the judge changed after calibration",
    "calibration_error": "its calibration did not finish",
    "own_answers": "it was calibrated on its own answers",
    "looser_limits": "it was calibrated under looser limits than the config now has",
    "another_model": "the endpoint answered as {}, not as the model that was calibrated",
}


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
        score = (
            "unreadable" if self.score is None else f"{self.score:g}" if isinstance(self.score, float) else self.score
        )
        if not self.measured:
            return f"{score} (unmeasured: {self.reason})"
        name = "quadratic κ" if self.weighting == "quadratic" else "κ"
        return f"{score} ({name} {format_number(self.kappa, places=2)}, n={self.cases})"


def worded_score(scored: "ScoredCase") -> Score:
    verdict, mark, criterion = scored.verdict, scored.verdict.mark, scored.criterion
    level = criterion.scale.levels[mark.level] if mark else None
    metrics = scored.calibration if isinstance(scored.calibration, Metrics) else None
    unmeasured = scored.calibration if isinstance(scored.calibration, Unmeasured) else None
    return Score(
        id=scored.id,
        criterion=criterion.name,
        score=mark.number if mark and mark.number is not None else level,
        level=level,
        measured=metrics is not None,
        kappa=metrics.gated_kappa if metrics else None,
        weighting=criterion.kappa,
        cases=metrics.cases if metrics else None,
        reason=unmeasured_reason(unmeasured) if unmeasured else None,
        reason_code=unmeasured.code if unmeasured else None,
        flipped=verdict.flipped,
        evidence=verdict.evidence,
        reasoning=verdict.replies[0].reasoning,
        note=" ".join(dict.fromkeys(reply.note for reply in verdict.replies if reply.note)),
    )


def unmeasured_reason(why: Unmeasured) -> str:
    names = ", ".join(why.names)
    if why.code == "calibration_failed":
        return "its calibration failed" + (f" on {names}" if names else "")
    if why.code == "unreadable":
        return f"the reply is unreadable, {names.replace('_', ' ')}"
    return _REASONS[why.code].format(names)


def score_summary(judge: Judge, scores: Sequence[Score]) -> Iterator[str]:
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
    text = f"{'quadratic ' * (first.weighting == 'quadratic')}κ {format_number(first.kappa)} "
    return text + f"on {counted(first.cases or 0, 'labelled case')}" + f"; {others:,} unmeasured" * bool(others)
