"""The report as one HTML page that needs no network, and the templates' set-up, which the compare page shares."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from math import floor
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from gate.calibration.metrics import MOST_SLICES
from gate.calibration.numbers import format_count, format_interval, format_kappa_limit, format_number, format_share
from gate.calibration.report import Interval, Metrics, Report
from gate.calibration.results import UNREADABLE
from gate.files.checkout import Checkout
from gate.render.html import cases as case_list
from gate.render.html import summary
from gate.render.outline import KAPPA_MEANING, outline_of
from gate.render.samples import release_sections
from gate.text import counted, whole_characters

_IN_BACKTICKS = re.compile(r"`([^`]+)`")
_TICKS_PER_UNIT = 5
_MOST_OUTPUTS = 200


class Bar(NamedTuple):
    """One line of a plot. A value without an interval is there for comparison."""

    name: str
    value: float | None
    interval: Interval | None
    note: str = ""


@dataclass(frozen=True)
class _Axis:
    """A drawn axis that ends at 1."""

    ticks: tuple[float, ...]

    def at(self, value: float) -> str:
        """Returns a value's place as a percentage of the drawing's width, so that text keeps its size on any screen."""
        return f"{100 * (value - self.ticks[0]) / (1 - self.ticks[0]):.2f}%"


def render_html(report: Report, *, cases: bool = True, checkout: Checkout | None = None) -> str:
    """Returns the report's page. Without `cases`, it holds no case's id or text, and no reply."""
    outline = outline_of(report)
    data = {}
    for judge in outline.judges:
        if cases and judge.detail:
            data[judge.name] = case_list.case_data(judge.detail, judge.failures)
    return render_page(
        environment().get_template("page.html.j2"),
        title=outline.verdict,
        script=_assets("content.js", "case.js", "cases.js") if data else "",
        report=report,
        checkout=checkout,
        outline=outline,
        case_data=data,
        quoted_outputs=[list(release_sections(each, _MOST_OUTPUTS if cases else 0)) for each in report.release],
    )


def render_page(template: Template, *, title: str, script: str = "", **values: object) -> str:
    """Fills in a template that extends `base.html.j2`."""
    style = Markup(_assets("base.css", "page.css", "content.css", "print.css"))
    return whole_characters(template.render(values, title=title, style=style, script=Markup(script)))


@cache
def environment() -> Environment:
    """Returns the Jinja environment of every page."""
    jinja = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    jinja.filters |= {
        "message": _message,
        "digest": _digest,
        "share": format_share,
        "cases": format_count,
        "kappa_limit": format_kappa_limit,
    }
    jinja.globals |= {
        "case_list": case_list,
        "summary": summary,
        "counted": counted,
        "Bar": Bar,
        "axis_for": axis_for,
        "kappa_bars": _kappa_bars,
        "KAPPA_MEANING": KAPPA_MEANING,
        "MOST_SLICES": MOST_SLICES,
        "UNREADABLE": UNREADABLE,
    }
    return jinja


def _assets(*names: str) -> str:
    return "\n".join(files(__name__).joinpath(name).read_text(encoding="utf-8") for name in names)


def _message(text: str) -> Markup:
    """Escapes a message, and sets the names that it has in backticks as code."""
    return Markup(_IN_BACKTICKS.sub(r"<code>\1</code>", str(escape(text))))


def _digest(source: str) -> str:
    """Returns the hash by which the content security policy allows the page's own style or script, and no other."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def axis_for(bars: Sequence[Bar], limit: float) -> _Axis:
    """Returns an axis from 0, or from further down where a value needs it."""
    values = [0, limit]
    for bar in bars:
        if bar.value is not None:
            values.append(bar.value)
        if bar.interval:
            values.append(bar.interval[0])
    steps = range(floor(min(values) * _TICKS_PER_UNIT), _TICKS_PER_UNIT + 1)
    return _Axis(tuple(step / _TICKS_PER_UNIT for step in steps))


def _kappa_bars(metrics: Metrics) -> list[Bar]:
    """Returns the lines of a criterion's plot: its kappa, the base's, and that on the development cases."""
    limit = metrics.min_kappa
    # Where the check could not measure kappa, a drawing of it would contradict the table.
    if not metrics.gated_interval or limit is None or sum(map(any, metrics.confusion)) < 2:
        return []

    def bar(opening: str, kappa: float | None, interval: Interval | None) -> Bar:
        name = f"{opening}{'Quadratic κ' if metrics.quadratic else 'κ'} {format_number(kappa, limit)}"
        return Bar(f"{name} ({format_interval(interval, limit)})" if interval else name, kappa, interval)

    development = metrics.development
    opening = f"Held out, {counted(metrics.cases, 'case')}: " if development else ""
    bars = [bar(opening, metrics.gated_kappa, metrics.gated_interval)]
    if metrics.base and metrics.base.kappa is not None:
        bars.append(Bar(f"Before the change: {format_number(metrics.base.kappa)}", metrics.base.kappa, None))
    if development and development.kappa is not None:
        opening = f"Development, {counted(development.cases, 'case')}: "
        bars.append(bar(opening, development.kappa, development.kappa_interval))
    return bars
