"""A table of text, and how a grid of cells becomes one."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from gate.errors import InputError
from gate.files import limits
from gate.text import normalise_column, quoted

HEADER_WITHIN = 50


@dataclass(frozen=True, slots=True)
class Row:
    """`cells` is keyed by loose column name, and lacks the columns that the row does not reach."""

    number: int
    cells: Mapping[str, str]


@dataclass(frozen=True)
class Table:
    """The rows of a file under its normalised column names.

    `unit` is what rows are counted in: row, line or record. `array_keys` lead to the rows inside a JSON object.
    """

    path: str
    unit: str
    columns: tuple[str, ...]
    rows: Sequence[Row]
    header_number: int = 1
    array_keys: tuple[str, ...] = ()

    def place(self, row: Row) -> str:
        return f"{self.path}, {self.unit} {row.number}"


def annotator_column(criterion: str, annotator: str) -> str:
    """The name of the column that holds one person's labels."""
    return normalise_column(f"{criterion}_by_{annotator}")


def check_extent(path: str, rows: int, columns: int) -> None:
    if rows <= limits.ROWS and columns <= limits.COLUMNS and rows * columns <= limits.CELLS:
        return
    for count, limit, noun in (
        (rows, limits.ROWS, "rows"),
        (columns, limits.COLUMNS, "columns"),
        (rows * columns, limits.CELLS, "cells"),
    ):
        if count > limit:
            raise over_limit(path, limit, noun)


def over_limit(place: str, limit: int, noun: str) -> InputError:
    return InputError(
        f"{place}: this file is over the limit of {limit:,} {noun}. "
        "Use a sample of its rows, without empty rows and unused columns."
    )


def has_long_stretch(data: bytes, without: bytes) -> bool:
    """True wherever a stretch as long as the field limit lacks this byte. It takes no time to ask."""
    half = limits.FIELD_CHARACTERS // 2
    return any(data.find(without, start, start + half) < 0 for start in range(0, len(data) - half + 1, half))


def record_too_long(place: str) -> InputError:
    return InputError(f"{place}: this is over the limit of {limits.RECORD_CHARACTERS:,} characters. Shorten it.")


def field_too_long(place: str) -> InputError:
    return InputError(f"{place}: a field is over the limit of {limits.FIELD_CHARACTERS:,} characters. Shorten it.")


def best_header(top: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the likeliest header among the top rows fits, and its index. Titles may stand above it."""
    fits = []
    for cells in top:
        names = {normalise_column(cell[:200]) for cell in set(cells[: limits.COLUMNS])} - {""}
        fits.append((len(names.intersection(wanted)), min(2, len(names))))
        if fits[-1] == (len(wanted), 2):
            break
    best = max(fits, default=(0, 0))
    return best, fits.index(best) if fits else 0


def table_from_grid(path: str, grid: Iterable[Sequence[str]], header_index: int) -> Table:
    lines = filled_rows(path, grid)
    above: list[tuple[int, Sequence[str]]] = []
    for number, cells in lines:
        if number > header_index:
            break
        above.append((number, cells))
    else:
        raise InputError(f"{path}, row 1: this file is empty. It needs a header and a row for each case.")
    header = _header(cells, f"{path}, row {number}")
    rows = list(_rows(path, lines, header, cells))
    for place, title in above:
        # Sorting a sheet can move its header down. The cases above it must not pass for a title.
        if _is_like_a_case(title, header, rows):
            raise InputError(
                f"{path}, row {place}: this looks like a case, but the header is below it, in row {number}. "
                "Move the header to the top, or remove this row."
            )
    return Table(path, "row", tuple(filter(None, header)), rows, number)


def filled_rows(path: str, grid: Iterable[Sequence[str]]) -> Iterator[tuple[int, Sequence[str]]]:
    """The rows that are not blank, each with its number."""
    scanned = characters = 0
    for number, cells in enumerate(grid, 1):
        scanned += len(cells)
        if number > limits.ROWS_WITH_BLANKS:
            raise over_limit(path, limits.ROWS_WITH_BLANKS, "rows, counting empty ones")
        if scanned > limits.CELLS_WITH_BLANKS:
            raise over_limit(path, limits.CELLS_WITH_BLANKS, "cells, counting empty ones")
        if not any(cells):
            continue
        length = sum(map(len, cells))
        if length > limits.FIELD_CHARACTERS and max(map(len, cells)) > limits.FIELD_CHARACTERS:
            raise field_too_long(f"{path}, row {number}")
        characters += length  # A workbook stores a repeated text once, so its size is no bound.
        if characters > limits.DATA_FILE_BYTES:
            raise over_limit(path, limits.DATA_FILE_BYTES, "characters")
        if any(map(str.strip, cells)):
            yield number, cells


def _header(cells: Sequence[str], place: str) -> list[str]:
    last = next(index for index in reversed(range(len(cells))) if cells[index].strip())
    check_extent(place, 0, last + 1)
    names = [normalise_column(cell) for cell in cells[: last + 1]]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(f"{place}: two columns are named {quoted(name)}. Rename one.")
    return names


def _is_like_a_case(cells: Sequence[str], header: Sequence[str], rows: Sequence[Row]) -> bool:
    filled = sum(1 for cell in cells if cell.strip())
    if filled == len(header) == 2:  # So is a title with a comma, but no half of that recurs below as a label does.
        return any(row.cells.get(name) == cell for name, cell in zip(header, cells, strict=False) for row in rows)
    return filled >= max(3, len(header) // 2 + 1)


def _rows(
    path: str, lines: Iterable[tuple[int, Sequence[str]]], header: list[str], as_written: Sequence[str]
) -> Iterator[Row]:
    for count, (number, cells) in enumerate(lines, 1):
        check_extent(path, count, len(header))
        if len(cells) > len(as_written) and any(map(str.strip, cells[len(as_written) :])):
            raise InputError(
                f"{path}, row {number}: this row has {len(cells)} cells and the header has {len(as_written)}. "
                "Put quotes around a cell that holds the separator, or give the extra column a name."
            )
        # Files that were joined end to end repeat their header, perhaps behind a byte order mark.
        if cells[1:] != as_written[1:] or cells[0].strip('\ufeff"') != as_written[0]:
            named = dict(zip(header, cells, strict=False))
            named.pop("", None)
            yield Row(number, named)
