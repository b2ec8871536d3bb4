"""What `improve` says while it runs, and its result."""

from collections.abc import Iterator

from gate.calibration.numbers import format_interval, format_kappa_limit, format_number
from gate.improve.task import Improvement, KappaChange, Round, Task
from gate.render.escape import for_terminal
from gate.runs.cost import CostEstimate
from gate.text import counted, listed, quoted

_OUTCOMES = {
    "best": "the best so far",
    "not_better": "no better",
    "no_rewrite": "dropped, as the writer's reply has no rewrite in the form asked for",
    "repeated": "dropped, as it was tried before",
    "placeholders": "dropped, as it changes the placeholders",
    "reply_form": "dropped, as it changes the form of the reply",
    "copies_case": "dropped, as it copies text from a case",
    "invalid": "dropped, as it is not a valid text for this file",
}
_STOPS = {
    "max_calls": "--max-calls allowed no more",
    "max_rounds": "--max-rounds allowed no more",
    "no_mistakes": "the judge gets every development case right",
}


def round_line(task: Task, ended: Round) -> str:
    kappa = "" if ended.kappa is None else f"development kappa {format_number(ended.kappa)}, "
    return f"Rewrite {ended.number}: {kappa}{_OUTCOMES[ended.outcome]} ({ended.calls:,} of {task.max_calls:,} calls)."


def render_estimate(task: Task, most: CostEstimate) -> str:
    """Says the most that the task could spend, and on what."""
    total = f"At most {counted(most.calls.made, 'call')}, stored ones included"
    if most.tokens.input:
        total += f"; for the judge, about {most.tokens.input:,} input and {most.tokens.output:,} output tokens"
        if most.cost is not None:
            total += f", or ${most.cost:,.2f}"
    surely = (most.calls.made - task.calls_for(0)) // (task.development_calls + 1)
    rounds = f"{surely}" if surely == task.max_rounds else f"{surely} to {task.max_rounds}"
    lines = [
        heading(task),
        f"{total}.",
        f"  {task.development_calls:,} measure the present text.",
        f"  Up to {task.development_calls + 1:,} go to each rewrite, one of them to the writer. "
        f"There is room for {rounds}.",
        f"  {task.test_calls:,} are kept for the test on the held-out cases.",
    ]
    return for_terminal("\n".join(lines))


def render_improvement(result: Improvement) -> str:
    """Says how the search ended: the diff of a proven gain, the figures, and what to do next."""
    return for_terminal("\n".join(_lines(result)))


def heading(task: Task) -> str:
    held_out = len(task.held_out[task.criterion.name])
    return (
        f"{task.setup.judge.name}, {task.criterion.name}: rewriting {task.target.path} from "
        f"{counted(len(task.development), 'development case')}, with {held_out:,} held out."
    )


def _lines(result: Improvement) -> Iterator[str]:
    if result.verdict == "gain":
        yield result.diff or ""
    yield _verdict(result)
    if result.holdout:
        yield f"  Held out:    {_figures(result.holdout, result.min_kappa)}"
        yield f"  Development: {_figures(result.development, None)}; the rewrite was chosen on these"
    for judge, criteria in result.other_kappas.items():
        for criterion, kappas in criteria.items():
            yield f"  The judge {quoted(judge)}, on {quoted(criterion)}: {_figures(kappas, None)}"
    calls = f"{counted(result.calls.made, 'call')} made, {result.calls.reused:,} stored"
    yield f"{counted(len(result.rounds), 'rewrite')}, until {_STOPS[result.stopped_by]}. {calls}."
    yield from _next_steps(result)


def _verdict(result: Improvement) -> str:
    if result.verdict == "gain":
        return "Proven gain: the rewrite agrees better with the labels on cases that the writer never saw."
    if result.holdout is None:
        kappa = format_number(result.development.before)
        return f"No proven gain: no rewrite beat the present text's kappa of {kappa} on the development cases."
    if worse := dict.fromkeys(each.judge for each in result.broken_checks if each.judge != result.judge):
        return (
            f"No proven gain: the rewrite helps {quoted(result.judge)}, but does worse for {listed(worse)}. "
            f"Give {quoted(result.judge)} its own copy of {result.file}, and run this again."
        )
    if result.broken_checks:
        checks = ", ".join(f"{quoted(each.name)} of {quoted(each.criterion)}" for each in result.broken_checks)
        return f"No proven gain: on the held-out cases, the best rewrite breaks the check {checks}."
    return "No proven gain: on the held-out cases, the best rewrite's change in kappa could be luck."


def _figures(kappas: KappaChange, limit: float | None) -> str:
    before = format_number(kappas.before, limit)
    after = format_number(kappas.after, limit)
    figures = f"kappa {before} → {after} on {counted(kappas.cases, 'case')}"
    if kappas.change is None or kappas.change_interval is None:
        return figures
    change = format_number(kappas.change, 0)
    if kappas.change > 0:
        change = f"+{change}"
    return f"{figures}, a change of {change} (95% interval {format_interval(kappas.change_interval, 0)})"


def _next_steps(result: Improvement) -> Iterator[str]:
    if result.verdict != "gain":
        yield "No file was changed."
        return
    if result.holdout and (result.holdout.after or 0) < result.min_kappa:
        yield f"Kappa is still below the limit of {format_kappa_limit(result.min_kappa)}."
    if result.applied:
        yield f"Saved {result.file}. Read the diff, then run `kappa-gate check`."
    else:
        yield f"To save it in {result.file}, run again with --apply, which uses the stored replies."
