"""Version 1 of an audit's folder. The sample's outputs and votes are model-written."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from gate.cli import main

SAMPLE = Path(__file__).with_name("audits-v1")


def test_both_kinds_of_audit_are_found_and_give_their_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLE, tmp_path / "project"))
    assert CliRunner().invoke(main, ["release", "--json", "report.json"], catch_exceptions=False).exit_code == 1
    report = json.loads(Path("report.json").read_text("utf-8"))
    (result,) = report["release"]
    assert (report["notices"], result["method"], result["rate"]) == ([], "audit", pytest.approx(12 / 20))
    assert [result["change"][key] for key in ("by", "worse", "better", "of")] == ["people", 8, 0, 12]
    assert [audit["only_judge_passed"] for audit in result["audits"]] == [4, 4]
