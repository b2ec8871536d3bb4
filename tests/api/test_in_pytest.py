"""What a team sees when its own tests use the Python API and fail. pytest really runs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import gate
from tests.support.judge_server import JudgeServer
from tests.support.projects import cases, obedient

PAGE = (Path(__file__).parents[2] / "docs/measuring-your-product.md").read_text("utf-8")
[EXAMPLE] = re.findall(r"(?s)## In pytest.*?```python\n(.*?)```", PAGE)
PRODUCT = "def ask_my_product(question):\n    return {'answer': 'It says pass here.'}\n"
WITHOUT_A_MESSAGE = "import gate\ndef test_it():\n    assert gate.load_judge().calibrate().verdict == 'pass'\n"
MEASURE = "import gate\ndef test_it():\n    assert gate.measure([0, 1, 1], [0, 1, 0], levels=[0, 1]).kappa >= 0.6\n"


def run_pytest(folder, code):
    folder.write("test_product.py", code)
    with JudgeServer(obedient) as server:
        environ = os.environ | server.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
        command = [sys.executable, "-m", "pytest"]
        done = subprocess.run(command, cwd=folder.path, env=environ, capture_output=True, text=True)
    return done.returncode, done.stdout


def set_up(folder, wrong):
    says = ["fail"] * 10 + ["fail"] * wrong + ["pass"] * (10 - wrong)
    rows = [
        {"answer": f"Answer {number} says {level} here.", "grounded": "fail" if number < 10 else "pass"}
        for number, level in enumerate(says)
    ]
    reply = {"grounded": {"pattern": r"Verdict: (\w+)", "levels": ["fail", "pass"]}}
    return folder.set_up(rows, reply=reply, policy={"min_cases": 20})


def test_the_documented_example_passes_with_a_good_judge(folder):
    status, output = run_pytest(set_up(folder, wrong=0), EXAMPLE + PRODUCT)
    assert status == 0, output


def test_the_documented_assertion_gives_the_reason_and_the_next_step(folder):
    kappa = set_up(folder, wrong=7).check().check("kappa")
    status, output = run_pytest(folder, EXAMPLE + PRODUCT)
    assertion = "".join(re.findall(r"(?m)^E .*", output))
    assert (status, kappa["message"][1:] in assertion, kappa["advice"] in assertion) == (1, True, True), output


def test_an_assertion_without_a_message_shows_them_too(folder):
    kappa = set_up(folder, wrong=7).check().check("kappa")
    status, output = run_pytest(folder, WITHOUT_A_MESSAGE)
    assert (status, kappa["message"][1:] in output, kappa["advice"] in output) == (1, True, True), output


def test_an_assertion_on_a_measured_kappa_shows_the_figures(folder):
    status, output = run_pytest(folder, MEASURE)
    assert (status, "Metrics(cases=3, kappa=0.4" in output) == (1, True), output


def test_a_pass_has_no_reason_and_logs_no_warning(folder, monkeypatch, caplog):
    config = folder.set_up(cases(yes_yes=10, no_no=10), policy={"min_cases": 20}).path / "kappa-gate.yml"
    with JudgeServer(obedient) as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        report = gate.load_judge(config).calibrate()
    assert (report.verdict, report.reason, caplog.messages) == ("pass", "", [])
    assert '"reason"' not in report.to_json()
