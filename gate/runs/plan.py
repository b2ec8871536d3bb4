"""Every call that one judge's calibration needs, known before the first is made."""

from collections.abc import Sequence
from dataclasses import dataclass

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
    """The base judge on the head's cases, and on the cases whose labels the change edits."""

    batch: Batch
    requests: dict[str, list[Request]]
    edited: list[Request]


class Plan:
    """`requests` has one request for each labelled case. `no_base` says, by criterion, why none is compared."""

    def __init__(self, exam: Exam, base: Base | None, store: Store) -> None:
        judge = exam.judge
        self.exam, self.base = exam, base
        self.main = Batch(judge, store)
        self.requests = {name: self.main.add_cases(name, _cases(exam, name)) for name in judge.criteria}
        self.probing = Batch(judge, store, self.main.replies)
        self.probes: dict[tuple[Probe, str], list[tuple[Attempt, Request]]] = {}
        for probe, name in exam.rules.probes:
            chosen = attempts(probe, judge, question_of(judge, name), judge.criteria[name], exam.labels[name].cases)
            self.probes[probe, name] = [(one, self.probing.add(one.question, one.row, one.draw)) for one in chosen]
        self.no_base = dict.fromkeys(judge.criteria, base.problem) if base and base.problem else {}
        self.before = self._plan_base(base, base.judge, store) if base and base.judge else None
        if self.before and self.missing() > exam.rules.policy.max_calls and exam.rules.policy.max_kappa_drop is None:
            self.drop_base("Asking it too would go over `max_calls`.")

    def batches(self) -> list[Batch]:
        return [self.main, self.probing, *([self.before.batch] if self.before else [])]

    def missing(self) -> int:
        return sum(len(batch.missing) for batch in self.batches())

    def drop_base(self, reason: str) -> None:
        if self.before:
            self.no_base |= dict.fromkeys(self.before.requests, reason)
            self.before = None

    def _plan_base(self, base: Base, judge: Judge, store: Store) -> BasePlan:
        batch = Batch(judge, store, self.main.replies)
        requests = {}
        for name in (name for name in self.exam.judge.criteria if name in judge.criteria):
            cases = _cases(self.exam, name)
            if reason := _incomparable(judge, self.exam.judge, name, cases):
                self.no_base[name] = reason
            else:
                requests[name] = batch.add_cases(name, cases)
        return BasePlan(batch, requests, [batch.add_cases(edit.criterion, [edit.was.case])[0] for edit in base.edits])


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


def _incomparable(before: Judge, after: Judge, criterion: str, cases: Sequence[Case]) -> str | None:
    old, new = (list(map(spelling, judge.criteria[criterion].scale.levels)) for judge in (before, after))
    if old != new or bool(before.compare) != bool(after.compare):
        return "The levels changed."
    if gone := [column for column in before.shown if any(column not in case.row for case in cases)]:
        return f"It reads {listed(gone)}, which the cases no longer have."
    return None
