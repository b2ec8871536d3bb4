"""Whether a quote mark that starts a TSV cell encloses the cell, as spreadsheets write it, or is text."""

import codecs
import re

from gate.errors import InputError

# A quote mark at the start of a cell. The group is the cell's content, if a quote mark also ends the cell.
_OPENING = re.compile(rb'"(?<![^\t\n]")(?:([^"]*+(?:""[^"]*+)*+)"(?![^\t\n]))?')
_NEEDS_QUOTES = re.compile(rb'["\t\n,;]|\A\Z')
_FIX = "Save the file as CSV or JSON Lines. If its quote marks do enclose cells, quote the header's names too."


def cells_are_quoted(data: bytes, path: str, width: int) -> bool:
    """Each cell decides for itself: it is quoted if it is enclosed in quote marks and holds something that needs them.

    A file is refused if its cells disagree, or if a quoted cell could as well be several cells or rows.
    """
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n") + b"\n"

    def line(position: int) -> int:
        return data.count(b"\n", 0, position) + 1

    first: dict[bool, int] = {}
    checked = 0
    for cell in _OPENING.finditer(data):
        is_quoted = cell[1] is not None and bool(_NEEDS_QUOTES.search(cell[1]))
        first.setdefault(is_quoted, cell.start())
        if len(first) == 2:
            raise InputError(
                f"{path}, line {line(first[False])}: a cell starts with a quote mark that looks like text, but line "
                f"{line(first[True])} has a quoted cell, so this file can be read in two ways. {_FIX}",
                code="ambiguous_quotes",
            )
        if is_quoted and b"\t" in cell[1] and cell.start() >= checked:
            start, checked = data.rfind(b"\n", 0, cell.start()) + 1, data.index(b"\n", cell.end())
            if all(text.count(b"\t") < width for text in data[start:checked].split(b"\n")):
                raise InputError(
                    f"{path}, line {line(start)}: the quote marks here and in line {line(checked)} may enclose one "
                    f"cell, or be text in separate cells, so this file can be read in two ways. {_FIX}",
                    code="ambiguous_quotes",
                )
    return False not in first
