"""`label --case` and `--disputed`."""

import shutil

import pytest

from tests.labelling.conftest import TWO_CRITERIA
from tests.labelling.sessions import (
    PAIR_PROMPT,
    PAIR_SETTINGS,
    answer_sheet,
    checked,
    exported,
    jsonl,
    label,
    pairs,
    pooled,
    refused,
    stored,
)

VOTES = {"agreed": ("yes", "yes"), "split": ("yes", "no"), "other": ("no", "yes")}


@pytest.fixture
def cases(make_project):
    rows = [{"id": name, "question": "q", "answer": name, "ann": ann, "bob": bob} for name, (ann, bob) in VOTES.items()]
    return make_project("cases.jsonl", jsonl(rows), "labels: {grounded: [ann, bob]}")


def disputed():
    return sorted(answer for answer, each in pooled().items() if each.tally.split)


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_a_dispute_is_shown_with_its_votes_until_a_ruling_settles_it(cases, name):
    before = cases.read_bytes()
    rows = answer_sheet(lambda row: "yes" * (row["answer"] == "split"), "--disputed", annotator="lead", name=name)
    assert {row["answer"]: row["votes"] for row in rows} == {"split": "ann: yes\nbob: no", "other": "ann: no\nbob: yes"}
    assert (checked()["split"], disputed()) == ("yes", ["other"])
    assert len(answer_sheet("no", "--disputed", annotator="lead")) == 1
    assert (disputed(), exported("--disputed"), cases.read_bytes()) == ([], [], before)
    assert [vote["kind"] for vote in stored("votes")["lead"]] == ["ruling"] * 2


@pytest.mark.usefixtures("cases")
def test_a_ruling_beats_any_number_of_votes_even_later_ones():
    answer_sheet("no", "--case", "agreed", annotator="lead")
    answer_sheet("yes", annotator="cat")
    found = pooled()["agreed"]
    assert (checked()["agreed"], found.tally.ruled_by, len(found.tally.votes)) == ("no", "lead", 3)


@pytest.mark.usefixtures("cases")
def test_only_a_sheet_that_showed_a_later_ruling_can_overrule_it():
    answer_sheet("no", "--case", "agreed", annotator="lead")
    shutil.copy("sheet.csv", "old.csv")
    answer_sheet("yes", "--case", "agreed", annotator="boss")
    label("--import", "old.csv")
    assert checked()["agreed"] == "yes"
    (row,) = answer_sheet("no", "--case", "agreed", annotator="lead")
    assert (row["votes"], checked()["agreed"]) == ("ann: yes\nbob: yes\nruling by boss: yes", "no")
    label("--import", "sheet.csv")
    assert len(stored("votes")["lead"]) == 2


@pytest.mark.usefixtures("cases")
def test_named_cases_come_first_and_once():
    rows = exported("--case", "split", "--case", " agreed", "--case", "split", "--disputed")
    assert [row["answer"] for row in rows] == ["split", "agreed", "other"]
    assert refused("--case", "absent").code == "unknown_id"


def test_a_case_with_no_id_goes_by_its_place(make_project):
    make_project("cases.csv", "question,answer,grounded\nq,one,yes\nq,two,yes\n")
    answer_sheet("no", "--case", "row 3")
    assert checked() == {"one": "yes", "two": "no"}


def test_only_the_disputed_criterions_votes_are_shown(make_project):
    case = {"question": "q", "answer": "a", "grounded": ["yes", "yes"], "tone": [1, 2]}
    make_project("cases.jsonl", jsonl([case]), rubric=TWO_CRITERIA)
    (row,) = answer_sheet("2", "--disputed", criterion="tone")
    assert (row["votes"], checked("tone")) == ("tone: 1\ntone: 2", {"a": "2"})


def test_votes_on_a_pair_are_shown_for_the_order_in_the_sheet(make_project):
    def choosing(word):
        return lambda row: "a" if word in row["A"] else "b"

    make_project("cases.jsonl", pairs(12), *PAIR_SETTINGS, prompt=PAIR_PROMPT)
    answer_sheet(choosing("good"), criterion="better")
    answer_sheet(choosing("poor"), criterion="better", annotator="bob")
    rows = answer_sheet(choosing("poor"), "--disputed", criterion="better", annotator="lead")
    assert {(row["votes"], row["better"]) for row in rows} == {("ann: a\nbob: b", "b"), ("ann: b\nbob: a", "a")}
    assert list(checked("better", "question").values()) == ["b"] * 12
