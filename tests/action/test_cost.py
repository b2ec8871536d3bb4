"""What a pull request that changes no judge costs."""

import subprocess
import sys

import pytest

from tests.action.shop import UNRELATED, cases, config, judge, prompt
from tests.support.github import events

NAMES = ("facts", "tone", "style")


def module(extra=""):
    return {"app.py": "".join(f"{name.upper()} = {prompt(name)!r}\n" for name in NAMES) + extra}


@pytest.fixture
def three_judges(shop, hub):
    judges = {name: judge(prompt=f"app.py:{name.upper()}", cases=f"{name}.jsonl") for name in NAMES}
    hub.commit(config(judges) | module() | {f"{name}.jsonl": cases(name=name) for name in NAMES})
    return shop


@pytest.mark.parametrize(("files", "most"), [(UNRELATED, 12), (module("RETRIES = 3\n"), 14)], ids=["other", "module"])
@pytest.mark.parametrize("start", [events.pull_request, events.workflow_run, events.merge_group])
@pytest.mark.usefixtures("empty_store")
def test_it_takes_few_requests(three_judges, hub, files, most, start):
    pull = hub.open_pull(files, fork=start is events.workflow_run)
    hub.commit({"NEWS.md": "The target branch has moved on."})
    run = three_judges.run(start(pull))
    assert (run.verdict, run.calls) == ("pass", 0)
    assert len(run.requests) <= most, run.requests


def test_the_entry_point_imports_nothing_heavy_and_nothing_from_the_pull_request(three_judges, hub):
    planted = dict.fromkeys(["json.py", "click.py", "github.py", "gate/__init__.py"], "raise SystemExit('planted')\n")
    pull = hub.open_pull(planted)
    environ = three_judges.environ(events.pull_request(pull), checkout=pull.merge_sha)
    command = [sys.executable, "-I", "-X", "importtime", "-m", "gate", "action"]
    ended = subprocess.run(command, env=environ, cwd=environ["GITHUB_WORKSPACE"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert (ended.returncode, three_judges.states(pull.head_sha)) == (0, ["success"])
    assert imported & {"github", "openai", "numpy", "jinja2"} == {"github"}
