"""GPT-4's recorded replies on LLMBar, with and without the rules in its prompt."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.action.shop import CONFIG, UNRELATED
from tests.support.github import events

SHARED = Path(__file__).parents[3] / "shared"
LLMBAR = SHARED / "data" / "llmbar"
PROMPT = "prompts/gpt-4-rules.md"

pytestmark = pytest.mark.skipif(not LLMBAR.is_dir(), reason="the LLMBar data is not beside this checkout")


@pytest.fixture
def replay_url():
    with subprocess.Popen([sys.executable, SHARED / "tools" / "replay_judge.py"], stdout=subprocess.PIPE) as replay:
        yield replay.stdout.readline().decode().strip()
        replay.terminate()


def test_cutting_the_rules_is_blocked_and_restoring_them_passes(bare_shop, hub, replay_url, tmp_path):
    def run(pull):
        return bare_shop.run(events.pull_request(pull), base_url=replay_url, cache_dir=tmp_path / "cache")

    requirements = (LLMBAR / PROMPT).read_text()
    config, cases = (LLMBAR / "gpt-4-rules.yml").read_text(), (LLMBAR / "cases.jsonl").read_bytes()
    hub.commit({CONFIG: config, PROMPT: requirements, "cases.jsonl": cases})

    pull = hub.open_pull({PROMPT: (LLMBAR / "prompts/gpt-4-no-rules.md").read_text()})
    metrics = run(pull).report["judges"]["pairs"]["criteria"]["better"]
    [comment] = pull.comments
    assert hub.status(pull.head_sha).state == "failure"
    assert (round(metrics["kappa"], 3), round(metrics["base"]["kappa"], 3)) == (0.487, 0.644)
    assert (metrics["base"]["broken"], metrics["base"]["fixed"]) == (41, 4)
    assert all(text in comment.body for text in ("0.487", "0.644", " 41 ", " 4 "))

    pull.push({PROMPT: f"Compare with care.\n{requirements}"})
    fixed = run(pull)
    assert fixed.report["judges"]["pairs"]["calls"]["made"] == 838
    assert hub.status(pull.head_sha).state == "success"
    assert [each.id for each in pull.comments] == [comment.id]
    assert comment.body.count("0.487") == 1  # in the list of earlier measurements

    unrelated = hub.open_pull(UNRELATED)
    assert bare_shop.run(events.pull_request(unrelated)).calls == 0
    assert (bare_shop.states(unrelated.head_sha), unrelated.comments) == (["success"], [])
