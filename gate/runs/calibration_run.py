"""One judge's calibration: makes the calls of its plan, and turns the replies into its report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from gate.calibration.checks import checks_after_early_stop, checks_before_any_call
from gate.calibration.history import labels_digest
from gate.calibration.report import Calls, Check, JudgeReport, Notice, worst
from gate.calibration.results import Detail, NoBase
from gate.calibration.setup_checks import judge_notices
from gate.changes.label_edits import edits_notice
from gate.errors import MeasureError
from gate.llm.calls import CallOptions
from gate.runs.call_plan import Plan
from gate.runs.cost import with_spending
from gate.runs.plan_results import Results, results_of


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
            provenance=self._setup.dataset.provenance,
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
        self._early_failure = plan.refusal or (await self._ask_until_certain(options) if fail_fast else None)
        if self._early_failure:
            for side in plan.sides():
                if side.before:
                    side.before.give_up(NoBase("stopped_early"))
            return
        for side in plan.sides():
            await side.main.fetch(options)
        for side in plan.sides():
            await side.probing.fetch(options)
        for side in plan.sides():
            if side.before:
                await side.before.fetch(options)
        for each in plan.edited:
            with suppress(MeasureError):
                await each.batch.fetch(options)

    async def _ask_until_certain(self, options: CallOptions) -> Check | None:
        """The check that must fail, if that is certain while calls are still to be made."""
        from gate.runs.fail_fast import FailFast  # It loads numpy.

        plan = self._plan
        if plan.development and plan.main.missing:
            # A fault in the settings shows on the first call, and only here may its error be quoted in full.
            await plan.development.main.fetch(options, lambda _: True)
        watcher = FailFast(plan)
        if not watcher.failure:
            await plan.main.fetch(options, watcher.should_stop)
        return watcher.failure if plan.missing() else None

    def _measured(self, report: JudgeReport) -> JudgeReport:
        from gate.runs.criterion_report import criterion_report  # It loads numpy, which no call should wait for.

        plan, setup, failure = self._plan, self._setup, self._early_failure
        models = tuple(sorted({model for side in plan.sides() for model in side.main.reported_models()}))
        criteria, checked, shown, checks = {}, {}, {}, []
        for name, criterion in self._judge.criteria.items():
            checked[name] = results_of(plan, criterion, stopped_early=bool(failure))
            if plan.development:
                shown[name] = results_of(plan.development, criterion, stopped_early=bool(failure))
            elif not setup.dataset.holdout:
                shown[name] = checked[name]
            learn_from = None if failure else shown.get(name)
            criteria[name], own = criterion_report(plan, criterion, checked[name], learn_from, models)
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
                "detail": self._detail(checked, shown),
            }
        )

    def _detail(self, checked: Mapping[str, Results], shown: Mapping[str, Results]) -> Detail:
        setup = self._setup
        held_out = {
            each.case.key for labels in setup.dataset.checked.values() for each in labels.cases if setup.dataset.holdout
        }
        return Detail(
            self._judge,
            setup.dataset.slices,
            results={name: shown[name].cases if name in shown else [] for name in checked},
            held_out=len(held_out) if setup.dataset.holdout else None,
            probe_failures={name: results.probe_failures for name, results in shown.items()},
            checked={
                name: {each.case.key: each.verdict.mark.level if each.verdict.mark else -1 for each in results.cases}
                for name, results in checked.items()
            },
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
