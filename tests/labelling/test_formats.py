"""A label changes its own cell and no other byte."""

import csv
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

from gate.errors import InputError
from gate.tables import apply_edit, read_table
from gate.tables.table import Edit
from tests.labelling.sessions import checked, give, open_session

# In each, «» encloses what a label of `yes` for the answer `two` adds.
FILES = {
    "plain.csv": "question,answer,grounded\nq,one,no\nq,two,«yes»\n",
    "excel.csv": '\ufeffQuestion;Answer; Grounded ;cost\r\n"a;b";one;;1,50\r\n"x\r\n""y""\nz";two;«yes»;007\r\n;;;\r\n',
    "titled.csv": "March\n\nquestion,answer«,grounded»\nq,one«,»\n\nq,two«,yes»",
    "quoted.csv": '"question","answer"«,"grounded"»\n"q","one"«,""»\n"q","two"«,"yes"»\n',
    "short.csv": "question,answer,note,grounded\nq,one\nq,two«,,yes»\n",
    "first.csv": "grounded,question,answer\r«yes»,q,two\r,q,one\r",
    "padded.csv": 'question, answer«, grounded»\n"q, r", "two"«, yes»\n',
    "unnamed.csv": "question,answer,«,grounded»\nq,two,kept«,yes»\n",
    "joined.csv": "question,answer«,grounded»\nq,one«,»\nquestion,answer«,grounded»\nq,two«,yes»\n",
    "breaks.csv": 'question,answer,grounded\nq\u2028r\x0c\x85,one,\n5" nail,two,«yes»\n',
    "raw.tsv": 'question\tanswer«\tgrounded»\n"q\tone«\t»\n"r" s\ttwo«\tyes»\n',
    "quoted.tsv": 'question\tanswer\tgrounded\n"q\t""r"""\ttwo\t«yes»\n',
    "tight.jsonl": '{"question":"\\u00e9","answer":"one"}\r\n\r\n'
    '{"n":1.10,"question":"é","answer":"two"«,"grounded":"yes"»}',
    "nested.jsonl": '\ufeff{"question": {"grounded": "}"}, "answer": "two", "Grounded": "«yes»", "z": NaN}\n',
    "lines.json": '{"question": "\u2028", "answer": "one"}\n{"question": "q", "answer": "two"«, "grounded": "yes"»}\n',
    "array.json": '[\r\n\t{"question": "q", "answer": "one"},\r\n\t{\r\n\t\t"question": 1e3,\r\n'
    '\t\t"answer": "two"«,\r\n\t\t"grounded": "yes"»\r\n\t}\r\n]',
}


@pytest.mark.parametrize("name", FILES)
def test_only_the_label_is_added(make_project, name):
    parts = FILES[name].replace("»", "«").split("«")
    file = make_project(name, "".join(parts[::2]))
    session = open_session()
    assert file.read_bytes().decode() == "".join(parts[::2])
    give(session, "two", "yes")
    assert file.read_bytes().decode() == "".join(parts)
    assert checked()["two"] == "yes"


@settings(max_examples=60, deadline=None, database=None, derandomize=True)
@given(
    st.lists(st.lists(st.text('a ,;"\n\r\té', max_size=5), min_size=2, max_size=2), min_size=1, max_size=4),
    st.sampled_from(",;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_csv_is_what_the_standard_library_would_write(rows, delimiter, quoting):
    def written(label):
        stream = io.StringIO()
        body = [["q" + first, "", second] for first, second in rows]
        body[-1][1] = label
        csv.writer(stream, delimiter=delimiter, quoting=quoting).writerows([["question", "label", "answer"], *body])
        return stream.getvalue().encode()

    wanted = ["question", "answer"]
    edit = Edit(["label"], {len(rows) + 1: {"label": "yes"}})
    assert apply_edit(written(""), read_table(written(""), "a.csv", wanted), wanted, edit)[0] == written("yes")


def workbook(rows, change=lambda book: None):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Cases")
    for row in rows:
        sheet.append(row)
    change(book)
    book.save(content)
    return content.getvalue()


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return content.getvalue()


SHEET = "xl/worksheets/sheet2.xml"


def test_a_workbook_keeps_its_chart_styles_and_formula_results(make_project):
    def decorate(book):
        chart = BarChart()
        chart.add_data(Reference(book["Cases"], min_col=4, min_row=3, max_row=4))
        book["Cases"].add_chart(chart)
        book["Cases"]["C4"].font = Font(bold=True)

    rows = [["March"], ["Question", "Answer", "Grounded", "Sum"], ["q", "one", "no", 1], ["q", "two", None, "=1+1"]]
    before = parts_of(workbook(rows, decorate))
    before[SHEET] = before[SHEET].replace(b"<v />", b"<v>2</v>").replace(b"<v></v>", b"<v>2</v>")
    file = make_project("cases.xlsx", zipped(before))
    give(open_session(), "two", "yes")
    give(open_session("ann"), "one", "yes")

    assert checked() == {"one": "no", "two": "yes"}
    assert parts_of(file.read_bytes()) | {SHEET: b""} == before | {SHEET: b""}
    sheet = openpyxl.load_workbook(file)["Cases"]
    assert (sheet["C4"].font.bold, sheet["D4"].value) == (True, "=1+1")
    values = openpyxl.load_workbook(io.BytesIO(file.read_bytes()), data_only=True, read_only=True)["Cases"].values
    assert list(values)[1:] == [
        ("Question", "Answer", "Grounded", "Sum", "grounded_by_ann"),
        ("q", "one", "no", 1, "yes"),
        ("q", "two", "yes", 2, None),
    ]


def test_a_new_column_goes_beyond_cells_that_have_no_header(make_project):
    file = make_project("cases.xlsx", workbook([["question", "answer"], ["q", "one"], ["q", "two", None, "aside"]]))
    give(open_session(), "two", "yes")
    assert list(openpyxl.load_workbook(file)["Cases"].values)[2] == ("q", "two", None, "aside", "yes")
    assert checked() == {"two": "yes"}


def test_a_workbook_that_a_label_would_harm_is_refused_before_any_work(make_project):
    rows = [["question", "answer", "grounded_by_ann"], ["q", "one"], ["q", "two", '=""']]
    make_project("cases.xlsx", workbook(rows))
    with pytest.raises(InputError, match="C3"):
        open_session("ann")
    make_project("cases.xlsx", zipped(parts_of(workbook(rows[:2])) | {"_xmlsignatures/sig1.xml": b"<a/>"}))
    with pytest.raises(InputError, match="signed"):
        open_session()


def test_an_edit_that_would_not_read_back_is_refused(make_project):
    header = ["question", "answer"]
    make_project("cases.xlsx", workbook([header, ["q", "one"], header, ["q", "two"]]))
    with pytest.raises(InputError, match=r"cases\.xlsx"):
        open_session()


def test_numbers_are_stored_as_numbers(make_project):
    scores = ["reply: {score: {pattern: '(\\d)', levels: [1, 2, 3]}}"]
    file = make_project("cases.jsonl", '{"answer": "two", "score": null}\n', *scores, prompt="{{ answer }}")
    give(open_session(), "two", "3", "score")
    assert file.read_text() == '{"answer": "two", "score": 3}\n'
    file = make_project("cases.xlsx", workbook([["id", "answer"], [1, "two"]]), *scores, prompt="{{ answer }}")
    give(open_session(), "two", "3", "score")
    assert openpyxl.load_workbook(file)["Cases"]["C2"].value == 3
