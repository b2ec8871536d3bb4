"""Terminal text: a report, the result of `lint`, and the estimate of `--dry-run`. Text is escaped, then coloured."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from textwrap import indent

from click import style, unstyle
from tabulate import tabulate

from gate.calibration.report import Check, Report
from gate.render.cells import Part
from gate.render.escape import for_terminal
from gate.render.outline import JudgeOutline, Outline, Step, is_worth_saying, outline_of
from gate.render.samples import Reading, Sample, Section, cases_without_verdict, release_sections, sections
from gate.render.tables import Cell, ReleaseTable, Row
from gate.runs.cost import CostEstimate
from gate.text import counted, listed, quoted

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red", "error": "red"}
_MOST_COLUMNS = 4
_MOST_WITHOUT_VERDICT = 3
_MOST_WITHOUT_DETAILS = 1
_LOG_WIDTH = 120
# As wide as a result. The style keeps tabulate from stripping it.
_NO_RESULT = style("    ", dim=True)


def render_terminal(
    report: Report, *, samples: int, details: bool = True, colour: bool = False, width: int | None = None
) -> str:
    """Returns the report as text. The verdict and the next step come last, where a terminal leaves them in view."""
    outline = outline_of(report)
    blocks: list[str] = []
    for judge in outline.judges:
        blocks += _judge(judge, samples, details, width or _LOG_WIDTH)
    for table in outline.release:
        blocks += _release(table, samples if details else min(samples, _MOST_WITHOUT_DETAILS))
    blocks.append(outline.assumption)
    if not details and any(judge.rows for judge in outline.judges):
        blocks.append(style(_details_hint(outline), dim=True))
    blocks.append(_lines(f"Note: {note}" for note in outline.notes))
    blocks.append(_verdict(outline))
    blocks += _next_steps(outline)
    text = "\n\n".join(filter(None, blocks)) + "\n"
    return text if colour else unstyle(text)


def render_reason(report: Report) -> str:
    """Returns only the verdict and the next steps, without colour."""
    outline = outline_of(report)
    return unstyle("\n".join(filter(None, [_verdict(outline), *_next_steps(outline)])))


def render_lint(checks: Mapping[str, Sequence[Check]]) -> str:
    """Returns a line for each judge's failures and warnings in `checks`. Criteria with the same one share a line."""
    criteria: defaultdict[tuple[str, str, str], list[str]] = defaultdict(list)
    for judge, own in checks.items():
        for check in filter(is_worth_saying, own):
            criteria[check.result, judge, f"{check.message} {check.advice}"].append(check.criterion)
    lines = [
        f"{result.upper()}: {listed([judge, *names])}: {text}" for (result, judge, text), names in criteria.items()
    ]
    if failures := sum(result == "fail" for result, _, _ in criteria):
        lines.append(f"Failed: {counted(failures, 'check')} would fail whatever the judge replies.")
    else:
        lines.append(f"Passed: {counted(len(checks), 'judge')} ready for `kappa-gate check`.")
    return _lines(lines)


def estimate_line(estimate: CostEstimate) -> str:
    """Returns what `--dry-run` says of one judge, unescaped."""
    line = f"{estimate.judge}: {counted(estimate.calls.made, 'call')} to make, {estimate.calls.reused:,} stored"
    if estimate.tokens.input:
        line += f"; about {estimate.tokens.input:,} input and {estimate.tokens.output:,} output tokens"
        if estimate.cost is not None:
            line += f", or ${estimate.cost:,.2f}"
    return line + "."


# The parts of a report, from the top


def _judge(judge: JudgeOutline, samples: int, details: bool, width: int) -> Iterator[str]:
    yield _lines(filter(None, [f"Judge {quoted(judge.name)}. {judge.spending}", judge.provenance]))
    if not judge.rows:
        return
    if details:
        yield from _details(judge, samples)
    else:
        # A table that passes would hide these.
        yield _lines(cases_without_verdict(judge.detail, min(samples, _MOST_WITHOUT_VERDICT)))
    yield from _check_tables(judge, width)
    yield judge.partial


def _release(table: ReleaseTable, samples: int) -> Iterator[str]:
    for section in release_sections(table.threshold, samples):
        yield from _quoted(section)
    yield f"{_result(table.threshold.result)} {_line(table.title)}"
    yield _table(["", *table.headers[1:]], [list(map(_plain, row)) for row in table.rows])


def _quoted(section: Section) -> Iterator[str]:
    yield style(section.title, bold=True)
    yield from (for_terminal(_sample(sample)) for sample in section.samples)


def _details(judge: JudgeOutline, samples: int) -> Iterator[str]:
    for section in sections(judge.detail, samples, judge.urgent):
        if section.has_faults:
            yield from _quoted(section)
    for name, criterion in judge.criteria.items():
        yield _line(f"{quoted(name)}: {criterion.agreement}")
        for grid in criterion.grids:
            yield _table(grid.headers, [list(map(_plain, row)) for row in grid.rows])
    yield _lines(f"- {text}" for text in judge.findings + judge.setup_warnings)


def _check_tables(judge: JudgeOutline, width: int) -> list[str]:
    """Returns the table of checks, in pieces with as many criteria side by side as the width allows."""
    criteria = list(judge.criteria)
    for most in range(_MOST_COLUMNS, 0, -1):
        drawn = [_check_table(judge.rows, criteria[at : at + most]) for at in range(0, len(criteria), most)]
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
    no_result = "" if narrow else _NO_RESULT
    result = _result(cell.result) if cell.result else no_result
    figure = " ".join(filter(None, [result, _plain(cell.figure)]))
    separator = "\n" if narrow else " "
    return separator.join(filter(None, [figure, _plain(cell.note)]))


def _details_hint(outline: Outline) -> str:
    warnings = {warning for judge in outline.judges for warning in judge.setup_warnings}
    also = f"{counted(len(warnings), 'set-up warning')}, " if warnings else ""
    return f"Add --details for {also}sample cases and confusion matrices."


def _verdict(outline: Outline) -> str:
    headline = style(_line(f"{outline.title}. {outline.reason}"), fg=_COLOURS[outline.tone], bold=True)
    return "\n".join(filter(None, [headline, for_terminal(outline.rest_of_error), _line(outline.meaning)]))


def _next_steps(outline: Outline) -> Iterator[str]:
    if outline.steps:
        first, *rest = outline.steps
        opening = style("Warning:", fg=_COLOURS["warn"]) if first.result == "warn" else style("Next:", bold=True)
        yield f"{opening} {_step(first)}"
        yield _step_list("Also:", rest)
    for judge in outline.judges:
        whom = f" {quoted(judge.name)}" if len(outline.judges) > 1 else ""
        yield _step_list(f"What else would help{whom}:", judge.remedies)


def _step_list(title: str, steps: Sequence[Step]) -> str:
    if not steps:
        return ""
    items = [f"- Warning: {_step(step)}" if step.result == "warn" else f"- {_step(step)}" for step in steps]
    return "\n".join([style(_line(title), bold=True), *items])


def _step(step: Step) -> str:
    return for_terminal(f"{step.text.strip()}\n{step.config}".rstrip())


# A quoted case


def _sample(sample: Sample) -> str:
    place = ", ".join(f"{name} {value}" for name, value in sample.place)
    lines = [line for reading in sample.readings for line in _reading(reading)]
    lines += _parts(sample.context)
    if sample.ruling:
        lines.append(f"Wrong label? Run: {sample.ruling}")
    first, second = sample.words
    return "\n".join([f"{first} {sample.label}, {second} {sample.verdict} ({place})", *map(_indented, lines)])


def _reading(reading: Reading) -> Iterator[str]:
    if reading.title:
        yield f"{reading.title}: {reading.choice}. {reading.reasoning}".rstrip()
    for point in reading.points:
        quote = f' "{point.quote}"' if point.quote else ""
        claim = f" ({point.claim})" if point.claim else ""
        yield f"[{point.status}]{quote}{claim}"
    if reading.reasoning and not reading.title:
        yield f"Reasoning: {reading.reasoning}"
    if reading.note:
        yield f"Note: {reading.note}"
    if reading.traceback:
        yield reading.traceback


def _parts(parts: Sequence[Part]) -> Iterator[str]:
    for part in parts:
        if part.kind is None:
            yield f"… {part.text} left out"
        elif part.text:
            yield part.text
        else:
            name = part.name + ("." if part.kind == "item" else ":")
            inside = "\n".join(_parts(part.children))
            yield f"{name}\n{_indented(inside)}" if "\n" in inside else f"{name} {inside}"


# Text and tables


def _result(result: str) -> str:
    return style(result.upper() if result == "fail" else result, fg=_COLOURS.get(result))


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Draws a table whose cells, but not its headers, are already escaped."""
    return tabulate(rows, list(map(_plain, headers)), disable_numparse=True)


def _plain(text: str) -> str:
    return _line(text.replace("`", ""))


def _line(text: str) -> str:
    return for_terminal(" ".join(text.split()))


def _lines(texts: Iterable[str]) -> str:
    return "\n".join(map(_line, texts))


def _indented(text: str) -> str:
    return indent(text, "  ")
