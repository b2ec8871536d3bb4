"""`kappa-gate lint`"""

import sys
from pathlib import Path

import click

from gate.cli.options import config_option
from gate.config.project import open_local_project
from gate.render.escape import for_terminal
from gate.runs.lint import lint
from gate.text import counted


@click.command("lint")
@config_option
def command(config: Path) -> None:
    """Run every check that needs no model call."""
    project = open_local_project(config)
    remarks = lint(project)
    for result, text in remarks:
        click.echo(for_terminal(" ".join(f"{result.upper()}: {text}".split())))
    failures = sum(result == "fail" for result, _ in remarks)
    if failures:
        click.echo(f"Failed: {counted(failures, 'check')} would fail whatever the judge replies.")
        sys.exit(1)
    click.echo(f"Passed: {counted(len(project.config.judges), 'judge')} ready for `kappa-gate check`.")
