"""What `check` prints."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from gate.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def check_llmbar(llmbar):
    return ["check", "--config", str(llmbar / "kappa-gate.yml"), "--offline"]


def test_the_output_is_the_tables_the_next_step_and_the_verdict(check_llmbar, snapshot):
    result = CliRunner().invoke(main, check_llmbar)
    assert result.exit_code == 1
    assert result.stdout == snapshot


def test_details_adds_samples_matrices_and_slices(check_llmbar):
    command = [*check_llmbar, "--judge", "with-rules"]
    short = CliRunner().invoke(main, command).stdout
    long = CliRunner().invoke(main, [*command, "--details"]).stdout
    for detail in (r"case p\d+", r"171 +10 +25", r"neighbor +134"):
        assert re.search(detail, long)
        assert not re.search(detail, short)
    assert long.splitlines()[-1] == short.splitlines()[-1]


@pytest.mark.parametrize(("no_color", "coloured"), [(None, True), ("", True), ("1", False)])
def test_no_color_turns_colour_off(no_color, coloured):
    command = ["check", "--config", f"{EXAMPLES}/sql/kappa-gate.yml", "--cache", f"{EXAMPLES}/sql/replies", "--offline"]
    result = CliRunner().invoke(main, command, env={"NO_COLOR": no_color}, color=True)
    assert result.exit_code == 0
    assert ("\x1b[" in result.stdout) is coloured


@pytest.mark.skipif(sys.platform == "win32", reason="there is no pseudo-terminal")
def test_a_real_terminal_gets_colour_and_tables_that_fit_it():
    reader, writer = os.openpty()
    command = [sys.executable, "-m", "gate", "check", "--cache", "replies", "--offline"]
    environ = os.environ | {"COLUMNS": "80", "NO_COLOR": ""}
    with subprocess.Popen(command, cwd=EXAMPLES / "rag", stdout=writer, env=environ), os.fdopen(reader, "rb") as screen:
        os.close(writer)
        lines = [screen.readline().decode()]
        while "Judge passed" not in lines[-1]:
            lines.append(screen.readline().decode())
    assert "\x1b[32m" in lines[-1]
    rules = [line.strip() for line in lines if line.startswith("---")]
    assert len(rules) == 2
    assert all(len(rule) <= 80 for rule in rules)
