"""Measures a list of verdicts against a list of labels, with no config and no call."""

from collections.abc import Hashable, Iterable, Mapping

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
    levels = _in_order(levels, "levels")
    scale = level_scale(tuple(map(str, levels)), "`levels`", ordered=ordered)
    # Values that Python holds equal are one level: True is 1, as in scikit-learn.
    spellings = {level: str(level) for level in levels if isinstance(level, Hashable)}
    human = _level_codes(labels, scale, spellings, "labels")
    judge = _level_codes(verdicts, scale, spellings, "verdicts")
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


def _in_order(values: Iterable[object], name: str) -> list[object]:
    """A dict would give its keys, a string its letters, and a set an order of its own."""
    if isinstance(values, str | bytes | Mapping | set | frozenset):
        raise InputError(f"`{name}` is a {type(values).__name__}. Give a list of its values, in order.")
    return list(values)


def _level_codes(values: Iterable[object], scale: Scale, spellings: Mapping[Hashable, str], name: str) -> list[int]:
    codes = []
    for index, value in enumerate(_in_order(values, name)):
        text = str(spellings.get(value, value) if isinstance(value, Hashable) else value).strip()
        mark = None if value is None else scale.mark(text)
        if mark is None and text and (isinstance(value, str) or text not in _MISSING):
            raise InputError(f"`{name}[{index}]` is {quoted(text)}, which is not one of {listed(scale.levels)}.")
        codes.append(mark.level if mark else len(scale.levels))
    return codes
