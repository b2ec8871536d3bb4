import json
from pathlib import Path

import openpyxl
import pytest

from gate.errors import InputError
from gate.files import limits
from gate.labelling.assignment import assign
from gate.labelling.sample import add_sample
from gate.tables import read_table
from tests.labelling.sessions import checked, give, jsonl, numbered, open_session, project, refusal

FORMATS = ["cases.csv", "cases.tsv", "cases.jsonl", "cases.json", "cases.xlsx"]
AWKWARD = ['say "hi", then; go', '"quoted"', "two\nlines\tand a tab", " é😀 ", "007", "-5", "<b>&amp;</b>", "true"]
FORMULAS = ["=1+1", "- a list", "+cmd|x", " @SUM(A1)"]


def draw(content, size=100, seed=0, name="outputs.jsonl"):
    Path(name).write_text(content)
    return add_sample(assign(project(), None, None), Path(name), size, seed)


def outputs(answers):
    return jsonl({"question": "q", "answer": answer} for answer in answers)


def cells(file, column="answer"):
    return [row.cells.get(column, "") for row in read_table(file.read_bytes(), file.name, ["answer"]).rows]


@pytest.mark.parametrize("name", FORMATS)
def test_a_sample_starts_a_file_and_adds_to_it(make_project, name):
    file = make_project(f"labels/{name}", None)
    draw(outputs(AWKWARD[:3]))
    assert checked() == {}
    give(open_session(), '"quoted"', "yes")
    assert draw(outputs(AWKWARD)).added == len(AWKWARD) - 3
    assert sorted(cells(file)) == sorted(AWKWARD)
    assert checked() == {'"quoted"': "yes"}


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.csv", "Answer;x;Question\r\nold;1;q", "Answer;x;Question;grounded\r\nold;1;q;\r\nnew;;q;\r\n"),
        (
            "a.jsonl",
            '{"Question":"q","answer":"old"}',
            '{"Question":"q","answer":"old"}\n{"Question": "q", "answer": "new", "grounded": null}\n',
        ),
    ],
)
def test_new_rows_follow_the_files_own_form(make_project, name, before, after):
    file = make_project(name, before)
    draw(outputs(["new", "OLD"]))
    assert file.read_bytes().decode() == after


def test_the_seed_alone_decides_the_sample(make_project):
    def drawn(content, size, seed, name="outputs.jsonl"):
        file = make_project("cases.jsonl", "")
        draw(content, size, seed, name)
        return cells(file)

    first = drawn(numbered(1000), 100, 0)
    backwards = "question\tanswer\n" + "".join(f"q{n}\ta{n}\n" for n in reversed(range(1000)) for _ in range(1 + n % 2))
    assert drawn(backwards, 100, 0, "outputs.tsv") == first
    assert 35 < sum(int(answer[1:]) < 500 for answer in first) < 65
    assert (draw(numbered(1000), 100).added, draw(numbered(1000), 130).added) == (0, 30)
    assert len(set(drawn(numbered(1000), 100, 1)) & set(first)) < 25


@pytest.mark.parametrize("name", ["outputs.jsonl", "outputs.csv"])
def test_the_source_may_have_more_rows_than_a_cases_file(make_project, monkeypatch, name):
    monkeypatch.setattr(limits, "ROWS", 5_000)
    make_project("cases.csv", None)
    content = "question,answer\n" + "".join(f"q,a{n}\n" for n in range(5_100)) if "csv" in name else numbered(5_100)
    drawn = draw(content, name=name)
    assert (drawn.outputs, drawn.size, drawn.added) == (5_100, 100, 100)


def test_a_verdict_in_the_outputs_never_becomes_a_label(make_project):
    file = make_project("cases.jsonl", '{"id": "7", "question": "q", "answer": "old"}\n', "slices: [topic]")
    drawn = draw(numbered(2, id="7", grounded="yes", email="private", topic="tax") + '{"question": "q"}\n')
    added = [json.loads(line) for line in file.read_text().splitlines()[1:]]
    assert [(list(record), record["topic"]) for record in added] == [
        (["id", "question", "answer", "topic", "grounded"], "tax")
    ] * 2
    assert (checked(), drawn.incomplete, len(set(cells(file, "id")))) == ({}, 1, 3)
    assert drawn.uncopied == ("email",)


def test_a_sample_keeps_the_form_of_nested_outputs(make_project):
    file = make_project("cases.jsonl", None, "columns: {id: trace, question: input.0.content, answer: output}")
    record = {"trace": "t1", "input": [{"role": "user", "content": "why"}], "output": "so"}
    assert [draw(jsonl([record | {"email": "private"}])).added for _ in range(2)] == [1, 0]
    assert json.loads(file.read_text()) == record | {"input": [{"content": "why"}], "grounded": None}


@pytest.mark.parametrize("spelled", [lambda value: value, json.dumps], ids=["object", "JSON text"])
def test_a_sample_copies_only_the_used_parts_of_a_nested_output(make_project, spelled):
    columns = "columns: {question: input.messages.role=user.-1.content, answer: output.text}"
    file = make_project("cases.jsonl", None, columns)
    turns = [("system", "private"), ("user", "private"), ("user", "why"), ("tool", "private")]
    request = {"user": {"email": "private"}, "messages": [{"role": role, "content": text} for role, text in turns]}
    record = {"input": spelled(request), "output": {"Text": "so", "token": "private"}}
    assert [draw(jsonl([record])).added for _ in range(2)] == [1, 0]
    assert "private" not in file.read_text()
    assert [text in file.read_text() for text in ("why", "so")] == [True, True]


def test_a_workbook_holds_formula_text_as_text(make_project):
    file = make_project("cases.xlsx", None)
    draw(outputs(FORMULAS))
    assert sorted(cells(file)) == sorted(FORMULAS)
    assert {cell.data_type for cell in openpyxl.load_workbook(file).active["C"]} == {"s"}


@pytest.mark.parametrize("text", [*FORMULAS, "a\r\nb"])
def test_text_that_csv_cannot_hold_leads_to_json_lines(make_project, text):
    before = "question,answer,grounded,note\nq,old,yes,mine\n"
    file = make_project("cases.csv", before)
    with pytest.raises(InputError, match=r"cases\.jsonl"):
        draw(outputs(["fine", text]))
    assert file.read_text() == before
    file = make_project("cases.jsonl", None)
    draw(outputs(["fine", text]))
    assert sorted(cells(file)) == sorted(["old", "fine", text])
    assert (checked(), cells(file, "note")[0]) == ({"old": "yes"}, "mine")


@pytest.mark.parametrize("text", ["bell\a", "x" * 40_000, "_x000A_"], ids=["control", "long", "escape"])
def test_text_that_a_workbook_cannot_hold_is_refused(make_project, text):
    file = make_project("cases.xlsx", None)
    assert refusal(draw, outputs([text])).code == "unfit_text"
    assert not file.exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", '{"question": "q", "reply": "r"}\n', "`question`, `reply`"),
        ("a.jsonl", numbered(1) + "{oops\n", "line 2"),
        ("a.csv", "question,answer\nq,a\nq,a,b\n", "row 3"),
        ("a.jsonl", '{"question": "q", "answer": "a", "answer": "b"}\n', "`answer`"),
        ("a.csv", "", "a.csv"),
        ("a.txt", "text", ".jsonl"),
    ],
)
def test_a_bad_source_is_explained(make_project, name, content, cause):
    make_project("cases.csv", None)
    with pytest.raises(InputError, match=cause):
        draw(content, name=name)
