"""The wording of each notice, by its code."""

from gate.calibration.report import Notice


def worded_notice(notice: Notice) -> Notice:
    return notice
