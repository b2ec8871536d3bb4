"""The text in a cell that a judge can quote: the cell itself, or the strings of its list or object."""

import json
import re
from collections.abc import Iterator

from gate.tables.cells import JsonCell, strings_in

_BLOCK = 256
_STRING = re.compile(r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"(\s*:)?', re.DOTALL)
_ESCAPE_OR_RUN = re.compile(rf"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|[^\\]{{1,{_BLOCK}}}", re.DOTALL)

# A short stretch of a cell: where it starts and ends, and the text that it spells.
Block = tuple[int, int, str]


def cell_texts(cell: str) -> list[str]:
    strings = _strings(cell)
    return [cell, *strings] if _is_text(cell, strings) else strings


def cell_blocks(cell: str) -> Iterator[list[Block]]:
    """Each of `cell_texts`, cut into blocks that say where in the cell they are."""
    strings = _strings(cell)
    if _is_text(cell, strings):
        yield [(at, min(at + _BLOCK, len(cell)), cell[at : at + _BLOCK]) for at in range(0, len(cell), _BLOCK)]
    for string in _STRING.finditer(cell) if strings else ():
        if not string[2]:  # A key is not text.
            runs = _ESCAPE_OR_RUN.finditer(cell, *string.span(1))
            yield [(*run.span(), json.loads(f'"{run[0]}"') if run[0][0] == "\\" else run[0]) for run in runs]


def _strings(cell: str) -> list[str]:
    """A CSV file has no lists, so a text cell that spells one counts too."""
    try:
        return list(strings_in(json.loads(cell))) if cell.lstrip().startswith(("[", "{")) else []
    except (ValueError, RecursionError):
        return []


def _is_text(cell: str, strings: list[str]) -> bool:
    """Text that spells an object, such as an answer in JSON, may also be quoted as it is written."""
    return not strings or not (isinstance(cell, JsonCell) or cell.lstrip().startswith("["))
