"""Edits CSV and TSV cell by cell, so that the user's quoting and line ends stay."""

import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from gate.tables.cells import is_formula
from gate.tables.csv_files.parser import Dialect
from gate.tables.csv_files.read import find_dialect
from gate.tables.edit import Edit, UnfitTextError
from gate.tables.table import Table
from gate.text import normalise_column, quoted

_SIGN_OR_NUMBER = re.compile(r"[-+]([0-9]+([.,][0-9]+)?)?")


def edit_csv(data: bytes, table: Table, wanted: Collection[str], edit: Edit) -> bytes:
    dialect = find_dialect(data, table.path, wanted)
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
        """Each cell as it is written, quotes included."""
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
    """A pattern for the texts to put in quotes, in keeping with the rest of the file."""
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
