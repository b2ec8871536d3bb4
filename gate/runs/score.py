"""Scores unlabelled outputs with the requests that were calibrated, and puts kappa beside each score."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate.calibration.numbers import figure
from gate.calibration.report import Report
from gate.cases.case import generator_names
from gate.cases.outputs import Outputs
from gate.cases.release_candidate import refuse_own_answers
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.project import Project
from gate.config.requirements import Requirements
from gate.judges.batch import Batch, Request
from gate.judges.verdict import Evidence
from gate.llm.calls import CallOptions
from gate.runs.call_plan import check_budget
from gate.runs.stored_report import another_model, why_unmeasured


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """A judge's verdict on one case and criterion, and how far it can be trusted.

    `level` is the level's name. `score` is the same, except on a range, where it is the number. Both are None
    when the reply is unreadable. Unless `measured`, `kappa` and `cases` are None and `reason` says why.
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

    def __str__(self) -> str:
        score = (
            "unreadable" if self.score is None else f"{self.score:g}" if isinstance(self.score, float) else self.score
        )
        if not self.measured:
            return f"{score} (unmeasured: {self.reason})"
        name = "quadratic κ" if self.weighting == "quadratic" else "κ"
        return f"{score} ({name} {figure(self.kappa, places=2)}, n={self.cases})"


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

    async def score(self, outputs: Outputs, options: CallOptions) -> Iterator[Score]:
        """A score for each case and criterion, in the order of the cases."""
        calibration = self.report.judges.get(self.judge.name) if self.report else None
        same_model = calibration and calibration.fingerprint == self.judge.fingerprint
        refuse_own_answers(
            self.judge, calibration.reported_models if calibration and same_model else (), outputs.generators
        )
        batch = Batch(self.judge, options.store)
        requests = {name: batch.add_cases(name, outputs.cases) for name in self.judge.criteria}
        check_budget(self.judge.name, len(batch.missing), self.requirements.policy.max_calls)
        await batch.fetch(options)
        refuse_own_answers(self.judge, batch.reported_models(), outputs.generators)
        reason = why_unmeasured(self.report, self.judge, self.requirements, self.generators)
        return (
            self._score(case.id, criterion, batch, requests[name][index], reason)
            for index, case in enumerate(outputs.cases)
            for name, criterion in self.judge.criteria.items()
        )

    def _score(self, case: str, criterion: Criterion, batch: Batch, request: Request, reason: str | None) -> Score:
        verdict, figures = batch.verdict(request), None
        if reason is None and self.report:
            calibration = self.report.judges[self.judge.name]
            models = [reply.model for reply in batch.replies_to(request) if reply.model]
            reason, figures = another_model(calibration, models), calibration.criteria[criterion.name]
        if verdict.cause:
            reason = f"the reply is unreadable, {verdict.cause.replace('_', ' ')}"
        mark = verdict.mark
        level = criterion.scale.levels[mark.level] if mark else None
        return Score(
            id=case,
            criterion=criterion.name,
            score=mark.number if mark and mark.number is not None else level,
            level=level,
            measured=reason is None,
            kappa=figures.gated_kappa if figures and reason is None else None,
            weighting=criterion.kappa,
            cases=figures.cases if figures and reason is None else None,
            reason=reason,
            flipped=verdict.flipped,
            evidence=verdict.evidence,
            reasoning=verdict.replies[0].reasoning,
            note=" ".join(dict.fromkeys(opinion.note for opinion in verdict.replies if opinion.note)),
        )
