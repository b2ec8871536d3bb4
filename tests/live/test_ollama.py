"""A real server, and a model far too small to judge. `make test-live` downloads the model."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gate.scaffold.rendering import render

pytestmark = pytest.mark.live

ROOT = Path(__file__).parents[2]
MODEL = ROOT / ".live/model"
BEGIN = ROOT.parent / "shared/data/begin/begin_dev_wow.tsv"
CASES = 100
CONFIG = """
version: 1
judges:
  grounded:
    model: smol
    endpoint: ollama
    params: {temperature: 0, max_tokens: 400}
    rubric: rubric.yml
    cases: cases.tsv
    show: [knowledge, message, response]
    generator: {column: model_name}
    labels: {groundedness: begin_label}
    label_values: {Fully attributable: yes, Not fully attributable: no}
"""


@pytest.fixture
def project(tmp_path):
    if not BEGIN.exists():
        pytest.skip(f"this needs begin_dev_wow.tsv from github.com/google/BEGIN-dataset at {BEGIN}")
    (tmp_path / "cases.tsv").write_bytes(b"".join(BEGIN.read_bytes().splitlines(keepends=True)[: CASES + 1]))
    (tmp_path / "kappa-gate.yml").write_text(CONFIG)
    (tmp_path / "rubric.yml").write_text(
        render("rubric.yml", criterion="groundedness", source="knowledge", own_levels=[])
    )
    return tmp_path


@pytest.fixture
def ollama_url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        host = f"127.0.0.1:{spare.getsockname()[1]}"
    environ = os.environ | {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "HOME": str(tmp_path)}
    environ["OLLAMA_MODELS"] = str(tmp_path / "models")
    # One thread, because several that share a core with other work are far slower.
    (tmp_path / "Modelfile").write_text(f"FROM {MODEL}\nPARAMETER num_thread 1\n")
    with (tmp_path / "ollama.log").open("w") as log:
        logged = {"env": environ, "stdout": log, "stderr": log}
        with subprocess.Popen(["ollama", "serve"], **logged) as server:
            try:
                wait_until(lambda: subprocess.run(["ollama", "list"], **logged).returncode == 0)
                subprocess.run(["ollama", "create", "smol", "--file", tmp_path / "Modelfile"], check=True, **logged)
                yield f"http://{host}/v1"
            finally:
                server.terminate()


def wait_until(is_ready):
    for _ in range(60):
        if is_ready():
            return
        time.sleep(0.5)
    pytest.fail("Ollama did not start. See ollama.log in the test's folder.")


def check(project, environ, *options):
    command = [sys.executable, "-m", "gate", "check", "--json", "report.json", *options]
    assert subprocess.run(command, cwd=project, env=os.environ | environ).returncode == 1
    return json.loads((project / "report.json").read_bytes())["judges"]["grounded"]


def test_the_gate_refuses_a_judge_that_guesses(project, ollama_url):
    judge = check(project, {"OLLAMA_BASE_URL": ollama_url})
    results = {each["name"]: each["result"] for each in judge["checks"]}
    assert (results["cases"], results["kappa"]) == ("pass", "fail")
    assert judge["calls"]["made"] == CASES
    # Were most replies unreadable, the refusal would say nothing about the protocol.
    assert judge["criteria"]["groundedness"]["unreadable"] < CASES / 2

    assert check(project, {}, "--offline")["criteria"] == judge["criteria"]
