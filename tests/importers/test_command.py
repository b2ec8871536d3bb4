import json
from pathlib import Path

import pytest

from tests.importers.exports import (
    annotation,
    choice,
    levels_checked,
    printed_lines,
    rated,
    result,
    results_file,
    setup,
    task,
    write_config,
    written,
)

OLD = ("    cases: old.csv", "    generator: human")


def labelled(text, label="Yes"):
    return [task(1, annotation(1, choice(label)), data={"answer": text})]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "xlsx"])
def test_every_format_gives_the_judge_the_same_text(run_import, suffix):
    text = ' "Say", é;\n\tthen stop '
    output = run_import("\ufeff" + json.dumps(labelled(text)), "--output", f"my labels/new.{suffix}").stdout
    write_config("answer", OLD[1], *printed_lines(output))
    assert [each.case.row["answer"] for each in setup().dataset.checked["grounded"].cases] == [text]


@pytest.mark.parametrize("tasks", [labelled("=1+1"), labelled("fine", "=1+1")])
def test_a_formula_is_never_written_to_csv(run_import, tasks):
    run = run_import(tasks, "--output", "new.csv")
    assert (run.exit_code, "`=1+1`" in run.stderr) == (2, True)
    assert not Path("new.csv").exists()


PERSONAL = {"question": "Why?", "answer": "So.", "topic": "tax", "email": "jane@example.com", "name": "Jane Roe"}


@pytest.mark.parametrize(
    ("lines", "options", "copied"),
    [
        (None, [], ["question", "answer"]),
        ([*OLD, "    slices: topic"], [], ["answer", "topic"]),
        (OLD, ["--keep", "Answer,name"], ["answer", "name"]),
    ],
    ids=["no judge", "a judge", "--keep"],
)
def test_only_the_columns_in_use_are_copied(run_import, lines, options, copied):
    if lines:
        write_config("answer", *lines)
    run = run_import([task(1, annotation(1, choice("Yes")), data=PERSONAL)], *options)
    assert (list(written()[0]), "`email`" in run.stdout) == (["id", *copied, "grounded"], True)


@pytest.mark.parametrize(("data", "options"), [({"x": "1"}, []), (PERSONAL, ["--keep", "anwser"])])
def test_where_the_columns_cannot_be_told_it_asks(run_import, data, options):
    run = run_import([task(1, annotation(1, choice("Yes")), data=data)], *options)
    assert (run.exit_code, "--keep" in run.stderr, Path("export-cases.jsonl").exists()) == (2, True, False)


def test_nothing_is_overwritten(run_import):
    Path("export-cases.jsonl").write_text("mine")
    run = run_import(labelled("a"))
    assert (run.exit_code, "export-cases.jsonl" in run.stderr) == (2, True)
    assert Path("export-cases.jsonl").read_text() == "mine"


def test_labels_off_the_judges_scale_get_lines_to_fill_in(run_import):
    write_config("answer", *OLD, criteria=["faithful"])
    lines = printed_lines(run_import(labelled("a", "Not: supported")).stdout)
    write_config("answer", OLD[1], *(line.replace(": LEVEL", ": no") for line in lines), criteria=["faithful"])
    assert levels_checked("faithful") == {"1": "no"}


def test_what_the_judge_needs_and_the_import_lacks_is_named(run_import):
    write_config("reply", *OLD, criteria=["grounded", "tone"])
    output = run_import(labelled("a")).stdout
    assert "`tone`" in output
    assert "`reply`" in output


def test_labels_stay_text_in_the_terminal(run_import):
    output = run_import(labelled("a", "\x1b[2J\n::error::x")).stdout
    assert "\x1b" not in output and "\n::" not in output


NO_LABELS = {
    "empty": "",
    "CSV": "id,answer\n1,a\n",
    "UTF-16": '["é"]'.encode("utf-16"),
    "empty list": [],
    "number": "7",
    "promptfoo's table": {"head": {}, "body": []},
    "JSON-MIN": [{"answer": "a", "annotation_id": 1, "annotator": 1}],
    "older promptfoo": {"results": {"version": 2, "results": [], "table": {}}},
    "damaged task": [task(1), task(2) | {"data": "text"}],
    "unlabelled task": [task(1)],
    "unrated result": results_file(rated("a", None)),
}


@pytest.mark.parametrize("document", NO_LABELS.values(), ids=NO_LABELS)
def test_a_file_that_gives_no_labels_is_explained(run_import, document, snapshot):
    run = run_import(document)
    assert (run.exit_code, Path("export-cases.jsonl").exists()) == (2, False)
    assert run.stderr == snapshot


def test_deep_nesting_is_refused(run_import):
    assert run_import("[" * 100_000).exit_code == 2


@pytest.mark.parametrize("kind", ["taxonomy", "textarea", "ranker"])
def test_an_unsupported_label_type_is_named_as_the_cause(run_import, kind):
    run = run_import([task(1, annotation(1, result("grounded", kind, **{kind: [["Yes"]]})))])
    assert (run.exit_code, f"`{kind}`" in run.stderr, "`choices`" in run.stderr) == (2, True, True)


def test_half_an_emoji_does_not_stop_an_import(run_import):
    assert run_import(labelled("cut \ud83d", "Yes \ud83d")).exit_code == 0
    assert written() == [{"id": "1", "answer": "cut ?", "grounded": "Yes ?"}]
