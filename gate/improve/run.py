"""A run of `improve` from start to end: the search, then one test of the winner on the held-out cases."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from gate.calibration.judge_report import checked_metrics
from gate.calibration.numbers import format_number
from gate.calibration.report import Calls, Metrics, Tokens
from gate.calibration.results import CaseResult
from gate.calibration.rules import apply_rules
from gate.cases.dataset import CalibrationSetup
from gate.cases.prompt_examples import cases_in_prompts
from gate.config.judge import Judge
from gate.improve.output import heading, round_line
from gate.improve.search import Caller, Search
from gate.improve.task import BrokenCheck, Improvement, KappaChange, Task, checked_cases
from gate.improve.text_files import Texts
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.runs.calibrate import plan_calibration
from gate.runs.cost import CostEstimate


def measure_rewrite(
    setup: CalibrationSetup, winner: Judge, caller: Caller
) -> tuple[dict[str, KappaChange], list[BrokenCheck]]:
    """Returns the change in each criterion's kappa on the checked cases, and the checks that the winner breaks."""
    before = caller.results(setup.judge, checked_cases(setup))
    after = caller.results(winner, checked_cases(setup))
    changes, broken = {}, []
    for name, criterion in setup.judge.criteria.items():
        paired = [replace(new, before=old.verdict) for old, new in zip(before[name], after[name], strict=True)]
        old = checked_metrics(setup, criterion, before[name], criterion.kappa)
        new = checked_metrics(setup, criterion, paired, criterion.kappa)
        changes[name] = KappaChange(
            cases=new.cases,
            before=old.gated_kappa,
            after=new.gated_kappa,
            change=new.base and new.base.change,
            change_interval=new.base and new.base.change_interval,
        )
        checks = dict.fromkeys(_broken(setup, name, winner, old, new, paired))
        broken += [BrokenCheck(name=check, criterion=name, judge=winner.name) for check in checks]
    return changes, broken


def _broken(
    setup: CalibrationSetup, criterion: str, winner: Judge, old: Metrics, new: Metrics, results: Sequence[CaseResult]
) -> Iterator[str]:
    required = setup.requirements
    for before, after in zip(apply_rules(old, required, criterion), apply_rules(new, required, criterion), strict=True):
        if after.result == "fail" and before.result != "fail":
            yield after.rule.check
    if new.got_worse:
        yield "kappa_drop"
    if cases_in_prompts([each.case for each in results], winner):
        yield "holdout"


def _measure_others(
    task: Task, texts: Texts, caller: Caller
) -> tuple[dict[str, dict[str, KappaChange]], list[BrokenCheck]]:
    """Measures the other judges that read the file. They must be no worse, so any fall counts, even an unclear one."""
    kappas, broken = {}, []
    for setup in task.others:
        name = setup.judge.name
        kappas[name], checks = measure_rewrite(setup, task.target.judge(texts, name), caller)
        broken += checks
        for criterion, each in kappas[name].items():
            if each.change is None or each.change < 0:
                broken.append(BrokenCheck(name="kappa_drop", criterion=criterion, judge=name))
    return kappas, list(dict.fromkeys(broken))


def improve(task: Task, caller: Caller, say: Callable[[str], object], *, apply: bool = False) -> Improvement:
    """Searches for a better text, and tests the winner once.

    `say` gets a line for each step. With `apply`, a proven gain is saved.
    """
    caller.check_writer()
    say(heading(task))
    search = Search(task, caller, lambda ended: say(round_line(task, ended)))
    say(f"Present text: development kappa {format_number(search.original.kappa)}.")
    search.run()
    best, target, stopped_by = search.best, task.target, search.stopped_by()
    assert stopped_by, "the search ends only for a reason"
    change, broken = None, list[BrokenCheck]()
    if best is not search.original:
        say("Testing the best rewrite on the held-out cases.")
        changes, broken = measure_rewrite(task.setup, best.judge, caller)
        change = changes[task.criterion.name]
    is_gain = bool(change and change.change_interval and change.change_interval[0] > 0 and not broken)
    other_kappas: dict[str, dict[str, KappaChange]] = {}
    if is_gain:
        other_kappas, broken = _measure_others(task, best.texts, caller)
        is_gain = not broken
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
        other_kappas=other_kappas,
        diff=target.diff(best.texts) if change else None,
        applied=apply and is_gain,
        rounds=tuple(search.rounds),
        stopped_by=stopped_by,
        calls=caller.calls,
    )
    if result.applied:
        target.save(best.texts)
    return result


def most_spending(task: Task, options: CallOptions) -> CostEstimate:
    """Returns the most that a run would spend. Tokens and cost are the judge's, for rewrites as long as its text."""
    calls = min(task.max_calls, task.calls_for(task.max_rounds))
    plan = plan_calibration(task.setup, None, replace(options, store=Store(None)))
    # `check` would refuse a holdout with under `min_cases`, and make no call. The search needs fewer.
    check = replace(plan, refusal=None).estimate()
    times = calls / check.calls.made
    tokens = Tokens(input=round(times * check.tokens.input), output=round(times * check.tokens.output))
    return CostEstimate(check.judge, Calls(made=calls), tokens, None if check.cost is None else times * check.cost)
