"""Where values fall along a drawn axis that ends at 1."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import floor

_TICKS_PER_UNIT = 5


@dataclass(frozen=True)
class Axis:
    ticks: tuple[float, ...]

    @staticmethod
    def holding(values: Iterable[float | None]) -> "Axis":
        """From 0, or from further down where a value needs it."""
        lowest = min([0, *(value for value in values if value is not None)])
        steps = range(floor(lowest * _TICKS_PER_UNIT), _TICKS_PER_UNIT + 1)
        return Axis(tuple(step / _TICKS_PER_UNIT for step in steps))

    def at(self, value: float) -> str:
        """As a percentage of the drawing's width, so that text keeps its size on any screen."""
        return f"{100 * (value - self.ticks[0]) / (1 - self.ticks[0]):.2f}%"
