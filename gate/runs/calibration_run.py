"""One judge's calibration: makes the calls of its plan, and turns the replies into its report."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from gate.calibration.case_result import CaseResult, Detail, NoBase
from gate.calibration.checks import checks_after_early_stop, checks_before_any_call, criterion_checks
from gate.calibration.judge_notices import judge_notices
from gate.calibration.label_edits import edits_notice
from gate.calibration.labels_digest import labels_digest
from gate.calibration.metrics import ProbeMetrics
from gate.calibration.probes import can_be_probed, fell_for
from gate.calibration.report import Calls, Check, JudgeReport, Notice, worst
from gate.config.criterion import Criterion
from gate.errors import MeasureError
from gate.llm.calls import CallOptions
from gate.runs.call_plan import Plan
from gate.runs.cost import with_spending


class CalibrationRun:
    """Calibrates one judge."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._setup, self._judge = plan, plan.setup, plan.setup.judge
        self._batches = plan.batches()
        self._early_failure: Check | None = None

    async def run(self, options: CallOptions, *, fail_fast: bool) -> JudgeReport:
        report = JudgeReport(
            verdict="error",
            fingerprint=self._judge.fingerprint,
            calls=Calls(),
            model=self._judge.model,
            provenance=self._setup.provenance,
            recorded=bool(self._judge.verdict_columns),
            labels_digest=labels_digest(self._setup),
        )
        try:
            await self._ask(options, fail_fast)
            report = self._measured(report)
        except MeasureError as error:
            report = report.model_copy(update={"error": str(error)})
        return with_spending(report, self._batches, self._setup.prices)

    def notices(self) -> list[Notice]:
        edits = self._plan.edits
        answered = [each for each in self._plan.edited if all(map(each.batch.is_answered, each.requests))]
        missed = set()
        for each in answered:
            for index, (edit, request) in enumerate(zip(edits, each.requests, strict=True)):
                criterion = edit.criterion_of(each.batch.judge)
                if edit.was_missed(each.batch.verdict(request), criterion.scale):
                    missed.add(index)
        about_edits = [edits_notice(self._judge.name, edits, len(missed) if answered else None)] if edits else []
        return [*about_edits, *judge_notices(self._judge)]

    async def _ask(self, options: CallOptions, fail_fast: bool) -> None:
        plan = self._plan
        if fail_fast:
            from gate.runs.fail_fast import FailFast  # It loads numpy.

            watcher = FailFast(plan)
            if not watcher.failure:
                await plan.main.fetch(options, watcher.should_stop)
            if watcher.failure and plan.missing():
                self._early_failure = watcher.failure
                if plan.before:
                    plan.before.give_up(NoBase("stopped_early"))
                return
        else:
            await plan.main.fetch(options)
        await plan.probing.fetch(options)
        if plan.before:
            await plan.before.fetch(options)
        for each in plan.edited:
            with suppress(MeasureError):
                await each.batch.fetch(options)

    def _measured(self, report: JudgeReport) -> JudgeReport:
        from gate.calibration.measure import measure_criterion  # It loads numpy, which no call should wait for.

        setup, failure, models = self._setup, self._early_failure, self._plan.main.reported_models()
        criteria, results, checks = {}, {}, []
        for name, criterion in self._judge.criteria.items():
            results[name] = self._case_results(criterion)
            probes = {} if failure else self._probe_metrics(criterion, results[name])
            by_weighting = [
                measure_criterion(setup, criterion, results[name], weighting, probes)
                for weighting in setup.requirements.weightings_of(criterion)
            ]
            criteria[name] = by_weighting[0]
            own = criterion_checks(setup, criterion, by_weighting, models, self._plan.why_not_compared(name))
            checks += (
                checks_after_early_stop(own, failure, checks_before_any_call(setup, criterion)) if failure else own
            )
        return report.model_copy(
            update={
                "verdict": worst(check.result for check in checks),
                "checks": tuple(checks),
                "criteria": criteria,
                "partial": self._early_failure is not None,
                "reported_models": models,
                "unproven_models": () if failure else self._unproven(models),
                "detail": Detail(self._judge, self._setup.slices, results),
            }
        )

    def _unproven(self, models: Sequence[str]) -> tuple[str, ...]:
        """A new case or criterion in a warm store is too little to measure the snapshot that answered it."""
        unproven = set()
        for requests in self._plan.requests.values() if len(models) > 1 else ():
            replies = (self._plan.main.replies[request.keys[0]] for request in requests)
            cases = Counter(reply.model for reply in replies if reply)
            fewest = min(self._setup.requirements.policy.min_cases, len(requests) / (2 * len(models)))
            unproven |= {model for model in models if cases[model] < fewest}
        return tuple(sorted(unproven))

    def _case_results(self, criterion: Criterion) -> list[CaseResult]:
        name, main, before = criterion.name, self._plan.main, self._plan.before
        results = [
            CaseResult(each.case, each.label, main.verdict(request))
            for each, request in zip(self._setup.labels[name].cases, self._plan.requests[name], strict=True)
            if not self._early_failure or main.is_answered(request)
        ]
        return before.with_base_verdicts(name, results) if before else results

    def _probe_metrics(self, criterion: Criterion, results: list[CaseResult]) -> dict[str, ProbeMetrics]:
        planned = {
            probe: tried
            for (probe, name), tried in self._plan.probes.items()
            if name == criterion.name and can_be_probed(probe, self._judge, criterion.scale)
        }
        usual = {result.case.key: result.verdict for result in results} if planned else {}
        metrics: dict[str, ProbeMetrics] = {}
        for probe, tried in planned.items():
            flaws = [
                fell_for(
                    probe,
                    attempt.source,
                    criterion.scale,
                    usual[attempt.source.case.key],
                    self._plan.probing.verdict(request),
                )
                for attempt, request in tried
            ]
            metrics[probe] = ProbeMetrics(cases=len(flaws) - flaws.count(None), flawed=flaws.count(True))
        return metrics
