"""Measurement statuses of format 2 must be read, whole, by every later release. Never regenerate the sample.

They are those of two runs on pull request 1. Each measured the judge of format 1's sample, with other white space.
"""

import json
from pathlib import Path

import pytest

from tests.action.shop import Shop, mistakes
from tests.support.github import StandInGitHub, events
from tests.support.judge_server import JudgeServer

HERE = Path(__file__).parent


def test_the_runs_before_an_edit_to_white_space_still_count_against_a_lucky_one(tmp_path):
    names = ("kappa-gate.yml", "prompt.md", "cases.jsonl")
    with StandInGitHub() as hub, JudgeServer(mistakes(3)) as server:
        hub.commit({"NEWS.md": "Nothing yet.\n"})
        pull = hub.open_pull({name: (HERE / "measurements-v1" / name).read_text("utf-8") for name in names})
        for status in json.loads((HERE / "measurements-v2/statuses.json").read_text("utf-8")):
            hub.add_status(hub.git.history(pull.head_sha)[0], **status)
        run = Shop(hub, server, tmp_path).run(events.pull_request(pull))
    [check] = [each for each in run.report["judges"]["facts"]["checks"] if each["name"] == "kappa"]
    assert (run.verdict, check["details"]["runs"]) == ("fail", 3)
    assert check["details"]["value"] == pytest.approx((0.4 + 0.5 + 0.7) / 3)
