"""A comparison as one HTML page, with a plot of kappa against cost. It has no script and holds no case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from math import ceil, floor, log10

from gate.calibration.numbers import format_kappa_limit
from gate.compare import output
from gate.compare.ranking import ComparisonReport
from gate.render.html import environment, render_page

# The plot's measures, in the drawing's units.
_LEFT = 56
_RIGHT = 620
_TOP = 20
_LEAST_HEIGHT = 320
_LABEL_HEIGHT = 19
_UNKNOWN_WIDTH = 150
_MARGIN = 24
# Costs that differ by more than this factor get a logarithmic axis.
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
    folder = files("gate.compare")
    return render_page(
        environment().from_string(folder.joinpath("page.html.j2").read_text("utf-8")),
        title="comparison",
        style=folder.joinpath("page.css").read_text("utf-8"),
        report=report,
        words=output,
        plot=_plot(report) if report.ranking else None,
    )


def _plot(report: ComparisonReport) -> dict[str, object]:
    """Returns the coordinates of all that is drawn. Candidates of unknown cost stand to the right of `divide`."""
    ranking = report.ranking
    own_limits = {output.min_kappa(report, each) for each in ranking}
    limits = sorted(limit for limit in own_limits if limit is not None)
    ends = [*limits, *(end for each in ranking for end in each.weakest.interval)]
    tenths = range(floor(min(ends) * 10), ceil(max(ends) * 10) + 1)
    bottom = _TOP + max(_LEAST_HEIGHT, _LABEL_HEIGHT * len(ranking))

    def y_of(kappa: float) -> float:
        return round(bottom - (bottom - _TOP) * (kappa * 10 - tenths[0]) / (len(tenths) - 1), 1)

    costs = [each.cost_per_1000 for each in ranking if each.cost_per_1000 is not None]
    unknown = [each.name for each in ranking if each.cost_per_1000 is None]
    if not costs:
        divide = _LEFT
    elif unknown:
        divide = _RIGHT - _UNKNOWN_WIDTH
    else:
        divide = _RIGHT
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
    """Returns the ticks, how far along the axis a cost lies, and whether the scale is logarithmic."""
    if not any(costs):
        return ([0.0] if costs else []), lambda _: 0.5, False
    if min(costs) > 0 and max(costs) > _LOG_SCALE_FROM * min(costs):
        low = floor(log10(min(costs)))
        high = ceil(log10(max(costs)))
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
        wanted = max(height, placed[-1] + _LABEL_HEIGHT) if placed else height
        placed.append(min(wanted, room))
    return placed
