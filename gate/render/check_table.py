"""A judge's table, as the comment and the terminal show it: its checks, with the figures that explain kappa."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gate.calibration.report import Check, JudgeReport, Result
from gate.render import summary
from gate.render.error_rates import error_rates
from gate.render.numbers import format_number
from gate.text import counted

_HELD_OUT_TITLES = {
    summary.TITLES["cases"]: "Held-out labelled cases",
    summary.TITLES["kappa"]: "Held-out agreement (κ)",
}


@dataclass(frozen=True)
class Cell:
    """A figure, and a `note` in brackets that may go on a line below it. One that is no check has no `result`."""

    result: Result | None
    figure: str
    note: str = ""


@dataclass(frozen=True)
class TableRow:
    """One row, with its cells by criterion."""

    title: str
    cells: Mapping[str, Cell]
    limit: str = ""


def table_rows(judge: JudgeReport) -> Iterator[TableRow]:
    held_out = judge.detail is not None and judge.detail.held_out is not None
    for row in summary.rows(judge):
        title = _HELD_OUT_TITLES.get(row.title, row.title) if held_out else row.title
        yield TableRow(title, {criterion: _check_cell(check) for criterion, check in row.checks.items()}, row.limit)
        if row.title == summary.TITLES["kappa"]:
            yield from _figure_rows(judge)


def _check_cell(check: Check) -> Cell:
    figure, bracket, note = check.value.partition(" (")
    return Cell(check.result, figure, bracket.strip() + note)


def _figure_rows(judge: JudgeReport) -> Iterator[TableRow]:
    """On more than two levels there is a rate for each, which would crowd the table."""
    rows: defaultdict[str, dict[str, Cell]] = defaultdict(dict)
    for name, metrics in judge.criteria.items():
        if development := metrics.development:
            cases = counted(development.cases, "case")
            rows["Development agreement (κ)"][name] = Cell(None, format_number(development.kappa), f"({cases})")
        for rate in error_rates(metrics) if len(metrics.levels) == 2 else ():
            rows[rate.name][name] = Cell(None, rate.value, f"({rate.interval})")
    return (TableRow(title, cells) for title, cells in rows.items())
