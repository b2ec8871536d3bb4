"""One judge's calibration: a flat list of asks, planned before any call is made, and then its report."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Literal

from gate.calibration.checks import too_few_for_holdout
from gate.calibration.probes import probe_queries
from gate.calibration.report import Check, JudgeReport, Notice, worst
from gate.calibration.results import NoBase
from gate.calibration.setup_checks import refuse_unusable_verdicts
from gate.cases.dataset import CalibrationSetup
from gate.changes.base import Base
from gate.config.code_judge import CodeMethod
from gate.config.scale import Mark
from gate.errors import MeasureError
from gate.judges.ask import Asking, Judged, Results, ask, labelled_queries, missing_calls, queries
from gate.judges.verdict import Call, Query
from gate.llm.calls import CallOptions
from gate.llm.request import Reply
from gate.runs.base import (
    base_queries,
    base_to_ask,
    cases_to_compare_on,
    checks_on_base_labels,
    edited_label_queries,
    label_edit_notices,
    refuse_empty_replies,
    require_base,
    why_not_comparable,
    why_not_run,
)
from gate.runs.controls import CONTROL_CASES, Observer, as_recorded, choose_controls, labelled_results, runs_code
from gate.runs.cost import CostEstimate, check_budget, estimate_cost, with_spending

# In the order in which they are asked.
Purpose = Literal[
    "head",  # The judge on its labelled cases.
    "probes",  # The judge on altered cases.
    "base_on_development",  # With a holdout, the base on the cases that the comment may quote. No check rests on it.
    "base",  # The base on the checked cases, for the change in kappa.
    "head_on_edits",  # Each judge on the cases whose labels the change edits, to tell the reviewer if it missed them.
    "base_on_edits",
]
# A calibration that fails to get these has no verdict.
REQUIRED: tuple[Purpose, ...] = ("head", "probes")
_OF_THE_BASE: tuple[Purpose, ...] = ("base_on_development", "base")
_ON_EDITS: tuple[Purpose, ...] = ("head_on_edits", "base_on_edits")
_MEASURED_AGAIN = "The judge no longer gave its stored results on the control cases, so it was measured again."


@dataclass(frozen=True)
class Plan:
    """Every ask of one calibration, by its purpose.

    `not_compared` says, by criterion, why a base that exists is not asked.
    With a `refusal`, a check that fails for too few cases on one side of the holdout, no call is made.
    """

    setup: CalibrationSetup
    base: Base | None
    asks: Mapping[Purpose, Asking]
    not_compared: Mapping[str, NoBase]
    refusal: Check | None
    options: CallOptions
    is_of_a_base: bool = False

    @property
    def name(self) -> str:
        return self.setup.judge.name

    def missing(self) -> dict[str, Call]:
        """Returns the calls that are still to be made, by their key."""
        return {} if self.refusal else missing_calls(self.asks.values())

    async def fetch(self, purpose: Purpose, *, only: Callable[[str], bool] | None = None) -> Results:
        """Makes one ask's calls. It takes the replies of the asks before it, so no call is answered in two ways."""
        known: dict[str, Reply] = {}
        for earlier in takewhile(lambda each: each != purpose, self.asks):
            known |= self.asks[earlier].replies
        return await self.asks[purpose].fetch(known, only=only)

    async def check_before_calls(self, observer: Observer) -> None:
        """Checks a code judge's stored results, and that no cache of its own will answer the calls that are left."""
        # The base's stored results are the record of how it behaved, whatever it would say today.
        if not self.is_of_a_base:
            await observer.check_stored(self.setup, self.asks["head"], [self.asks["probes"]])
        if observer.is_needed and self.missing():
            self.check_budget()
            dataset = self.setup.dataset
            sides = (*dataset.development.values(), *dataset.checked.values())
            await observer.refuse_own_cache([each.case for labels in sides for each in labels.cases])

    async def check_after_calls(self, observer: Observer) -> None:
        await observer.check_new(self.setup, self.asks["head"], [self.asks["probes"]])

    def control_cases(self) -> dict[str, dict[str, int]] | None:
        """Returns a code judge's control cases among its results so far, as a report keeps them."""
        if not isinstance(self.setup.judge.method, CodeMethod):
            return None
        return as_recorded(choose_controls(labelled_results(self.setup, self.asks["head"])))

    def check_budget(self, more_calls: int = 0) -> None:
        """Refuses a plan that, with the calls that the caller will add, is over `max_calls`."""
        calls = len(self.missing()) + self.control_calls() + more_calls
        check_budget(self.name, calls, self.setup.requirements.policy.max_calls)

    def estimate(self) -> CostEstimate:
        return estimate_cost(self.name, self.missing(), self.asks.values(), self.setup.prices, self.control_calls())

    def control_calls(self) -> int:
        """Returns the most calls that control cases will add, unless they lead to stored results being dropped."""
        head, rounds = self.asks["head"], 0
        if self.refusal:
            return 0
        if runs_code(head.judge, self.options):
            rounds += bool(head.reused) + bool(head.missing or self.asks["probes"].missing)
        for base in filter(None, map(self.asks.get, _OF_THE_BASE)):
            if runs_code(base.judge, self.options) and base.missing.keys() - head.missing.keys():
                rounds += 1
        return rounds * min(CONTROL_CASES, len(head.reused) + len(head.missing))


def plan_calibration(setup: CalibrationSetup, base: Base | None, options: CallOptions) -> Plan:
    """Lists what a calibration must ask, and looks up the stored replies. It makes no call."""
    refuse_unusable_verdicts(setup)
    judge, dataset, policy = setup.judge, setup.dataset, setup.requirements.policy
    cases = {name: dataset.cases(name) for name in judge.criteria}
    # Where the change edits the labels too, both judges are also asked about the cases as the base has them.
    of_base = cases_to_compare_on(setup, base)
    for_head = queries({name: [each.for_head for each in own if each.for_head] for name, own in of_base.items()})
    for_base = [Query(each.criterion, each.labelled.case) for own in of_base.values() for each in own]
    asks: dict[Purpose, Asking] = {
        # Results that a killed run left unchecked may be used only where control cases can check them now.
        "head": ask(
            judge,
            labelled_queries(cases) + for_head,
            options,
            max_unreadable=policy.max_unreadable,
            only_checked=not runs_code(judge, options),
        ),
        "probes": ask(judge, probe_queries(setup), options, retry_withheld=True, only_checked=True),
    }
    not_compared = why_not_comparable(setup, base)
    if base and base.judge:
        before = base_to_ask(base, judge, options)
        ask_base = partial(ask, before, options=options, max_unreadable=policy.max_unreadable, only_checked=True)
        if dataset.holdout:
            asks["base_on_development"] = ask_base(base_queries(base, dataset.development, not_compared))
        # Replies that were withheld during an outage would lower the base's kappa, and hide a fall.
        asks["base"] = ask_base(base_queries(base, dataset.checked, not_compared) + for_base, retry_withheld=True)
        for purpose, each in zip(_ON_EDITS, (judge, before), strict=True):
            if on_edits := edited_label_queries(each, base.edits):
                asks[purpose] = ask(each, on_edits, options)
        if why := why_not_run(setup, base, asks["base"]):
            not_compared = _not_compared_because(asks["base"], setup, not_compared, why)
            asks = {purpose: asking for purpose, asking in asks.items() if purpose in REQUIRED}

    # Asks that only inform the reviewer give way to `max_calls`, the least useful first.
    for optional in (_ON_EDITS, ("base_on_development",)):
        if len(missing_calls(asks.values())) > policy.max_calls:
            asks = {purpose: asking for purpose, asking in asks.items() if purpose not in optional}

    refusal = None
    # The ratchet lets a failing judge merge, which takes a full measurement.
    if not policy.ratchet and missing_calls(asks.values()):
        refusal = too_few_for_holdout(setup)
    return Plan(setup, base, asks, not_compared, refusal, options)


async def calibrate(plan: Plan, *, fail_fast: bool = False) -> JudgeReport:
    """Makes a plan's calls, and returns the judge's report. With `fail_fast`, it stops once the judge must fail."""
    setup, asks, options = plan.setup, plan.asks, plan.options
    before: list[Results] = []
    not_compared = plan.not_compared
    stopped_by = plan.refusal
    error = None
    observer = Observer(setup.judge, options)
    base_observer = Observer(asks["base"].judge, options) if "base" in asks else None
    try:
        if not stopped_by:
            await plan.check_before_calls(observer)
            async with options.resources.held():  # Importing a judge again can take longer than its control cases.
                stopped_by = await _ask_head(plan, fail_fast)
                await plan.check_after_calls(observer)
        if base_observer and not stopped_by:
            before, not_compared = await _ask_base(plan, base_observer)
        elif "base" in asks:
            not_compared = _not_compared_because(asks["base"], setup, not_compared, NoBase("stopped_early"))
    except MeasureError as failure:
        error = str(failure)
    await _ask_about_edits(plan, may_call=not stopped_by and not error)

    from gate.calibration.judge_report import judge_report, unmeasured_report  # It loads numpy, so it comes last.

    if error is None:
        report = judge_report(setup, asks["head"].results(), asks["probes"].results(), before, not_compared, stopped_by)
    else:
        report = unmeasured_report(setup, error)
    if error is None and not stopped_by:
        report = _with_label_edits(report, plan)
    if error is None and isinstance(setup.judge.method, CodeMethod):
        dependencies = dict(setup.judge.method.dependencies)
        findings = (_MEASURED_AGAIN, *report.findings) if observer.has_dropped else report.findings
        report = report.model_copy(
            update={"control_cases": plan.control_cases(), "dependencies": dependencies, "findings": findings}
        )
    control_calls = observer.calls + (base_observer.calls if base_observer else 0)
    return with_spending(report, asks.values(), setup.prices, control_calls)


def calibration_notices(plan: Plan) -> list[Notice]:
    """Returns what a reviewer must be told about a judge's edited labels, once it is calibrated."""
    if not (plan.base and plan.base.edits):
        return []
    on_edits = [plan.asks[purpose] for purpose in _ON_EDITS if purpose in plan.asks]
    answered = [asking.results() for asking in on_edits if not asking.missing]
    return label_edit_notices(plan.name, plan.base, answered, plan.options)


def _with_label_edits(report: JudgeReport, plan: Plan) -> JudgeReport:
    """Adds the comparison on the base's labels, and the old label of each case that the change relabels."""
    if not (plan.base and report.detail):
        return report
    checks = report.checks
    if plan.base.cases and "base" in plan.asks and not plan.asks["base"].missing:
        checks += tuple(
            checks_on_base_labels(plan.setup, plan.base, plan.asks["head"].results(), plan.asks["base"].results())
        )
    old_labels = {(edit.new_name, edit.now.key): " / ".join(edit.levels) for edit in plan.base.edits if edit.now}
    detail = replace(report.detail, old_labels=old_labels)
    return report.model_copy(
        update={"checks": checks, "verdict": worst(check.result for check in checks), "detail": detail}
    )


async def _ask_head(plan: Plan, fail_fast: bool) -> Check | None:
    """Asks the judge. With `fail_fast`, it stops and returns the check that must fail, once that is certain."""
    if fail_fast:
        from gate.calibration.early_stop import EarlyStop  # It loads numpy.

        early_stop = EarlyStop(plan.setup)
        is_code = isinstance(plan.setup.judge.method, CodeMethod)
        marks: set[tuple[str, Mark | None]] = set()

        def stop(judged: Sequence[Judged]) -> bool:
            marks.update((each.query.criterion, each.verdict.mark) for each in judged)
            # Code that has given only one result may be swallowing an outage, which must be an error and no failure.
            may_be_stuck = is_code and len(marks) <= len(plan.setup.judge.criteria)
            return early_stop.add(judged) and not may_be_stuck

        await plan.asks["head"].fetch(stop=stop)
        if early_stop.failure and plan.missing():
            return early_stop.failure
    for purpose in REQUIRED:
        await plan.fetch(purpose)
    return None


async def _ask_base(plan: Plan, observer: Observer) -> tuple[list[Results], Mapping[str, NoBase]]:
    """Returns the base's results, and why each criterion that lacks them is not compared."""
    results, errors = [], {}
    for purpose in _OF_THE_BASE:
        if purpose not in plan.asks:
            continue
        try:
            async with plan.options.resources.held():
                found = await plan.fetch(purpose)
                await observer.check_new(plan.setup, plan.asks[purpose])
            refuse_empty_replies(found, plan.asks["head"].replies, plan.setup.requirements.policy)
            results.append(found)
        except MeasureError as error:
            errors[purpose] = error
    if "base" not in errors:
        return results, plan.not_compared
    require_base(plan.setup, plan.asks["base"], errors["base"], offline=plan.options.offline)
    # An error on the development cases is the one that has its full text.
    why = NoBase("call_failed", error=str(errors.get("base_on_development", errors["base"])))
    return results, _not_compared_because(plan.asks["base"], plan.setup, plan.not_compared, why)


async def _ask_about_edits(plan: Plan, *, may_call: bool) -> None:
    """Asks about the cases whose labels were edited. Without `may_call`, it only takes the run's other replies."""
    for purpose in _ON_EDITS:
        if purpose in plan.asks:
            with suppress(MeasureError):  # No check rests on these.
                await plan.fetch(purpose, only=lambda _: may_call)


def _not_compared_because(
    base: Asking, setup: CalibrationSetup, not_compared: Mapping[str, NoBase], why: NoBase
) -> dict[str, NoBase]:
    """Returns `not_compared`, with this reason for each criterion that the base was to be compared on."""
    return {name: why for name in setup.judge.criteria if name in base.judge.criteria} | dict(not_compared)
