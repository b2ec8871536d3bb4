"""Reads CSV and TSV files, and edits them cell by cell so that the user's quoting and line ends stay."""

import codecs
import contextlib
import importlib.util
import io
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
    Edit,
    Row,
    Table,
    UnfitTextError,
    best_header,
    is_formula,
    read_grid,
    table_from_grid,
)
from gate.text import normalise_column, quoted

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


# Editing in place.

_SIGN_OR_NUMBER = re.compile(r"[-+]([0-9]+([.,][0-9]+)?)?")


def edit_csv(data: bytes, table: Table, wanted: Collection[str], edit: Edit) -> bytes:
    dialect = _find_dialect(data, table.path, wanted)
    text = data.decode()
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    records = list(_records(text.removeprefix(mark), dialect))
    header = records[dialect.header_index]
    writer = _Writer(table.path, dialect, _needing_quotes(header, text, dialect))
    names = [normalise_column(name) for name in header.values]
    added = [column for column in edit.columns if column not in names]
    names += added
    if added:
        for record in records[dialect.header_index :]:
            if record.values == header.values:  # Files that were joined end to end repeat their header.
                writer.extend(record, added)
            elif len(record.values) == len(header.values):
                writer.extend(record, [""] * len(added))
    for number, labels in edit.labels.items():
        writer.put(records[number - 1], {names.index(column): label for column, label in labels.items()})
    if edit.rows:
        records[-1].end = records[-1].end or header.end or "\n"
    for cells in edit.rows:
        records.append(_Record(writer.line([cells.get(name, "") for name in names]), header.end, []))
    return (mark + "".join(record.text + record.end for record in records)).encode()


@dataclass
class _Record:
    text: str
    end: str
    values: list[str]

    def cells(self, dialect: Dialect) -> list[str]:
        """Returns each cell as it is written, quotes included."""
        if not dialect.quoted:
            return self.text.split(dialect.delimiter)
        separator, padding = re.escape(dialect.delimiter), " *" if dialect.padded else ""
        return re.findall(rf'({padding}"(?:[^"]+|"")*+"|[^{separator}]*){separator}', self.text + dialect.delimiter)


def _records(text: str, dialect: Dialect) -> Iterator[_Record]:
    lines = list(io.StringIO(text, newline=""))
    reader = dialect.reader(lines)
    start = 0
    for values in reader:
        whole = "".join(lines[start : reader.line_num])
        body = whole.rstrip("\r\n")
        yield _Record(body, whole[len(body) :], values)
        start = reader.line_num


def _needing_quotes(header: _Record, text: str, dialect: Dialect) -> str:
    """Returns a pattern for the texts to put in quotes, in keeping with the rest of the file."""
    if all(cell.startswith('"') for cell in header.cells(dialect)):
        return ""
    if dialect.delimiter == "\t":
        return r'["\t\n]' if re.search(r'[\t\r\n]"', text) else r'^"|[\t\n]'
    # A spreadsheet set to another separator would otherwise split the cell, and could find a formula in it.
    return r'^ |["\n,;\t|]'


@dataclass(frozen=True)
class _Writer:
    path: str
    dialect: Dialect
    needing_quotes: str

    def extend(self, record: _Record, texts: list[str]) -> None:
        record.text += "".join(self.dialect.delimiter + self._cell(self._checked(text)) for text in texts)

    def put(self, record: _Record, labels: dict[int, str]) -> None:
        cells = record.cells(self.dialect)
        cells += [""] * (max(labels) + 1 - len(cells))
        for index, label in labels.items():
            cells[index] = self._cell(label, first=not index)
        record.text = self.dialect.delimiter.join(cells)

    def line(self, texts: list[str]) -> str:
        cells = (self._cell(self._checked(text), first=not index) for index, text in enumerate(texts))
        return self.dialect.delimiter.join(cells)

    def _cell(self, text: str, *, first: bool = False) -> str:
        if not self.dialect.quoted:
            if re.search(r"[\t\n]", text):
                raise self._unfit(text, "has a tab or a line break, and this file does not quote its cells")
        elif re.search(self.needing_quotes, text):
            text = '"' + text.replace('"', '""') + '"'
        return " " + text if self.dialect.padded and not first else text

    def _checked(self, text: str) -> str:
        # The usual guard, a leading apostrophe, would change what the judge reads.
        bare = text.strip()
        if is_formula(bare) and not _SIGN_OR_NUMBER.fullmatch(bare):
            raise self._unfit(text, f"starts with {quoted(bare[0])}, so a spreadsheet would run it")
        if "\r" in text:
            raise self._unfit(text, "has a carriage return, which would be read back as a line feed")
        return text

    def _unfit(self, text: str, reason: str) -> UnfitTextError:
        return UnfitTextError(f"{self.path}: the text {quoted(text)} {reason}.")
