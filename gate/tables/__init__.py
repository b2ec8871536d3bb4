"""Files of cases, in every format, read as rows of text."""

from collections.abc import Collection
from pathlib import PurePosixPath

from gate.errors import InputError
from gate.tables.delimited import read_delimited
from gate.tables.records import read_records
from gate.tables.table import Row, Table

__all__ = ["Row", "Table", "read_table"]


def read_table(data: bytes, path: str, wanted: Collection[str]) -> Table:
    """`wanted` holds the loose names of the expected columns. They pick out the header row and the sheet."""
    suffix = PurePosixPath(path).suffix.lower()
    if not data or data.isspace():
        raise InputError(f"{path}, line 1: this file is empty. It needs a header and a row for each case.")
    if suffix in (".csv", ".tsv"):
        return read_delimited(data, path, wanted)
    if suffix in (".jsonl", ".json"):
        return read_records(data, path)
    if suffix == ".xlsx":
        from gate.tables.workbook import read_workbook  # openpyxl is slow to import.

        return read_workbook(data, path, wanted)
    raise InputError(f"{path}: cases must be in a .csv, .tsv, .jsonl, .json or .xlsx file. Save it as one.")
