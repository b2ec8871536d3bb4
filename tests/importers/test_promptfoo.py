import json

import pytest

from tests.importers.exports import (
    levels_checked,
    printed_lines,
    rated,
    results_file,
    setup,
    skipped_lines,
    write_config,
    written,
)


def test_the_printed_lines_give_check_the_thumbs_and_the_generator(run_import):
    write_config("output", "    cases: old.csv", "    generator: human")
    results = results_file(rated("a", False), rated("b", None), rated({"b": 1}, True, graders=False))
    output = run_import(results).stdout
    assert skipped_lines(output, "result 2")
    assert [row["output"] for row in written()] == ["a", {"b": 1}]
    write_config("output", *printed_lines(output))
    assert levels_checked() == {"result-1": "no", "result-3": "yes"}
    assert setup().dataset.generators == {"openai:chat:gpt-4o-mini"}


COMMENTED = {"pass": True, "reason": "Manual result (overrides all other grading results)", "assertion": None}


@pytest.mark.parametrize(
    "second",
    [
        rated("b", None, gradingResult=COMMENTED),
        rated("b", None, gradingResult=None),
        rated("b", False, response=None, error="timeout"),
        rated("[output stripped]", True),
    ],
    ids=["comment", "no rating", "failed call", "stripped"],
)
def test_a_graders_verdict_or_a_missing_output_is_skipped(run_import, second, snapshot):
    run = run_import(results_file(rated("", True), second), "--keep", "output")
    assert skipped_lines(run.stdout, "result 2") == snapshot
    assert [(row["output"], row["human_rating"]) for row in written()] == [("", "pass")]


def test_a_result_a_line_and_variables_with_taken_names(run_import):
    variables = {"output": "expected", "human_rating": "pass", "page": "file://page.txt"}
    lines = [rated("a\u2028b", False, vars=variables), rated("c", True)]
    text = "".join(json.dumps(line, ensure_ascii=False) + "\r\n" for line in lines)
    output = run_import(text, "--keep", "var_output,var_human_rating,question,prompt,output").stdout
    assert written()[0] == {
        "id": "result-1",
        "var_output": "expected",
        "var_human_rating": "pass",
        "question": "",
        "prompt": "Answer: Why?",
        "output": "a\u2028b",
        "provider": "openai:chat:gpt-4o-mini",
        "human_rating": "fail",
    }
    assert "`page`" in skipped_lines(output, "result 1")[0]
