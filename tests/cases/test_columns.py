import csv
import io
import json
from datetime import date

import pytest

from gate.cases.loading import load_setup
from gate.cases.outputs import outputs_from_mapping, read_outputs
from gate.cases.release import read_entry
from gate.tables.table import cell_value
from tests.support.configs import config, fault, messages, project, read, refusal, setup, setup_of, workbook

TRACE = {
    "trace": "t1",
    "inputs": {"Question": "Capital of Peru?", "chunks": ["one", {"n": 2}], "top k": 3, "llm.model": "gpt-4o"},
    "turns": [{"role": "user", "text": "Hi"}, {"role": "bot", "text": "Hello"}, {"role": "bot", "text": "Lima"}],
    "scores": [
        {"name": "ok", "by": {"kind": "JUDGE"}, "value": "no"},
        {"name": "ok", "by": {"kind": "HUMAN"}, "value": "yes"},
    ],
    "review": {"ok": "yes", "topic": "maps"},
    "text": '{"inner": {"deep": "D"}}',
}
NAMED = {"columns": "{id: trace, question: inputs.question, answer: turns.-1.text}", "labels": "{ok: review.ok}"}
HUMAN, JUDGE = (f"scores.name=ok.by/kind={kind}.value" for kind in ("human", "judge"))


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def grid(record):
    return [list(record), [value if isinstance(value, str) else json.dumps(value) for value in record.values()]]


def as_csv(record):
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows([["An export"], *grid(record)])
    return text.getvalue()


def showing(path, *records, label="review.ok"):
    columns = f"{{question: trace, answer: {path}}}"
    return setup_of(jsonl(*records or [TRACE]), "jsonl", columns=columns, labels=f"{{ok: {label}}}")


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("INPUTS.question", "Capital of Peru?"),
        ("inputs.chunks", ["one", {"n": 2}]),
        ("inputs.chunks.1", {"n": 2}),
        ("inputs.top k", 3),
        ("inputs.llm.model", "gpt-4o"),
        ("turns.-1.text", "Lima"),
        ("turns.role=user.text", "Hi"),
        ("turns.role=bot.0.text", "Hello"),
        ("text.inner.deep", "D"),
        ("text", TRACE["text"]),
    ],
)
def test_a_path_gives_the_value_with_its_type(path, value):
    assert cell_value(showing(path).dataset.checked["ok"].cases[0].case.row["answer"]) == value


@pytest.mark.parametrize(
    ("suffix", "content"), [("jsonl", jsonl(TRACE)), ("csv", as_csv(TRACE)), ("xlsx", workbook(grid(TRACE)))], ids=len
)
def test_paths_lead_into_cells_that_hold_json(suffix, content):
    assert read(setup_of(content, suffix, **NAMED)) == [("t1", "Lima", "yes")]


def test_an_array_inside_an_object_is_read():
    files = {"export.json": json.dumps({"page": {"data": [TRACE]}})}
    assert read(setup(files, cases="{file: export.json, rows: page.data}", **NAMED)) == [("t1", "Lima", "yes")]


@pytest.mark.parametrize(("style", "form"), [("double", "{{ %s }}"), ("single", "{%s}")])
def test_a_path_works_wherever_a_column_is_named(style, form):
    found = setup(
        {
            "cases.jsonl": jsonl(TRACE),
            "system.md": f"{form % 'trace'}: {form % 'inputs.question'}",
            "prompt.md": f"{form % 'turns.1.text'} or {form % 'chat.2.text'}",
        },
        cases="cases.jsonl",
        system="system.md",
        placeholders=style,
        columns="{chat: turns}",
        compare="[turns.1.text, chat.2.text]",
        reply="{ok: {field: ok}}",
        labels=f"{{ok: {HUMAN}}}",
        label_values="{yes: b}",
        slices="review.topic",
        generator="{column: inputs.llm.model}",
    )
    row = found.dataset.checked["ok"].cases[0].case.row
    assert messages(found.judge, row) == {"system": "t1: Capital of Peru?", "user": "Hello or Lima"}
    assert (found.dataset.generators, row[found.dataset.slices[0]]) == ({"gpt-4o"}, "maps")


def test_a_column_with_a_dot_in_its_name_is_still_a_column():
    found = setup_of("question,answer,answer.ok\nQ,A,yes\n", labels="{ok: answer.ok}")
    assert read(found) == [("row 2", "A", "yes")]


@pytest.mark.parametrize(
    ("path", "extra"),
    [
        ("inputs.question", {"inputs.question": "other"}),
        ("a.b.c", {"a": {"b.c": 1, "b": {"c": 2}}}),
        ("a.b", {"a": {"b": 1, "B": 2}}),
        ("a.b", {"a": '{"b": 1, "b": 2}'}),
        ("turns.role=bot.text", {}),
    ],
)
def test_a_path_with_two_readings_is_refused(path, extra):
    assert fault(showing, path, TRACE | extra) == ("ambiguous_path", "cases.jsonl, line 1")


def test_a_path_that_no_row_has_is_refused_with_the_nearest():
    assert fault(showing, "inputs.questoin") == ("missing_column", "cases.jsonl, line 1")
    assert "`inputs.question`" in refusal(showing, "inputs.questoin")


def test_a_renamed_column_never_falls_back_to_the_one_that_it_replaces():
    assert fault(showing, "absent", TRACE | {"answer": "A"})[0] == "missing_column"
    second = TRACE | {"inputs": None, "answer": "A"}
    assert fault(showing, "inputs.question", TRACE, second) == ("missing_value", "cases.jsonl, line 2")


@pytest.mark.parametrize("cell", ['{"ok": "ye', "{'ok': 'yes'}", "[" * 100_000], ids=["cut short", "Python", "deep"])
def test_a_path_into_broken_json_is_refused_and_not_taken_for_no_label(cell):
    second = TRACE | {"trace": "t2", "review": cell}
    assert fault(showing, "inputs.question", TRACE, second) == ("invalid_json", "cases.jsonl, line 2")


def test_a_row_without_the_label_path_is_unlabelled():
    found = showing("inputs.question", TRACE, TRACE | {"trace": "t2", "scores": []}, label=HUMAN)
    assert found.dataset.checked["ok"].left_out == {"unlabelled": 1}


@pytest.mark.parametrize(
    ("shown", "label"),
    [
        ("review.ok", "review.ok"),
        ("review", "review.ok"),
        ("review.ok", "review"),
        ("scores", HUMAN),
        ("scores.1.value", HUMAN),
        ("scores.-1", "scores.1.value"),
        ("review", "answer.ok"),
        ("text", "text.inner.deep"),
    ],
)
def test_the_judge_never_sees_a_label(shown, label):
    assert fault(showing, shown, label=label)[0] == "label_exposed"


def test_verdicts_may_be_beside_the_labels_but_not_be_them():
    keys = {"model": None, "prompt": None, "reply": "{ok: {levels: [no, yes]}}", "labels": f"{{ok: {HUMAN}}}"}
    found = setup_of(jsonl(TRACE), "jsonl", verdicts=f"{{ok: {JUDGE}}}", **keys)
    assert found.dataset.checked["ok"].cases[0].case.row[JUDGE] == "no"
    assert fault(setup_of, jsonl(TRACE), "jsonl", verdicts="{ok: scores.1.value}", **keys)[0] == "label_exposed"


@pytest.mark.parametrize(
    "keys", [{"cases": "[a, b]"}, {"cases": "{rows: data}"}, {"columns": "{a: x, A: y}"}, {"labels": "{ok: {id: x}}"}]
)
def test_a_bad_setting_is_refused_at_its_line(keys):
    assert fault(setup, **keys)[1] == f"gate.yml, line {6 if 'cases' in keys else 9}"


def test_the_rows_can_hold_what_a_base_judge_was_shown():
    found = project({"cases.jsonl": jsonl(TRACE)}, cases="cases.jsonl", **NAMED)
    also = {"review.topic": "review.topic", "first": "turns.0.text", "answer": "trace", "gone": "no.such"}
    row = load_setup(found, "j", also=also).dataset.checked["ok"].cases[0].case.row
    assert [row.get(name) for name in also] == ["maps", "Hi", "Lima", None]


FLAT = {"id": "t1", "question": "Capital of Peru?", "answer": "Lima"}
WRAPPED = NAMED | {"cases": "{file: export.json, rows: data}"}


def seen(outputs):
    return [(case.id, case.row["question"], case.row["answer"]) for case in outputs.cases]


@pytest.mark.parametrize(
    ("path", "content"), [("new.json", {"data": [TRACE]}), ("new.json", [TRACE]), ("new.jsonl", FLAT)]
)
def test_outputs_are_shaped_like_the_cases_or_use_the_new_names(path, content):
    release = f"release: [{{judge: j, criterion: ok, outputs: {path}, pass_levels: yes, min_pass_rate: 0.5}}]"
    found = project({"gate.yml": config(**WRAPPED) + release, path: json.dumps(content)})
    outputs = read_outputs(found.tree, path, found.judge("j"), "human", layout=found.layout("j"))
    assert seen(outputs) == seen(read_entry(found, found.config.release[0]).outputs) == [tuple(FLAT.values())]


def test_a_mapping_is_read_as_a_row_is():
    found = project(**NAMED)

    def given(case):
        return outputs_from_mapping(case, found.judge("j"), "human", found.layout("j"))

    assert seen(given(TRACE | {"unused": object()})) == seen(given(FLAT)) == [tuple(FLAT.values())]
    assert seen(given(FLAT | {"answer": date(2024, 3, 1)}))[0][2] == "2024-03-01"
    assert fault(given, {"inputs": {}, "answer": "A"})[0] == "missing_column"
