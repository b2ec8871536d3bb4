"""Edits the cells of one sheet in its XML.

Saving through openpyxl would drop charts, pictures and the results of formulas. Here the workbook's other
parts, and the sheet's other cells, are copied, and the workbook is marked for recalculation.
"""

import io
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping
from xml.sax.saxutils import escape

import openpyxl
from openpyxl.utils import column_index_from_string, get_column_letter

from gate.errors import InputError
from gate.tables.edit import Edit, UnfitTextError, is_plain_number
from gate.tables.table import Table
from gate.tables.xlsx_files.read import open_sheet
from gate.text import normalise_column, quoted

_CELL_CHARACTERS = 32_767
_UNFIT = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")


def empty_workbook() -> bytes:
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    workbook.worksheets[0].append(["id"])
    workbook.save(content)
    return content.getvalue()


def edit_xlsx(data: bytes, table: Table, wanted: Collection[str], edit: Edit) -> bytes:
    worksheet, header_index, header = open_sheet(data, table.path, wanted)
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
    """A formula over the labels would otherwise keep its old result."""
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
        """Each row or cell with its number. One that states no place follows the one before."""
        tag, number = self._prefix + name, 0
        for match in re.finditer(rf"<{tag}(\s[^>]*?)?(?:/>|>.*?</{tag}>)", xml, re.DOTALL):
            place = re.search(r"""\sr=["']([A-Z]*)([0-9]+)""", match[1] or "")
            number = (column_index_from_string(place[1]) if place[1] else int(place[2])) if place else number + 1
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
