"""A run of `improve` from start to end, and what one would spend."""

from dataclasses import dataclass, replace
from typing import Protocol

from gate.calibration.report import Tokens
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.runs.call_plan import Plan
from gate.runs.cost import estimate_cost
from gate.runs.improve.caller import Caller
from gate.runs.improve.result import BrokenCheck, Improvement, KappaChange, Round
from gate.runs.improve.search import Search
from gate.runs.improve.task import Task
from gate.runs.improve.verdict import measure_on_holdout


class Progress(Protocol):
    """Is told of each step."""

    def started(self) -> None: ...

    def measured(self, kappa: float) -> None: ...

    def round_ended(self, ended: Round) -> None: ...

    def testing(self) -> None: ...


@dataclass(frozen=True)
class MostSpending:
    """The most that a run would spend. Tokens and cost are the judge's, were every rewrite as long as its text now."""

    calls: int
    tokens: Tokens
    cost: float | None


def improve(task: Task, caller: Caller, progress: Progress, *, apply: bool = False) -> Improvement:
    """With `apply`, a proven gain is saved."""
    caller.check_writer()
    progress.started()
    search = Search(task, caller, progress.round_ended)
    progress.measured(search.original.kappa)
    search.run()
    best, target, stopped_by = search.best, task.target, search.stopped_by()
    assert stopped_by, "the search ends only for a reason"
    change, broken = None, list[BrokenCheck]()
    if best is not search.original:
        progress.testing()
        change, broken = measure_on_holdout(task, best.judge, caller)
    is_gain = bool(change and change.change_interval and change.change_interval[0] > 0 and not broken)
    result = Improvement(
        verdict="gain" if is_gain else "no_proven_gain",
        judge=task.setup.judge.name,
        criterion=task.criterion.name,
        file=target.path,
        writer=caller.writer.model,
        min_kappa=task.setup.requirements.policy.min_kappa,
        development=KappaChange(cases=len(best.results), before=search.original.kappa, after=best.kappa),
        holdout=change,
        broken_checks=tuple(broken),
        other_judges=target.other_judges,
        diff=target.diff(best.texts) if change else None,
        applied=apply and is_gain,
        rounds=tuple(search.rounds),
        stopped_by=stopped_by,
        calls=caller.calls,
    )
    if result.applied:
        target.save(best.texts)
    return result


def most_spending(task: Task, options: CallOptions) -> MostSpending:
    calls = min(task.max_calls, task.calls_for(task.max_rounds))
    check = estimate_cost(Plan(task.setup, None, replace(options, store=Store(None))))
    times = calls / check.calls.made
    tokens = Tokens(input=round(times * check.tokens.input), output=round(times * check.tokens.output))
    return MostSpending(calls, tokens, None if check.cost is None else times * check.cost)
