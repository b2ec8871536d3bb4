"""Reads CSV and TSV files."""

import contextlib
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from gate.errors import InputError
from gate.files import limits
from gate.files.decoding import open_text
from gate.tables.csv_files.parser import Dialect, QuotingError
from gate.tables.csv_files.tsv_quoting import cells_are_quoted
from gate.tables.grid import HEADER_WITHIN, best_header, rows_from_grid, table_from_grid
from gate.tables.table import Row, Table


class _BadQuotingError(InputError):
    pass


def read_csv(data: bytes, path: str, wanted: Collection[str]) -> Table:
    dialect = find_dialect(data, path, wanted)
    table = table_from_grid(path, _grid(data, path, dialect), dialect.header_index, wanted)
    if len(table.columns) == 1 and re.search(rb'[\r\n]""(?:[\r\n]|\Z)', data):
        raise InputError(f"{path}: with one column, an empty answer looks like a blank line. Add an `id` column.")
    return table


def csv_rows(data: bytes, path: str, wanted: Collection[str]) -> Iterator[Row]:
    """The rows, read one at a time."""
    dialect = find_dialect(data, path, wanted)
    return rows_from_grid(path, _grid(data, path, dialect), dialect.header_index, wanted)


def find_dialect(data: bytes, path: str, wanted: Collection[str]) -> Dialect:
    """The separator is the one under which some row near the top names the most wanted columns."""
    fits = {}
    for delimiter in "\t,;|" if path.lower().endswith(".tsv") else ",;\t|":
        for quoted in (True, False) if delimiter == "\t" else (True,):
            fit, index = best_header(_top(data, path, Dialect(delimiter, padded=True, quoted=quoted)), wanted)
            fits[Dialect(delimiter, index, quoted=quoted)] = fit
    dialect = max(fits, key=lambda candidate: fits[candidate])
    if dialect.delimiter != "\t":
        header = _header(data, path, dialect)
        return replace(dialect, padded=len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]))
    header = _header(data, path, dialect)
    as_written = _header(data, path, replace(dialect, quoted=False))
    quoted = any(cell.startswith('"') for cell in as_written) or cells_are_quoted(data, path, len(header))
    return next(candidate for candidate in fits if (candidate.delimiter, candidate.quoted) == ("\t", quoted))


def _top(data: bytes, path: str, dialect: Dialect) -> Iterator[list[str]]:
    with contextlib.suppress(_BadQuotingError):  # Under the wrong separator, quotes are out of place.
        yield from itertools.islice(_grid(data, path, dialect), HEADER_WITHIN)


def _header(data: bytes, path: str, dialect: Dialect) -> list[str]:
    return next(itertools.islice(_grid(data, path, dialect), dialect.header_index, None), [])


def _grid(data: bytes, path: str, dialect: Dialect) -> Iterator[list[str]]:
    number, length = 1, 0

    def limited(lines: Iterable[str]) -> Iterator[str]:
        nonlocal length
        for line in lines:
            length += len(line)
            if length > limits.RECORD_CHARACTERS:
                raise _BadQuotingError(
                    f"{path}, row {number}: this row is over the limit of {limits.RECORD_CHARACTERS:,} characters. "
                    "Shorten it, or close its quote.",
                    code="over_limit",
                )
            yield line

    with open_text(data, path) as lines:
        try:
            for cells in dialect.reader(limited(lines)):
                yield cells
                number, length = number + 1, 0
        except QuotingError:
            raise _BadQuotingError(
                f"{path}, row {number}: a quoted cell is not closed properly. "
                'Put quotes around the whole cell, and write a quote inside it as "".',
                code="bad_quotes",
            ) from None
