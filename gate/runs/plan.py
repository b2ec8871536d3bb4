"""Every call that one judge's calibration needs, known before the first is made."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.calibration.label_edits import LabelEdit
from gate.calibration.probes import Attempt, attempts
from gate.errors import MeasureError
from gate.judging.batch import Batch, Request, question_of
from gate.judging.store import Store
from gate.runs.change import Base, Change
from gate.spec.cases import Case
from gate.spec.config import Probe
from gate.spec.judge import Judge
from gate.spec.project import Exam
from gate.spec.scale import spelling
from gate.spec.text import counted, listed, quoted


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

    def __init__(self, exam: Exam, base: Base | None, store: Store) -> None:
        judge, policy = exam.judge, exam.rules.policy
        self.exam, self._store = exam, store
        self.main = Batch(judge, store)
        self.requests = {name: self.main.add_cases(name, _cases(exam, name)) for name in judge.criteria}
        self.probing = self._batch(judge)
        self.probes: dict[tuple[Probe, str], list[tuple[Attempt, Request]]] = {}
        for probe, name in exam.rules.probes:
            chosen = attempts(probe, judge, question_of(judge, name), judge.criteria[name], exam.labels[name].cases)
            self.probes[probe, name] = [(one, self.probing.add(one.question, one.row, one.draw)) for one in chosen]
        self.no_base = dict.fromkeys(judge.criteria, base.problem) if base and base.problem else {}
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
            self.no_base |= dict.fromkeys(self.before.requests, reason)
            self.before = None

    def _batch(self, judge: Judge) -> Batch:
        return Batch(judge, self._store, self.main.replies)

    def _plan_base(self, judge: Judge) -> BasePlan:
        batch, requests = self._batch(judge), {}
        for name in (name for name in self.exam.judge.criteria if name in judge.criteria):
            cases = _cases(self.exam, name)
            if not _same_levels(judge, self.exam.judge, name):
                self.no_base[name] = "The levels changed."
            elif gone := _absent_columns(judge, cases):
                self.no_base[name] = f"It reads {listed(gone)}, which the cases no longer have."
            else:
                requests[name] = batch.add_cases(name, cases)
        return BasePlan(batch, requests)

    def _plan_hindsight(self, judge: Judge, edits: Sequence[LabelEdit]) -> Hindsight | None:
        if _absent_columns(judge, [edit.case for edit in edits]):
            return None
        batch = self._batch(judge)
        return Hindsight(batch, [batch.add(question_of(judge, edit.criterion), edit.case.row) for edit in edits])


def plans_for(change: Change, store: Store) -> list[Plan]:
    return [Plan(exam, change.bases.get(exam.judge.name), store) for exam in change.exams]


def check_budget(judge: str, calls: int, most: int) -> None:
    if calls > most:
        raise MeasureError(
            f"{quoted(judge)} needs {counted(calls, 'call')}, over `policy.max_calls` of {most:,}, so none was made. "
            "Use fewer cases, or raise the limit; in a pull request the base's limit applies, so merge that first."
        )


def _cases(exam: Exam, criterion: str) -> list[Case]:
    return [each.case for each in exam.labels[criterion].cases]


def _same_levels(before: Judge, after: Judge, criterion: str) -> bool:
    old, new = (list(map(spelling, judge.criteria[criterion].scale.levels)) for judge in (before, after))
    return old == new and bool(before.compare) == bool(after.compare)


def _absent_columns(judge: Judge, cases: Sequence[Case]) -> list[str]:
    return [column for column in judge.shown if any(column not in case.row for case in cases)]
