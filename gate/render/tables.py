"""A report's figures as tables of plain text. Names that come from users are in backticks."""

from dataclasses import dataclass

from gate.calibration.case_result import UNREADABLE
from gate.calibration.numbers import figure, share
from gate.calibration.report import Metrics, ThresholdResult
from gate.text import quoted


@dataclass(frozen=True)
class Grid:
    headers: list[str]
    rows: list[list[str]]


def beside_kappa(figures: Metrics) -> str:
    if figures.agreement is None or figures.baseline_agreement is None:
        return "No case was measured."
    text = f"Raw agreement is {share(figures.agreement)}; always guessing the commonest label would score "
    text += f"{share(figures.baseline_agreement)}."
    if figures.kappa_quadratic is not None:
        text += f" Unweighted κ is {figure(figures.kappa, figures.min_kappa)}"
        text += f" and quadratic κ {figure(figures.kappa_quadratic, figures.min_kappa)}."
    return text + ("" if figures.mae is None else f" Mean absolute error is {figure(figures.mae, places=2)}.")


def confusion_grid(figures: Metrics) -> Grid:
    width = len(figures.levels) + bool(figures.unreadable)
    verdicts = [*(f"judged {quoted(level)}" for level in figures.levels), UNREADABLE][:width]
    rows = [
        [f"labelled {quoted(level)}", *(f"{count:,}" for count in counts[:width])]
        for level, counts in zip(figures.levels, figures.confusion, strict=True)
        if any(counts)
    ]
    return Grid(["", *verdicts], rows)


def slice_grid(figures: Metrics) -> Grid:
    rows = [
        [
            f"{quoted(each.column)} is {quoted(each.value) if each.value else 'blank'}",
            f"{each.cases:,}",
            share(each.agreement),
            figure(each.kappa),
            *([figure(each.base_kappa), f"{each.broken:,}", f"{each.fixed:,}"] if figures.base else []),
        ]
        for each in figures.slices
    ]
    return Grid(["Slice", "Cases", "Agreement", "κ", *(["κ before", "Broken", "Fixed"] if figures.base else [])], rows)


RELEASE_HEADERS = ["Bar", "Outputs", "Raw pass rate", "Corrected (95% interval)", "Low end needs", "Judge's κ"]
RELEASE_ASSUMPTION = (
    "The corrected rate allows for the judge's known errors. "
    "It assumes that the judge errs on these outputs as it did on the labelled cases."
)


def release_row(bar: ThresholdResult) -> list[str]:
    corrected = "not available"
    if bar.corrected_rate is not None and bar.corrected_interval:
        low, high = bar.corrected_interval
        corrected = f"{share(bar.corrected_rate)} ({share(low, bar.min_pass_rate)} to {share(high)})"
    return [
        f"{quoted(bar.judge)}, {quoted(bar.criterion)}",
        f"{bar.cases:,}",
        "not scored" if bar.raw_rate is None else share(bar.raw_rate),
        corrected,
        f"≥ {share(bar.min_pass_rate, bar.min_pass_rate)}",
        "unmeasured" if bar.kappa is None else figure(bar.kappa),
    ]
