"""The report as one HTML page that needs no network."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from gate.calibration import numbers
from gate.calibration.report import Report
from gate.calibration.results import UNREADABLE
from gate.render import steps, summary, tables
from gate.render.check_table import table_rows
from gate.render.html import filters
from gate.render.html.axis import Axis
from gate.render.html.cases import case_data
from gate.text import counted, whole_characters

_IN_BACKTICKS = re.compile(r"`([^`]+)`")


def render_html(report: Report, *, cases: bool = True) -> str:
    """Without `cases`, the page holds no case's id or text, and no reply."""
    data = {name: case_data(judge.detail) for name, judge in report.judges.items() if cases and judge.detail}
    style, script = _assets("page.css", "content.css", "print.css"), _assets("content.js", "case.js", "cases.js")
    return whole_characters(_template().render(report=report, case_data=data, style=style, script=script))


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"message": _message, "digest": _digest}
    environment.globals |= {
        "filters": filters,
        "numbers": numbers,
        "summary": summary,
        "tables": tables,
        "steps": steps,
        "table_rows": table_rows,
        "counted": counted,
        "Axis": Axis,
        "UNREADABLE": UNREADABLE,
    }
    return environment.get_template("page.html.j2")


def _message(text: str) -> Markup:
    """Messages put names in backticks."""
    return Markup(_IN_BACKTICKS.sub(r"<code>\1</code>", str(escape(text))))


def _assets(*names: str) -> Markup:
    return Markup("\n".join(files(__name__).joinpath(name).read_text(encoding="utf-8") for name in names))


def _digest(source: str) -> str:
    """The content security policy allows the page's own style and script by this, and nothing else."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
