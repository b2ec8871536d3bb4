"""`kappa-gate lint`: every check that needs no model call."""

import sys
from pathlib import Path

import click

from gate.calibration.checks import checks_before_any_call
from gate.calibration.report import Check
from gate.calibration.setup_checks import judge_notices
from gate.cases.outputs import read_release_outputs
from gate.changes.review import whole_project
from gate.cli.options import config_option
from gate.config.project import open_local_project
from gate.render.terminal import render_lint


@click.command("lint")
@config_option
def command(config: Path) -> None:
    """Run every check that needs no model call."""
    project = open_local_project(config)
    setups = whole_project(project).setups
    for threshold in project.config.release:
        read_release_outputs(project, threshold, outputs_needed=False)
    problems: dict[str, list[Check]] = {}
    notices = []
    for setup in setups:
        checks = [check for each in setup.judge.criteria.values() for check in checks_before_any_call(setup, each)]
        problems[setup.judge.name] = [check for check in checks if check.result in ("warn", "fail")]
        notices += judge_notices(setup.judge)
    click.echo(render_lint(problems, notices))
    if any(check.result == "fail" for own in problems.values() for check in own):
        sys.exit(1)
