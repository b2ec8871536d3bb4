"""`kappa-gate action`"""

import os
import sys

import click


@click.command("action")
def command() -> None:
    """Run as a GitHub Action, from the runner's environment."""
    from gate.action.main import run_action  # PyGithub is slow to load, and `--help` lists this command.

    sys.exit(run_action(os.environ))
