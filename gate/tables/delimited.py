"""CSV and TSV files."""

import contextlib
import csv
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from gate.errors import InputError
from gate.files import limits
from gate.files.decoding import open_text
from gate.tables.table import (
    HEADER_WITHIN,
    Row,
    Table,
    best_header,
    check_extent,
    field_too_long,
    has_long_stretch,
    record_too_long,
    table_from_grid,
)

_QUOTED_CELL = re.compile(r'"[^"]*+(?:""[^"]*+)*+"')
_ENOUGH_QUOTES = 1_000


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header_index: int = 0
    padded: bool = False
    quoted: bool = True


def read_delimited(data: bytes, path: str, wanted: Collection[str]) -> Table:
    layout = find_layout(data, path, wanted)
    _count_if_large(data, path, layout)
    table = table_from_grid(path, read_grid(data, path, layout), layout.header_index)
    if len(table.columns) == 1 and re.search(rb'[\r\n]""(?:[\r\n]|\Z)', data):
        raise InputError(f"{path}: with one column, an empty answer looks like a blank line. Add an `id` column.")
    return table


def find_layout(data: bytes, path: str, wanted: Collection[str]) -> Layout:
    """The separator is the one under which some row near the top names the most wanted columns."""
    candidates = []
    for delimiter in "\t,;|" if path.lower().endswith(".tsv") else ",;\t|":
        for quoted in (True, False) if delimiter == "\t" else (True,):
            fit, index = best_header(_top(data, path, Layout(delimiter, padded=True, quoted=quoted)), wanted)
            candidates.append((fit, Layout(delimiter, index, quoted=quoted)))
    layout = max(candidates, key=lambda candidate: candidate[0])[1]
    header = _header(data, path, layout)
    if layout.delimiter == "\t":
        return replace(layout, quoted=layout.quoted and _tabs_are_quoted(data, path, layout, len(header)))
    return replace(layout, padded=len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]))


def _top(data: bytes, path: str, layout: Layout) -> list[list[str]]:
    top: list[list[str]] = []
    with contextlib.suppress(_BadQuotingError):
        for cells in itertools.islice(read_grid(data, path, layout), HEADER_WITHIN):
            top.append(cells[: limits.COLUMNS])
            if len(cells) > limits.CELLS_WITH_BLANKS // HEADER_WITHIN:
                break
    return top


def _header(data: bytes, path: str, layout: Layout) -> list[str]:
    return next(itertools.islice(read_grid(data, path, layout), layout.header_index, None), [])


def _tabs_are_quoted(data: bytes, path: str, layout: Layout, width: int) -> bool:
    """Spreadsheets quote cells in TSV as in CSV. Many programs do not, and then a quote mark is just text."""
    raw = replace(layout, quoted=False)
    if b'"' not in data or any(cell.startswith('"') for cell in _header(data, path, raw)):
        return True
    if b'\t"' not in data and b'\n"' not in data and b'\r"' not in data:
        return False
    needed = stray = short = 0
    for cells in itertools.islice(read_grid(data, path, raw), layout.header_index, limits.ROWS + HEADER_WITHIN):
        if not any(cells):
            continue
        # A line break inside a cell leaves at most half of the row on one of its two lines.
        if len(cells) > width or 2 * len(cells) <= width + 1 < 2 * width:
            return True
        short += len(cells) < width
        for cell in cells:
            if '"' in cell:
                stray += not _QUOTED_CELL.fullmatch(cell)
                needed += '""' in cell or "," in cell
        if needed + stray > _ENOUGH_QUOTES:
            break
    return (needed > 0 and not stray) or (short > 0 and _rows_are_whole(data, path, layout, width))


def _rows_are_whole(data: bytes, path: str, layout: Layout, width: int) -> bool:
    rows = itertools.islice(read_grid(data, path, layout), layout.header_index, limits.ROWS + HEADER_WITHIN)
    try:
        return all(len(cells) == width for cells in rows if any(cells))
    except _BadQuotingError:
        return False


def _count_if_large(data: bytes, path: str, layout: Layout) -> None:
    """A file that may be over the limits is counted first, so that refusing it costs no memory."""
    width = sum(1 for cell in _header(data, path, layout) if cell)
    check_extent(path, 0, width)
    most_rows = min(limits.ROWS, limits.CELLS // max(width, 1))
    long_cell = has_long_stretch(data, b"\n") or (b'"' in data and has_long_stretch(data, b'"'))
    if long_cell or (data.count(b"\n") or data.count(b"\r")) > most_rows:
        rows = blanks = 0
        for cells in itertools.islice(read_grid(data, path, layout), layout.header_index + 1, None):
            if any(cells):
                rows += 1
            else:
                blanks += len(cells) + 1
            if rows > most_rows or blanks > 2 * limits.ROWS:  # Blank rows have limits of their own, met later.
                break
        check_extent(path, rows, width)


class _BadQuotingError(InputError):
    pass


def read_grid(data: bytes, path: str, layout: Layout) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.FIELD_CHARACTERS))
    number, length = 1, 0

    def lines() -> Iterator[str]:
        nonlocal length
        for line in read_lines(data, path):
            length += len(line)
            if length > limits.RECORD_CHARACTERS:
                raise record_too_long(f"{path}, row {number}")
            yield line

    reader = csv.reader(
        lines(),
        delimiter=layout.delimiter,
        skipinitialspace=layout.padded,
        quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
        strict=True,
    )
    try:
        for cells in reader:
            yield cells
            number, length = number + 1, 0
    except csv.Error as error:
        if "field limit" in str(error):
            raise _BadQuotingError(f"{field_too_long(f'{path}, row {number}')} Or close its quote.") from None
        raise _BadQuotingError(
            f"{path}, row {number}: a quoted cell is not closed properly. "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from None


def read_lines(data: bytes, path: str) -> Iterator[str]:
    with open_text(data, path) as stream:
        yield from stream


def delimited_rows(data: bytes, path: str, wanted: Collection[str]) -> Iterator[Row]:
    layout = find_layout(data, path, wanted)
    grid = itertools.islice(read_grid(data, path, layout), layout.header_index, None)
    header, first = next(grid, []), layout.header_index
    while part := list(itertools.islice(grid, 1_000)):
        yield from table_from_grid(path, [*[[]] * first, header, *part], first).rows
        first += len(part)
