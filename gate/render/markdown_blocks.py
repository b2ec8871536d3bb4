"""The pieces that a comment is made of. Each is a whole block of Markdown."""

import re
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from gate.calibration.report import JudgeReport
from gate.render.check_table import Cell, table_rows
from gate.render.escape import as_block, as_code, for_markdown
from gate.text import shorten

ICONS = {"pass": "✅", "warn": "⚠️", "fail": "❌", "skip": "➖", "error": "🚧", "info": "ℹ️"}  # noqa: RUF001
_MOST_COLUMNS = 4
_MOST_MESSAGE = 700
_MOST_BLOCK = 4000
_LINE_START = re.compile(r"(?<=\n)(?!\n)")
_SPACE_BY_A_DIGIT = re.compile(r"(?<=[\d%]) | (?=[-+]?\d)")


def line(message: str) -> str:
    return for_markdown(shorten(message, _MOST_MESSAGE))


def code_block(text: str) -> str:
    return as_block(shorten(text.strip("\n"), _MOST_BLOCK))


def with_rest(message: str, config: str = "") -> str:
    """A message's first line as text. Any others, such as a traceback, are code, as are the lines to paste."""
    first, _, rest = message.strip().partition("\n")
    return "\n\n".join([line(first), *map(code_block, filter(None, [rest, config]))])


def bullets(items: Sequence[str]) -> str:
    """Every line of an item is indented, even one of no-break spaces, or it would end the code block that it is in."""
    return "\n".join("- " + _LINE_START.sub("  ", item) for item in items)


def fold(title: str, blocks: Sequence[str], *, shown: bool = False) -> str:
    """Nothing can be escaped inside `<summary>`, so the title must hold nobody else's text."""
    return "\n\n".join([f"<details{' open' * shown}><summary>{title}</summary>", *blocks, "</details>"])


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True, stralign=None)


def figure(text: str) -> str:
    """Text whose numbers a narrow column cannot part from their signs and intervals."""
    return _SPACE_BY_A_DIGIT.sub("\xa0", for_markdown(text))


def check_tables(name: str, judge: JudgeReport) -> Iterator[str]:
    criteria, rows = list(judge.criteria), list(table_rows(judge))
    for start in range(0, len(criteria), _MOST_COLUMNS):
        columns = criteria[start : start + _MOST_COLUMNS]
        yield table(
            [f"Judge {as_code(name)}", *(["Result"] if criteria == [name] else map(as_code, columns)), "Limit"],
            [
                [
                    row.title,
                    *(_cell(row.cells.get(each), narrow=len(columns) > 2) for each in columns),
                    figure(row.limit),
                ]
                for row in rows
                if row.cells.keys() & columns
            ],
        )


def _cell(cell: Cell | None, *, narrow: bool) -> str:
    if cell is None:
        return ICONS["skip"]
    text = "\xa0".join(filter(None, [cell.result and ICONS[cell.result], figure(cell.figure)]))
    if not cell.note:
        return text
    return f"{text}<br><sub>{figure(cell.note)}</sub>" if narrow else f"{text} {figure(cell.note)}"
