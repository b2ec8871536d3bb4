"""The look of an exported workbook: its instructions, its wrapped text and its drop-downs."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any
from unicodedata import east_asian_width

import openpyxl
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.dimensions import RowDimension
from openpyxl.worksheet.properties import PageSetupProperties

from gate.cases.votes import Kind
from gate.labelling.assignment import Assignment
from gate.labelling.questions import Question, annotator_instructions, question_of
from gate.tables.writing import add_texts, fit_for_sheet, workbook_content
from gate.text import shorten

_HOW_TO = (
    "Read each row of the Cases tab, and choose your answer in its yellow cell. Leave a cell blank if you cannot tell. "
    "You may sort and filter the rows, and send the file back half done. Do not change the other cells. "
    "A blue cell may hold more than its row can show: double-click it to read it all, then press Esc."
)
_RULING = "The votes so far are beside each case. Your answer settles it."
# Excel's limits on a drop-down's list and on the hint beside it.
_LONGEST_LIST = 255
_LONGEST_HINT = 255
# Widths are in characters. A row fills about a laptop's screen.
_KEY_WIDTH, _ANSWER_WIDTH, _ROW_WIDTH, _NARROWEST_TEXT = 7, 17, 170, 24
# Heights are in points, and Excel allows no taller row.
_LINE_HEIGHT, _TALLEST_ROW = 15, 409
_BOLD, _FAINT = Font("Calibri", sz=11, bold=True), Font("Calibri", sz=8, color="8A93A1")
_WRAPPED = Alignment(wrap_text=True, vertical="top")
_LINE = Side(style="thin", color="C9CED6")
_BOXED = Border(left=_LINE, right=_LINE, top=_LINE, bottom=_LINE)
_TO_FILL_IN = PatternFill("solid", fgColor="FFF6CC")
_HEADER = PatternFill("solid", fgColor="E4E8EE")
_CUT_OFF = PatternFill("solid", fgColor="DDEBFF")


class _FittedRow(RowDimension):
    """A row with a height to open with, which a spreadsheet may fit again once the rows are sorted."""

    customHeight = False  # noqa: N815


def annotator_workbook(assignment: Assignment, kind: Kind, grid: Sequence[Sequence[str]]) -> bytes:
    """Returns a workbook of the grid, whose first column has the keys and whose last ones are for the answers."""
    questions = [question_of(assignment.judge, criterion) for criterion in assignment.judge.criteria.values()]
    workbook = openpyxl.Workbook()
    cases = workbook.worksheets[0]
    cases.title = "Cases"
    add_texts(cases, grid)
    _lay_out(cases, grid, len(questions))

    rows = [["What to do", f"{_HOW_TO} {_RULING}" if kind == "ruling" else _HOW_TO]]
    if text := annotator_instructions(assignment.project, assignment.judge):
        # A row can only be so high, so each paragraph gets its own.
        rows += [["" if index else "Instructions", each] for index, each in enumerate(text.split("\n\n"))]
    headings = {1}
    for column, question in enumerate(questions, len(grid[0]) - len(questions) + 1):
        rows += [["", ""], [question.name, f"{question.text} {question.score_hint}".strip()]]
        headings.add(len(rows))
        drop_down = _drop_down(question, first_row=len(rows) + 1)
        drop_down.add(f"{get_column_letter(column)}2:{get_column_letter(column)}{len(grid)}")
        cases.add_data_validation(drop_down)
        rows += _level_rows(question)
    instructions = workbook.create_sheet("Instructions")
    add_texts(instructions, ([fit_for_sheet(text) for text in cells] for cells in rows))
    _fit(instructions, [22, 110])
    for number, (name, text_cell) in enumerate(instructions.iter_rows(max_col=2), 1):
        name.font = _BOLD
        if number in headings:
            name.fill = text_cell.fill = _HEADER
    return workbook_content(workbook)


def _lay_out(sheet: Any, grid: Sequence[Sequence[str]], answers: int) -> None:
    first_answer = len(grid[0]) - answers
    # By the square root, so that a long source does not squeeze a short question to nothing.
    sizes = [(sum(len(cells[index]) for cells in grid) / len(grid)) ** 0.5 for index in range(1, first_answer)]
    room = _ROW_WIDTH - _KEY_WIDTH - answers * _ANSWER_WIDTH
    texts = [max(_NARROWEST_TEXT, round(room * size / sum(sizes))) for size in sizes]
    header, *rows = sheet.iter_rows()
    for key, *cells in rows:
        key.font, key.alignment = _FAINT, Alignment(vertical="top")
        for cell in cells:
            cell.border, cell.number_format = _BOXED, "@"  # As text, `007` stays whole and a level `1-2` is no date.
        for cell in cells[first_answer - 1 :]:
            cell.fill = _TO_FILL_IN
    for cell in header:
        cell.font, cell.fill, cell.border = _BOLD, _HEADER, _BOXED
    _fit(sheet, [_KEY_WIDTH, *texts, *[_ANSWER_WIDTH] * answers])
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = sheet.dimensions


def _fit(sheet: Any, widths: Sequence[int]) -> None:
    """Wraps each cell that has no alignment yet, and sizes the columns, the rows and the printed page."""
    for column, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(column)].width = width
    for number, cells in enumerate(sheet.iter_rows(), 1):
        height = _LINE_HEIGHT
        for cell, width in zip(cells, widths, strict=True):
            if not cell.alignment.vertical:
                cell.alignment = _WRAPPED
                height = max(height, needed := _height(cell.value or "", width))
                if needed > _TALLEST_ROW:
                    cell.fill = _CUT_OFF
        # Without a height, LibreOffice may open the row one line high.
        sheet.row_dimensions[number] = _FittedRow(sheet, index=number, ht=min(height, _TALLEST_ROW))
    sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0


def _height(text: str, width: int) -> int:
    """Estimates the height of wrapped text. Words leave about a tenth of each line empty."""
    lengths = (len(line) + sum(east_asian_width(each) == "W" for each in line) for line in text.split("\n"))
    return _LINE_HEIGHT * sum(max(1, ceil(length / (0.9 * width))) for length in lengths)


def _drop_down(question: Question, first_row: int) -> DataValidation:
    """Returns a criterion's drop-down. `first_row` is where the instructions list its levels."""
    values = [level.value for level in question.levels]
    choices = '"' + ",".join(values) + '"'
    if len(choices) > _LONGEST_LIST or any(mark in "".join(values) for mark in ',"'):
        choices = f"Instructions!$A${first_row}:$A${first_row + len(values) - 1}"
    hint = f"See the Instructions tab. {question.text} {question.score_hint}".strip()
    return DataValidation(
        type="list",
        formula1=choices,
        allow_blank=True,
        showErrorMessage=not question.score_hint,  # A score may be any number in its range.
        error="Choose one of the answers in the list.",
        showInputMessage=True,
        prompt=shorten(fit_for_sheet(hint), _LONGEST_HINT),
    )


def _level_rows(question: Question) -> Iterator[list[str]]:
    for level in (*question.levels, *question.guide):
        title = level.title if level.title != level.value else ""
        example = level.example and f"Example: {level.example}"
        yield [level.value, "\n".join(filter(None, [title, level.means, example]))]
