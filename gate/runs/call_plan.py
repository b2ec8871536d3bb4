"""Every call that one judge's calibration needs, known before the first is made."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.calibration.case_result import NoBase
from gate.calibration.label_edits import LabelEdit
from gate.calibration.numbers import exact
from gate.calibration.probes import Attempt, attempts
from gate.cases.case import Case
from gate.cases.setup import CalibrationSetup
from gate.changes.base import Base
from gate.changes.review import Change
from gate.config.judge import Judge
from gate.config.scale import normalise_level
from gate.config.schema import Probe
from gate.errors import MeasureError
from gate.judges.batch import Batch, Request
from gate.judges.source import Query
from gate.llm.calls import CallOptions
from gate.text import counted, listed, quoted


@dataclass(frozen=True)
class BasePlan:
    """The base judge on the head's cases."""

    batch: Batch
    requests: dict[str, list[Request]]


@dataclass(frozen=True)
class Hindsight:
    """One judge on the cases whose labels the change edits, with a request for each edit."""

    batch: Batch
    requests: list[Request]


class Plan:
    """`requests` has one request for each labelled case. `no_base` says, by criterion, why none is compared."""

    def __init__(self, setup: CalibrationSetup, base: Base | None, options: CallOptions) -> None:
        judge, policy = setup.judge, setup.requirements.policy
        self.setup, self._store = setup, options.store
        self.main = Batch(judge, options.store, max_raised=policy.max_unreadable)
        self.requests = {name: self.main.add_cases(name, _cases(setup, name)) for name in judge.criteria}
        if not options.offline:
            self._ask_again_if_withheld()
        self.probing = self._batch(judge)
        self.probes: dict[tuple[Probe, str], list[tuple[Attempt, Request]]] = {}
        for probe, name in setup.requirements.probes:
            chosen = attempts(probe, judge, judge.criteria[name], setup.labels[name].cases)
            self.probes[probe, name] = [(one, self.probing.add(one.query)) for one in chosen]
        self.no_base = dict.fromkeys(judge.criteria, NoBase(base.problem)) if base and base.problem else {}
        self.before = self._plan_base(base.judge) if base and base.judge else None
        self.edits = base.edits if base else ()
        judges = [judge, base.judge] if base and base.judge and self.edits else []
        self.hindsight = [found for each in judges if (found := self._plan_hindsight(each, self.edits))]
        # What only informs the reviewer gives way to the budget.
        if self.missing() > policy.max_calls:
            self.hindsight = []
        if self.missing() > policy.max_calls and policy.max_kappa_drop is None:
            self.drop_base("Asking it too would go over `max_calls`.")

    def optional_batches(self) -> list[Batch]:
        return [*([self.before.batch] if self.before else []), *(each.batch for each in self.hindsight)]

    def batches(self) -> list[Batch]:
        return [self.main, self.probing, *self.optional_batches()]

    def missing(self) -> int:
        return sum(len(batch.missing) for batch in self.batches())

    def drop_base(self, reason: str) -> None:
        if self.before:
            self.no_base |= dict.fromkeys(self.before.requests, NoBase(reason))
            self.before = None

    def _batch(self, judge: Judge) -> Batch:
        return Batch(judge, self._store, self.main.replies)

    def _ask_again_if_withheld(self) -> None:
        """Else a fixed filter or context window would never be noticed. A run within its limit stays warm."""
        main, limit = self.main, exact(self.setup.requirements.policy.max_unreadable)
        if not any(reply.is_withheld for reply in main.reused.values()):
            return
        doubted = []
        for requests in self.requests.values():
            answered = filter(main.is_answered, requests)
            unreadable = sum(bool(main.verdict(each).cause) for each in answered)
            if 100 * unreadable > limit * len(requests):
                doubted += requests
        main.ask_again_if_withheld(doubted)

    def _plan_base(self, judge: Judge) -> BasePlan:
        most_raised = self.setup.requirements.policy.max_unreadable
        batch, requests = Batch(judge, self._store, self.main.replies, max_raised=most_raised), {}
        removed = [name for name in judge.criteria if name not in self.setup.judge.criteria]
        for name in self.setup.judge.criteria:
            cases = _cases(self.setup, name)
            if name not in judge.criteria:
                if removed:
                    self.no_base[name] = NoBase(f"This criterion replaces {listed(removed)}.", by_change=True)
            elif not _same_levels(judge, self.setup.judge, name):
                self.no_base[name] = NoBase("The levels changed.", by_change=True)
            elif gone := _absent_columns(judge, cases):
                self.no_base[name] = NoBase(f"It reads {listed(gone)}, which the cases no longer have.", by_change=True)
            else:
                requests[name] = batch.add_cases(name, cases)
        return BasePlan(batch, requests)

    def _plan_hindsight(self, judge: Judge, edits: Sequence[LabelEdit]) -> Hindsight | None:
        if _absent_columns(judge, [edit.case for edit in edits]):
            return None
        batch = self._batch(judge)
        return Hindsight(batch, [batch.add(Query(judge.criteria[edit.criterion], edit.case.row)) for edit in edits])


def plans_for(change: Change, options: CallOptions) -> list[Plan]:
    return [Plan(setup, change.bases.get(setup.judge.name), options) for setup in change.setups]


def check_budget(judge: str, calls: int, most: int) -> None:
    if calls > most:
        raise MeasureError(
            f"{quoted(judge)} needs {counted(calls, 'call')}, over `policy.max_calls` of {most:,}, so none was made. "
            "Use fewer cases, or raise the limit; in a pull request the base's limit applies, so merge that first."
        )


def _cases(setup: CalibrationSetup, criterion: str) -> list[Case]:
    return [each.case for each in setup.labels[criterion].cases]


def _same_levels(before: Judge, after: Judge, criterion: str) -> bool:
    old, new = (list(map(normalise_level, judge.criteria[criterion].scale.levels)) for judge in (before, after))
    return old == new and before.pairwise == after.pairwise


def _absent_columns(judge: Judge, cases: Sequence[Case]) -> list[str]:
    return [column for column in judge.shown if any(column not in case.row for case in cases)]
