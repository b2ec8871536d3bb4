"""A table of text, and the limits on its size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gate.errors import InputError
from gate.files import limits
from gate.text import normalise_column


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a table. `cells` is keyed by normalised name, and lacks columns that the row does not reach."""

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
        "Use a sample of its rows, without empty rows and unused columns.",
        code="over_limit",
    )


def field_too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a field is over the limit of {limits.FIELD_CHARACTERS:,} characters. Shorten it.", code="over_limit"
    )
