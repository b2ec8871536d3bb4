import json

import pytest

from gate.config.scale import Mark
from tests.support.configs import fault, project, read, setup

CASES = "id,question,answer\n1,Q,one\n2,Q,two\n3,Q,three\n"


def joined(labels, cases=CASES):
    return setup({"cases.csv": cases, "ann.csv": labels}, labels="{ok: {file: ann.csv}}")


def test_labels_are_joined_by_id_and_a_case_that_is_missing_is_unlabelled():
    found = joined("ID,ok\n 3 ,no\n1,yes\n")
    assert read(found) == [("1", "one", "yes"), ("3", "three", "no")]
    assert found.dataset.checked["ok"].left_out == {"unlabelled": 1}


@pytest.mark.parametrize("labels", ["id,ok\n", "id,ok\n1,\n"])
def test_a_file_with_no_label_yet_loads(labels):
    assert joined(labels).dataset.checked["ok"].left_out == {"unlabelled": 3}


def test_annotators_in_files_and_columns_vote_together():
    files = {
        "cases.csv": "trace,question,answer,cy\n1,Q,one,no\n",
        "labels/ann.csv": "id,ok\n1,yes\n",
        "bo.json": json.dumps({"data": [{"case": {"id": 1}, "result": {"ok": True}}]}),
    }
    keys = {
        "columns": "{id: trace}",
        "labels": "{ok: [{file: labels/ann.csv}, {file: bo.json, rows: data, id: case.id, column: result.ok}, cy]}",
    }
    (case,) = setup(files, **keys).dataset.checked["ok"].cases
    assert case.label == Mark(1)
    assert dict(case.tally.votes) == {"labels/ann.csv:ok": Mark(1), "bo.json:result.ok": Mark(1), "cy": Mark(0)}
    assert project(files, **keys).data_files("j") == ["cases.csv", "labels/ann.csv", "bo.json"]


def test_a_file_named_twice_votes_once():
    files = {"cases.csv": CASES, "ann.csv": "id,ok\n1,yes\n"}
    assert setup(files, labels="{ok: [{file: ann.csv}, {file: ./ann.csv}]}").dataset.checked["ok"].annotators == (
        "ann.csv:ok",
    )


@pytest.mark.parametrize(
    ("labels", "code", "place"),
    [
        ("id,ok\n1,yes\n9,no\n", "unknown_id", "ann.csv, row 3"),
        ("id,ok\n1,yes\n,no\n", "missing_id", "ann.csv, row 3"),
        ("id,ok\n3,maybe\n", "unknown_label", "ann.csv, row 2"),
        ("case,ok\n1,yes\n", "missing_column", "ann.csv, row 1"),
        ("id,good\n1,yes\n", "missing_column", "ann.csv, row 1"),
    ],
)
def test_a_fault_is_named_at_its_place_in_the_label_file(labels, code, place):
    assert fault(joined, labels) == (code, place)


def test_cases_without_ids_cannot_be_joined():
    assert fault(joined, "id,ok\nrow 2,yes\n", "question,answer\nQ,A\n") == ("missing_id", "cases.csv")


def test_naming_the_cases_as_a_label_file_does_not_let_the_judge_see_a_label():
    assert fault(setup, labels="{ok: {file: ./cases.csv, column: answer}}")[0] == "label_exposed"
