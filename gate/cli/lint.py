"""`kappa-gate lint`"""

import sys
from pathlib import Path

import click

from gate.cli.options import config_option
from gate.config.project import open_local_project
from gate.render.terminal import render_lint
from gate.runs.lint import lint


@click.command("lint")
@config_option
def command(config: Path) -> None:
    """Run every check that needs no model call."""
    checks, notices = lint(open_local_project(config))
    click.echo(render_lint(checks, notices))
    if any(check.result == "fail" for own in checks.values() for check in own):
        sys.exit(1)
