"""Every call that one judge's calibration needs, known before the first is made."""

from dataclasses import dataclass, replace

from gate.calibration.checks import too_few_for_holdout
from gate.calibration.probes import Attempt, attempts
from gate.calibration.results import NoBase
from gate.cases.dataset import CalibrationSetup
from gate.changes.base import Base
from gate.changes.review import Change
from gate.config.judge import Judge
from gate.config.schema import Probe
from gate.errors import MeasureError
from gate.judges.ask import Batch, Request
from gate.judges.verdict import Query
from gate.llm.calls import CallOptions
from gate.runs.base_plan import BasePlan, absent_columns
from gate.runs.held_out_batch import HeldOutBatch
from gate.runs.withheld import ask_again_if_too_many_withheld
from gate.text import counted, quoted


@dataclass(frozen=True)
class EditedCases:
    """One judge on the cases whose labels the change edits, with a request for each edit."""

    batch: Batch
    requests: list[Request]


class Plan:
    """The calls of one calibration: on the labelled cases (`main`), for probes, for the base, and on edited labels.

    `requests` has, by criterion, one request for each case that the checks apply to.
    With a holdout, `development` plans the same calls on the development cases.
    With a `refusal`, a check that fails for too few cases on one side, no call is planned.
    """

    def __init__(
        self, setup: CalibrationSetup, base: Base | None, options: CallOptions, *, part_of: "Plan | None" = None
    ) -> None:
        judge, policy = setup.judge, setup.requirements.policy
        self.setup, self._base, self._store = setup, base, options.store
        replies = part_of.main.replies if part_of else None
        self._kind = HeldOutBatch if setup.dataset.holdout else Batch
        self.main: Batch = self._kind(judge, options.store, replies, max_raised=policy.max_unreadable)
        self.requests = {
            name: self.main.add_cases(name, (each.case for each in setup.dataset.checked[name].cases))
            for name in judge.criteria
        }
        self.probing = self._batch(judge)
        self.probes: dict[tuple[Probe, str], list[tuple[Attempt, Request]]] = {}
        for probe, name in setup.requirements.probes:
            chosen = attempts(probe, judge, judge.criteria[name], setup.dataset.checked[name].cases)
            self.probes[probe, name] = [(one, self.probing.add(one.query)) for one in chosen]
        self.before: BasePlan | None = None
        self.edits = base.edits if base else ()
        self.edited: list[EditedCases] = []
        if base and base.judge:
            batch = self._batch(base.judge, policy.max_unreadable)
            self.before = BasePlan(setup, batch, base.setup, (part_of or self).setup)
            self.edited = [found for each in (judge, base.judge) if (found := self._plan_edited_cases(each))]
        if not options.offline:
            self._ask_again_if_withheld(options)
        self.development = (
            _development_plan(self, base, options) if setup.dataset.holdout and setup.dataset.development else None
        )
        self._fit_budget()
        # The ratchet lets a failing judge merge, which takes a full measurement.
        self.refusal = too_few_for_holdout(setup) if self.missing() and not policy.ratchet else None
        for batch in self.batches() if self.refusal else ():
            batch.missing = {}

    def sides(self) -> list["Plan"]:
        """The development cases come first, so that a fault shows on a case that may be named."""
        return [self.development, self] if self.development else [self]

    def optional_batches(self) -> list[Batch]:
        return [*(side.before.batch for side in self.sides() if side.before), *(each.batch for each in self.edited)]

    def batches(self) -> list[Batch]:
        return [*(batch for side in self.sides() for batch in (side.main, side.probing)), *self.optional_batches()]

    def missing(self) -> int:
        return sum(len(batch.missing) for batch in self.batches())

    def why_not_compared(self, criterion: str) -> NoBase | None:
        if self._base and self._base.problem:
            return NoBase("unloadable", error=self._base.problem)
        found = [side.before.not_compared.get(criterion) if side.before else None for side in self.sides()]
        # Where the base fails on both sides, only the development side's error has its full text.
        return found[0] if found[0] and found[-1] and found[0].reason == found[-1].reason else found[-1]

    def _batch(self, judge: Judge, max_raised: float = 100) -> Batch:
        return self._kind(judge, self._store, self.main.replies, max_raised=max_raised)

    def _ask_again_if_withheld(self, options: CallOptions) -> None:
        """Else a fixed filter or context window would never be noticed."""
        if self.before:
            self.before.ask_again_if_withheld()
        for requests in self.requests.values():
            ask_again_if_too_many_withheld(self.main, requests, self.setup.requirements.policy, options)

    def _plan_edited_cases(self, judge: Judge) -> EditedCases | None:
        if not self.edits or absent_columns(judge, [edit.case for edit in self.edits]):
            return None
        batch = self._batch(judge)
        return EditedCases(batch, [batch.add(Query(edit.criterion_of(judge), edit.case.row)) for edit in self.edits])

    def _fit_budget(self) -> None:
        """Calls that only inform the reviewer give way to `max_calls`."""
        policy = self.setup.requirements.policy
        if self.missing() > policy.max_calls:
            self.edited = []
        for side in self.sides():
            is_optional = side.setup.requirements.policy.max_kappa_drop is None
            if side.before and is_optional and self.missing() > policy.max_calls:
                side.before.give_up(NoBase("over_budget"))


def _development_plan(whole: Plan, base: Base | None, options: CallOptions) -> Plan:
    """No check rests on the base's verdicts here, so the run can do without them."""
    setup = whole.setup
    policy = setup.requirements.policy.model_copy(update={"max_kappa_drop": None})
    development = replace(
        replace(setup, dataset=setup.dataset.only_development()),
        requirements=replace(setup.requirements, policy=policy),
    )
    return Plan(development, base and replace(base, edits=()), options, part_of=whole)


def plans_for(change: Change, options: CallOptions) -> list[Plan]:
    return [Plan(setup, change.bases.get(setup.judge.name), options) for setup in change.setups]


def check_budget(judge: str, calls: int, most: int) -> None:
    if calls > most:
        raise MeasureError(
            f"{quoted(judge)} needs {counted(calls, 'call')}, over `policy.max_calls` of {most:,}, so none was made. "
            "Use fewer cases, or raise the limit; in a pull request the base's limit applies, so merge that first.",
            code="over_budget",
        )
