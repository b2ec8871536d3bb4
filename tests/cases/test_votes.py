"""Which case and which judge a vote in the labels folder counts for."""

import json
from functools import partial

import pytest

from gate.files import limits
from tests.support import votes
from tests.support.configs import error_of, fault, setup

CASES = "id,question,answer,rival\n1,Q,A,R\n"
vote = partial(votes.vote, criterion="ok")
YES = vote("yes", question="Q", answer="A")


def labels(ann=YES, cases=CASES, files=None, criterion="ok", **keys):
    found = setup({"cases.csv": cases, "cases.labels/votes/ann.jsonl": ann, **(files or {})}, **keys)
    return found.dataset.checked[criterion]


def levels(*arguments, **keys):
    return [each.levels for each in labels(*arguments, **keys).cases]


@pytest.mark.parametrize("prompt", ["{{ answer }}", "{{ rival }} {{ question }} {{ answer }}"])
def test_a_vote_outlives_a_change_of_placeholders(prompt):
    assert levels(files={"prompt.md": prompt}) == [[1]]


def test_a_vote_on_one_answer_does_not_count_for_another_in_the_row():
    assert levels(cases="question,answer,rival,ok\nQ,A,R,\n", columns="{answer: rival}") == []


def test_a_vote_on_text_that_has_changed_is_counted_as_left_out():
    assert labels(cases="question,answer\nQ,B\n").left_out == {"unlabelled": 1, "without_case": 1}


def test_columns_and_labels_carry_votes_through_a_rename():
    assert levels(cases="query,answer\nQ,A\n", columns="{question: query}") == [[1]]
    assert levels(criterion="fine", reply="{fine: {field: ok, levels: [no, yes]}}", labels="{fine: ok}") == [[1]]


def test_a_renamed_level_is_refused_until_it_is_mapped():
    reply = "{ok: {field: ok, levels: [bad, good]}}"
    assert fault(labels, reply=reply)[0] == "unknown_label"
    assert levels(reply=reply, label_values="{yes: good}") == [[1]]


def test_label_values_do_not_turn_a_vote_round():
    assert levels(label_values="{yes: no, no: yes}") == [[1]]


@pytest.mark.parametrize(("compare", "level"), [("[answer, rival]", 0), ("[rival, answer]", 2)])
def test_a_vote_on_a_pair_stays_with_its_winner(compare, level):
    won = vote("a", compare=["answer", "rival"], answer="A", rival="R")
    files = {"prompt.md": "{{ answer }} {{ rival }}"}
    assert levels(won, files=files, compare=compare, reply="{ok: {field: ok}}") == [[level]]


def test_a_vote_counts_once_however_many_rows_have_its_text():
    (case,) = labels(cases="id,question,answer,ok\n1,Q,A,no\n2,Q,A,\n3,Q,A,\n").cases
    assert case.levels == [0, 1]


@pytest.mark.parametrize(("column", "expected"), [("ok_by_ann", [1]), ("ok_by_bo", [0, 1]), ("ok", [0, 1])])
def test_a_vote_replaces_only_that_persons_label_in_a_column(column, expected):
    assert levels(cases=f"question,answer,{column}\nQ,A,no\n", labels=f"{{ok: {column}}}") == [expected]


def test_the_time_decides_which_vote_is_later_and_not_the_order_of_the_lines():
    assert levels(vote("no", minute=5, question="Q", answer="A") + YES) == [[0]]


@pytest.mark.parametrize(
    "line",
    [
        "<<<<<<< HEAD\n",
        YES.replace('"format": 1', '"format": 2'),
        YES.replace('"value"', "value"),
        YES.replace("}\n", ",}\n"),
    ],
)
def test_a_line_that_is_no_vote_is_refused_with_its_place(line):
    assert fault(labels, YES + line) == ("bad_record", "cases.labels/votes/ann.jsonl, line 2")


def test_votes_that_a_rename_has_left_behind_are_pointed_out():
    error = error_of(labels, criterion="fine", reply="{fine: {field: ok, levels: [no, yes]}}")
    assert (error.code, "`labels: {fine: ok}`" in str(error)) == ("stray_votes", True)
    error = error_of(setup, {"cases.csv": "question,answer,ok\nQ,A,\n", "old.labels/votes/ann.jsonl": YES})
    assert (error.code, "`old.labels`" in str(error)) == ("stray_votes", True)


def test_a_vote_is_not_spread_over_cases_that_a_new_column_tells_apart():
    found = labels(vote("yes", answer="A"), "question,answer\nQ,A\nOther,A\n")
    assert (found.cases, found.left_out["without_case"]) == ([], 1)


def test_an_id_that_two_samples_share_names_neither():
    def line(answer):
        case = {"id": "7", "question": "Q", "answer": answer}
        return json.dumps({"format": 1, "draw": "d", "verdict": None, "share": 1, "case": case})

    files = {f"cases.labels/samples/{name}.jsonl": line(name) for name in ("B", "C")} | {"bo.csv": "id,ok\n7,no\n"}
    assert fault(labels, files=files, labels="{ok: {file: bo.csv}}")[0] == "unknown_id"


def test_the_limit_on_votes_counts_every_annotators_file(monkeypatch):
    monkeypatch.setattr(limits, "VOTES", 2)
    files = {"cases.labels/votes/bo.jsonl": YES}
    assert levels(files=files) == [[1]]
    assert fault(labels, YES * 2, files=files)[0] == "over_limit"
