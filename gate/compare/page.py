"""A comparison as one HTML page, with a row for each candidate. It has no script and holds no case."""

from importlib.resources import files

from gate.compare import output
from gate.compare.ranking import ComparisonReport
from gate.render.html import Bar, axis_for, environment, render_page
from gate.render.tables import TITLES


def render_comparison_page(report: ComparisonReport) -> str:
    """Returns the page. All its rows share one axis."""
    bars: dict[str, list[Bar]] = {}
    for rank in report.ranking:
        limit = output.min_kappa(report, rank)
        bars[rank.name] = []
        for criterion, found in rank.criteria.items():
            opening = f"`{criterion}` " if len(rank.criteria) > 1 else ""
            name = f"{opening}κ {output.kappa_text(found, limit)}"
            note = f"{output.difference_text(found)} from the best" if found.difference_interval else ""
            bars[rank.name].append(Bar(name, found.kappa, found.interval, note))
    lowest_limit = min((output.min_kappa(report, rank) or 0 for rank in report.ranking), default=0)
    return render_page(
        environment().from_string(files("gate.compare").joinpath("page.html.j2").read_text("utf-8")),
        title="comparison",
        report=report,
        words=output,
        titles=TITLES | {"expected_kappa": "Expected κ on new cases"},
        bars=bars,
        axis=axis_for([bar for own in bars.values() for bar in own], lowest_limit),
    )
