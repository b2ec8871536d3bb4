import datetime

import pytest

from gate.tables import read_table
from tests.support.configs import read, repack, setup_of, workbook
from tests.tables.reading import refused

HEADER = ["id", "question", "answer", "ok"]
ROWS = [HEADER, [1, "Q", "Lima", True], [2.0, "Q", "Quito", "No"]]
CLEAN = [("1", "Lima", "yes"), ("2", "Quito", "no")]
SHEET = "xl/worksheets/sheet1.xml"


def cases(data):
    return read(setup_of(data, "xlsx"))


def with_answer(value):
    return workbook([HEADER, [1, "Q", value, "yes"]])


def add_sheet(rows, state="visible"):
    def edit(book):
        sheet = book.create_sheet("Other", 0)
        sheet.sheet_state = state
        for row in rows:
            sheet.append(row)

    return edit


def test_titles_notes_and_other_sheets_do_not_count():
    def edit(book):
        book.active.merge_cells("A1:D1")
        book.active["H4"] = "=COUNTA(D:D)"
        book.active["H5"] = "a note in the margin"
        book.active.row_dimensions[4].hidden = True
        add_sheet([["answer", "How to label"]])(book)

    assert cases(workbook([["March labels"], [], *ROWS], edit)) == CLEAN


@pytest.mark.parametrize("state", ["visible", "hidden"])
def test_two_sheets_of_cases_are_refused_by_name(state):
    code, _, message = refused(cases, workbook(ROWS, add_sheet(ROWS, state)))
    assert (code, "`Other`, `Sheet`" in message) == ("several_sheets", True)


def test_two_sheets_that_fit_equally_are_refused_even_if_neither_has_every_column():
    data = workbook(ROWS, add_sheet(ROWS))
    assert refused(read_table, data, "a.xlsx", ["answer", "answer.text"])[0] == "several_sheets"


def test_a_stated_size_that_is_too_small_drops_no_row():
    data = repack(workbook(ROWS), SHEET, lambda xml: xml.replace(b'"A1:D3"', b'"A1:A1"'))
    assert cases(data) == CLEAN


def test_blank_cells_at_the_end_of_a_row_are_empty_text():
    assert cases(workbook([["ok", "question", "answer"], ["no", "Q"]])) == [("row 2", "", "no")]


@pytest.mark.parametrize(
    ("value", "seen"),
    [
        (datetime.date(2024, 3, 1), "2024-03-01"),
        (datetime.datetime(2024, 3, 1, 9, 30), "2024-03-01 09:30:00"),
        (0.1 + 0.7, "0.8"),
        (False, "FALSE"),
        ("one_x000D_\ntwo", "one\ntwo"),
        ("starts 00:00:00", "starts 00:00:00"),
    ],
)
def test_a_value_is_read_as_a_person_would_write_it(value, seen):
    assert cases(with_answer(value)) == [("1", seen, "yes")]


@pytest.mark.parametrize(("reference", "row", "column"), [("D2:D3", 2, "ok"), ("B3:C3", 3, "answer")])
def test_merged_cells_that_hide_a_needed_value_are_refused(reference, row, column):
    code, place, message = refused(cases, workbook(ROWS, lambda book: book.active.merge_cells(reference)))
    assert (code, place) == ("merged_cells", f"cases.xlsx, row {row}")
    assert reference in message and f"`{column}`" in message


def test_merged_cells_in_another_column_do_no_harm():
    rows = [[*row, "note"] for row in ROWS]
    assert cases(workbook(rows, lambda book: book.active.merge_cells("E2:E3"))) == CLEAN


@pytest.mark.parametrize(("saved", "seen"), [(b"Lima", "Lima"), (b"", "")])
def test_a_formula_counts_as_its_saved_value(saved, seen):
    def calculate(xml):
        start, end = xml.index(b'<c r="C2"'), xml.index(b'<c r="D2"')
        return xml[:start] + b'<c r="C2" t="str"><f>Z1</f><v>%b</v></c>' % saved + xml[end:]

    assert cases(repack(with_answer("x"), SHEET, calculate)) == [("1", seen, "yes")]


@pytest.mark.parametrize(("value", "named"), [("=SUM(A1:A9)", "`answer`"), ("#NAME?", "`#NAME?`")])
def test_a_formula_without_a_value_is_refused(value, named):
    code, place, message = refused(cases, with_answer(value))
    assert (code, place, named in message) == ("no_cell_value", "cases.xlsx, row 2", True)


def test_an_unknown_label_is_found_by_the_sheets_row_number():
    assert refused(cases, workbook([[], *ROWS, [], [3, "Q", "A", "maybe"]]))[1] == "cases.xlsx, row 6"


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"id,question,answer,ok\n",
        lambda data: data[:-100],
        lambda data: repack(data, SHEET, lambda xml: xml[:-200]),
    ],
    ids=["CSV", "cut short", "broken XML"],
)
def test_a_damaged_workbook_is_refused(damage):
    assert refused(cases, damage(workbook(ROWS)))[:2] == ("bad_workbook", "cases.xlsx")
