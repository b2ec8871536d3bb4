"""The one test of the winner on the held-out cases, against the text that it would replace."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.calibration.case_result import CaseResult
from gate.calibration.measure import measure_criterion
from gate.calibration.metrics import Metrics
from gate.calibration.rules import apply_rules
from gate.cases.prompt_examples import cases_in_prompts
from gate.config.judge import Judge
from gate.runs.improve.caller import Caller
from gate.runs.improve.result import BrokenCheck, KappaChange
from gate.runs.improve.task import Task


def measure_on_holdout(task: Task, winner: Judge, caller: Caller) -> tuple[KappaChange, list[BrokenCheck]]:
    """The change in the criterion's kappa, and the checks that the winner breaks on any criterion."""
    setup = task.setup
    before, after = (caller.results(judge, task.held_out) for judge in (setup.judge, winner))
    changes, broken = {}, []
    for name, criterion in setup.judge.criteria.items():
        paired = [replace(new, before=old.verdict) for old, new in zip(before[name], after[name], strict=True)]
        old, new = (measure_criterion(setup, criterion, each, criterion.kappa, {}) for each in (before[name], paired))
        changes[name] = KappaChange(
            cases=new.cases,
            before=old.gated_kappa,
            after=new.gated_kappa,
            change=new.base and new.base.change,
            change_interval=new.base and new.base.change_interval,
        )
        checks = dict.fromkeys(_broken(task, name, winner, old, new, paired))
        broken += [BrokenCheck(name=check, criterion=name) for check in checks]
    return changes[task.criterion.name], broken


def _broken(
    task: Task, criterion: str, winner: Judge, old: Metrics, new: Metrics, results: Sequence[CaseResult]
) -> Iterator[str]:
    failed_before, failed_after = (
        [each.rule.check for each in apply_rules(metrics, task.setup.requirements, criterion) if each.result == "fail"]
        for metrics in (old, new)
    )
    yield from (check for check in failed_after if check not in failed_before)
    if new.base and new.base.is_clearly_worse:
        yield "kappa_drop"
    if cases_in_prompts([each.case for each in results], winner):
        yield "holdout"
