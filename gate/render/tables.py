"""An outline's tables, as plain text: a judge's checks, a criterion's figures, and the release entries."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from gate.calibration.numbers import format_change, format_count, format_number, format_rate, format_share
from gate.calibration.report import Check, JudgeReport, Metrics, Result, ThresholdResult
from gate.calibration.results import UNREADABLE
from gate.text import counted, listed, quoted

# The title of each check's row, in the order of the table.
TITLES = {
    "cases": "Labelled cases",
    "kappa": "Agreement with labels (κ)",
    "recall": "Lowest recall of a level",
    "slice_kappa": "Weakest slice (κ)",
    "kappa_drop": "Change in κ",
    "base_labels": "Change in κ, on the base's labels",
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
    """One row of the table of checks, with its cells by criterion."""

    title: str
    cells: Mapping[str, Cell]
    limit: str = ""


@dataclass(frozen=True)
class Grid:
    """A table of plain text."""

    headers: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class CriterionTables:
    """One criterion's figures. `agreement` says in words what is measured beside kappa."""

    agreement: str
    confusion: Grid
    recall: Grid
    slices: Grid
    checks: list[Check]
    # For a medium that draws the figures, or leads from them to the cases.
    metrics: Metrics

    @property
    def grids(self) -> list[Grid]:
        """The tables that have a row."""
        return [grid for grid in (self.confusion, self.recall, self.slices) if grid.rows]


@dataclass(frozen=True)
class ReleaseTable:
    """One release entry's figures. Each row has a title, a figure, who measured it, and its limit."""

    threshold: ThresholdResult
    title: str
    rows: list[list[str]]

    @property
    def headers(self) -> list[str]:
        return [self.title, "Result (95% interval)", "Measured by", "Limit"]


class ErrorRate(NamedTuple):
    """One level's recall."""

    name: str
    value: str
    interval: str
    counts: str


def check_rows(judge: JudgeReport) -> list[Row]:
    """Returns a row for each check that has something to show for some criterion, and the rows that explain kappa."""
    titles = TITLES
    if any(metrics.development for metrics in judge.criteria.values()):
        titles = TITLES | _HELD_OUT_TITLES
    rows = []
    for name, title in titles.items():
        checks = [check for check in judge.checks if check.name == name]
        if all(map(_shows_nothing, checks)):
            continue
        limit = " or ".join(dict.fromkeys(check.limit for check in checks if check.limit))
        cells = {}
        for check in checks:
            figure, note = check.cell or (check.value, "")
            cells[check.criterion] = Cell(figure, note, check)
        rows.append(Row(title, cells, limit))
        if name == "kappa":
            rows += _rows_under_kappa(judge)
    return rows


def criterion_tables(judge: JudgeReport, criterion: str) -> CriterionTables:
    metrics = judge.criteria[criterion]
    return CriterionTables(
        agreement=_agreement(metrics),
        confusion=_confusion_grid(metrics),
        recall=Grid(["", "Rate", "95% interval", "Cases"], [list(rate) for rate in error_rates(metrics)]),
        slices=_slice_grid(metrics),
        checks=[check for check in judge.checks if check.criterion == criterion],
        metrics=metrics,
    )


def release_table(entry: ThresholdResult) -> ReleaseTable:
    by_judge = "the judge, " + ("unmeasured" if entry.kappa is None else f"κ {format_number(entry.kappa)}")
    rows = []
    if entry.inputs:
        limit = f"no clear fall over {100 * entry.max_drop:g} points" if entry.max_drop else "no clear fall"
        if change := entry.change:
            who = "people" if change.by == "people" else by_judge
            figure = format_change(change.value, change.interval, entry.max_drop)
            moved = f"{format_count(change.worse)} worse, {format_count(change.better)} better"
            rows.append([f"Change: {change.direction}", figure, who, limit])
            rows.append([f"Of {counted(change.of, 'input')}" + (" labelled" if who == "people" else ""), moved, "", ""])
        else:
            rows.append(["Change", "unmeasured", "", limit])
        if entry.inputs.dropped or entry.inputs.added:
            rows.append(
                ["Inputs on one side only", f"{entry.inputs.dropped:,} dropped, {entry.inputs.added:,} new", "", ""]
            )
    floor = entry.min_pass_rate
    limit = "" if floor is None else f"low end ≥ {format_share(floor, floor)}"
    if entry.rate is not None and entry.interval and (limit or entry.method == "audit"):
        who = "people" if entry.method == "audit" else "the judge, corrected"
        rows.append(["Pass rate", format_rate(entry.rate, entry.interval, floor), who, limit])
    elif limit:
        rows.append(["Pass rate", "unmeasured", "", limit])
    if entry.raw_rate is not None:
        who = "the judge" if entry.change and entry.change.by == "judge" else by_judge
        before = "" if entry.baseline_raw_rate is None else f"{format_share(entry.baseline_raw_rate)} → "
        rows.append([f"Raw rate on {counted(entry.cases, 'output')}", before + format_share(entry.raw_rate), who, ""])
    if entry.blank or entry.unreadable:
        rows.append(["Counted as failing", f"{entry.blank:,} with no answer, {entry.unreadable:,} unreadable", "", ""])
    for audit in entry.audits:
        figure = f"{audit.only_judge_passed:,} too lenient, {audit.only_people_passed:,} too strict"
        rows.append([f"The judge on {counted(audit.labelled, 'audited output')}", figure, "people", ""])
    title = f"{listed(dict.fromkeys([entry.judge, entry.criterion]))} on {quoted(entry.outputs)}"
    return ReleaseTable(entry, f"{title}, against {quoted(entry.baseline)}" if entry.baseline else title, rows)


def error_rates(metrics: Metrics) -> list[ErrorRate]:
    """Returns the recall of each level that has a label. On two levels, the true positive and true negative rate."""
    if len(metrics.levels) == 2:
        names = {1: "True positive rate", 0: "True negative rate"}
    else:
        names = {index: f"Recall of {level}" for index, level in enumerate(metrics.levels)}
    rates = []
    for index, name in names.items():
        level = metrics.levels[index]
        recall = metrics.recall.get(level)
        if recall and recall.value is not None and recall.interval:
            row = metrics.confusion[index]
            interval = " to ".join(map(format_share, recall.interval))
            counts = f"{format_count(row[index])} of {format_count(sum(row))} labelled {level}"
            rates.append(ErrorRate(name, format_share(recall.value), interval, counts))
    return rates


def _shows_nothing(check: Check) -> bool:
    return check.result == "skip" or (check.result == "warn" and check.code in _NOTHING_TO_CHECK)


def _rows_under_kappa(judge: JudgeReport) -> list[Row]:
    """Returns rows for the development kappa, and for the true positive and true negative rate."""
    rows: defaultdict[str, dict[str, Cell]] = defaultdict(dict)
    for name, metrics in judge.criteria.items():
        if development := metrics.development:
            cases = counted(development.cases, "case")
            rows["Development agreement (κ)"][name] = Cell(format_number(development.kappa), f"({cases})")
        # On more than two levels there is a rate for each, which would crowd the table.
        if len(metrics.levels) == 2:
            for rate in error_rates(metrics):
                rows[rate.name][name] = Cell(rate.value, f"({rate.interval})")
    return [Row(title, cells) for title, cells in rows.items()]


def _agreement(metrics: Metrics) -> str:
    if metrics.agreement is None or metrics.baseline_agreement is None:
        return "No case was measured."
    text = f"Raw agreement is {format_share(metrics.agreement)}; always guessing the commonest label would score "
    text += f"{format_share(metrics.baseline_agreement)}."
    if metrics.kappa_quadratic is not None:
        text += f" Unweighted κ is {format_number(metrics.kappa, metrics.min_kappa)}"
        text += f" and quadratic κ {format_number(metrics.kappa_quadratic, metrics.min_kappa)}."
    if metrics.mae is not None:
        text += f" Mean absolute error is {format_number(metrics.mae, places=2)}."
    if metrics.weighted:
        text += f" The figures are weighted, since {metrics.weighted:,} of the cases were drawn by verdict."
    if metrics.disputed:
        text += " Each disputed case is shared among its votes."
    if metrics.groups and metrics.groups < metrics.cases:
        text += f" The intervals resample {counted(metrics.groups, 'group')}."
    return text


def _confusion_grid(metrics: Metrics) -> Grid:
    verdicts = [f"judged {quoted(level)}" for level in metrics.levels]
    if metrics.unreadable:
        verdicts.append(UNREADABLE)
    rows = [
        [f"labelled {quoted(level)}", *map(format_count, counts[: len(verdicts)])]
        for level, counts in zip(metrics.levels, metrics.confusion, strict=True)
        if any(counts)
    ]
    return Grid(["", *verdicts], rows)


def _slice_grid(metrics: Metrics) -> Grid:
    headers = ["Slice", "Cases", "Agreement", "κ"]
    if metrics.base:
        headers += ["κ before", "Broken", "Fixed"]
    rows = []
    for each in metrics.slices:
        name = f"{quoted(each.column)} is {quoted(each.value) if each.value else 'blank'}"
        row = [name, f"{each.cases:,}", format_share(each.agreement), format_number(each.kappa)]
        if metrics.base:
            row += [format_number(each.base_kappa), f"{each.broken:,}", f"{each.fixed:,}"]
        rows.append(row)
    return Grid(headers, rows)
