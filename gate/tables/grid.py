"""From the grid of cells in a CSV file or a sheet to rows under a header."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from gate.errors import InputError
from gate.files import limits
from gate.tables.table import Row, Table, check_extent, field_too_long, over_limit
from gate.text import normalise_column, normalise_text, quoted

HEADER_WITHIN = 50

Grid = Iterable[Sequence[str]]
_Numbered = Iterator[tuple[int, Sequence[str]]]


def best_header(top: Grid, wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the likeliest header among the top rows fits, and its index. Titles may come above it."""
    fits = []
    for cells in top:
        names = {normalise_column(cell[:200]) for cell in set(cells[: limits.COLUMNS])} - {""}
        fits.append((len(names.intersection(wanted)), min(2, len(names))))
        if fits[-1] == (len(wanted), 2):
            break
    best = max(fits, default=(0, 0))
    return best, fits.index(best) if fits else 0


def table_from_grid(path: str, grid: Grid, header_index: int, wanted: Collection[str]) -> Table:
    number, header, found = _read(path, _within_limits(path, grid), header_index, wanted)
    rows = []
    for row in found:
        rows.append(row)
        check_extent(path, len(rows), len(header))
    return Table(path, "row", tuple(filter(None, header)), rows, number)


def rows_from_grid(path: str, grid: Grid, header_index: int, wanted: Collection[str]) -> Iterator[Row]:
    """The rows that `table_from_grid` would hold, one at a time and with no limit on their number."""
    return _read(path, grid, header_index, wanted)[2]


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
    for number, cells in enumerate(grid, 1):
        if any(cells) and any(map(str.strip, cells)):
            if max(map(len, cells)) > limits.FIELD_CHARACTERS:
                raise field_too_long(f"{path}, row {number}")
            yield number, cells


def _read(path: str, grid: Grid, header_index: int, wanted: Collection[str]) -> tuple[int, list[str], Iterator[Row]]:
    """The header's row number, its normalised names, and the rows below it."""
    lines, above = _filled_rows(path, grid), {}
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


def _unlike(title: Mapping[str, str], rows: Iterator[Row], refusal: InputError) -> Iterator[Row]:
    """The rows, unless one has a value of the supposed title in the same column, as `yes` of `Lima, yes` would be."""
    values = {name: normalise_text(cell) for name, cell in title.items() if cell.strip()}
    for row in rows:
        if any(normalise_text(row.cells.get(name, "")) == value for name, value in values.items()):
            raise refusal
        yield row


def _names(cells: Sequence[str], place: str) -> list[str]:
    last = next(index for index in reversed(range(len(cells))) if cells[index].strip())
    check_extent(place, 0, last + 1)
    names = [normalise_column(cell) for cell in cells[: last + 1]]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(f"{place}: two columns are named {quoted(name)}. Rename one.", code="repeated_name")
    return names


def _could_be_a_case(cells: Sequence[str], header: Sequence[str], wanted: Collection[str]) -> bool:
    """A title has one cell. A row with more could be a case if it fills every wanted column, or most of all columns."""
    filled = [name for name, cell in zip(header, cells, strict=False) if cell.strip()]
    needed = set(header).intersection(wanted) or set(header)
    return len(filled) > 1 and (needed.issubset(filled) or len(filled) > max(2, len(header) // 2))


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
