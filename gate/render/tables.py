"""A report's metrics as tables of plain text. Names that come from users are in backticks."""

from dataclasses import dataclass

from gate.calibration.findings import error_rates
from gate.calibration.numbers import format_number, format_share
from gate.calibration.report import Metrics, ThresholdResult
from gate.calibration.results import UNREADABLE
from gate.text import quoted


@dataclass(frozen=True)
class Grid:
    headers: list[str]
    rows: list[list[str]]


def beside_kappa(metrics: Metrics) -> str:
    if metrics.agreement is None or metrics.baseline_agreement is None:
        return "No case was measured."
    text = f"Raw agreement is {format_share(metrics.agreement)}; always guessing the commonest label would score "
    text += f"{format_share(metrics.baseline_agreement)}."
    if metrics.kappa_quadratic is not None:
        text += f" Unweighted κ is {format_number(metrics.kappa, metrics.min_kappa)}"
        text += f" and quadratic κ {format_number(metrics.kappa_quadratic, metrics.min_kappa)}."
    if metrics.mae is not None:
        text += f" Mean absolute error is {format_number(metrics.mae, places=2)}."
    return text


def recall_grid(metrics: Metrics) -> Grid:
    rows = [[rate.name, rate.value, rate.interval, rate.counts] for rate in error_rates(metrics)]
    return Grid(["", "Rate", "95% interval", "Cases"], rows)


def metric_grids(metrics: Metrics) -> list[Grid]:
    return [grid for grid in (confusion_grid(metrics), recall_grid(metrics), slice_grid(metrics)) if grid.rows]


def confusion_grid(metrics: Metrics) -> Grid:
    width = len(metrics.levels) + bool(metrics.unreadable)
    verdicts = [*(f"judged {quoted(level)}" for level in metrics.levels), UNREADABLE][:width]
    rows = [
        [f"labelled {quoted(level)}", *(f"{count:,}" for count in counts[:width])]
        for level, counts in zip(metrics.levels, metrics.confusion, strict=True)
        if any(counts)
    ]
    return Grid(["", *verdicts], rows)


def slice_grid(metrics: Metrics) -> Grid:
    rows = [
        [
            f"{quoted(each.column)} is {quoted(each.value) if each.value else 'blank'}",
            f"{each.cases:,}",
            format_share(each.agreement),
            format_number(each.kappa),
            *([format_number(each.base_kappa), f"{each.broken:,}", f"{each.fixed:,}"] if metrics.base else []),
        ]
        for each in metrics.slices
    ]
    return Grid(["Slice", "Cases", "Agreement", "κ", *(["κ before", "Broken", "Fixed"] if metrics.base else [])], rows)


RELEASE_HEADERS = ["Threshold", "Outputs", "Raw pass rate", "Corrected (95% interval)", "Low end needs", "Judge's κ"]
RELEASE_ASSUMPTION = (
    "The corrected rate allows for the judge's known errors. "
    "It assumes that the judge errs on these outputs as it did on the labelled cases."
)


def release_row(threshold: ThresholdResult) -> list[str]:
    corrected = "not available"
    if threshold.corrected_rate is not None and threshold.corrected_interval:
        low, high = threshold.corrected_interval
        ends = f"{format_share(low, threshold.min_pass_rate)} to {format_share(high)}"
        corrected = f"{format_share(threshold.corrected_rate)} ({ends})"
    return [
        f"{quoted(threshold.judge)}, {quoted(threshold.criterion)}",
        f"{threshold.cases:,}",
        "not scored" if threshold.raw_rate is None else format_share(threshold.raw_rate),
        corrected,
        f"≥ {format_share(threshold.min_pass_rate, threshold.min_pass_rate)}",
        "unmeasured" if threshold.kappa is None else format_number(threshold.kappa),
    ]
