"""Scales, pairs, annotators and progress."""

import re
from pathlib import Path

import pytest

from gate.cases.setup import load_setup
from gate.errors import InputError
from gate.labelling import form
from tests.labelling.sessions import PAIR_PROMPT, PAIR_SETTINGS, checked, give, numbered, open_session, pairs, project


def test_pairs_come_in_both_orders_and_are_mapped_back(make_project):
    make_project("cases.jsonl", pairs(30), *PAIR_SETTINGS, prompt=PAIR_PROMPT)
    session, good_first = open_session(), 0
    while case := session.view().case:
        good_first += (first := case.pair[0].startswith("good"))
        session.label(case.key, "better", "a" if first else "b", "")
    assert 7 < good_first < 23
    assert checked("better", "question") == {f"q{number}": "a" for number in range(30)}
    assert session.view().progress["better"].balance == [("one column", 30), ("the other", 0), ("neither", 0)]


def test_progress_counts_as_check_does(make_project):
    make_project("cases.csv", "question,answer,grounded\nq,one,\nq,one,yes\nq,ONE,yes\nq,two,\nq,two,\nq,three,no\n")
    session = open_session()
    assert session.view().left == 1
    give(session, "two", "no")
    view = session.view()
    assert (view.case, view.progress["grounded"].counted) == (None, len(checked()))
    assert view.progress["grounded"].balance == [("no", 2), ("yes", 1)]


def test_a_label_is_spelled_as_its_column_spells_it(make_project):
    cases = "question,answer,grounded\nq,one,Supported\nq,two,\nq,three,\nq,four,n/a\n"
    file = make_project("cases.csv", cases, "label_values: {Supported: yes, n/a: null}")
    session = open_session()
    assert session.view().left == 2
    give(session, "two", "yes")
    give(session, "three", "no")
    assert file.read_text() == cases.replace("two,", "two,Supported").replace("three,", "three,no")


def test_a_respelled_level_is_written_so_that_check_reads_what_was_chosen(make_project):
    make_project("cases.jsonl", numbered(1), "label_values: {yes: no, no: yes}")
    give(open_session(), "a0", "yes")
    assert checked() == {"a0": "yes"}


def test_a_respelling_for_one_criterion_does_not_spell_anothers_label(make_project):
    reply = "reply: {ok: {field: ok, levels: [no, yes]}, stars: {field: stars, range: [1, 5], pass_at: 4}}"
    file = make_project("cases.csv", "answer\none\n", reply, "label_values: {1: yes, 0: no}", prompt="{{ answer }}")
    session = open_session()
    session.label(session.view().case.key, "stars", "1", "")
    assert (file.read_text(), checked("stars")) == ("answer,ok,stars\none,,1\n", {"one": "fail"})


def test_the_printed_lines_make_check_count_every_annotator(make_project):
    make_project("cases.jsonl", numbered(3, grounded=None, grounded_gpt="no"))
    for name, value in (("Ann", "yes"), ("bo", "yes"), ("Cy D", "no")):
        give(session := open_session(name), "a1", value)
    config = Path("kappa-gate.yml")
    config.write_text(config.read_text() + session.assignment.config_advice().split("\n\n")[1] + "\n")
    annotators = load_setup(project(), "main").labels["grounded"].annotators
    assert annotators == ("grounded_by_ann", "grounded_by_bo", "grounded_by_cy d")
    assert checked() == {"a1": "yes"}
    assert open_session("ANN").assignment.config_advice() is None


def test_earlier_labels_stay_counted_beside_a_new_annotators(make_project):
    make_project("cases.jsonl", numbered(2, grounded="no"))
    session = open_session("ann")
    assert (session.view().left, session.view().progress["grounded"].counted) == (2, 0)
    assert session.assignment.config_advice().endswith("    labels:\n      grounded: [grounded, grounded_by_ann]")


def test_columns_that_the_config_names_are_used_and_made(make_project):
    file = make_project("cases.csv", "question,answer\nq,one\n", "labels: {grounded: [ann, grounded_bo]}")
    give(session := open_session("bo"), "one", "yes")
    assert file.read_text() == "question,answer,ann,grounded_bo\nq,one,,yes\n"
    assert (session.assignment.config_advice(), checked()) == (None, {"one": "yes"})


@pytest.mark.parametrize(
    ("setting", "annotator", "cause"),
    [
        ("labels: {grounded: [ann, bo]}", None, "Several people"),
        ("labels: {grounded: grounded_by_ann}", None, "those of `ann`"),
        ("labels: {grounded: answer}", None, "would see"),
        ("slices: [grounded]", None, "part of each case"),
        ("", "=cmd", "letters, digits"),
        ("", "", "letters, digits"),
    ],
)
def test_labels_never_go_into_a_doubtful_column(make_project, setting, annotator, cause):
    make_project("cases.jsonl", numbered(1), setting)
    with pytest.raises(InputError, match=re.escape(cause)):
        open_session(annotator)


@pytest.mark.parametrize(
    ("scale", "keys"),
    [
        ("levels: [bad, fair, good]", {"1": "bad", "2": "fair", "3": "good"}),
        ("levels: [0, 1]", {"0": "0", "1": "1"}),
        ("levels: [-1, 0, 1]", {"a": "-1", "0": "0", "1": "1"}),
        ("range: [1, 10], pass_at: 7", {str(number % 10): str(number) for number in range(1, 11)}),
        ("range: [0, 1], pass_at: 0.5", {"1": "fail", "2": "pass"}),
        (f"levels: {[f'l{n}' for n in range(21)]}", {key: f"l{n}" for n, key in enumerate("1234567890abcdefghijk")}),
    ],
)
def test_each_level_has_its_own_key(make_project, scale, keys):
    make_project("cases.jsonl", numbered(1), f"reply: {{score: {{field: score, {scale}}}}}", prompt="{{ answer }}")
    judge = project().judge("main")
    assert {level.key: level.value for level in form.question(judge, judge.criteria["score"]).levels} == keys


def test_a_pairs_rubric_speaks_of_the_sides_on_the_page(make_project):
    rubric = """\
criteria:
  better:
    question: Which is better?
    levels: {a: reply_1 helps more., b: <reply_2> helps more.}
"""
    make_project("cases.jsonl", None, "compare: [reply_1, reply_2]", rubric=rubric)
    judge = project().judge("main")
    levels = form.question(judge, judge.criteria["better"]).levels
    assert [level.means for level in levels] == ["A helps more.", "", "B helps more."]
