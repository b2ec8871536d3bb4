"""Measures a list of verdicts against a list of labels, with no config and no call."""

from collections.abc import Iterable

from gate.calibration.level_codes import LevelCodes
from gate.calibration.measure import agreement_metrics
from gate.calibration.metrics import Metrics
from gate.config.reply import level_scale
from gate.config.scale import Scale
from gate.errors import InputError
from gate.text import listed, quoted

# How Python, NumPy and pandas print a missing value.
_MISSING = ("None", "nan", "<NA>")


def measure(
    labels: Iterable[object], verdicts: Iterable[object], *, levels: Iterable[object], ordered: bool = True
) -> Metrics:
    """One criterion's metrics, with the report's keys as attributes. `levels` go from worst to best, if `ordered`.

    A case with a missing label is left out. A missing verdict is unreadable.
    """
    scale = level_scale(tuple(map(str, levels)), "`levels`", ordered=ordered)
    human, judge = _level_codes(labels, scale, "labels"), _level_codes(verdicts, scale, "verdicts")
    if len(human) != len(judge):
        raise InputError(
            f"There are {len(human):,} labels and {len(judge):,} verdicts. Give one of each for every case."
        )
    missing = len(scale.levels)
    labelled = [index for index, label in enumerate(human) if label != missing]
    metrics = agreement_metrics(LevelCodes(missing, human, judge).subset(labelled), scale)
    counts = {
        "left_out": {"unlabelled": len(human) - len(labelled)} if len(labelled) < len(human) else {},
        "unreadable_causes": {"blank": metrics.unreadable} if metrics.unreadable else {},
    }
    return metrics.model_copy(update=counts)


def _level_codes(values: Iterable[object], scale: Scale, name: str) -> list[int]:
    codes = []
    for index, value in enumerate(values):
        text = str(value).strip()
        mark = None if value is None else scale.mark(text)
        if mark is None and text and (isinstance(value, str) or text not in _MISSING):
            raise InputError(f"`{name}[{index}]` is {quoted(text)}, which is not one of {listed(scale.levels)}.")
        codes.append(mark.level if mark else len(scale.levels))
    return codes
