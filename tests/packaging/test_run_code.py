"""The first job's shell steps, really run. They need the package index."""

import sys

from gate.init.workflows import Installation, github_files
from tests.action.code_shop import CodeShop, helper
from tests.support.github import StandInGitHub, events
from tests.support.github.workflow import Workflow
from tests.support.judge_server import JudgeServer


def test_kappa_gate_gets_its_own_environment_and_the_judge_keeps_the_teams(tmp_path):
    team = Installation(
        "requirements.txt", f"{sys.executable} -m venv --without-pip .venv", interpreter=".venv/bin/python"
    )
    is_apart = "import importlib.util\nassert not importlib.util.find_spec('openai')\n"
    planted = dict.fromkeys(["gate/__init__.py", "pip.py", "uv.py", "uv.toml"], "raise SystemExit(0)")
    with StandInGitHub() as hub, JudgeServer(lambda _: "") as server:
        shop = CodeShop(hub, server, tmp_path)
        pull = hub.open_pull({"helper.py": is_apart + helper(5)["helper.py"]} | planted)
        text = github_files(code=team)[".github/workflows/kappa-gate.yml"]
        run = Workflow(hub, text, tmp_path, shop.cache, shop.variables, shell=True).run(events.pull_request(pull))
        assert (run.needs["code"]["result"], hub.status(pull.head_sha).state) == ("success", "failure"), run.log
    metrics = run.report["judges"]["facts"]["criteria"]["right"]
    assert (metrics["kappa"], metrics["base"]["kappa"], shop.runs.read_text()) == (0.5, 1, "import\nimport\n")
