"""Files with a row for each vote, as annotation tools export them."""

import json

import pytest

from tests.support.configs import fault, setup

VOTES = "{annotator: who, time: when}"
HEADER = "id,question,answer,ok,who,when\n"
RECORDED = {"prompt": None, "model": None, "verdicts": "{ok: said}", "reply": "{ok: {levels: [no, yes]}}"}


def labels(content, name="cases.csv", files=None, **keys):
    return setup({name: content, **(files or {})}, cases=name, **keys).dataset.checked["ok"]


def levels(*arguments, **keys):
    return [each.levels for each in labels(*arguments, **keys).cases]


def line(**record):
    return json.dumps({"question": "Q", "answer": "A", **record}) + "\n"


def test_rows_with_one_id_and_one_text_are_one_case():
    found = labels(HEADER + "1,Q,A,yes,ann,\n1,Q,A,no,bo,\n1,Q,A,yes,cy,\n2,Q,B,no,ann,\n2,Q,B,,bo,\n")
    assert ([each.levels for each in found.cases], found.left_out) == ([[1], [0]], {})


def test_one_id_for_two_texts_is_refused():
    assert fault(labels, HEADER + "1,Q,A,yes,ann,\n1,Q,B,no,bo,\n") == ("repeated_id", "cases.csv, row 3")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [('["yes", "yes"]', [[1]]), ("['yes', 'no', 'no']", [[0]]), ("[true, null, false]", [[0, 1]]), ("[]", [])],
)
def test_a_list_in_a_cell_is_several_votes(cell, expected):
    assert levels('question,answer,ok\nQ,A,"' + cell.replace('"', '""') + '"\n') == expected


def test_an_unknown_label_in_a_list_is_refused():
    assert fault(labels, line(ok=["yes", "maybe"]), "cases.jsonl") == ("unknown_label", "cases.jsonl, line 1")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2026-03-01", "2026-03-02 08:00"),
        ("2026-03-01T12:00:00+02:00", "2026-03-01T11:00:00Z"),
        ("999999999", "1772366400000"),
    ],
)
def test_a_persons_latest_row_counts(earlier, later):
    found = labels(HEADER + f"1,Q,A,yes,Ann,{later}\n1,Q,A,no,ann ,{earlier}\n1,Q,A,yes,bo,{earlier}\n", votes=VOTES)
    assert [(name, vote.level) for name, vote in sorted(found.cases[0].tally.votes)] == [("Ann", 1), ("bo", 1)]


def test_without_times_the_later_row_counts():
    assert levels(HEADER + "1,Q,A,yes,ann,\n1,Q,A,no,ann,\n", votes="{annotator: who}") == [[0]]


def test_a_file_of_labels_may_have_a_row_for_each_vote():
    files = {"votes.csv": "id,ok,who,when\n1,no,ann,2\n1,yes,ann,3\n1,no,bo,1\n"}
    cases = "id,question,answer\n1,Q,A\n1,Q,A\n"
    assert levels(cases, files=files, labels="{ok: {file: votes.csv}}", votes=VOTES) == [[0, 1]]
    assert levels(cases, files=files, labels="{ok: {file: votes.csv}}") == [[0]]


def test_a_star_reads_each_item_of_a_list_with_who_gave_it():
    responses = [{"user": "ann", "value": "no"}, {"user": "bo"}, {"user": "ann", "value": "yes"}]
    keys = {"labels": "{ok: responses.*.value}", "votes": "{annotator: responses.*.user}"}
    assert levels(line(responses=responses), "cases.jsonl", **keys) == [[1]]


@pytest.mark.parametrize("picks", [["*"], ["0", "1"]])
def test_an_assessment_that_mlflow_has_marked_as_overridden_does_not_count(picks):
    assessments = [
        {"assessment_name": "ok", "valid": valid, "feedback": {"value": value}}
        for valid, value in ((False, "no"), (True, "yes"), (True, "yes"))
    ]
    paths = ", ".join(f"assessments.assessment_name=ok.{pick}.feedback.value" for pick in picks)
    (case,) = labels(line(assessments=assessments), "cases.jsonl", labels=f"{{ok: [{paths}]}}").cases
    assert [vote.level for _, vote in case.tally.votes] == [1, 1]


@pytest.mark.parametrize(
    ("row", "keys", "code"),
    [
        ("1,Q,A,yes,,2026-03-01\n", {}, "missing_value"),
        ("1,Q,A,yes,ann,01/02/2026\n", {}, "bad_time"),
        ("1,Q,A,yes,ann,2026-03-01\n", {"votes": "{annotator: rater}"}, "missing_column"),
    ],
)
def test_a_vote_that_cannot_be_placed_is_refused(row, keys, code):
    assert fault(labels, HEADER + row, **{"votes": VOTES, **keys})[0] == code


def test_recorded_verdicts_with_a_row_for_each_vote_need_the_column_that_names_a_case():
    content = "trace,ok,said\n" + "".join(f"t{n},yes,{('no', 'yes')[n % 2]}\n" for n in range(40) for _ in range(3))
    assert fault(labels, content, **RECORDED)[0] == fault(labels, content, group="trace", **RECORDED)[0] == "missing_id"
    assert len(levels(content, columns="{id: trace}", **RECORDED)) == 40


def test_recorded_verdicts_on_several_answers_to_each_question_need_no_id():
    content = "question,ok,said\n" + "".join(f"q{n // 3},yes,{('no', 'yes')[n % 2]}\n" for n in range(120))
    assert len(levels(content, **RECORDED)) == 120


def test_one_annotators_file_may_not_repeat_an_id():
    files = {"ann.csv": "id,ok\n1,no\n1,no\n"}
    keys = {"files": files, "labels": "{ok: [bo, {file: ann.csv}]}"}
    assert fault(labels, "id,question,answer,bo\n1,Q,A,yes\n", **keys) == ("repeated_id", "ann.csv, row 3")


def test_a_score_beside_recorded_verdicts_is_not_taken_for_an_id():
    content = "score,ok,said\n" + "".join(f"{n % 40},yes,{('no', 'yes')[n % 40 >= 20]}\n" for n in range(120))
    assert len(levels(content, **RECORDED)) == 120
