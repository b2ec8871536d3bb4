"""Scales, pairs, annotators and progress."""

import json
from pathlib import Path

import pytest

from gate.labelling.session import page_instructions, page_question
from tests.labelling.sessions import (
    PAIR_PROMPT,
    PAIR_SETTINGS,
    annotators,
    checked,
    follow_advice,
    give,
    jsonl,
    numbered,
    open_session,
    pairs,
    project,
    refusal,
)


def test_pairs_come_in_both_orders_and_are_mapped_back(make_project):
    make_project("cases.jsonl", pairs(30), *PAIR_SETTINGS, prompt=PAIR_PROMPT)
    session, good_first = open_session(), 0
    while case := session.view().case:
        good_first += (first := case.pair[0]["text"].startswith("good"))
        session.label(case.key, "better", "a" if first else "b", "")
    assert 7 < good_first < 23
    assert checked("better", "question") == {f"q{number}": "a" for number in range(30)}
    assert session.view().progress.balance["better"] == [("one column", 30), ("the other", 0), ("neither", 0)]


def test_progress_counts_as_check_does(make_project):
    make_project("cases.csv", "question,answer,grounded\nq,one,\nq,one,yes\nq,ONE,yes\nq,two,\nq,two,\nq,three,no\n")
    session = open_session()
    assert session.view().left == 1
    give(session, "two", "no")
    view = session.view()
    assert (view.case, view.progress.done) == (None, len(checked()))


def test_progress_leaves_out_what_check_leaves_out(make_project):
    make_project("cases.csv", "question,answer,ann,bo\nq,one,yes,\nq,two,yes,\n", "labels: {grounded: [ann, bo]}")
    give(session := open_session("bo"), "one", "no")
    assert session.view().progress.done == len(checked()) == 1

    make_project("cases.jsonl", numbered(40, grounded="yes"), "holdout: 0.5")
    assert open_session().view().progress.done == len(checked()) < 30


@pytest.mark.parametrize(("annotator", "setting"), [("ann", ""), (None, "slices: [absent]")])
def test_labels_that_check_would_not_count_are_not_progress(make_project, annotator, setting):
    make_project("cases.jsonl", numbered(1), "policy: {min_cases: 1}", setting)
    give(session := open_session(annotator), "a0", "yes")
    progress = session.view().progress
    assert (progress.done, (annotator or "`absent`") in progress.advice) == (0, True)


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
    follow_advice(session)
    assert annotators() == ("grounded_by_ann", "grounded_by_bo", "grounded_by_cy d")
    assert checked() == {"a1": "yes"}
    assert (session.view().progress.advice, session.view().progress.done) == ("", 1)


def test_the_advice_includes_an_annotator_who_started_later(make_project):
    make_project("cases.jsonl", numbered(2), "labels: {grounded: [grounded_by_ann]}")
    give(ann := open_session("ann"), "a0", "yes")
    give(open_session("bo"), "a1", "no")
    follow_advice(ann)
    assert checked() == {"a0": "yes", "a1": "no"}


def test_earlier_labels_stay_counted_beside_a_new_annotators(make_project):
    make_project("cases.jsonl", numbered(2, grounded="no"))
    session = open_session("ann")
    assert session.view().left == 2
    give(session, "a0", "no")
    follow_advice(session)
    assert annotators() == ("grounded", "grounded_by_ann")


def test_columns_that_the_config_names_are_used_and_made(make_project):
    file = make_project("cases.csv", "question,answer\nq,one\n", "labels: {grounded: [ann, grounded_bo]}")
    give(session := open_session("bo"), "one", "yes")
    assert file.read_text() == "question,answer,ann,grounded_bo\nq,one,,yes\n"
    assert (session.view().progress.advice, checked()) == ("", {"one": "yes"})


@pytest.mark.parametrize(
    ("setting", "annotator", "code"),
    [
        ("labels: {grounded: [ann, bo]}", None, "annotator_needed"),
        ("labels: {grounded: grounded_by_ann}", None, "annotator_needed"),
        ("labels: {grounded: [ann, grounded_ann]}", "ann", "ambiguous_annotator"),
        ("labels: {grounded: answer}", None, "label_exposed"),
        ("labels: {grounded: question.ok}", "ann", "label_exposed"),
        ("labels: {grounded: meta.ok}", None, "nested_label_column"),
        ("slices: [grounded]", None, "label_column_in_use"),
        ("", "=cmd", "bad_annotator"),
        ("", "", "bad_annotator"),
    ],
)
def test_labels_never_go_into_a_doubtful_column(make_project, setting, annotator, code):
    make_project("cases.jsonl", numbered(1, question={"ok": "yes"}, meta={"ok": None}), setting)
    assert refusal(open_session, annotator).code == code


def test_renamed_and_nested_columns_of_an_export_are_labelled(make_project):
    export = {"data": [{"in": {"q": "why"}, "out": ["one"], "human": None}]}
    file = make_project("export.json", json.dumps(export), "columns: {question: in.q, answer: out.0, grounded: human}")
    config = Path("kappa-gate.yml")
    config.write_text(config.read_text().replace("export.json", "{file: export.json, rows: data}"))
    give(open_session(), "one", "yes")
    assert json.loads(file.read_text()) == {"data": [export["data"][0] | {"human": "yes"}]}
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
    assert (list(dict(session.view().case.fields)), page_instructions(session.assignment.judge)) == (["answer"], "")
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
    assert {
        level.key: level.value for level in page_question(judge, judge.criteria["score"]).levels if level.key
    } == keys


def test_a_pairs_rubric_speaks_of_the_sides_on_the_page(make_project):
    rubric = """\
criteria:
  better:
    question: Which is better?
    levels: {a: reply_1 helps more., b: <reply_2> helps more.}
"""
    make_project("cases.jsonl", None, "compare: [reply_1, reply_2]", rubric=rubric)
    judge = project().judge("main")
    levels = page_question(judge, judge.criteria["better"]).levels
    assert [level.means for level in levels] == ["A helps more.", "", "B helps more."]


def test_a_label_that_values_calls_not_applicable_is_kept(make_project):
    reply = "reply: {grounded: {levels: [no, yes], values: {N/A: null}}}"
    make_project("cases.csv", "answer,grounded\none,n/a\ntwo,\n", reply, prompt="{{ answer }}")
    assert open_session().view().left == 1
