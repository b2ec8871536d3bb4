"""Makes a new file of rows. No text in it can run as a formula."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gate.errors import InputError
from gate.tables import file_format
from gate.tables.table import cell_value, is_formula
from gate.text import quoted

WORKBOOK_CELL_CHARACTERS = 32_767
# A workbook cannot hold these, and one reads `_x000D_` as an escape.
_UNFIT_FOR_WORKBOOK = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SIGN_OR_NUMBER = re.compile(r"[-+]([0-9]+([.,][0-9]+)?)?")


def new_file(path: str, columns: Sequence[str], rows: Sequence[Mapping[str, str]]) -> bytes:
    """Returns a file in the format that `path` names. It refuses text that would not be read back the same."""
    kind = file_format(path)
    if kind == "json":
        values = ({column: cell_value(row[column]) if column in row else None for column in columns} for row in rows)
        records = [json.dumps(each, ensure_ascii=False) for each in values]
        if path.lower().endswith(".json"):
            return ("[" + ",".join(f"\n  {record}" for record in records) + "\n]\n").encode()
        return "".join(f"{record}\n" for record in records).encode()
    grid = [columns, *([row.get(column, "") for column in columns] for row in rows)]
    for text in (text for cells in grid for text in cells):
        if reason := _why_unfit(text, kind):
            raise InputError(
                f"{path}: the text {quoted(text)} {reason}. Nothing was written. Name a .jsonl file, which holds any "
                "text.",
                code="unfit_text",
            )
    if kind == "csv":
        return csv_content(grid, "\t" if path.lower().endswith(".tsv") else ",")
    import openpyxl  # It is slow to load.

    workbook = openpyxl.Workbook()
    add_texts(workbook.worksheets[0], grid)
    return workbook_content(workbook)


def csv_content(grid: Iterable[Sequence[str]], delimiter: str = ",") -> bytes:
    """Returns a CSV file. The caller must keep formulas out of it."""
    text = io.StringIO()
    # Without quotes, a spreadsheet that is set to another separator could split a cell, and find a formula in it.
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(grid)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the byte order mark to take the file for UTF-8.


def fit_for_sheet(text: str) -> str:
    """Returns text that any sheet can hold. A zero-width space keeps `_x000D_` from being read as an escape."""
    return _UNFIT_FOR_WORKBOOK.sub(lambda match: "_\u200b" if match[0] == "_" else "\ufffd", text.replace("\r\n", "\n"))


def add_texts(sheet: Any, grid: Iterable[Sequence[str]]) -> None:
    """Fills a worksheet with cells that are text, whatever they start with."""
    for row, texts in enumerate(grid, 1):
        for column, text in enumerate(texts, 1):
            cell = sheet.cell(row, column, text or None)
            if text:
                cell.data_type = "s"
            if is_formula(text):
                cell.quotePrefix = True  # It then stays text when someone edits the cell.


def workbook_content(workbook: Any) -> bytes:
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def _why_unfit(text: str, kind: str) -> str:
    if kind == "xlsx":
        is_unfit = len(text) > WORKBOOK_CELL_CHARACTERS or _UNFIT_FOR_WORKBOOK.search(text)
        return f"has a control character, or over {WORKBOOK_CELL_CHARACTERS:,} characters" if is_unfit else ""
    # The usual guard, a leading apostrophe, would change what the judge reads.
    bare = text.strip()
    if is_formula(bare) and not _SIGN_OR_NUMBER.fullmatch(bare):
        return f"starts with {quoted(bare[0])}, so a spreadsheet would run it"
    return "has a carriage return, which would be read back as a line feed" if "\r" in text else ""
