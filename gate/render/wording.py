"""Puts a report's results into words."""

from gate.calibration.report import Report
from gate.render.notices import worded_notice


def with_wording(report: Report) -> Report:
    """The report as users get it, from the command, the Action and the Python API."""
    return report.model_copy(update={"notices": tuple(map(worded_notice, report.notices))})
