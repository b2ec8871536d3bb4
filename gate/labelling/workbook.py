"""The look of an exported workbook: its instructions, its wrapped text and its drop-downs."""

from collections.abc import Iterator, Sequence
from typing import Any

import openpyxl
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from gate.cases.votes import Kind
from gate.labelling.assignment import Assignment
from gate.labelling.questions import Question, annotator_instructions, question_of
from gate.tables.writing import add_texts, fit_for_sheet, workbook_content
from gate.text import shorten

_HOW_TO = (
    "Read each row of the Cases tab, and choose your answer in its yellow cell. Leave a cell blank if you cannot tell. "
    "You may sort and filter the rows, and send the file back half done. Do not change the other cells. "
    "If a text is too long for its row, double-click it to read it all."
)
_RULING = "The votes so far are beside each case. Your answer settles it."
# Excel's limits on a drop-down's list and on the hint beside it.
_LONGEST_LIST = 255
_LONGEST_HINT = 255
# Widths are in characters. The texts share about a laptop's screen.
_KEY_WIDTH, _ANSWER_WIDTH, _TEXTS_WIDTH, _NARROWEST_TEXT = 7, 16, 130, 18
_WRAPPED = Alignment(wrap_text=True, vertical="top")
_LINE = Side(style="thin", color="C9CED6")
_BOXED = Border(left=_LINE, right=_LINE, top=_LINE, bottom=_LINE)
_TO_FILL_IN = PatternFill("solid", fgColor="FFF6CC")
_HEADER = PatternFill("solid", fgColor="E4E8EE")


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
    for column, question in enumerate(questions, len(grid[0]) - len(questions) + 1):
        rows += [["", ""], [question.name, f"{question.text} {question.score_hint}".strip()]]
        drop_down = _drop_down(question, first_row=len(rows) + 1)
        drop_down.add(f"{get_column_letter(column)}2:{get_column_letter(column)}{len(grid)}")
        cases.add_data_validation(drop_down)
        rows += _level_rows(question)
    instructions = workbook.create_sheet("Instructions")
    add_texts(instructions, ([fit_for_sheet(text) for text in cells] for cells in rows))
    instructions.column_dimensions["A"].width, instructions.column_dimensions["B"].width = 22, 110
    for name, text_cell in instructions.iter_rows(max_col=2):
        name.font, name.alignment, text_cell.alignment = Font(bold=True), _WRAPPED, _WRAPPED
    return workbook_content(workbook)


def _lay_out(sheet: Any, grid: Sequence[Sequence[str]], answers: int) -> None:
    first_answer = len(grid[0]) - answers
    # By the square root, so that a long source does not squeeze a short question to nothing.
    sizes = [(sum(len(cells[index]) for cells in grid) / len(grid)) ** 0.5 for index in range(1, first_answer)]
    texts = [max(_NARROWEST_TEXT, _TEXTS_WIDTH * size / sum(sizes)) for size in sizes]
    for column, width in enumerate([_KEY_WIDTH, *texts, *[_ANSWER_WIDTH] * answers], 1):
        sheet.column_dimensions[get_column_letter(column)].width = round(width)
    header, *rows = sheet.iter_rows()
    for cell in header:
        cell.font, cell.fill, cell.alignment, cell.border = Font(bold=True), _HEADER, _WRAPPED, _BOXED
    for key, *cells in rows:
        key.font, key.alignment = Font(color="8A93A1", size=8), Alignment(vertical="top")
        for cell in cells:
            cell.alignment, cell.border = _WRAPPED, _BOXED
        for cell in cells[first_answer - 1 :]:
            cell.fill, cell.number_format = _TO_FILL_IN, "@"  # As text, a level such as `1-2` is no date.
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = sheet.dimensions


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
