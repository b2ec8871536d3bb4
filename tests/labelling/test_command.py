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
from gate.labelling.assignment import annotator_named
from tests.labelling.sessions import (
    answer_sheet,
    checked,
    label,
    numbered,
    pooled,
    refused,
    stored,
    write_reviewable_project,
)


def label_one_case(*options):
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
        finally:
            process.send_signal(signal.SIGTERM)
        output, errors = process.stdout.read(), process.stderr.read()
    assert (process.returncode, errors) == (0, "")
    return dict(case["fields"])["answer"]["text"], output[output.index("\n\n") :]


@pytest.mark.usefixtures("git_user")
def test_from_outputs_to_a_counted_label_under_gits_user_name(make_project, snapshot):
    make_project("cases.csv", None, "policy: {min_cases: 5}")
    Path("outputs.jsonl").write_text(numbered(50))
    answer, output = label_one_case("--sample", "outputs.jsonl")
    assert (checked(), list(stored("votes"))) == ({answer: "no"}, ["git-user"])
    assert output == snapshot


@pytest.mark.usefixtures("make_project")
def test_a_review_ends_with_the_changes_in_each_direction(snapshot):
    write_reviewable_project(60, 9, "holdout: 0.2", "group: answer")
    assert label_one_case("--review", "--annotator", "ann")[1] == snapshot


def test_rulings_end_with_the_disputes_that_are_left(make_project, snapshot):
    make_project("cases.jsonl", numbered(2, grounded=["yes", "no"]))
    answer, output = label_one_case("--disputed", "--annotator", "lead")
    assert [name for name, each in pooled().items() if each.tally.ruled_by == "lead"] == [answer]
    assert output == snapshot


def test_with_nothing_to_ask_no_page_is_served(make_project, snapshot):
    make_project("cases.jsonl", numbered(1, grounded="yes"))
    assert label("--disputed", "--annotator", "lead") == snapshot


def test_without_the_extra_only_sheets_work(make_project, monkeypatch):
    make_project("cases.jsonl", numbered(1))
    monkeypatch.setitem(sys.modules, "flask", None)
    assert "pip install '.[label]'" in str(refused())
    answer_sheet("yes")
    assert checked() == {"a0": "yes"}


def test_where_git_has_no_user_the_login_name_serves(git_user, monkeypatch, tmp_path):
    git_user.write_text("")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOGNAME", "Eve")
    assert annotator_named(None) == "eve"


def test_two_judges_that_mean_different_things_by_a_criterion_are_refused(make_project):
    make_project("cases.jsonl", numbered(1, strict="no", loose="yes"), "labels: {grounded: strict}")
    config = Path("kappa-gate.yml").read_text()
    other = config.split("judges:\n")[1].replace("main", "other").replace("strict", "loose")
    Path("kappa-gate.yml").write_text(config + other)
    assert refused("--judge", "main").code == "shared_criterion"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--seed 0", "--sample"),
        ("--by-verdict", "--sample"),
        ("--size 5", "--export"),
        ("--offline", "--review"),
        ("--review --sample absent.csv", "--review"),
        ("--review --disputed", "--disputed"),
        ("--case c --import absent.csv", "--case"),
        ("--export new.csv --import absent.csv", "--export"),
        ("--annotator ../", "--annotator"),
        ("--judge mian", "`main`"),
        ("--sample absent.csv", "absent.csv"),
        ("--import absent.csv", "absent.csv"),
        ("--config absent.yml", "absent.yml"),
    ],
)
def test_a_mistake_is_explained(make_project, arguments, cause):
    make_project("cases.jsonl", numbered(1))
    result = CliRunner().invoke(main, ["label", *arguments.split()])
    assert (result.exit_code, cause in result.stderr) == (2, True), result.output


@pytest.mark.parametrize(("options", "cause"), [([], "cases.csv"), (["--sample", "absent.csv"], "absent.csv")])
def test_a_missing_file_is_named_and_no_cases_file_is_made(make_project, options, cause):
    file = make_project("cases.csv", None)
    assert (cause in str(refused(*options)), file.exists()) == (True, False)
