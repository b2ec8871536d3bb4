"""Reads `.csv` and `.tsv`: a header and rows. The separator may be a comma, semicolon, tab or bar."""

import codecs
import contextlib
import importlib.util
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from gate.errors import InputError
from gate.files import limits
from gate.files.tree import open_text
from gate.tables.table import (
    HEADER_WITHIN,
    Row,
    Table,
    best_header,
    read_grid,
    table_from_grid,
)

# A quote mark at the start of a cell. The group is the cell's content, if a quote mark also ends the cell.
_OPENING = re.compile(rb'"(?<![^\t\n]")(?:([^"]*+(?:""[^"]*+)*+)"(?![^\t\n]))?')
_NEEDS_QUOTES = re.compile(rb'["\t\n,;]|\A\Z')
_FIX = "Save the file as CSV or JSON Lines. If its quote marks do enclose cells, quote the header's names too."


def _private_parser() -> Any:
    """Loads a second instance of `_csv` with its own field limit, since `csv`'s holds for the whole process."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.DATA_FILE_BYTES)
    return module


_csv = _private_parser()


@dataclass(frozen=True)
class Dialect:
    """How a file is written. `padded` means that a space follows each separator."""

    delimiter: str
    header_index: int = 0
    padded: bool = False
    quoted: bool = True

    def reader(self, lines: Iterable[str]) -> Any:
        quoting = _csv.QUOTE_MINIMAL if self.quoted else _csv.QUOTE_NONE
        return _csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.padded, quoting=quoting, strict=True)


class _BadQuotingError(InputError):
    pass


def read_csv(data: bytes, path: str, wanted: Collection[str]) -> Table:
    dialect = _find_dialect(data, path, wanted)
    table = table_from_grid(path, _grid(data, path, dialect), dialect.header_index, wanted)
    if len(table.columns) == 1 and re.search(rb'[\r\n]""(?:[\r\n]|\Z)', data):
        raise InputError(f"{path}: with one column, an empty answer looks like a blank line. Add an `id` column.")
    return table


def csv_rows(data: bytes, path: str, wanted: Collection[str]) -> Iterator[Row]:
    """Reads the rows one at a time."""
    dialect = _find_dialect(data, path, wanted)
    return read_grid(path, _grid(data, path, dialect), dialect.header_index, wanted)[2]


def _find_dialect(data: bytes, path: str, wanted: Collection[str]) -> Dialect:
    """Works out how a file is written. Its separator is the one under which a top row names most wanted columns."""
    fits = {}
    delimiters = "\t,;|" if path.lower().endswith(".tsv") else ",;\t|"
    for delimiter in delimiters:
        quotings = (True, False) if delimiter == "\t" else (True,)
        for is_quoted in quotings:
            fit, index = best_header(_top(data, path, Dialect(delimiter, padded=True, quoted=is_quoted)), wanted)
            fits[Dialect(delimiter, index, quoted=is_quoted)] = fit
    dialect = max(fits, key=lambda candidate: fits[candidate])
    header = _header(data, path, dialect)
    if dialect.delimiter != "\t":
        return replace(dialect, padded=len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]))
    as_written = _header(data, path, replace(dialect, quoted=False))
    is_quoted = any(cell.startswith('"') for cell in as_written) or _cells_are_quoted(data, path, len(header))
    return next(candidate for candidate in fits if (candidate.delimiter, candidate.quoted) == ("\t", is_quoted))


def _cells_are_quoted(data: bytes, path: str, width: int) -> bool:
    """Whether a quote mark that starts a TSV cell encloses the cell, as spreadsheets write it, or is text.

    Each cell decides for itself: it is quoted if it is enclosed in quote marks and holds something that needs them.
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
            start = data.rfind(b"\n", 0, cell.start()) + 1
            checked = data.index(b"\n", cell.end())
            if all(text.count(b"\t") < width for text in data[start:checked].split(b"\n")):
                raise InputError(
                    f"{path}, line {line(start)}: the quote marks here and in line {line(checked)} may enclose one "
                    f"cell, or be text in separate cells, so this file can be read in two ways. {_FIX}",
                    code="ambiguous_quotes",
                )
    return False not in first


def _top(data: bytes, path: str, dialect: Dialect) -> Iterator[list[str]]:
    with contextlib.suppress(_BadQuotingError):  # Under the wrong separator, quotes are out of place.
        yield from itertools.islice(_grid(data, path, dialect), HEADER_WITHIN)


def _header(data: bytes, path: str, dialect: Dialect) -> list[str]:
    return next(itertools.islice(_grid(data, path, dialect), dialect.header_index, None), [])


def _grid(data: bytes, path: str, dialect: Dialect) -> Iterator[list[str]]:
    """Yields each row's cells, and refuses a row that is badly quoted or too long."""
    number = 1
    length = 0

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
                number += 1
                length = 0
        except _csv.Error:
            raise _BadQuotingError(
                f"{path}, row {number}: a quoted cell is not closed properly. "
                'Put quotes around the whole cell, and write a quote inside it as "".',
                code="bad_quotes",
            ) from None
