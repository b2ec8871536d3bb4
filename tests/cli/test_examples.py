"""The commands in the examples' READMEs, on a copy, with no key."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from gate.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def follow(tmp_path, monkeypatch):
    def run_in_a_copy(name):
        monkeypatch.chdir(shutil.copytree(EXAMPLES / name, tmp_path / name))
        return run_readme()

    return run_in_a_copy


def run_readme():
    commands = re.findall("^kappa-gate (.*)", Path("README.md").read_text("utf-8"), re.MULTILINE)
    return [CliRunner().invoke(main, shlex.split(line), env={"OPENAI_API_KEY": None}) for line in commands]


def test_rag_goes_from_calibration_to_release(follow, monkeypatch, capsys, snapshot):
    calibration, six, scores, release = results = follow("rag")
    assert [result.exit_code for result in results] == [0, 1, 0, 0]
    assert "model-written" in calibration.stdout
    assert [
        re.findall("^(?:Judge failed|Release).*", result.stdout, re.MULTILINE)[0] for result in (six, release)
    ] == snapshot
    assert scores.stdout.count('"measured": true') == 240
    monkeypatch.setattr(sys, "argv", ["review.py", "report.json"])
    runpy.run_path(str(Path("app/review.py").absolute()))["main"]()
    assert "c001 groundedness: 3 (κ 1.00, n=120)" in capsys.readouterr().out


def test_llmbar_blocks_one_judge_and_ranks_six(llmbar, monkeypatch):
    monkeypatch.chdir(llmbar)
    assert [result.exit_code for result in run_readme()] == [1, 0]


@pytest.mark.parametrize("name", ["sql", "pairwise"])
def test_the_comment_shows_what_the_example_is_for(follow, name, snapshot):
    (result,) = follow(name)
    assert result.exit_code == 0
    comment = Path("comment.md").read_text("utf-8")
    assert re.findall("<summary>(.*?)</summary>", comment) == snapshot
    assert "model-written" in comment
