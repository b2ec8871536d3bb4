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
from tests.labelling.sessions import checked, numbered


def test_from_outputs_to_a_counted_label(make_project):
    make_project("cases.csv", None, "policy: {min_cases: 5}")
    Path("outputs.jsonl").write_text(numbered(50))
    arguments = ["label", "--sample", "outputs.jsonl", "--annotator", "ann", "--no-browser"]
    environ = os.environ | {"PYTHONPATH": str(Path(gate.__file__).parents[1])}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "gate", *arguments], env=environ, **pipes) as process:
        try:
            assert process.stdout.readline() == "Drew 6 of 50 outputs and added 6 to cases.csv.\n"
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
        output, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    assert "grounded: 1 labelled, of 5 needed (no: 1, yes: 0)" in output
    with Path("kappa-gate.yml").open("a") as config:
        config.write(output.split("\n\n")[-1])
    assert checked() == {dict(case["fields"])["answer"]: "no"}


def test_without_the_extra_it_says_what_to_install(make_project, monkeypatch):
    make_project("cases.jsonl", numbered(1))
    monkeypatch.setitem(sys.modules, "flask", None)
    result = CliRunner().invoke(main, ["label"])
    assert (result.exit_code, "clone of Kappa Gate, run: pip install '.[label]'" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--seed", "0"], "Add --sample"),
        (["--judge", "mian"], "Did you mean `main`"),
        (["--sample", "absent.csv"], "absent.csv: this file cannot be read"),
        (["--config", "absent.yml"], "no config file"),
    ],
)
def test_a_mistake_is_explained(make_project, arguments, cause):
    make_project("cases.jsonl", numbered(1))
    result = CliRunner().invoke(main, ["label", *arguments])
    assert (result.exit_code, cause in result.stderr) == (2, True), result.output
