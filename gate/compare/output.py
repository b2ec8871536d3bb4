"""A comparison in words: the ranking, the conclusion and the next step."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tabulate import tabulate

from gate.calibration.numbers import format_interval, format_money, format_number
from gate.calibration.report import JudgeReport
from gate.compare.ranking import ComparisonReport, Rank, RankedKappa
from gate.config.project import DEFAULT_CONFIG
from gate.render.escape import for_terminal
from gate.render.terminal import estimate_line
from gate.runs.cost import CostEstimate
from gate.text import counted, first_few, listed

_MOST_NAMES = 4


def render_comparison(report: ComparisonReport) -> str:
    """Returns the comparison as terminal text."""
    headers, rows = _table(report)
    cells = [[for_terminal(_line(cell)) for cell in row] for row in rows]
    blocks = [caption(report), tabulate(cells, headers, disable_numparse=True)] if rows else []
    blocks += ["\n".join(map(_line, conclusions(report))), _line(f"Next: {next_step(report)}")]
    return for_terminal("\n\n".join(blocks)) + "\n"


def render_estimates(estimates: Mapping[str, tuple[CostEstimate, CostEstimate | None]]) -> str:
    """Returns what `--dry-run` says. Each candidate has the cost of ranking it, and of any test on held-out cases."""
    lines = [estimate_line(replace(ranking, judge=name)) for name, (ranking, _) in estimates.items()]
    rankings = [each for each, _ in estimates.values()]
    tests = [each for _, each in estimates.values() if each]
    test_calls = max((each.calls.made for each in tests), default=0)
    if tests:
        lines.append(f"The best one's test on the held-out cases: up to {counted(test_calls, 'call')} more.")
    total = f"In all: up to {counted(sum(each.calls.made for each in rankings) + test_calls, 'call')}"
    unpriced = [name for name, own in estimates.items() if any(e and e.calls.made and e.cost is None for e in own)]
    if unpriced:
        total += f". The price is unknown for {listed(unpriced, 5)}"
        if any(estimates[name][0].tokens.input for name in unpriced):
            total += ". Give each model's with --price"
    else:
        cost = sum(each.cost or 0 for each in rankings) + max((each.cost or 0 for each in tests), default=0)
        total += f", about {dollars(cost)}"
    return for_terminal("\n".join(map(_line, [*lines, total + "."]))) + "\n"


def caption(report: ComparisonReport) -> str:
    """Returns what the ranking was made on."""
    criteria = report.ranking[0].criteria
    fewest = min(each.cases for each in criteria.values())
    most = max(each.cases for each in criteria.values())
    cases = f"{fewest:,} to {most:,}" if fewest < most else f"{most:,}"
    kind = "development cases" if report.ranked_on == "development" else "cases"
    text = f"Ranked by {'the lowest κ of any criterion' if len(criteria) > 1 else 'κ'} on the same {cases} {kind}."
    own = (each for judge in report.candidates.values() for each in judge.criteria.items())
    if any(metrics.cases > criteria[name].cases for name, metrics in own):
        text += " Cases that some candidate lacks, such as examples in its prompt, count only in the others' checks."
    judges = [*report.candidates.values(), *filter(None, [report.held_out])]
    if made := sum(judge.calls.made for judge in judges):
        text += f" {counted(made, 'call')} made."
    return text


def _table(report: ComparisonReport) -> tuple[list[str], list[list[str]]]:
    """Returns the headers, and a row for each candidate and criterion."""
    several = any(len(each.criteria) > 1 for each in report.ranking)
    headers = ["#", "Candidate", "Criterion"] if several else ["#", "Candidate"]
    headers += ["κ (95% interval)", "Difference from best", "Failed checks", "Per 1,000 cases"]
    rows = []
    for place, each in enumerate(report.ranking, 1):
        judge = report.candidates[each.name]
        name = [str(place), each.name]
        cost = dollars(each.cost_per_1000)
        for criterion, found in each.criteria.items():
            kappa = kappa_text(found, judge.criteria[criterion].min_kappa)
            failed = ", ".join(failed_checks(judge, criterion)) or "none"
            start = [*name, criterion] if several else name
            rows.append([*start, kappa, difference_text(found), failed, cost])
            # Only a candidate's first row has these.
            name = ["", ""]
            cost = ""
    return headers, rows


def conclusions(report: ComparisonReport) -> Iterator[str]:
    """Yields the notices and errors, then who is best, how surely, and who passes."""
    yield from (notice.message for notice in report.notices)
    for name, judge in report.candidates.items():
        if judge.verdict == "error":
            yield f"ERROR: `{name}` could not be measured, and is not ranked. {judge.error}"
    if not report.ranking:
        return
    best, *others = report.ranking
    limit = min_kappa(report, best)
    text = f"Best: `{best.name}`, at κ {format_number(best.kappa, limit)}."
    if others:
        text += f" Corrected for being picked from {len(report.ranking)}, expect"
        text += f" {format_number(report.expected_kappa, limit)} on new cases."
    yield text
    if close := [each.name for each in others if not each.is_clearly_behind(best)]:
        yield f"Its lead over {_names(close)} may be chance."
    if report.ranked_on == "all":
        yield from _who_passes(report)
    elif report.held_out:
        yield from _held_out(report, report.held_out)
    else:
        yield "None is tested on the held-out cases until every candidate has been measured."


def next_step(report: ComparisonReport) -> str:
    if report.verdict == "error":
        return "fix the error and run this again. Replies that had arrived are stored."
    best = report.ranking[0]
    passing = _passing(report)
    if report.verdict == "fail":
        # Trying one after another until the held-out cases let one through would make them useless.
        if passing and best not in passing:
            return _try(report, passing[0], "to test the best one that fails no check on the development cases")
        if any("expected_kappa" in failed_checks(judge) for judge in report.candidates.values()):
            return (
                "the κ to expect on new cases is under the limit, so meeting it on these may be luck. "
                "Improve a candidate, or label more cases with `kappa-gate label`, and compare again."
            )
        return _try(report, best, "to see why it fails")
    chosen = next((each for each in report.ranking if each.name == report.cheapest_passing), None) or passing[0]
    return _try(report, chosen, "for its full report")


def min_kappa(report: ComparisonReport, rank: Rank) -> float | None:
    return next(iter(report.candidates[rank.name].criteria.values())).min_kappa


def _held_out(report: ComparisonReport, test: JudgeReport) -> Iterator[str]:
    best = report.ranking[0]
    if test.verdict == "error":
        yield f"ERROR: it could not be tested on the held-out cases. {test.error}"
        return
    weakest = min(test.criteria.values(), key=lambda each: each.gated_kappa or 0)
    ends = f" ({format_interval(weakest.gated_interval, weakest.min_kappa)})" if weakest.gated_interval else ""
    result = "passes every check" if test.verdict == "pass" else f"fails {listed(failed_checks(test))}"
    kappa = format_number(weakest.gated_kappa, weakest.min_kappa)
    yield f"On {weakest.cases:,} held-out cases it has κ {kappa}{ends}, and {result}. No other was tested on them."
    cheaper = [each for each in _passing(report) if 0 <= _cost(each) < _cost(best)]
    if cheaper:
        yield f"`{min(cheaper, key=_cost).name}` costs less, and fails no check on the development cases."


def _who_passes(report: ComparisonReport) -> Iterator[str]:
    passing = _passing(report)
    unknown = [each.name for each in passing if each.cost_per_1000 is None]
    if not passing:
        yield "None passes every check."
    elif len(passing) == 1:
        yield f"Only `{passing[0].name}` passes every check."
    elif report.cheapest_passing:
        cheapest = next(each for each in passing if each.name == report.cheapest_passing)
        text = f"Cheapest that passes: `{cheapest.name}`, at {dollars(cheapest.cost_per_1000)} per 1,000 cases."
        if cheapest.weakest.interval[0] < (min_kappa(report, cheapest) or 0):
            text += " Its interval reaches below the limit."
        yield text + (f" The cost of {_names(unknown)} is unknown." if unknown else "")
    else:
        called = any(report.candidates[each.name].reported_models for each in passing)
        advice = " Give each model's price with --price." if called else ""
        yield f"{len(passing)} pass every check. Their costs are unknown.{advice}"


def _passing(report: ComparisonReport) -> list[Rank]:
    """Returns the candidates that fail no check on the cases that ranked them."""
    return [each for each in report.ranking if report.candidates[each.name].verdict == "pass"]


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${format_money(cost)}"


def _cost(rank: Rank) -> float:
    return -1 if rank.cost_per_1000 is None else rank.cost_per_1000


def failed_checks(judge: JudgeReport, criterion: str | None = None) -> list[str]:
    failed = (check for check in judge.checks if check.result == "fail")
    return list(dict.fromkeys(check.name for check in failed if criterion in (None, check.criterion)))


def _names(names: Sequence[str]) -> str:
    """Lists the first few candidates. No name is cut, since the paths of prompts often differ only at the end."""
    return first_few([f"`{name}`" for name in names], _MOST_NAMES)


def kappa_text(found: RankedKappa, limit: float | None) -> str:
    return f"{format_number(found.kappa, limit)} ({format_interval(found.interval, limit)})"


def difference_text(found: RankedKappa) -> str:
    if found.difference_interval is None:
        return "best"
    return f"{format_number(found.difference, 0)} ({format_interval(found.difference_interval, 0)})"


def _try(report: ComparisonReport, rank: Rank, purpose: str) -> str:
    settings = " and ".join(f"`{key}: {value}`" for key, value in rank.settings.items())
    prices = ", with that model's `prices`" if "model" in rank.settings else ""
    edit = f"set {settings} in the config{prices}, then " if settings else ""
    config = "" if report.config == DEFAULT_CONFIG else f" --config {shlex.quote(report.config)}"
    return f"{edit}run `kappa-gate check{config} --judge {shlex.quote(rank.judge)}` {purpose}."


def _line(text: str) -> str:
    return " ".join(text.split())
