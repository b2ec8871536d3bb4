"""The list of a pull request's repeated measurements."""

from collections.abc import Sequence

from gate.calibration.history import Measurement, counted_in, short_digest
from gate.calibration.numbers import format_number
from gate.calibration.report import Report
from gate.render.escape import as_code

_MOST_ROWS = 30


def measurements_table(report: Report, measurements: Sequence[Measurement]) -> str:
    """Markdown that lists the runs of each criterion that was measured more than once, or nothing."""
    rows = []
    for judge_name, judge in report.judges.items():
        for criterion in judge.criteria:
            own = [each for each in measurements if each.name == short_digest(judge_name, criterion)]
            if len(own) > 1:
                series = own[-1].series
                counted, names = counted_in(series, measurements), f"{as_code(judge_name)}, {as_code(criterion)}"
                listed = (each for each in measurements if each in own or each.series == series)
                rows += [_row(each, names, series, is_counted=each in counted) for each in listed]
    if not rows:
        return ""
    title = f"Measurements on this pull request: {len(rows):,}"
    if len(rows) > _MOST_ROWS:
        title += f", of which the last {_MOST_ROWS} are listed"
    lines = ["| Push | Judge | κ | Replies | Counted |", "|---|---|---|---|---|", *rows[-_MOST_ROWS:]]
    return "\n".join(["", f"<details open><summary>{title}</summary>", "", *lines, "", "</details>", ""])


def _row(measurement: Measurement, names: str, series: str, *, is_counted: bool) -> str:
    why_not = "no: a repeat" if measurement.series == series else "no: the judge or its labels have changed"
    cells = [
        as_code(measurement.commit),
        names,
        format_number(measurement.kappa),
        "new" if measurement.is_fresh else "stored",
    ]
    return f"| {' | '.join(cells)} | {'yes' if is_counted else why_not} |"
