"""Annotators who keep their labels in files of their own."""

from pathlib import Path

import pytest

from tests.labelling.sessions import annotators, checked, follow_advice, give, numbered, open_session, refusal

CASES = "id,question,answer\n007,q,one\n2,q,two\n"


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "xlsx"])
def test_two_annotators_share_no_file(make_project, suffix):
    file = make_project("cases.csv", CASES)
    give(ann := open_session("ann", f"labels/ann.{suffix}"), "one", "yes")
    follow_advice(ann)
    anns = Path(f"labels/ann.{suffix}").read_bytes()

    give(open_session("bo"), "two", "no")
    assert (file.read_text(), Path(f"labels/ann.{suffix}").read_bytes()) == (CASES, anns)
    follow_advice(open_session("ann"))
    assert (checked(), len(annotators())) == ({"one": "yes", "two": "no"}, 2)
    assert open_session("bo").view().progress.advice == ""


def test_a_file_that_the_config_names_is_made_corrected_and_restored(make_project):
    make_project("cases.csv", CASES, "labels: {grounded: [{file: labels/ann.csv, column: grounded, id: case}]}")
    file, session = Path("labels/ann.csv"), open_session("Ann")
    key = give(session, "one", "yes")
    give(session, "two", "yes")
    session.label(key, "grounded", "no", "yes")
    assert checked() == {"one": "no", "two": "yes"}
    file.unlink()
    open_session("ann").resolve_lost("restore")
    assert checked() == {"one": "no", "two": "yes"}


def test_a_file_is_the_annotators_by_its_name_whatever_its_column(make_project):
    make_project("cases.csv", CASES, "labels: {grounded: [{file: ann.csv, column: ok}, {file: bo.csv, column: ok}]}")
    give(open_session("ann"), "one", "yes")
    give(open_session("bo"), "two", "no")
    assert (checked(), Path("bo.csv").read_text("utf-8-sig")) == ({"one": "yes", "two": "no"}, "id,ok\n2,no\n")


@pytest.mark.parametrize(
    ("name", "content", "setting", "labels_file", "code"),
    [
        ("cases.jsonl", numbered(1), "", "ann.csv", "case_without_id"),
        ("cases.csv", CASES, "", "cases.csv", "label_column_in_use"),
        ("cases.csv", CASES, "labels: {grounded: grounded_by_ann}", "ann.csv", "ambiguous_annotator"),
    ],
)
def test_a_file_that_would_not_be_counted_rightly_is_refused(make_project, name, content, setting, labels_file, code):
    make_project(name, content, setting)
    assert refusal(open_session, "ann", labels_file).code == code


@pytest.mark.parametrize("content", ["name,phone\nAl,1\n", "id,grounded_by_ann\n9,yes\n", "id\n2\n2\n"])
def test_a_file_that_is_not_labels_for_these_cases_is_refused(make_project, content):
    make_project("cases.csv", CASES)
    Path("ann.csv").write_text(content)
    assert "ann.csv" in str(refusal(open_session, "ann", "ann.csv"))


def test_a_copy_of_a_file_is_not_advised_as_another_annotator(make_project):
    make_project("cases.csv", CASES)
    give(session := open_session("ann", "ann.csv"), "one", "yes")
    Path("ann copy.csv").write_bytes(Path("ann.csv").read_bytes())
    follow_advice(session)
    assert len(annotators()) == 1
