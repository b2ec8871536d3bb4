"""Reads files of cases as rows of text, and edits them so that every other byte is left alone.

Each format has a module with its reader, and then its writer. That of `.xlsx` is imported late, as openpyxl is slow.
"""

import json
import shlex
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

from gate.errors import InputError
from gate.tables.csv_files import csv_rows, edit_csv, read_csv
from gate.tables.json_files import edit_json, is_array, line_rows, read_json, record_cells, refuse_wrapped_cases
from gate.tables.table import Edit, Row, Table, UnfitTextError

__all__ = ["Row", "Table", "apply_edit", "is_array", "iter_rows", "new_file", "read_table", "record_cells"]

_FORMATS = {".csv": "csv", ".tsv": "csv", ".jsonl": "json", ".json": "json", ".xlsx": "xlsx"}


def read_table(data: bytes, path: str, wanted: Collection[str], rows: str | None = None) -> Table:
    """Reads the table in a file, whose suffix gives its format.

    `wanted` holds the normalised names of the expected columns, which pick out the header row and the sheet.
    `rows` is the dotted path of an array inside a JSON object.
    """
    kind = _file_format(path)
    if not data or data.isspace():
        raise InputError(
            f"{path}, line 1: this file is empty. It needs a header and a row for each case.", code="empty_file"
        )
    if kind == "json":
        return read_json(data, path, wanted, rows)
    if rows is not None:
        raise InputError(
            f"{path}: `rows` names an array in a JSON file, and this file is not JSON. Remove `rows`.", code="bad_rows"
        )
    if kind == "csv":
        return read_csv(data, path, wanted)
    from gate.tables.xlsx_files import read_xlsx

    return read_xlsx(data, path, wanted)


def iter_rows(data: bytes, path: str, wanted: Collection[str]) -> Iterator[Row]:
    """Reads the rows of a file one at a time. CSV, TSV and JSON Lines may then have any number of them."""
    kind = _file_format(path)
    if kind == "csv":
        return csv_rows(data, path, wanted)
    if kind == "json" and not is_array(data):
        refuse_wrapped_cases(data, path, wanted)
        return line_rows(data, path)
    return iter(read_table(data, path, wanted).rows)


def _file_format(path: str) -> str:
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


def apply_edit(data: bytes, table: Table, wanted: Collection[str], edit: Edit) -> tuple[bytes, Table]:
    """Returns a file's content after an edit, and its new table. `table` is what `data` holds."""
    from gate.tables.xlsx_files import edit_xlsx

    kind = _file_format(table.path)
    if kind == "json":
        edited = edit_json(data, table, edit)
    elif kind == "xlsx":
        edited = edit_xlsx(data, table, wanted, edit)
    else:
        edited = edit_csv(data, table, wanted, edit)
    # Read back as `check` reads, so that a fault in an editor is a refusal and never a damaged file.
    result = read_table(edited, table.path, wanted, ".".join(table.array_keys) if table.array_keys else None)
    expected = [{**row.cells, **edit.labels.get(row.number, {})} for row in table.rows] + list(edit.rows)
    if [_filled(row.cells) for row in result.rows] != [_filled(cells) for cells in expected]:
        if edit.rows:
            raise UnfitTextError(f"{table.path}: some of the new text would not be read back the same from this file.")
        raise InputError(
            f"{table.path}: saving would change other cells, so the file is untouched. "
            "Save it again from the program that made it, or as .jsonl."
        )
    return edited, result


def new_file(path: str, edit: Edit) -> bytes:
    """Returns the content of a file that holds only the edit's rows, in the format that `path` names."""
    from gate.tables.xlsx_files import empty_workbook

    suffix = PurePosixPath(path).suffix.lower()
    if suffix == ".xlsx":
        blank = empty_workbook()
    elif suffix in (".csv", ".tsv"):
        # Excel needs the byte order mark to take the file for UTF-8. A quoted header says that TSV cells are quoted.
        blank = b"\xef\xbb\xbf" + (b"id\n" if suffix == ".csv" else b'"id"\n')
    elif suffix in (".jsonl", ".json"):
        blank = b"[\n]\n" if suffix == ".json" else b""
    else:
        raise InputError(
            f"{path}: cases must be in a .csv, .tsv, .jsonl, .json or .xlsx file. Name one of those.",
            code="unknown_format",
        )
    table = read_table(blank, path, edit.columns) if blank else Table(path, "line", (), [])
    return apply_edit(blank, table, edit.columns, edit)[0]


def _filled(cells: Mapping[str, str]) -> dict[str, str]:
    return {column: text for column, text in cells.items() if text}
