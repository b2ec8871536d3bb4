"""Scores unlabelled outputs with the requests that were calibrated, and puts kappa beside each score."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gate.calibration.metrics import Metrics
from gate.calibration.report import Report
from gate.cases.case import generator_names
from gate.cases.outputs import Outputs
from gate.cases.release_candidate import refuse_own_answers
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.project import Project
from gate.config.requirements import Requirements
from gate.judges.batch import Batch, Request
from gate.judges.verdict import Verdict
from gate.llm.calls import CallOptions
from gate.llm.reply import Reply
from gate.runs.call_plan import check_budget
from gate.runs.stored_report import Unmeasured, another_model, why_unmeasured
from gate.runs.withheld import ask_again_if_too_many_withheld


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
