"""How often the judge finds each level, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from gate.calibration.metrics import Metrics
from gate.render.numbers import format_share


class ErrorRate(NamedTuple):
    """One level's recall. `name` and `counts` may hold the level's name, unescaped."""

    name: str
    value: str
    interval: str
    counts: str


def error_rates(metrics: Metrics) -> list[ErrorRate]:
    """On two levels, the true positive and true negative rate. A level with no label has no rate."""
    if len(metrics.levels) == 2:
        return list(_rates(metrics, {1: "True positive rate", 0: "True negative rate"}))
    return list(_rates(metrics, {index: f"Recall of {level}" for index, level in enumerate(metrics.levels)}))


def _rates(metrics: Metrics, names: dict[int, str]) -> Iterator[ErrorRate]:
    for index, name in names.items():
        level, recall = metrics.levels[index], metrics.recall.get(metrics.levels[index])
        if recall and recall.value is not None and recall.interval:
            row, interval = metrics.confusion[index], " to ".join(map(format_share, recall.interval))
            yield ErrorRate(
                name, format_share(recall.value), interval, f"{row[index]:,} of {sum(row):,} labelled {level}"
            )
