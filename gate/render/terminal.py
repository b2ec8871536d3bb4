"""A report, or the result of `lint`, as terminal text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from textwrap import indent

from click import style, unstyle
from tabulate import tabulate

from gate.calibration.checks import worded_check
from gate.calibration.report import Check, JudgeReport, Notice, Report
from gate.changes.notices import worded_notice
from gate.render import steps, summary, tables
from gate.render.cells import Part, one_line
from gate.render.check_table import Cell, Row, table_rows
from gate.render.escape import for_terminal
from gate.render.samples import Reading, Sample, sample, sections
from gate.render.steps import is_worth_saying
from gate.text import counted, listed, quoted


def sample_text(sample: Sample) -> str:
    place = ", ".join(f"{name} {value}" for name, value in sample.place)
    lines = [*(line for reading in sample.readings for line in _reading(reading)), *_parts(sample.context)]
    return "\n".join([f"Labelled {sample.label}, judged {sample.verdict} ({place})", *map(_indented, lines)])


def _reading(reading: Reading) -> Iterator[str]:
    if reading.title:
        yield f"{reading.title}: {reading.choice}. {reading.reasoning}".rstrip()
    for point in reading.points:
        quote, claim = point.quote and f' "{point.quote}"', point.claim and f" ({point.claim})"
        yield f"[{point.status}]{quote}{claim}"
    if reading.reasoning and not reading.title:
        yield f"Reasoning: {reading.reasoning}"
    if reading.note:
        yield f"Note: {reading.note}"
    if reading.traceback:
        yield reading.traceback


def _parts(parts: Sequence[Part]) -> Iterator[str]:
    for part in parts:
        inside = "\n".join(_parts(part.children))
        if part.kind is None:
            yield f"… {part.text} left out"
        elif part.text:
            yield part.text
        else:
            name = part.name + ("." if part.kind == "item" else ":")
            yield f"{name}\n{_indented(inside)}" if "\n" in inside else f"{name} {inside}"


def _indented(text: str) -> str:
    return indent(text, "  ")


_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red", "error": "red"}
_MOST_COLUMNS = 4
_MOST_EXCEPTIONS = 3
_LOG_WIDTH = 120
# As wide as a result. The style keeps tabulate from stripping it.
_NO_RESULT = style("    ", dim=True)


def render_terminal(
    report: Report, *, samples: int, details: bool = True, colour: bool = False, width: int | None = None
) -> str:
    """The verdict and the next step come last, where a terminal leaves them in view. Text is escaped, then coloured."""
    blocks = []
    for name, judge in report.judges.items():
        provenance = [f"Provenance: {judge.provenance}"] if judge.provenance else []
        blocks.append(_lines([f"Judge {quoted(name)}. {summary.spending(judge)}", *provenance]))
        if judge.checks:
            blocks += _details(judge, samples) if details else [_exceptions(judge, min(samples, _MOST_EXCEPTIONS))]
            blocks += [*_check_tables(judge, width or _LOG_WIDTH), summary.PARTIAL * judge.partial]
    if report.release:
        rows = [[_result(each.result), *map(_plain, tables.release_row(each))] for each in report.release]
        blocks += [_table(["", *tables.RELEASE_HEADERS], rows), tables.RELEASE_ASSUMPTION]
    if not details and any(judge.checks for judge in report.judges.values()):
        blocks.append(style(_more(report), dim=True))
    blocks.append(_lines([f"Note: {notice.message}" for notice in report.notices if notice.result == "info"]))
    text = "\n\n".join(filter(None, [*blocks, _verdict(report), *_steps(report), *_other_remedies(report)])) + "\n"
    return text if colour else unstyle(text)


def _more(report: Report) -> str:
    """What `--details` would add."""
    warnings = {warning for judge in report.judges.values() for warning in steps.setup_warnings(judge)}
    parts = [counted(len(warnings), "set-up warning")] * bool(warnings)
    return f"Add --details for {', '.join([*parts, 'sample cases'])} and confusion matrices."


def _steps(report: Report) -> Iterator[str]:
    if not (found := steps.next_steps(report)):
        return
    first, *rest = found
    opening = style("Warning:", fg=_COLOURS["warn"]) if first.result == "warn" else style("Next:", bold=True)
    yield f"{opening} {_with_config(first.text, first.config)}"
    if rest:
        items = (f"- {'Warning: ' * (each.result == 'warn')}{_with_config(each.text, each.config)}" for each in rest)
        yield "\n".join([style("Also:", bold=True), *items])


def _other_remedies(report: Report) -> Iterator[str]:
    for name, judge in report.judges.items():
        if helps := [f"- {_with_config(*remedy)}" for remedy in steps.other_remedies(name, judge)]:
            whom = f" {quoted(name)}" if len(report.judges) > 1 else ""
            yield "\n".join([style(_line(f"What else would help{whom}:"), bold=True), *helps])


def _with_config(text: str, config: str) -> str:
    return for_terminal(f"{text.strip()}\n{config}".rstrip())


def _verdict(report: Report) -> str:
    colour = _COLOURS["warn" if summary.passed_by_ratchet(report) else report.verdict]
    headline = style(_line(summary.headline(report)), fg=colour, bold=True)
    rest = for_terminal(summary.rest_of_error(report))
    return "\n".join(filter(None, [headline, rest, _line(summary.unmeasured(report))]))


def _exceptions(judge: JudgeReport, most: int) -> str:
    """The cases on which the judge's code raised, or that the endpoint refused. A passing table would hide them."""
    results = (each for group in judge.detail.results.values() for each in group) if judge.detail else ()
    said = {
        result.case.id: reply.reasoning.strip().partition("\n")[0]
        for result in results
        for reply in result.verdict.replies
        if reply.cause in ("raised", "rejected")
    }
    return _lines([f"Case {quoted(case)} has no verdict: {one_line(said[case], 200)}" for case in islice(said, most)])


def _details(judge: JudgeReport, samples: int) -> Iterator[str]:
    if detail := judge.detail:
        for section in (each for each in sections(detail, samples) if each.has_faults):
            yield style(section.title, bold=True)
            yield from (for_terminal(sample_text(sample(detail, *case))) for case in section.cases)
    for criterion, metrics in judge.criteria.items():
        yield _line(f"{quoted(criterion)}: {tables.beside_kappa(metrics)}")
        for grid in tables.metric_grids(metrics):
            yield _table(grid.headers, [list(map(_plain, row)) for row in grid.rows])
    yield _lines([f"- {text}" for text in (*steps.findings(judge), *steps.setup_warnings(judge))])


def _check_tables(judge: JudgeReport, width: int) -> list[str]:
    """As many criteria side by side as the width allows."""
    criteria, rows = list(judge.criteria), list(table_rows(judge))
    for most in range(_MOST_COLUMNS, 0, -1):
        drawn = [_check_table(rows, criteria[at : at + most]) for at in range(0, len(criteria), most)]
        if all(len(line) <= width for each in drawn for line in unstyle(each).split("\n")):
            break
    return drawn


def _check_table(rows: Sequence[Row], criteria: Sequence[str]) -> str:
    narrow = len(criteria) > 1
    body = [
        [row.title, *(_cell(row.cells.get(criterion), narrow=narrow) for criterion in criteria), _plain(row.limit)]
        for row in rows
        if row.cells.keys() & criteria
    ]
    return _table(["Check", *criteria, "Limit"], body)


def _cell(cell: Cell | None, *, narrow: bool) -> str:
    if cell is None:
        return ""
    result = _result(cell.result) if cell.result else "" if narrow else _NO_RESULT
    figure = " ".join(filter(None, [result, _plain(cell.figure)]))
    return ("\n" if narrow else " ").join(filter(None, [figure, _plain(cell.note)]))


def _result(result: str) -> str:
    return style(result.upper() if result == "fail" else result, fg=_COLOURS.get(result))


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The cells are already escaped."""
    return tabulate(rows, list(map(_plain, headers)), disable_numparse=True)


def _plain(text: str) -> str:
    return _line(text.replace("`", ""))


def _line(text: str) -> str:
    return for_terminal(" ".join(text.split()))


def _lines(texts: Sequence[str]) -> str:
    return "\n".join(map(_line, texts))


def render_lint(checks: Mapping[str, Sequence[Check]], notices: Sequence[Notice]) -> str:
    """`checks` has each judge's failures and warnings. Criteria with the same one share a line."""
    criteria: defaultdict[tuple[str, str, str], list[str]] = defaultdict(list)
    for judge, own in checks.items():
        for check in map(worded_check, filter(is_worth_saying, own)):
            criteria[check.result, judge, f"{check.message} {check.advice}"].append(check.criterion)
    lines = [
        f"{result.upper()}: {listed([judge, *names])}: {text}" for (result, judge, text), names in criteria.items()
    ]
    lines += [f"WARN: {worded_notice(notice).message}" for notice in notices]
    if failures := sum(result == "fail" for result, _, _ in criteria):
        lines.append(f"Failed: {counted(failures, 'check')} would fail whatever the judge replies.")
    else:
        lines.append(f"Passed: {counted(len(checks), 'judge')} ready for `kappa-gate check`.")
    return "\n".join(for_terminal(" ".join(line.split())) for line in lines)
