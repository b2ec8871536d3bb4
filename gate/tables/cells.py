"""What a cell holds: plain text, a JSON value that was not text, or text that a spreadsheet would run."""

import json
import re
from collections.abc import Iterator
from typing import Any

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")  # noqa: RUF001


class JsonCell(str):
    """A cell that holds the JSON spelling of its value. It is empty for null."""

    __slots__ = ()


def cell_value(cell: str) -> Any:
    """The value as the file has it, with lists and objects intact."""
    return json.loads(cell or "null") if isinstance(cell, JsonCell) else cell


def strings_in(value: Any) -> Iterator[str]:
    """Every string in a value, however deep in its lists and objects."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def is_formula(text: str) -> bool:
    """Whether a spreadsheet that opens a CSV file could run this cell."""
    return bool(_FORMULA.match(text))
