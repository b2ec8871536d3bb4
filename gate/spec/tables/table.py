"""A table of text, and how a grid of cells becomes one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from gate.errors import InputError
from gate.spec import limits
from gate.spec.text import loose, quoted

HEADER_WITHIN = 50


@dataclass(frozen=True, slots=True)
class Row:
    """`cells` is keyed by loose column name, and lacks the columns that the row does not reach."""

    number: int
    cells: Mapping[str, str]


@dataclass(frozen=True)
class Table:
    """`unit` is what rows are counted in for this format: row, line or record."""

    path: str
    unit: str
    columns: tuple[str, ...]
    rows: Sequence[Row]

    def place(self, row: Row) -> str:
        return f"{self.path}, {self.unit} {row.number}"


def check_extent(path: str, rows: int, columns: int) -> None:
    for count, limit, noun in (
        (rows, limits.ROWS, "rows"),
        (columns, limits.COLUMNS, "columns"),
        (rows * columns, limits.CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{path}: this file is over the limit of {limit:,} {noun}. Use a sample of it.")


def field_too_long(place: str) -> InputError:
    return InputError(f"{place}: a field is over the limit of {limits.FIELD_CHARACTERS:,} characters. Shorten it.")


def best_header(top: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the likeliest header among the top rows fits, and its index. Titles may stand above it."""
    fits = [
        (
            len({loose(cell[:200]) for cell in cells} & set(wanted)),
            min(2, sum(bool(cell.strip()) for cell in cells)),
        )
        for cells in top
    ]
    best = max(fits, default=(0, 0))
    return best, fits.index(best) if fits else 0


def table_from_grid(path: str, grid: Iterable[Sequence[str]], header_index: int) -> Table:
    header: list[str] = []
    rows = []
    for index, cells in enumerate(grid):
        if index == header_index:
            header = _header(cells, f"{path}, row {index + 1}")
        elif index > header_index and any(cell and not cell.isspace() for cell in cells):
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{path}, row {index + 1}: this row has {len(cells)} cells and the header has {len(header)}. "
                    "Put quotes around a cell that holds the separator."
                )
            rows.append(Row(index + 1, {name: cell for name, cell in zip(header, cells, strict=False) if name}))
            check_extent(path, len(rows), len(header))
    return Table(path, "row", tuple(filter(None, header)), rows)


def _header(cells: Sequence[str], place: str) -> list[str]:
    check_extent(place, 0, len(cells))
    names = [loose(cell) for cell in cells]
    for index, name in enumerate(names):
        if name and name in names[:index]:
            raise InputError(f"{place}: two columns are named {quoted(name)}. Rename one.")
    return names
