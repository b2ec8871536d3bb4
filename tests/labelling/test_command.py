import json
import os
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from click.testing import CliRunner

import gate
from gate.cli import main
from tests.labelling.sessions import checked, numbered, write_reviewable_project


def label_one_case(*options, before_stopping=lambda: None):
    """Runs the command, says `no` to its first case, and stops it. Returns that case's answer and the last words."""
    arguments = ["label", *options, "--no-browser"]
    environ = os.environ | {"PYTHONPATH": str(Path(gate.__file__).parents[1])}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "gate", *arguments], env=environ, **pipes) as process:
        try:
            origin = next(line for line in process.stdout if line.startswith("Label at")).split()[-1].rstrip("/")

            def call(path, body=None):
                headers = {"Origin": origin, "Content-Type": "application/json"}
                request = urllib.request.Request(origin + path, body and json.dumps(body).encode(), headers)
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                    return json.load(response)

            session = {"session": call("/api/setup")["session"]}
            case = call("/api/step", session)["case"]
            call("/api/step", session | {"label": {"case": case["key"], "criterion": "grounded", "value": "no"}})
            before_stopping()
        finally:
            process.send_signal(signal.SIGTERM)
        output, errors = process.stdout.read(), process.stderr.read()
    assert (process.returncode, errors) == (0, "")
    return dict(case["fields"])["answer"]["text"], output[output.index("\n\n") :]


def test_from_outputs_to_a_counted_label(make_project):
    make_project("cases.csv", None, "policy: {min_cases: 5}")
    Path("outputs.jsonl").write_text(numbered(50))
    answer, output = label_one_case("--sample", "outputs.jsonl", "--annotator", "ann")
    assert len(Path("cases.csv").read_text().splitlines()) == 1 + 6
    with Path("kappa-gate.yml").open("a") as config:
        config.write(output.split("\n\n")[-1])
    assert checked() == {answer: "no"}


def test_it_ends_by_reporting_labels_that_an_editor_has_overwritten(make_project, snapshot):
    file = make_project("cases.jsonl", numbered(2))
    assert label_one_case(before_stopping=lambda: file.write_text(numbered(2)))[1] == snapshot


@pytest.mark.usefixtures("make_project")
def test_a_review_ends_with_the_changes_in_each_direction(snapshot):
    write_reviewable_project(30, 3)
    assert label_one_case("--review")[1] == snapshot


def test_without_the_extra_it_says_what_to_install(make_project, monkeypatch):
    make_project("cases.jsonl", numbered(1))
    monkeypatch.setitem(sys.modules, "flask", None)
    result = CliRunner().invoke(main, ["label"])
    assert (result.exit_code, "pip install '.[label]'" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--seed", "0"], "--sample"),
        (["--offline"], "--review"),
        (["--labels-file", "ann.csv"], "--annotator"),
        (["--review", "--sample", "absent.csv"], "--review"),
        (["--judge", "mian"], "`main`"),
        (["--sample", "absent.csv"], "absent.csv"),
        (["--config", "absent.yml"], "absent.yml"),
    ],
)
def test_a_mistake_is_explained(make_project, arguments, cause):
    make_project("cases.jsonl", numbered(1))
    result = CliRunner().invoke(main, ["label", *arguments])
    assert (result.exit_code, cause in result.stderr) == (2, True), result.output
