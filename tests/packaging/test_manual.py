"""The manual's commands work. `make generate` runs its `console` blocks, and `make lint` checks their output."""

import re
import shlex
import shutil

import click
import pytest

from gate.cli import main
from tests.support.code_judges import CodeFolder
from tests.support.manual import PAGES, ROOT, blocks

GRADE = "export const grade = async ({ answer }) => answer.split(' ')[3];\n"


def inline_commands(program):
    text = " ".join((ROOT / page).read_text("utf-8") for page in PAGES)
    return {" ".join(command.split()) for command in re.findall(rf"`({program} [^`]+)`", text)}


def test_no_page_has_a_shell_block_that_no_test_runs():
    """test_installs.py runs the README's, and tests/improve/test_command.py runs the other."""
    assert [page for page in PAGES if blocks(page, "(?:sh|bash|shell)")] == ["README.md", "docs/fixing-a-judge.md"]


def test_each_command_in_a_sentence_is_accepted():
    commands = inline_commands("kappa-gate")
    assert len(commands) > 10
    for line in commands:
        _, name, *arguments = shlex.split(line)
        context = click.Context(main)
        command = main.get_command(context, name)
        assert command, line
        _, left_over, _ = command.make_parser(click.Context(command, context)).parse_args(arguments)
        assert left_over == [], line


def test_ci_runs_the_readmes_targets():
    targets = set(re.findall(r"`make (\w+)`", (ROOT / "README.md").read_text("utf-8")))
    run_by_ci = " ".join(re.findall(r"make ([a-z ]+)", (ROOT / ".ci/run").read_text("utf-8"))).split()
    assert targets == {"demo", "test"} <= set(run_by_ci)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_script_for_a_javascript_judge_is_measured(tmp_path):
    [script] = blocks("docs/judges.md", "js")
    folder = CodeFolder(tmp_path, {"python": None, "command": ["node", "judge.mjs"], "watch": ["*.mjs"]})
    run = folder.write("judge.mjs", script).write("grade.mjs", GRADE).check()
    assert (run.status, run.figures["kappa"]) == (0, 1)
