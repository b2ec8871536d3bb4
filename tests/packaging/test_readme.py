"""The README's short workflow does what the one from `init` does."""

import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def cache_steps(workflow):
    steps = yaml.safe_load(workflow)["jobs"]["calibrate"]["steps"]
    return [(step["uses"].split("@")[0], step.get("if"), step["with"]) for step in steps if "/cache/" in step["uses"]]


def test_it_restores_and_saves_replies():
    [short] = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "README.md").read_text("utf-8"))
    full = (ROOT / "examples/sql/.github/workflows/kappa-gate.yml").read_text("utf-8")
    assert len(cache_steps(short)) == 2
    assert cache_steps(short) == cache_steps(full)
