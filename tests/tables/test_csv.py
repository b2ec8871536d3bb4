import csv
import io

import pytest

from gate.tables import iter_rows, read_table
from tests.support.configs import CASES, read, setup_of
from tests.tables.reading import refused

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
    assert read(setup_of(content)) == CLEAN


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
    assert read(setup_of(file.getvalue(), suffix)) == [("1", answer, "yes"), CLEAN[1]]


@pytest.mark.parametrize(
    "answers",
    [
        ['"Lima" it is', "Quito"],
        ['"Lima', "Quito"],
        ['"Lima"', "Quito"],
        ['"Lima', 'a 5" nail'],
    ],
)
def test_in_tsv_written_without_quoting_a_quote_mark_is_text(answers):
    content = HEADER + "".join(f"{n}\tQ\t{answer}\tyes\n" for n, answer in enumerate(answers))
    assert [answer for _, answer, _ in read(setup_of(content, "tsv"))] == answers


@pytest.mark.parametrize("other", ["Quito", 'a 5" nail', '5"', '"a ""b"""', '"one\ntwo"', '"Quito"', '"Quito'])
@pytest.mark.parametrize(("written", "seen"), [('"Lima, Peru"', "Lima, Peru"), ('"Lima"', '"Lima"'), ('5"', '5"')])
def test_one_tsv_row_never_changes_how_another_is_read(written, seen, other):
    content = HEADER + f"1\tQ\t{written}\tyes\n2\tR\t{other}\tno\n"
    quoted, text = {'"Lima, Peru"', '"a ""b"""', '"one\ntwo"'}, {'"Lima"', '"Quito"', '"Quito'}
    if {written, other} & quoted and {written, other} & text:
        assert refused(setup_of, content, "tsv")[0] == "ambiguous_quotes"
    else:
        assert read(setup_of(content, "tsv"))[0] == ("1", seen, "yes")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "rows",
    [
        '1\tQ\t"Lima\n2\tQ\t5"\tno\n',
        '1\tQ\t"Lima\n2\tQ\t5"\n',
        '1\tQ\t"Lima\tyes\n2\tQ\tCusco\tno\n3\tQ\t5"\tno',
        '1\t"Q\tLima"\tyes\n',
    ],
)
def test_a_tsv_that_gives_other_rows_without_quoting_is_refused(rows, end):
    content = (HEADER + rows).replace("\n", end)
    assert refused(setup_of, content, "tsv")[:2] == ("ambiguous_quotes", "cases.tsv, line 2")


def test_a_quoted_header_says_that_tsv_cells_are_quoted():
    content = HEADER.replace("id", '"id"') + '1\tQ\t"Lima\n2\tQ\t5"\tno\n2\tQ\t"Quito"\tno'
    assert read(setup_of(content, "tsv")) == [("1", "Lima\n2\tQ\t5", "no"), CLEAN[1]]


def test_a_tsv_title_may_open_a_quote():
    assert read(setup_of('"March labels\n' + CASES.replace(",", "\t"), "tsv")) == CLEAN


def test_decimal_commas_and_whole_decimals_are_numbers():
    content = "question;answer;ok;level\nQ;one;0,75;1.0\nQ;two;,5;3,0\n"
    reply = "{ok: {field: a, range: [0, 1], pass_at: 0.7}, level: {field: b, levels: [1, 2, 3]}}"
    setup = setup_of(content, reply=reply)
    assert [(one.label.level, one.label.number) for one in setup.dataset.checked["ok"].cases] == [(1, 0.75), (0, 0.5)]
    assert read(setup, "level") == [("row 2", "one", "1"), ("row 3", "two", "3")]


REFUSED = {
    "Windows-1252": (CASES.replace("Quito", "Bogotá").encode("cp1252"), "not_utf8", "line 3"),
    "UTF-16": (CASES.encode("utf-16"), "not_utf8", "line 1"),
    "UTF-16 with no mark": (CASES.encode("utf-16-le"), "not_utf8", "line 1"),
    "repeated header": (CASES.replace("id,", "OK,"), "repeated_name", "row 1"),
    "bare comma": (CASES.replace("Lima", "Lima, Peru"), "extra_cells", "row 2"),
    "open quote": (CASES.replace("Lima", '"Lima'), "bad_quotes", "row 2"),
    "sorted with its header": ("0,Q,A,no\n" + CASES, "case_above_header", "row 1"),
    "empty": ("", "empty_file", "line 1"),
    "only a byte order mark": ("\ufeff\r\n", "empty_file", "row 1"),
}


@pytest.mark.parametrize(("content", "code", "place"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_gives_the_cause_and_the_place(content, code, place):
    assert refused(setup_of, content)[:2] == (code, f"cases.csv, {place}")


BAD_ROWS = {
    "unknown label": (CASES.replace(",no", ",maybe"), 3, ["maybe", "ok", "no", "yes"]),
    "a mark for a label": (CASES.replace(",no", ",*"), 3, ["*", "ok"]),
    "missing column": ("Title\n" + CASES.replace("answer", "answr"), 2, ["answer", "answr"]),
    "missing labels": (CASES.replace(",ok", ",verdict"), 1, ["ok", "labels"]),
    "repeated id": (CASES.replace("\n2,", "\n1 ,"), 3, ["1"]),
    "cut short": (CASES + "3,Capital of", 4, ["answer"]),
    "a label alone": (CASES + "3,,,yes", 4, []),
    "after a line break": ("Title\n\n" + CASES.replace("Lima", '"Li\nma"').replace(",no", ",maybe"), 5, ["maybe"]),
}


@pytest.mark.parametrize(("content", "row", "values"), BAD_ROWS.values(), ids=BAD_ROWS)
def test_a_bad_row_is_named_with_its_values_and_numbered_as_a_spreadsheet_shows_it(content, row, values):
    _, place, message = refused(setup_of, content)
    assert place == f"cases.csv, row {row}"
    assert [value for value in values if f"`{value}`" not in message] == []


@pytest.mark.parametrize("reader", [read_table, iter_rows])
@pytest.mark.parametrize(
    "content",
    [
        b"Lima,yes\nanswer,ok\nQuito,no\n",
        b"Lima,yes\nanswer,ok\n",
        b"Lima, yes\nanswer,ok\nQuito,no\nCusco,Yes\n",
        b"Lima,,,,yes\nanswer,a,b,c,ok\nQuito,,,,no\n",
        b"1,Lima,x,\nid,answer,note,ok\n2,Quito,x,no\n",
    ],
)
def test_a_case_above_the_header_is_refused(reader, content):
    def rows():
        found = reader(content, "a.csv", ["answer", "ok"])
        return list(getattr(found, "rows", found))

    assert refused(rows)[:2] == ("case_above_header", "a.csv, row 1")


def test_a_title_with_a_comma_is_no_case():
    table = read_table(b"Support labels, March\nanswer,ok\nQuito,no\n", "a.csv", ["answer", "ok"])
    assert [row.cells for row in table.rows] == [{"answer": "Quito", "ok": "no"}]


def test_a_long_cell_neither_needs_nor_changes_the_limit_of_the_csv_module():
    assert read(setup_of(CASES.replace("Lima", "x" * 200_000)))[0][1] == "x" * 200_000
    assert csv.field_size_limit() == 128 * 1024


def test_another_format_is_refused():
    assert refused(setup_of, CASES, "xls")[:2] == ("unknown_format", "cases.xls")


def test_parquet_is_refused_with_the_line_that_converts_it(snapshot):
    assert refused(setup_of, b"PAR1", "parquet") == snapshot
