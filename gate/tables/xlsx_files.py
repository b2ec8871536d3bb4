"""Reads `.xlsx`: the one sheet that has the columns, with its hidden rows and without number formats.

A formula gives its saved value. Some libraries save 0 for every formula, so save such a file again in a spreadsheet.
"""

import io
import itertools
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from gate.errors import InputError
from gate.files import limits
from gate.tables.table import (
    HEADER_WITHIN,
    Table,
    best_header,
    check_extent,
    over_limit,
    table_from_grid,
)
from gate.text import listed, normalise_column, quoted, shorten

_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_NOT_PLAIN = re.compile(rb"[<:](?:f[\s/>]|mergeCell\s)")


def read_xlsx(data: bytes, path: str, wanted: Collection[str]) -> Table:
    """Reads the one sheet that has the wanted columns."""
    try:
        _check_unpacked_size(data, path)
        sheet, header_index, header = _open_sheet(data, path, wanted)
        with sheet._get_source() as source:
            xml = source.read(limits.DATA_FILE_BYTES)
        # openpyxl would take many seconds to reach a limit.
        check_extent(path, xml.count(b"</row>") - HEADER_WITHIN, 0)
        if xml.count(b"</c>") > limits.CELLS:
            raise over_limit(path, limits.CELLS, "cells")
        width = max((number for number, name in enumerate(header, 1) if name), default=1)
        table = table_from_grid(path, _grid(sheet, width), header_index, wanted)
        columns = {number: name for number, name in enumerate(map(normalise_column, header), 1) if name in wanted}
        _refuse_lost_values(xml, table, columns)
        return table
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
        raise InputError(
            f"{path}: this is not a readable .xlsx workbook ({shorten(str(error), 100)}). "
            "Save it again as .xlsx, with no password.",
            code="bad_workbook",
        ) from None


def _check_unpacked_size(data: bytes, path: str) -> None:
    sizes = {part.filename: part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()}
    if sum(sizes.values()) > limits.DATA_FILE_BYTES:
        raise over_limit(path, limits.DATA_FILE_BYTES, "bytes when unpacked")
    if sizes.get("xl/styles.xml", 0) > limits.WORKBOOK_STYLES_BYTES:
        raise InputError(
            f"{path}: this workbook is over the limit of {limits.WORKBOOK_STYLES_BYTES:,} bytes of styles. "
            "Copy the cases to a new one.",
            code="over_limit",
        )


def _open_sheet(data: bytes, path: str, wanted: Collection[str]) -> tuple[Any, int, list[str]]:
    """Returns the one sheet that has the wanted columns, the index of its header row, and that row."""
    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    found = []
    for sheet in workbook.worksheets:
        fit, index = best_header(itertools.islice(_grid(sheet), HEADER_WITHIN), wanted)
        found.append((fit, index, sheet))
    best = max(fit for fit, _, _ in found)
    matches = [(sheet, index) for fit, index, sheet in found if fit == best]
    if len(matches) > 1 and (best[0] or not wanted):
        raise InputError(
            f"{path}: more than one sheet has the cases' columns: {listed(sheet.title for sheet, _ in matches)}. "
            "Put all the cases on one sheet, and remove the others, even if hidden.",
            code="several_sheets",
        )
    sheet, index = matches[0]
    return sheet, index, next(itertools.islice(_grid(sheet), index, None), [])


def _grid(sheet: Any, width: int | None = None) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some writers state too small a size, which would drop rows.
    for values in sheet.iter_rows(max_col=width, values_only=True):
        yield ["" if value is None else _text(value) for value in values]


def _text(value: object) -> str:
    """Returns the cell as a spreadsheet saves it to CSV, before any number format."""
    if isinstance(value, str):
        text = _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value) if "_x00" in value else value
        return text.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    return str(value).removesuffix(" 00:00:00")


def _refuse_lost_values(xml: bytes, table: Table, columns: Mapping[int, str]) -> None:
    """Refuses merged cells, errors and formulas with no value, which openpyxl's streaming reader would hide."""
    if b't="e"' not in xml and not _NOT_PLAIN.search(xml):
        return
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        tag = element.tag.rpartition("}")[2]
        if tag == "c" and "r" in element.attrib:
            _check_cell(element, table, columns)
        elif tag == "mergeCell":
            _check_merge(element.attrib["ref"], table, columns)
        elif tag == "row":
            element.clear()


def _check_cell(cell: ElementTree.Element, table: Table, columns: Mapping[int, str]) -> None:
    parts = {child.tag.rpartition("}")[2]: child.text for child in cell}
    if cell.get("t") == "e":
        fault = f"shows the error {quoted(parts.get('v'))}"
    elif "f" in parts and not (parts.get("v") or ("v" in parts and cell.get("t") == "str")):
        fault = "is a formula that has never been calculated"
    else:
        return
    row, column = coordinate_to_tuple(cell.attrib["r"])
    if row > table.header_number and column in columns:
        raise InputError(
            f"{table.path}, row {row}: the cell in column {quoted(columns[column])} {fault}. "
            "Replace it with its value. Text that starts with = must be stored as text.",
            code="no_cell_value",
        )


def _check_merge(reference: str, table: Table, columns: Mapping[int, str]) -> None:
    left, top, right, bottom = (bound or 0 for bound in range_boundaries(reference))
    if top == bottom:
        left += 1  # The first cell keeps its value, so in a single row only the others are blank.
    hidden = [name for number, name in columns.items() if left <= number <= right]
    if top > table.header_number and hidden:
        raise InputError(
            f"{table.path}, row {top}: the cells {reference} are merged, which leaves {quoted(hidden[0])} blank. "
            "Unmerge them, and give each row its own value.",
            code="merged_cells",
        )
