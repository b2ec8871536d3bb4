import json
from pathlib import Path

import pytest

from tests.importers.exports import (
    annotation,
    choice,
    levels_checked,
    printed_lines,
    rated,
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
    assert [each.case.row["answer"] for each in setup().labels["grounded"].cases] == [text]


@pytest.mark.parametrize("tasks", [labelled("=1+1"), labelled("fine", "=1+1")])
def test_a_formula_is_never_written_to_csv(run_import, tasks):
    result = run_import(tasks, "--output", "new.csv")
    assert (result.exit_code, "a spreadsheet would run it" in result.stderr) == (2, True)
    assert not Path("new.csv").exists()


def test_nothing_is_overwritten(run_import):
    Path("export-cases.jsonl").write_text("mine")
    result = run_import(labelled("a"))
    assert (result.exit_code, "exists, and is left as it is" in result.stderr) == (2, True)
    assert Path("export-cases.jsonl").read_text() == "mine"


def test_labels_off_the_judges_scale_get_lines_to_fill_in(run_import):
    write_config("answer", *OLD, criteria=["faithful"])
    lines = printed_lines(run_import(labelled("a", "Not: supported")).stdout)
    write_config("answer", OLD[1], *(line.replace(": LEVEL", ": no") for line in lines), criteria=["faithful"])
    assert levels_checked("faithful") == {"1": "no"}


def test_what_the_judge_needs_and_the_import_lacks_is_named(run_import):
    write_config("reply", *OLD, criteria=["grounded", "tone"])
    output = run_import(labelled("a")).stdout
    assert "named like the criterion `tone`" in output
    assert "shown `reply`, which the import lacks" in output


def test_labels_stay_text_in_the_terminal(run_import):
    output = run_import(labelled("a", "\x1b[2J\n::error::x")).stdout
    assert "\x1b" not in output and "\n::" not in output


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("", "not valid JSON"),
        ("id,answer\n1,a\n", "not valid JSON"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
        ('["é"]'.encode("utf-16"), "not UTF-8"),
        ([], "no Label Studio tasks"),
        ("7", "no Label Studio tasks"),
        ({"head": {}, "body": []}, "promptfoo export eval"),
        ([{"answer": "a", "annotation_id": 1, "annotator": 1}], "JSON-MIN"),
        ({"results": {"version": 2, "results": [], "table": {}}}, "older format"),
        ([task(1), task(2) | {"data": "text"}], "item 2: `data` is not as the tool writes it"),
        ([task(1)], "no human labels"),
        (results_file(rated("a", None)), "no human labels"),
    ],
)
def test_a_file_that_gives_no_labels_is_explained(run_import, document, cause):
    result = run_import(document)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.output
    assert not Path("export-cases.jsonl").exists()


def test_half_an_emoji_does_not_stop_an_import(run_import):
    assert run_import(labelled("cut \ud83d", "Yes \ud83d")).exit_code == 0
    assert written() == [{"id": "1", "answer": "cut ?", "grounded": "Yes ?"}]
