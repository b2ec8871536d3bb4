"""Excel workbooks."""

import io
import itertools
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from gate.errors import InputError
from gate.tables.table import HEADER_WITHIN, Table, best_header, table_from_grid
from gate.tables.workbook_archive import check_archive
from gate.text import listed, normalise_column, quoted, shorten

_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_NOT_PLAIN = re.compile(rb"""[<:](?:f[\s/>]|mergeCell\s)""")


def read_workbook(data: bytes, path: str, wanted: Collection[str]) -> Table:
    try:
        check_archive(data, path)
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            sheet, header_index = find_sheet(workbook, path, wanted)
            header = next(itertools.islice(_grid(sheet), header_index, None), [])
            width = max((number for number, name in enumerate(header, 1) if name), default=1)
            table = table_from_grid(path, _grid(sheet, width), header_index)
            columns = {number: name for number, name in enumerate(map(normalise_column, header), 1) if name in wanted}
            _refuse_lost_values(sheet, table, columns)
            return table
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
        raise InputError(
            f"{path}: this is not a readable .xlsx workbook ({shorten(str(error), 100)}). "
            "Save it again as .xlsx, with no password."
        ) from None


def find_sheet(workbook: Any, path: str, wanted: Collection[str]) -> tuple[Any, int]:
    """The one sheet that has the wanted columns, and the index of its header row."""
    found = [
        (*best_header(list(itertools.islice(_grid(sheet), HEADER_WITHIN)), wanted), sheet)
        for sheet in workbook.worksheets
    ]
    best = max(fit for fit, _, _ in found)
    matches = [(sheet, index) for fit, index, sheet in found if fit == best]
    if len(matches) > 1 and best[0] == len(wanted):
        raise InputError(
            f"{path}: more than one sheet has the cases' columns: {listed(sheet.title for sheet, _ in matches)}. "
            "Put all the cases on one sheet, and remove the others, even if hidden."
        )
    return matches[0]


def _grid(sheet: Any, width: int | None = None) -> Iterator[list[str]]:
    if hasattr(sheet, "reset_dimensions"):
        sheet.reset_dimensions()  # Some writers state too small a size, which would drop rows.
    for values in sheet.iter_rows(max_col=width, values_only=True):
        yield ["" if value is None else _text(value) for value in values]


def _text(value: object) -> str:
    """The cell as a spreadsheet saves it to CSV, before any number format."""
    if isinstance(value, str):
        text = _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value) if "_x00" in value else value
        return text.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    return str(value).removesuffix(" 00:00:00")


def _refuse_lost_values(sheet: Any, table: Table, columns: Mapping[int, str]) -> None:
    """Merged cells and formulas without a value read as blanks, and openpyxl's streaming reader hides both."""
    with sheet._get_source() as source:
        chunks = iter(lambda: source.read(1 << 20), b"")
        pairs = itertools.pairwise(itertools.chain([b""], chunks))
        if not any(_NOT_PLAIN.search(text) or b't="e"' in text for text in (a[-16:] + b for a, b in pairs)):
            return
        source.seek(0)
        for _, element in ElementTree.iterparse(source):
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
            "Replace it with its value. Text that starts with = must be stored as text."
        )


def _check_merge(reference: str, table: Table, columns: Mapping[int, str]) -> None:
    left, top, right, bottom = (bound or 0 for bound in range_boundaries(reference))
    hidden = (name for number, name in columns.items() if left + (top == bottom) <= number <= right)
    if top > table.header_number and (name := next(hidden, None)):
        raise InputError(
            f"{table.path}, row {top}: the cells {reference} are merged, which leaves {quoted(name)} blank. "
            "Unmerge them, and give each row its own value."
        )
