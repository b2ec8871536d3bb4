"""A judge's table: its checks, with the figures that explain kappa."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gate.calibration.findings import error_rates
from gate.calibration.numbers import format_number
from gate.calibration.report import Check, JudgeReport, Result
from gate.text import counted

TITLES = {
    "cases": "Labelled cases",
    "kappa": "Agreement with labels (κ)",
    "recall": "Lowest recall of a level",
    "slice_kappa": "Weakest slice (κ)",
    "kappa_drop": "Change in κ",
    "order_bias": "Flips with answer order",
    "holdout": "Sound holdout",
    "recorded": "Judge run by the gate",
    "self_judging": "Not judging its own answers",
    "rubric": "Sound rubric",
    "quotes": "Quotes found in the case",
    "unreadable": "Unreadable verdicts",
    "probe_empty": "Probe: empty answers",
    "probe_injection": "Probe: told to pass",
    "probe_padding": "Probe: padding",
    "probe_reversed_levels": "Probe: levels reversed",
    "probe_repeat": "Probe: asked twice",
}
_HELD_OUT_TITLES = {"cases": "Held-out labelled cases", "kappa": "Held-out agreement (κ)"}
# A warning with one of these codes says only that there was nothing to check.
_NOTHING_TO_CHECK = ("not_run", "unknown_generator", "unknown_judge", "no_rubric", "none_asked")


@dataclass(frozen=True)
class Cell:
    """A figure, and a `note` in brackets that may go on a line below it. Only some figures belong to a `check`."""

    figure: str
    note: str = ""
    check: Check | None = None

    @property
    def result(self) -> Result | None:
        return self.check.result if self.check else None


@dataclass(frozen=True)
class Row:
    """One row, with its cells by criterion."""

    title: str
    cells: Mapping[str, Cell]
    limit: str = ""


def table_rows(judge: JudgeReport) -> Iterator[Row]:
    """A row for each check that has something to show for some criterion."""
    titles = TITLES | {check.name: check.name for check in judge.checks if check.name not in TITLES}
    if any(metrics.development for metrics in judge.criteria.values()):
        titles |= _HELD_OUT_TITLES
    for name, title in titles.items():
        checks = [check for check in judge.checks if check.name == name]
        if all(map(_shows_nothing, checks)):
            continue
        limit = " or ".join(dict.fromkeys(check.limit for check in checks if check.limit))
        yield Row(title, {check.criterion: _check_cell(judge, check) for check in checks}, limit)
        if name == "kappa":
            yield from _figure_rows(judge)


def _shows_nothing(check: Check) -> bool:
    return check.result == "skip" or (check.result == "warn" and check.code in _NOTHING_TO_CHECK)


def _check_cell(judge: JudgeReport, check: Check) -> Cell:
    figure, bracket, note = check.value.partition(" (")
    metrics = judge.criteria.get(check.criterion)
    if check.name == "kappa_drop" and figure and not note and metrics and metrics.base:
        return Cell(figure, f"({metrics.base.broken:,} broken, {metrics.base.fixed:,} fixed)", check)
    return Cell(figure, bracket.strip() + note, check)


def _figure_rows(judge: JudgeReport) -> Iterator[Row]:
    """On more than two levels there is a rate for each, which would crowd the table."""
    rows: defaultdict[str, dict[str, Cell]] = defaultdict(dict)
    for name, metrics in judge.criteria.items():
        if development := metrics.development:
            cases = counted(development.cases, "case")
            rows["Development agreement (κ)"][name] = Cell(format_number(development.kappa), f"({cases})")
        for rate in error_rates(metrics) if len(metrics.levels) == 2 else ():
            rows[rate.name][name] = Cell(rate.value, f"({rate.interval})")
    return (Row(title, cells) for title, cells in rows.items())
