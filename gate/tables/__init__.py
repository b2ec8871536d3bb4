"""Reads files of cases as rows of text.

The suffix gives the format, and text is UTF-8. Line endings, empty rows, a title above the header, and letter case or
stray spaces in a column's name make no difference. A row of totals is read as a case, so remove it.
"""

import json
import shlex
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from gate.errors import InputError
from gate.tables.csv_files import csv_rows, read_csv
from gate.tables.json_files import is_array, line_rows, read_json, record_cells, refuse_wrapped_cases
from gate.tables.table import Row, Table

__all__ = ["Row", "Table", "is_array", "iter_rows", "read_table", "record_cells"]

_FORMATS = {".csv": "csv", ".tsv": "csv", ".jsonl": "json", ".json": "json", ".xlsx": "xlsx"}


def read_table(data: bytes, path: str, wanted: Collection[str], rows: str | None = None) -> Table:
    """Reads the table in a file, whose suffix gives its format.

    `wanted` holds the normalised names of the expected columns, which pick out the header row and the sheet.
    `rows` is the dotted path of an array inside a JSON object.
    """
    kind = file_format(path)
    if not data or data.isspace():
        raise InputError(f"{path}, line 1: this file is empty. It needs a row for each case.", code="empty_file")
    if kind == "json":
        return read_json(data, path, wanted, rows)
    if rows is not None:
        raise InputError(
            f"{path}: `rows` names an array in a JSON file, and this file is not JSON. Remove `rows`.", code="bad_rows"
        )
    if kind == "csv":
        return read_csv(data, path, wanted)
    from gate.tables.xlsx_files import read_xlsx  # openpyxl is slow to load.

    return read_xlsx(data, path, wanted)


def iter_rows(data: bytes, path: str, wanted: Collection[str]) -> Iterator[Row]:
    """Reads the rows of a file one at a time. CSV, TSV and JSON Lines may then have any number of them."""
    kind = file_format(path)
    if kind == "csv":
        return csv_rows(data, path, wanted)
    if kind == "json" and not is_array(data):
        refuse_wrapped_cases(data, path, wanted)
        return line_rows(data, path)
    return iter(read_table(data, path, wanted).rows)


def file_format(path: str) -> str:
    """Returns `csv`, `json` or `xlsx` by a file's suffix, and refuses any other."""
    file = PurePosixPath(path)
    suffix = file.suffix.lower()
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    if suffix == ".parquet":
        source = json.dumps(str(file), ensure_ascii=False)
        target = json.dumps(str(file.with_suffix(".jsonl")), ensure_ascii=False)
        code = (
            f'import pandas; pandas.read_parquet({source}, dtype_backend="numpy_nullable")'
            f'.to_json({target}, orient="records", lines=True, date_format="iso", double_precision=15)'
        )
        raise InputError(
            f"{path}: Kappa Gate does not read Parquet. Convert it to JSON Lines, with pandas and pyarrow "
            f"installed, and name that file instead: python -c {shlex.quote(code)}",
            code="parquet",
        )
    raise InputError(
        f"{path}: cases must be in a .csv, .tsv, .jsonl, .json or .xlsx file. Use one of those.", code="unknown_format"
    )
