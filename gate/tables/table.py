"""A table of text: its rows and cells, the limits on its size, and how its header is found in a grid of cells."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gate.errors import InputError
from gate.files import limits
from gate.text import normalise_column, normalise_text, quoted

Grid = Iterable[Sequence[str]]
_Numbered = Iterator[tuple[int, Sequence[str]]]

HEADER_WITHIN = 50
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")  # noqa: RUF001


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a table. `cells` is keyed by normalised name, and lacks columns that the row does not reach.

    `file` is set on a line of a sample, which is not in the table's own file.
    """

    number: int
    cells: Mapping[str, str]
    file: str = ""


@dataclass(frozen=True)
class Table:
    """The rows of a file under its normalised column names.

    `unit` is what rows are counted in: row, line or record.
    """

    path: str
    unit: str
    columns: tuple[str, ...]
    rows: Sequence[Row]
    header_number: int = 1

    def place(self, row: Row) -> str:
        return f"{row.file}, line {row.number}" if row.file else f"{self.path}, {self.unit} {row.number}"


class JsonCell(str):
    """A cell that holds the JSON spelling of its value. It is empty for null."""

    __slots__ = ()


def cell_value(cell: str) -> Any:
    """Returns the value as the file has it, with lists and objects intact."""
    return json.loads(cell or "null") if isinstance(cell, JsonCell) else cell


def strings_in(value: Any) -> Iterator[str]:
    """Yields every string in a value, however deep in its lists and objects."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from strings_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item)


def is_formula(text: str) -> bool:
    """Whether a spreadsheet that opens a CSV file could run this cell."""
    return bool(_FORMULA.match(text))


def check_extent(path: str, rows: int, columns: int) -> None:
    """Refuses a table with too many rows, columns or cells."""
    if rows > limits.ROWS:
        raise over_limit(path, limits.ROWS, "rows")
    if columns > limits.COLUMNS:
        raise over_limit(path, limits.COLUMNS, "columns")
    if rows * columns > limits.CELLS:
        raise over_limit(path, limits.CELLS, "cells")


def over_limit(place: str, limit: int, noun: str) -> InputError:
    return InputError(
        f"{place}: this file is over the limit of {limit:,} {noun}. "
        "Use a sample of its rows, without empty rows and unused columns.",
        code="over_limit",
    )


def field_too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a field is over the limit of {limits.FIELD_CHARACTERS:,} characters. Shorten it.", code="over_limit"
    )


def best_header(top: Grid, wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """Returns how well the likeliest header among the top rows fits, and its index. Titles may come above it.

    A fit is the number of wanted columns that a row names, then whether it names none, one or more columns at all.
    """
    fits = []
    for cells in top:
        names = {normalise_column(cell[:200]) for cell in set(cells[: limits.COLUMNS])} - {""}
        fits.append((len(names.intersection(wanted)), min(2, len(names))))
        if fits[-1] == (len(wanted), 2):
            break
    if not fits:
        return (0, 0), 0
    best = max(fits)
    return best, fits.index(best)


def table_from_grid(path: str, grid: Grid, header_index: int, wanted: Collection[str]) -> Table:
    """Returns the rows under the header in the grid of a CSV file or a sheet, within the limits on size."""
    number, header, found = read_grid(path, _within_limits(path, grid), header_index, wanted)
    rows = []
    for row in found:
        rows.append(row)
        check_extent(path, len(rows), len(header))
    return Table(path, "row", tuple(filter(None, header)), rows, number)


def read_grid(
    path: str, grid: Grid, header_index: int, wanted: Collection[str]
) -> tuple[int, list[str], Iterator[Row]]:
    """Returns the header's row number, its normalised names, and the rows below it, however many they are."""
    lines = _filled_rows(path, grid)
    above = {}
    for number, cells in lines:
        if number > header_index:
            break
        above[number] = cells
    else:
        raise InputError(
            f"{path}, row 1: this file is empty. It needs a header and a row for each case.", code="empty_file"
        )
    header = _names(cells, f"{path}, row {number}")
    rows = _rows(path, lines, header, cells)
    for place, title in above.items():
        if _could_be_a_case(title, header, wanted):
            refusal = InputError(
                f"{path}, row {place}: this could be a case, but the header is below it, in row {number}. "
                "Move the header to the top, or remove this row.",
                code="case_above_header",
            )
            # Sorting a sheet can move its header down. Only a title with commas, as in `Labels, March`, is skipped.
            if not all(cell.startswith(" ") for cell in title[1:] if cell):
                raise refusal
            rows = _unlike(dict(zip(header[1:], title[1:], strict=False)), rows, refusal)
    return number, header, rows


def _within_limits(path: str, grid: Grid) -> Grid:
    characters = 0
    for number, cells in enumerate(grid, 1):
        if number > limits.ROWS_WITH_BLANKS:
            raise over_limit(path, limits.ROWS_WITH_BLANKS, "rows, counting empty ones")
        characters += sum(map(len, cells))  # A workbook stores a repeated text once, so its size is no bound.
        if characters > limits.DATA_FILE_BYTES:
            raise over_limit(path, limits.DATA_FILE_BYTES, "characters")
        yield cells


def _filled_rows(path: str, grid: Grid) -> _Numbered:
    """Yields each row that is not blank, with its number."""
    for number, cells in enumerate(grid, 1):
        if any(cells) and any(map(str.strip, cells)):
            if max(map(len, cells)) > limits.FIELD_CHARACTERS:
                raise field_too_long(f"{path}, row {number}")
            yield number, cells


def _names(cells: Sequence[str], place: str) -> list[str]:
    last = next(index for index in reversed(range(len(cells))) if cells[index].strip())
    check_extent(place, 0, last + 1)
    names = [normalise_column(cell) for cell in cells[: last + 1]]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(f"{place}: two columns are named {quoted(name)}. Rename one.", code="repeated_name")
    return names


def _rows(path: str, lines: _Numbered, header: list[str], as_written: Sequence[str]) -> Iterator[Row]:
    for number, cells in lines:
        if len(cells) > len(as_written) and any(map(str.strip, cells[len(as_written) :])):
            raise InputError(
                f"{path}, row {number}: this row has {len(cells)} cells and the header has {len(as_written)}. "
                "Put quotes around a cell that holds the separator, or give the extra column a name.",
                code="extra_cells",
            )
        # Files that were joined end to end repeat their header, perhaps behind a byte order mark.
        if cells[1:] != as_written[1:] or cells[0].strip('\ufeff"') != as_written[0]:
            named = dict(zip(header, cells, strict=False))
            named.pop("", None)
            yield Row(number, named)


def _could_be_a_case(cells: Sequence[str], header: Sequence[str], wanted: Collection[str]) -> bool:
    """Whether a row above the header has several cells, and fills every wanted column or most of all columns."""
    filled = [name for name, cell in zip(header, cells, strict=False) if cell.strip()]
    needed = set(header).intersection(wanted) or set(header)
    return len(filled) > 1 and (needed.issubset(filled) or len(filled) > max(2, len(header) // 2))


def _unlike(title: Mapping[str, str], rows: Iterator[Row], refusal: InputError) -> Iterator[Row]:
    """Yields the rows, and refuses if one repeats a value of the supposed title, such as `yes` of `Lima, yes`."""
    values = {name: normalise_text(cell) for name, cell in title.items() if cell.strip()}
    for row in rows:
        if any(normalise_text(row.cells.get(name, "")) == value for name, value in values.items()):
            raise refusal
        yield row
