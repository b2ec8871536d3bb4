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
    def run_readme(name):
        monkeypatch.chdir(shutil.copytree(EXAMPLES / name, tmp_path / name))
        commands = re.findall("^kappa-gate (.*)", Path("README.md").read_text("utf-8"), re.MULTILINE)
        return [CliRunner().invoke(main, shlex.split(line), env={"OPENAI_API_KEY": None}) for line in commands]

    return run_readme


def test_rag_goes_from_calibration_to_release(follow, monkeypatch, capsys):
    calibration, six, scores, release = results = follow("rag")
    assert [result.exit_code for result in results] == [0, 1, 0, 0]
    assert "model-written" in calibration.stdout
    assert six.stdout.count("Raw agreement is 100.0%") == 4
    assert "94 more labels" in six.stdout
    assert scores.stdout.count('"measured": true') == 240
    assert "Release cleared" in release.stdout
    monkeypatch.setattr(sys, "argv", ["review.py", "report.json"])
    runpy.run_path(str(Path("app/review.py").absolute()))["main"]()
    assert "c001 groundedness: 3 (κ 1.00, n=120)" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "section"), [("sql", "Passes with a note"), ("pairwise", "Pairs that flipped")])
def test_the_comment_shows_what_the_example_is_for(follow, name, section):
    (result,) = follow(name)
    assert result.exit_code == 0
    comment = Path("comment.md").read_text("utf-8")
    assert section in comment
    assert "model-written" in comment
