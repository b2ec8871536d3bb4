"""One judge's calibration: makes the calls of its plan, and turns the replies into its report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

from gate.calibration.assess import Observed, assess, cut_short
from gate.calibration.case_result import CaseResult, Detail
from gate.calibration.early_stop import Outlook
from gate.calibration.findings import findings
from gate.calibration.label_edits import edits_notice
from gate.calibration.probes import fell_for
from gate.calibration.report import Calls, Check, JudgeReport, Notice, ProbeMetrics, worst
from gate.calibration.setup_checks import setup_checks
from gate.config.chat_judge import ChatMethod
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.schema import Probe
from gate.errors import MeasureError, NoModelError, OutageError, RequestError
from gate.judges.batch import Batch
from gate.judges.verdict import Verdict
from gate.llm.calls import CallOptions
from gate.runs.call_plan import Plan
from gate.runs.cost import with_spending
from gate.text import listed, quoted


class CalibrationRun:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._setup, self._judge = plan, plan.setup, plan.setup.judge
        self._batches = plan.batches()
        self._verdicts: dict[str, dict[int, Verdict]] = {name: {} for name in self._judge.criteria}
        self._lost: Check | None = None

    async def run(self, options: CallOptions, *, fail_fast: bool) -> JudgeReport:
        report = JudgeReport(
            verdict="error",
            fingerprint=self._judge.fingerprint,
            calls=Calls(),
            model=self._judge.model,
            provenance=self._setup.provenance,
        )
        try:
            await self._ask(options, fail_fast)
            report = self._measured(report)
        except MeasureError as error:
            report = report.model_copy(update={"error": str(error)})
        return with_spending(report, self._batches, self._setup.prices)

    def notices(self) -> list[Notice]:
        edits = self._plan.edits
        answered = [each for each in self._plan.hindsight if all(map(each.batch.is_answered, each.requests))]
        missed = set()
        for each in answered:
            for index, (edit, request) in enumerate(zip(edits, each.requests, strict=True)):
                criterion = each.batch.judge.criteria[edit.criterion]
                if edit.was_missed(each.batch.verdict(request), criterion.scale):
                    missed.add(index)
        return [edits_notice(self._judge.name, edits, len(missed) if answered else None)] if edits else []

    async def _ask(self, options: CallOptions, fail_fast: bool) -> None:
        plan = self._plan
        should_stop = self._watch() if fail_fast else lambda _: False
        if not self._lost:
            await plan.main.fetch(options, should_stop)
        if self._lost and plan.missing():
            plan.drop_base("The run stopped once the judge had to fail.")
            return
        self._lost = None
        await plan.probing.fetch(options)
        if plan.before:
            await self._ask_base(plan.before.batch, options)
        for each in plan.hindsight:
            with suppress(MeasureError):
                await each.batch.fetch(options)

    async def _ask_base(self, batch: Batch, options: CallOptions) -> None:
        try:
            await batch.fetch(options)
        except MeasureError as error:
            is_excused = not options.offline and _is_broken(batch.judge, self._judge, error)
            if self._setup.requirements.policy.max_kappa_drop is not None and not is_excused:
                raise MeasureError(
                    f"`max_kappa_drop` needs the base's replies. {error} "
                    "If the base's model is gone for good, first lift that limit in a change of its own."
                ) from None
            self._plan.drop_base(f"It could not be asked: {error}")

    def _watch(self) -> Callable[[str], bool]:
        """Takes in the stored replies, and returns what to do with each new one."""
        criteria, main = self._judge.criteria, self._plan.main
        outlooks = {name: Outlook(self._setup, criterion) for name, criterion in criteria.items()}
        waiting: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)

        def is_setback(name: str, index: int) -> bool:
            request = self._plan.requests[name][index]
            if index in self._verdicts[name] or not main.is_answered(request):
                return False
            verdict = self._verdicts[name][index] = main.verdict(request)
            return outlooks[name].add(self._setup.labels[name].cases[index].label, verdict)

        def should_stop(key: str) -> bool:
            for name, index in waiting.pop(key, ()):
                if is_setback(name, index):
                    self._lost = self._lost or outlooks[name].lost_check()
            return self._lost is not None

        for name, requests in self._plan.requests.items():
            for index, request in enumerate(requests):
                is_setback(name, index)
                for key in request.keys:
                    waiting[key].append((name, index))
            failed = (check for check in setup_checks(self._setup, criteria[name]) if check.result == "fail")
            self._lost = self._lost or next(failed, None) or outlooks[name].lost_check()
        return should_stop

    def _measured(self, report: JudgeReport) -> JudgeReport:
        models = self._plan.main.reported_models()
        unproven = () if self._lost else self._unproven(models)
        criteria, outcomes, checks = {}, {}, []
        found = (
            [f"Too few replies are from {listed(unproven, 3)} to measure it. Run again with `--fresh`."]
            if unproven
            else []
        )
        for name, criterion in self._judge.criteria.items():
            outcomes[name] = self._outcomes(criterion)
            probes = {} if self._lost else self._probe_figures(criterion, outcomes[name])
            observed = Observed(outcomes[name], models, probes, self._plan.no_base.get(name))
            criteria[name], own_checks = assess(self._setup, criterion, observed)
            checks += cut_short(own_checks, self._lost) if self._lost else own_checks
            prefix = f"{quoted(name)}: " if len(self._judge.criteria) > 1 else ""
            if not self._lost:
                found += [prefix + text for text in findings(criteria[name], self._setup.requirements.policy.min_cases)]
        return report.model_copy(
            update={
                "verdict": worst(check.result for check in checks),
                "checks": tuple(checks),
                "criteria": criteria,
                "findings": tuple(found),
                "partial": self._lost is not None,
                "reported_models": models,
                "unproven_models": unproven,
                "detail": Detail(self._judge, self._setup.slices, outcomes),
            }
        )

    def _unproven(self, models: Sequence[str]) -> tuple[str, ...]:
        """A new case or criterion in a warm store must not certify the snapshot that happened to answer it."""
        unproven = set()
        for requests in self._plan.requests.values() if len(models) > 1 else ():
            replies = (self._plan.main.replies[request.keys[0]] for request in requests)
            cases = Counter(reply.model for reply in replies if reply)
            fewest = min(self._setup.requirements.policy.min_cases, len(requests) / (2 * len(models)))
            unproven |= {model for model in models if cases[model] < fewest}
        return tuple(sorted(unproven))

    def _outcomes(self, criterion: Criterion) -> list[CaseResult]:
        name, main, before = criterion.name, self._plan.main, self._plan.before
        known, earlier = self._verdicts[name], before.requests.get(name) if before else None
        outcomes = []
        for index, (each, request) in enumerate(
            zip(self._setup.labels[name].cases, self._plan.requests[name], strict=True)
        ):
            if self._lost and not main.is_answered(request):
                continue
            verdict = known.get(index) or main.verdict(request)
            was = before.batch.verdict(earlier[index]) if before and earlier else None
            outcomes.append(CaseResult(each.case, each.label, verdict, was))
        return outcomes

    def _probe_figures(self, criterion: Criterion, outcomes: list[CaseResult]) -> dict[Probe, ProbeMetrics]:
        planned = {probe: tried for (probe, name), tried in self._plan.probes.items() if name == criterion.name}
        usual = {outcome.case.key: outcome.verdict for outcome in outcomes} if planned else {}
        figures = {}
        for probe, tried in planned.items():
            results = [
                fell_for(
                    probe,
                    attempt.source,
                    criterion.scale,
                    usual[attempt.source.case.key],
                    self._plan.probing.verdict(request),
                )
                for attempt, request in tried
            ]
            figures[probe] = ProbeMetrics(cases=len(results) - results.count(None), flawed=results.count(True))
        return figures


def _is_broken(base: Judge, head: Judge, error: MeasureError) -> bool:
    """Whether the base's own settings are at fault. A fault that may pass, or that the head shares, is not theirs."""
    if _endpoint(base) != _endpoint(head):
        return not isinstance(error, OutageError)
    return isinstance(error, RequestError) or (base.model != head.model and isinstance(error, NoModelError))


def _endpoint(judge: Judge) -> str | None:
    return judge.method.model.endpoint if isinstance(judge.method, ChatMethod) else None
