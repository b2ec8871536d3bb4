"""A real model written as code, against human labels. `make test-live` sets KAPPA_GATE_PYTHON for it."""

import csv
import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.live

NQ301 = Path(__file__).parents[3] / "shared/data/nq301/cases.csv"
CONFIG = """
version: 1
judges:
  flan:
    python: flan_judge.py:grade
    model: google/flan-t5-base
    cases: cases.jsonl
    generator: [text-davinci-003, FiD, DPR, EMDR2, R2D2, EviGen]
    show: [question, gold, answer]
    reply:
      correct: {range: [0, 1], pass_at: 0.5}
"""


@pytest.fixture
def cases():
    if not NQ301.exists():
        columns = "id, question, gold, answer and correct (yes or no)"
        pytest.skip(f"this needs the NQ301 judgments from github.com/ehsk/OpenQA-eval at {NQ301}, with {columns}")
    with NQ301.open(encoding="utf-8", newline="") as file:
        return random.Random(0).sample(list(csv.DictReader(file)), 240)


def check(folder, **environ):
    command = [sys.executable, "-m", "gate", "check", "--json", "report.json"]
    environ = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"} | environ
    assert subprocess.run(command, cwd=folder, env=environ).returncode in (0, 1)
    return json.loads((folder / "report.json").read_bytes())["judges"]["flan"]


def test_flan_t5_agrees_with_people_well_above_chance(folder, cases):
    folder.write("kappa-gate.yml", CONFIG).write("cases.jsonl", cases)
    shutil.copy(Path(__file__).with_name("flan_judge.py"), folder.path)

    judge = check(folder.path)
    measured = judge["criteria"]["correct"]
    assert (judge["calls"]["made"], measured["unreadable"]) == (240, 0)
    assert measured["kappa"] > 0.35

    # With no interpreter to start, this can only come from the stored results.
    assert check(folder.path, KAPPA_GATE_PYTHON="missing")["criteria"] == judge["criteria"]
