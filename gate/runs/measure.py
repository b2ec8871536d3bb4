"""Measures a list of verdicts against a list of labels, with no config and no call."""

from collections.abc import Hashable, Iterable, Mapping

from gate.calibration.metrics import LevelCodes, agreement_metrics
from gate.calibration.report import Metrics
from gate.cases.label_columns import read_label, respellings
from gate.config.criterion import level_scale
from gate.config.scale import Scale, as_number
from gate.errors import InputError
from gate.text import listed, quoted

# How Python, NumPy and pandas print a missing value.
_MISSING = ("None", "nan", "<NA>")


def measure(
    labels: Iterable[object], verdicts: Iterable[object], *, levels: Iterable[object], ordered: bool = True
) -> Metrics:
    """Measures verdicts that you already have, with no config. Returns a criterion's figures, as in a report.

    `levels` go from worst to best, if `ordered`. A case with no label is left out. A missing verdict is unreadable.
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
    metrics = agreement_metrics(
        LevelCodes(missing, [human[at] for at in labelled], [judge[at] for at in labelled]), scale
    )
    counts = {
        "left_out": {"unlabelled": len(human) - len(labelled)} if len(labelled) < len(human) else {},
        "unreadable_causes": {"blank": metrics.unreadable} if metrics.unreadable else {},
    }
    return metrics.model_copy(update=counts)


def _in_order(values: Iterable[object], name: str) -> list[object]:
    """Returns the values as a list. It refuses a dict, a string and a set, whose items or order would surprise."""
    if isinstance(values, str | bytes | Mapping | set | frozenset):
        raise InputError(f"`{name}` is a {type(values).__name__}. Give a list of its values, in order.")
    return list(values)


def _level_codes(values: Iterable[object], scale: Scale, spellings: Mapping[Hashable, str], name: str) -> list[int]:
    texts = [_text(value, spellings) for value in _in_order(values, name)]
    respelled, codes = respellings({}, scale, set(texts)), {"": len(scale.levels)}
    for text in filter(None, dict.fromkeys(texts)):
        mark = read_label(text, scale, respelled, [scale])
        if mark is None:
            is_score = as_number(text) is not None
            advice = "If these are scores, apply your threshold first." if is_score else "Fix it, or `levels`."
            raise InputError(
                f"`{name}[{texts.index(text)}]` is {quoted(text)}, which is not one of {listed(scale.levels)}. {advice}"
            )
        codes[text] = mark.level
    return [codes[text] for text in texts]


def _text(value: object, spellings: Mapping[Hashable, str]) -> str:
    """Returns a value as text, which is empty if the value is missing."""
    if not isinstance(value, str) and str(value) in _MISSING:
        return ""
    return str(spellings.get(value, value) if isinstance(value, Hashable) else value).strip()
