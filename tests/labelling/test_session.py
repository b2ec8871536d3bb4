"""What a session asks and counts, rulings, and the questions that it puts."""

import json
from functools import partial
from pathlib import Path

import pytest

from gate.labelling.assignment import cases_to_rule_on
from gate.labelling.questions import annotator_instructions, question_of
from tests.labelling.sessions import (
    PAIR_PROMPT,
    PAIR_SETTINGS,
    checked,
    give,
    jsonl,
    numbered,
    open_session,
    pairs,
    project,
    refusal,
)


def open_rulings(annotator="ann", ids=("1",)):
    return open_session(annotator, partial(cases_to_rule_on, ids=ids, disputed=not ids))


def test_pairs_come_in_both_orders_and_are_mapped_back(make_project):
    make_project("cases.jsonl", pairs(30), *PAIR_SETTINGS, prompt=PAIR_PROMPT)
    session, good_first = open_session(), 0
    while case := session.view().case:
        good_first += (first := case.pair[0]["text"].startswith("good"))
        session.label(case.key, "better", "a" if first else "b")
    assert 7 < good_first < 23
    assert checked("better", "question") == {f"q{number}": "a" for number in range(30)}
    assert session.view().balance["better"] == [("one column", 30), ("the other", 0), ("neither", 0)]


def test_a_ruling_on_a_pair_shows_the_votes_in_the_order_of_the_page(make_project):
    make_project("cases.jsonl", pairs(10), *PAIR_SETTINGS, prompt=PAIR_PROMPT)
    for annotator, preferred in (("bo", "good"), ("cy", "poor")):
        session = open_session(annotator)
        while case := session.view().case:
            session.label(case.key, "better", "a" if preferred in case.pair[0]["text"] else "b")
    session, shown = open_rulings(ids=()), set()
    while case := session.view().case:
        good, poor = "ab" if "good" in case.pair[0]["text"] else "ba"
        assert dict(case.votes["better"]) == {"bo": good, "cy": poor}
        session.label(case.key, "better", poor)
        shown.add(good)
    assert (shown, list(checked("better", "question").values())) == ({"a", "b"}, ["b"] * 10)


@pytest.mark.parametrize("earlier", [[("ann", "yes")], [("bo", "yes")], [("ann", "no"), ("bo", "yes")]])
def test_undoing_a_ruling_brings_back_the_one_that_stood(make_project, earlier):
    make_project("cases.csv", "id,question,answer,grounded\n1,q,one,no\n")
    for annotator, value in earlier:
        give(open_rulings(annotator), "one", value)
    key = give(session := open_rulings(), "one", "no")
    assert checked() == {"one": "no"}
    session.label(key, "grounded", "")
    assert checked() == {"one": "yes"}


def test_a_ruling_from_before_a_restart_is_not_said_to_be_undone(make_project):
    make_project("cases.csv", "id,question,answer,grounded\n1,q,one,no\n")
    key = give(open_rulings(), "one", "yes")
    assert (refusal(open_rulings().label, key, "grounded", "").code, checked()) == ("cannot_undo", {"one": "yes"})


def test_copies_are_asked_once_and_a_restart_keeps_the_count_and_the_way_back(make_project):
    make_project("cases.csv", "question,answer\nq,one\nq,one\nq,two\nq,three\n")
    first, second = (give(open_session(), answer, "no") for answer in ("two", "one"))
    session = open_session()
    view = session.view()
    assert (view.done, view.total, view.balance) == (2, 3, {"grounded": [("no", 2), ("yes", 0)]})
    assert (view.previous, session.view(second).previous, session.view(first).previous) == (second, first, None)


def test_a_respelled_level_is_written_so_that_check_reads_what_was_chosen(make_project):
    make_project("cases.jsonl", numbered(1), "label_values: {yes: no, no: yes}")
    give(open_session(), "a0", "yes")
    assert checked() == {"a0": "yes"}


def test_a_respelling_for_one_criterion_does_not_spell_anothers_label(make_project):
    reply = "reply: {ok: {field: ok, levels: [no, yes]}, stars: {field: stars, range: [1, 5], pass_at: 4}}"
    make_project("cases.csv", "answer\none\n", reply, "label_values: {1: yes, 0: no}", prompt="{{ answer }}")
    session = open_session()
    key = give(session, "one", "no", "ok")
    session.label(key, "stars", "1")
    assert (checked("ok"), checked("stars")) == ({"one": "no"}, {"one": "fail"})


def test_renamed_and_nested_columns_of_an_export_are_labelled(make_project):
    export = {"data": [{"in": {"q": "why"}, "out": ["one"], "human": None}]}
    make_project("export.json", json.dumps(export), "columns: {question: in.q, answer: out.0, grounded: human}")
    config = Path("kappa-gate.yml")
    config.write_text(config.read_text().replace("export.json", "{file: export.json, rows: data}"))
    give(open_session(), "one", "yes")
    assert checked() == {"one": "yes"}


def judge_without_a_prompt(*settings):
    Path("judge.py").write_text("def grade(answer):\n    return True\n")
    Path("cases.jsonl").write_text(jsonl([{"answer": "one", "run": {"said": "yes"}}]))
    lines = ", ".join(["cases: cases.jsonl", "generator: human", "reply: {grounded: {levels: [no, yes]}}", *settings])
    Path("kappa-gate.yml").write_text(f"version: 1\njudges:\n  main: {{{lines}}}\n")


@pytest.mark.usefixtures("make_project")
@pytest.mark.parametrize(
    "settings",
    [
        ["verdicts: {grounded: run.said}", "show: [answer]"],
        ["python: judge.py:grade", "show: [answer]", "model: m"],
        ["command: [python3, judge.py]", "watch: [judge.py]", "show: [answer]", "model: m"],
    ],
)
def test_a_judge_without_a_prompt_can_be_labelled_for(settings):
    judge_without_a_prompt(*settings)
    session = open_session()
    instructions = annotator_instructions(project(), session.assignment.judge)
    assert (list(dict(session.view().case.fields)), instructions) == (["answer"], "")
    give(session, "one", "no")
    assert checked() == {"one": "no"}


@pytest.mark.usefixtures("make_project")
def test_recorded_verdicts_are_never_shown():
    judge_without_a_prompt("verdicts: {grounded: run.said}", "show: [run, answer]")
    assert list(dict(open_session().view().case.fields)) == ["answer"]
    judge_without_a_prompt("verdicts: {grounded: run.said}")
    assert refusal(open_session).code == "nothing_to_show"


@pytest.mark.parametrize(
    ("scale", "keys"),
    [
        ("levels: [bad, fair, good]", {"1": "bad", "2": "fair", "3": "good"}),
        ("levels: [0, 1]", {"0": "0", "1": "1"}),
        ("levels: [-1, 0, 1]", {"a": "-1", "0": "0", "1": "1"}),
        (f"levels: {list(range(1, 11))}", {str(number % 10): str(number) for number in range(1, 11)}),
        ("range: [1, 10], pass_below: 7", {}),
        ("range: [0, 1], pass_at: 0.5", {"f": "fail", "p": "pass"}),
        (f"levels: {[f'l{n}' for n in range(21)]}", {key: f"l{n}" for n, key in enumerate("1234567890abcdefghijk")}),
    ],
)
def test_each_level_has_its_own_key(make_project, scale, keys):
    make_project("cases.jsonl", numbered(1), f"reply: {{score: {{field: score, {scale}}}}}", prompt="{{ answer }}")
    judge = project().judge("main")
    assert {level.key: level.value for level in question_of(judge, judge.criteria["score"]).levels if level.key} == keys


def test_a_pairs_rubric_speaks_of_the_sides_on_the_page(make_project):
    rubric = """\
criteria:
  better:
    question: Which is better?
    levels: {a: reply_1 helps more., b: <reply_2> helps more.}
"""
    make_project("cases.jsonl", None, "compare: [reply_1, reply_2]", rubric=rubric)
    judge = project().judge("main")
    levels = question_of(judge, judge.criteria["better"]).levels
    assert [level.means for level in levels] == ["A helps more.", "", "B helps more."]
