"""Replies whose keys have an origin must be read by every later release. Never regenerate the sample.

It holds two runs: one in which a variable reversed the code judge, and one that dropped those results.
"""

import shutil
from pathlib import Path

import gate

SAMPLE = Path(__file__).parent / "store-v2"


def test_a_prompts_replies_and_a_code_judges_checked_results_are_read(tmp_path):
    copy = shutil.copytree(SAMPLE, tmp_path / "sample")
    for name in ("code", "prompt"):
        judge = gate.load_judge(copy / "kappa-gate.yml", name, cache=copy / "replies", offline=True)
        report = judge.calibrate().judges[name]
        judge.close()
        assert (report.criteria["right"].kappa, report.calls.made, report.calls.reused) == (1, 0, 6)
