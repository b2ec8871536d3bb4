"""Reads Excel workbooks, and edits the cells of one sheet in its XML.

Saving through openpyxl would drop charts, pictures and the results of formulas. Here the workbook's other
parts, and the sheet's other cells, are copied, and the workbook is marked for recalculation.
"""

import io
import itertools
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import openpyxl
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from gate.errors import InputError
from gate.files import limits
from gate.tables.table import (
    HEADER_WITHIN,
    Edit,
    Table,
    UnfitTextError,
    best_header,
    check_extent,
    is_plain_number,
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


# Editing in place.

_CELL_CHARACTERS = 32_767
_UNFIT = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")


def empty_workbook() -> bytes:
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    workbook.worksheets[0].append(["id"])
    workbook.save(content)
    return content.getvalue()


def edit_xlsx(data: bytes, table: Table, wanted: Collection[str], edit: Edit) -> bytes:
    worksheet, header_index, header = _open_sheet(data, table.path, wanted)
    source = zipfile.ZipFile(io.BytesIO(data))
    if any(name.startswith("_xmlsignatures/") for name in source.namelist()):
        raise InputError(f"{table.path}: this workbook is signed, and a label would void that. Label an unsigned copy.")
    part = worksheet._worksheet_path
    sheet = _Sheet(table.path, source.read(part).decode(errors="surrogateescape"))
    names = [normalise_column(name) for name in header]
    if added := [column for column in edit.columns if column not in names]:
        # Empty cells with a format can run far past the data, and data can run past the header.
        width = sheet.last_used_column()
        names = (names + [""] * width)[:width] + added

    def placed(cells: Mapping[str, str]) -> dict[int, str]:
        return {names.index(column) + 1: text for column, text in cells.items()}

    sheet.put(header_index + 1, placed({column: column for column in added}))
    for number, labels in edit.labels.items():
        sheet.put(number, placed(labels), numbers=True)
    for number, cells in enumerate(edit.rows, sheet.last_used_row() + 1):
        sheet.put(number, placed({column: cells.get(column, "") for column in edit.columns}))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as target:
        for info in source.infolist():
            xml = sheet.xml().encode(errors="surrogateescape") if info.filename == part else source.read(info)
            target.writestr(info, _recalculated_on_opening(xml) if info.filename == "xl/workbook.xml" else xml)
    return content.getvalue()


def _recalculated_on_opening(workbook: bytes) -> bytes:
    """Marks a workbook for recalculation, or a formula over the labels would keep its old result."""
    if b"fullCalcOnLoad" in workbook:
        return workbook
    return re.sub(rb"<(?:\w+:)?calcPr\b", rb'\g<0> fullCalcOnLoad="1"', workbook, count=1)


class _Sheet:
    def __init__(self, path: str, xml: str) -> None:
        match = re.search(r"<(\w+:)?sheetData\s*(?:/>|>(.*)</(?:\w+:)?sheetData>)", xml, re.DOTALL)
        if not match:
            raise InputError(f"{path}: this sheet is stored in a form that cannot be edited. Save it again in Excel.")
        self._path, self._prefix = path, match[1] or ""
        self._before, self._after = xml[: match.start()], xml[match.end() :]
        self._rows = dict(self._elements("row", match[2] or ""))
        self._width = 1

    def last_used_column(self) -> int:
        cells = (cell for row in self._rows.values() for cell in self._elements("c", row))
        return max(column for column, cell in cells if self._has_value(cell))

    def last_used_row(self) -> int:
        return max(number for number, row in self._rows.items() if self._has_value(row))

    def put(self, number: int, texts: Mapping[int, str], *, numbers: bool = False) -> None:
        if not texts:
            return
        row = self._rows.get(number, f'<{self._prefix}row r="{number}"/>')
        cells = self._cells(row)
        for column, text in texts.items():
            cells[column] = self._cell(f"{get_column_letter(column)}{number}", cells.get(column, ""), text, numbers)
        self._width = max(self._width, *cells)
        # `spans` is an optional hint at the columns in use, which may now be wrong.
        opening = re.sub(r"""\sspans=["'][^"']*["']|/$""", "", row[: row.index(">")])
        self._rows[number] = f"{opening}>{''.join(cells[column] for column in sorted(cells))}</{self._prefix}row>"

    def xml(self) -> str:
        def widened(match: re.Match[str]) -> str:
            width = max(self._width, column_index_from_string(match[2]))
            return f"{match[1]}A1:{get_column_letter(width)}{max(self._rows)}"

        before = re.sub(r'(dimension ref=")(?:\w+:)?([A-Z]+)[0-9]+', widened, self._before, count=1)
        rows = "".join(self._rows[number] for number in sorted(self._rows))
        return f"{before}<{self._prefix}sheetData>{rows}</{self._prefix}sheetData>{self._after}"

    def _has_value(self, xml: str) -> bool:
        return bool(re.search(rf"<{self._prefix}(v|is|f)[\s>]", xml))

    def _cells(self, row: str) -> dict[int, str]:
        return dict(self._elements("c", row))

    def _elements(self, name: str, xml: str) -> Iterator[tuple[int, str]]:
        """Yields each row or cell with its number. One that states no place follows the one before."""
        tag, number = self._prefix + name, 0
        for match in re.finditer(rf"<{tag}(\s[^>]*?)?(?:/>|>.*?</{tag}>)", xml, re.DOTALL):
            place = re.search(r"""\sr=["']([A-Z]*)([0-9]+)""", match[1] or "")
            if not place:
                number += 1
            elif place[1]:
                number = column_index_from_string(place[1])
            else:
                number = int(place[2])
            yield number, match[0]

    def _cell(self, place: str, old: str, text: str, numbers: bool) -> str:
        p = self._prefix
        if re.search(rf"<{p}f[\s/>]", old):
            raise InputError(
                f"{self._path}: cell {place} holds a formula, which a label would replace. "
                "Clear it, or label into another column with --annotator."
            )
        if len(text) > _CELL_CHARACTERS or _UNFIT.search(text):
            raise UnfitTextError(
                f"{self._path}: the text {quoted(text)} has a control character, or more than the "
                f"{_CELL_CHARACTERS:,} characters that Excel allows in a cell."
            )
        style = re.match(r"""[^>]*?(\ss=["'][0-9]+["'])""", old)
        opening = f'<{p}c r="{place}"{style[1] if style else ""}'
        if not text:
            return f"{opening}/>"
        if numbers and is_plain_number(text):
            return f"{opening}><{p}v>{text}</{p}v></{p}c>"
        # A spreadsheet never evaluates a string cell, whatever it starts with.
        return f'{opening} t="inlineStr"><{p}is><{p}t xml:space="preserve">{escape(text)}</{p}t></{p}is></{p}c>'
