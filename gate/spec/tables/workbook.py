"""Excel workbooks."""

import io
import itertools
import warnings
import zipfile
from collections.abc import Collection, Iterator
from typing import Any

import openpyxl

from gate.errors import InputError
from gate.spec import limits
from gate.spec.tables.table import HEADER_WITHIN, Table, best_header, table_from_grid


def read_workbook(data: bytes, path: str, wanted: Collection[str]) -> Table:
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > limits.DATA_FILE_BYTES:
            raise InputError(f"{path}: unpacked, this is over the limit of {limits.DATA_FILE_BYTES:,} bytes.")
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheet, header_index = find_sheet(workbook, path, wanted)
            return table_from_grid(path, _grid(sheet), header_index)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
        raise InputError(f"{path}: this is not a readable .xlsx workbook ({error}). Save it again.") from None


def find_sheet(workbook: Any, path: str, wanted: Collection[str]) -> tuple[Any, int]:
    """The one sheet that has the wanted columns, and the index of its header row."""
    found = [
        (*best_header(list(itertools.islice(_grid(sheet), HEADER_WITHIN)), wanted), sheet)
        for sheet in workbook.worksheets
    ]
    best = max(fit for fit, _, _ in found)
    matches = [(sheet, index) for fit, index, sheet in found if fit == best]
    if len(matches) > 1 and best[0] == len(wanted):
        raise InputError(f"{path}: more than one sheet has the cases' columns. Put all the cases on one sheet.")
    return matches[0]


def _grid(sheet: Any) -> Iterator[list[str]]:
    if hasattr(sheet, "reset_dimensions"):
        sheet.reset_dimensions()  # Some writers state too small a size, which would drop rows.
    for values in sheet.iter_rows(values_only=True):
        yield [_text(value) for value in values]


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).removesuffix(" 00:00:00") if not isinstance(value, str) else value
