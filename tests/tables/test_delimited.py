import csv
import io

import pytest

from tests.support.configs import CASES, exam_of, read, refusal

CLEAN = [("1", "Lima", "yes"), ("2", "Quito", "no")]
HEADER = "id\tquestion\tanswer\tok\n"

SAVED = {
    "semicolons": CASES.replace(",", ";"),
    "tabs in a .csv": CASES.replace(",", "\t"),
    "bars": CASES.replace(",", "|"),
    "Excel's separator line": "sep=;\n" + CASES.replace(",", ";"),
    "byte order mark": "\ufeff" + CASES,
    "CRLF": CASES.replace("\n", "\r\n"),
    "CR": CASES.replace("\n", "\r"),
    "empty rows": "\n" + CASES.replace("\n", "\n\n,,,\n , ,,\n"),
    "a title": "Labels, March\n\n" + CASES,
    "a title that names a column": "answer\n" + CASES,
    "header case and spaces": CASES.replace("id,question,answer,ok", " ID ,Question,ANSWER\xa0,Ok "),
    "label case and spaces": CASES.replace(",yes", ", YES ").replace(",no", ",No.\u200b"),
    "truth values": CASES.replace(",yes", ",TRUE").replace(",no", ",FALSE"),
    "a space after each comma": CASES.replace(",", ", ").replace("Lima", '"Lima"'),
    "trailing separators": CASES.replace("\n", ",,\n"),
    "thousands of empty columns": CASES.replace("\n", "," * 16_000 + "\n"),
    "an unnamed index column": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CASES.splitlines())),
    "two files joined": CASES.replace("\n2,", "\nid,question,answer,ok\n2,"),
    "two of Excel's files joined": "\ufeff" + CASES.replace("\n2,", "\n\ufeffid,question,answer,ok\n2,"),
    "no last line break": CASES.rstrip(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_clean_files_cases(content):
    assert read(exam_of(content)) == CLEAN


@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("csv", ";"), ("tsv", "\t")])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    "answer",
    ["one\ntwo", "one\ttwo", "a,b;c", '"Lima"', 'He said "no', "x" * 200_000, "a\0b", "a\u2028b", "  indented", ""],
    ids=lambda answer: ascii(answer[:12]),
)
def test_a_cell_comes_back_as_a_csv_writer_wrote_it(suffix, delimiter, quoting, answer):
    file = io.StringIO()
    rows = [["id", "question", "answer", "ok"], ["1", "Q", answer, "yes"], ["2", "Q", "Quito", "no"]]
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert read(exam_of(file.getvalue(), suffix)) == [("1", answer, "yes"), CLEAN[1]]


@pytest.mark.parametrize(
    "answers",
    [
        ['"Lima" it is', "Quito"],
        ['"Lima', "Quito"],
        ['"Lima', "Cusco", 'Quito"'],
        ['"Lima"', "Quito"],
        ['"Lima, Peru"', 'a 5" nail'],
    ],
)
def test_in_tsv_written_without_quoting_a_quote_mark_is_text(answers):
    content = HEADER + "".join(f"{n}\tQ\t{answer}\tyes\n" for n, answer in enumerate(answers))
    assert [answer for _, answer, _ in read(exam_of(content, "tsv"))] == answers


def test_tsv_quotes_that_excel_puts_around_a_comma_are_not_text():
    assert read(exam_of(HEADER + '1\tQ\t"Lima, Peru"\tyes\n', "tsv")) == [("1", "Lima, Peru", "yes")]


def test_a_tsv_title_may_open_a_quote():
    assert read(exam_of('"March labels\n' + CASES.replace(",", "\t"), "tsv")) == CLEAN


def test_decimal_commas_and_whole_decimals_are_numbers():
    content = "question;answer;ok;level\nQ;one;0,75;1.0\nQ;two;,5;3,0\n"
    reply = "{ok: {field: a, range: [0, 1], pass_at: 0.7}, level: {field: b, levels: [1, 2, 3]}}"
    setup = exam_of(content, reply=reply)
    assert [(one.label.level, one.label.number) for one in setup.labels["ok"].cases] == [(1, 0.75), (0, 0.5)]
    assert read(setup, "level") == [("row 2", "one", "1"), ("row 3", "two", "3")]


REFUSED = {
    "Windows-1252": (CASES.replace("Quito", "Bogotá").encode("cp1252"), "line 3: this file is not UTF-8", "CSV UTF-8"),
    "UTF-16": (CASES.encode("utf-16"), "line 1: this file is not UTF-8", "Save it again"),
    "UTF-16 with no mark": (CASES.encode("utf-16-le"), "line 1: this file is not UTF-8", "Save it again"),
    "unknown label": (CASES.replace(",no", ",maybe"), "row 3: `maybe` in column `ok`", "one of `no`, `yes`"),
    "a mark for a label": (CASES.replace(",no", ",*"), "row 3: `*` in column `ok`", "`label_values: {"),
    "missing column": ("Title\n" + CASES.replace("answer", "answr"), "row 2: there is no column `answer`", "`answr`?"),
    "missing labels": (CASES.replace(",ok", ",verdict"), "row 1: there is no column `ok`", "(see `labels`)"),
    "repeated id": (CASES.replace("\n2,", "\n1 ,"), "row 3: the id `1` is already in row 2", "its own id"),
    "repeated header": (CASES.replace("id,", "OK,"), "row 1: two columns are named `ok`", "Rename"),
    "bare comma": (CASES.replace("Lima", "Lima, Peru"), "row 2: this row has 5 cells", "Put quotes"),
    "open quote": (CASES.replace("Lima", '"Lima'), "row 2: a quoted cell is not closed", "Put quotes"),
    "cut short": (CASES + "3,Capital of", "row 4: there is no value for `answer`", "Add it"),
    "a label alone": (CASES + "3,,,yes", "row 4: this row has a label and no case", "remove it"),
    "sorted with its header": ("0,Q,A,no\n" + CASES, "row 1: this looks like a case", "Move the header"),
    "empty": ("", "line 1: this file is empty", "needs a header"),
    "only a byte order mark": ("\ufeff\r\n", "row 1: this file is empty", "needs a header"),
}


@pytest.mark.parametrize(("content", "what", "fix"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_gives_the_place_the_cause_and_the_fix(content, what, fix):
    message = refusal(exam_of, content)
    assert message.startswith(f"cases.csv, {what}")
    assert fix in message


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    content = "Title\n\n" + CASES.replace("Lima", '"Li\nma"').replace(",no", ",maybe")
    assert refusal(exam_of, content).startswith("cases.csv, row 5:")


def test_another_format_is_refused_by_name():
    assert ".csv, .tsv, .jsonl, .json or .xlsx" in refusal(exam_of, CASES, "xls")
