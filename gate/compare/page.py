"""A comparison as one HTML page, with a plot of kappa against cost. It has no script and holds no case."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from math import ceil, floor, log10

from jinja2 import Environment, StrictUndefined

from gate.calibration.numbers import format_kappa_limit
from gate.compare import output
from gate.compare.output import min_kappa
from gate.compare.ranking import ComparisonReport
from gate.text import shorten, whole_characters

_LEFT, _RIGHT, _TOP, _LEAST_HEIGHT = 56, 620, 20, 320
_LABEL_HEIGHT, _UNKNOWN_WIDTH, _MARGIN = 19, 150, 24
_LOG_SCALE_FROM = 20


@dataclass(frozen=True)
class _Point:
    """One candidate in the drawing's coordinates. Its name is in the right margin, at `label_y`."""

    name: str
    passes: bool
    x: float
    y: float
    low: float
    high: float
    label_y: float


def render_comparison_page(report: ComparisonReport) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"shorten": shorten, "split_at_code": re.compile(r"`([^`]+)`").split}
    template = environment.from_string(files("gate.compare").joinpath("page.html.j2").read_text("utf-8"))
    return whole_characters(template.render(report=report, words=output, plot=report.ranking and _plot(report)))


def _plot(report: ComparisonReport) -> dict[str, object]:
    ranking = report.ranking
    limits = sorted({limit for each in ranking if (limit := min_kappa(report, each)) is not None})
    ends = [*limits, *(end for each in ranking for end in each.weakest.interval)]
    tenths = range(floor(min(ends) * 10), ceil(max(ends) * 10) + 1)
    bottom = _TOP + max(_LEAST_HEIGHT, _LABEL_HEIGHT * len(ranking))

    def y_of(kappa: float) -> float:
        return round(bottom - (bottom - _TOP) * (kappa * 10 - tenths[0]) / (len(tenths) - 1), 1)

    costs = [each.cost_per_1000 for each in ranking if each.cost_per_1000 is not None]
    unknown = [each.name for each in ranking if each.cost_per_1000 is None]
    divide = _LEFT if not costs else _RIGHT - _UNKNOWN_WIDTH * bool(unknown)
    ticks, share_of, logarithmic = _cost_axis(costs)

    def x_of(cost: float) -> float:
        return round(_LEFT + _MARGIN + (divide - _LEFT - 2 * _MARGIN) * share_of(cost), 1)

    x_unknown = {name: divide + (_RIGHT - divide) * at / (len(unknown) + 1) for at, name in enumerate(unknown, 1)}
    points = [
        _Point(
            each.name,
            report.candidates[each.name].verdict == "pass",
            round(x_unknown[each.name], 1) if each.cost_per_1000 is None else x_of(each.cost_per_1000),
            y_of(each.kappa),
            y_of(each.weakest.interval[0]),
            y_of(each.weakest.interval[1]),
            label_y,
        )
        for each, label_y in zip(ranking, _spread([y_of(each.kappa) for each in ranking], bottom), strict=True)
    ]
    return {
        "box": {"left": _LEFT, "right": _RIGHT, "top": _TOP, "bottom": bottom, "divide": divide},
        "points": points,
        "kappa_ticks": [(y_of(tenth / 10), f"{tenth / 10:.1f}") for tenth in tenths],
        "cost_ticks": [(x_of(tick), _tick_text(tick)) for tick in ticks],
        "limits": [(y_of(limit), format_kappa_limit(limit)) for limit in limits],
        "logarithmic": logarithmic,
    }


def _cost_axis(costs: Sequence[float]) -> tuple[list[float], Callable[[float], float], bool]:
    """The ticks, how far along the axis a cost lies, and whether the scale is logarithmic."""
    if not any(costs):
        return [0.0] * bool(costs), lambda _: 0.5, False
    if min(costs) > 0 and max(costs) > _LOG_SCALE_FROM * min(costs):
        low, high = floor(log10(min(costs))), ceil(log10(max(costs)))
        return [10.0**power for power in range(low, high + 1)], lambda cost: (log10(cost) - low) / (high - low), True
    unit = 10.0 ** floor(log10(max(costs) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if 5 * unit * factor >= max(costs))
    ticks = [step * count for count in range(ceil(max(costs) / step) + 1)]
    return ticks, lambda cost: cost / ticks[-1], False


def _tick_text(cost: float) -> str:
    whole, _, fraction = f"${cost:,.10f}".rstrip("0").partition(".")
    return f"{whole}.{fraction:0<2}" if fraction else whole


def _spread(heights: Sequence[float], bottom: float) -> list[float]:
    """Moves rising coordinates a line of text apart, and keeps them above `bottom`."""
    placed: list[float] = []
    for index, height in enumerate(heights):
        room = bottom - _LABEL_HEIGHT * (len(heights) - 1 - index)
        placed.append(min(max(height, placed[-1] + _LABEL_HEIGHT) if placed else height, room))
    return placed
