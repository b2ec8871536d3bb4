"""The `kappa-gate` command. The module of a subcommand is loaded only when that is used."""

import atexit
import gc
import importlib
import logging
import os
import signal
import sys
import warnings
from typing import Any

import click

from gate.cli.streams import forgiving_streams
from gate.errors import GateError
from gate.log import logging_to
from gate.render.escape import for_terminal

# Each command's module, in the order of the help. `NAME` is the function `NAME_command` there.
_MODULES = {
    "init": "gate.cli.init",
    "label": "gate.cli.label",
    "import": "gate.cli.init",
    "lint": "gate.cli.check",
    "check": "gate.cli.check",
    "compare": "gate.cli.compare",
    "improve": "gate.cli.compare",
    "score": "gate.cli.score",
    "release": "gate.cli.check",
    "action": "gate.cli",
}


def say(*lines: str, err: bool = False) -> None:
    """Prints lines that may hold text from a user's files, made safe for a terminal."""
    click.echo(for_terminal("\n".join(lines)), err=err)


def _show_log(context: click.Context, _: click.Parameter, verbose: bool) -> None:
    def write(record: logging.LogRecord) -> None:
        say(f"[{record.relativeCreated / 1000:7.2f} s] {record.getMessage()}", err=True)

    if verbose and "verbose" not in context.meta:  # The flag may come both before and after the command's name.
        context.meta["verbose"] = True
        context.find_root().with_resource(logging_to(write))


verbose_option = click.option(
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_show_log,
    help="Log retries, pacing and stored replies to standard error.",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(importlib.import_module(_MODULES[cmd_name]), f"{cmd_name}_command")
        return command

    def main(self, *args: Any, **kwargs: Any) -> Any:
        with forgiving_streams():
            return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        from gate.llm.calls import defer_sdk_types  # It loads pydantic, which `--version` should not wait for.

        # Nearly all that a run allocates lives to its end, so looking for garbage often, or at exit, finds none.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
        warnings.filterwarnings("ignore", module="openpyxl")  # It warns of styles and extensions that are never read.
        defer_sdk_types()
        # numpy's idle threads only spin. `putenv` leaves `os.environ` alone, and so a judge's own code too.
        os.putenv("OPENBLAS_NUM_THREADS", "1")
        try:
            return super().invoke(ctx)
        except GateError as error:
            say(f"Error: {error}", err=True)
            ctx.exit(error.exit_status)
        except KeyboardInterrupt as stop:
            click.echo("Stopped. Replies that had arrived are kept.", err=True)
            ctx.exit(128 + getattr(stop, "signal", signal.SIGINT))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@verbose_option
@click.version_option(package_name="llm-kappa-gate", prog_name="kappa-gate")
def main() -> None:
    """Measure an LLM judge against human labels.

    Exit status: 0 pass, 1 a check failed, 2 bad configuration or input, 3 could not measure.
    """


@click.command("action")
def action_command() -> None:
    """Run as a GitHub Action, from the runner's environment."""
    from gate.action.main import run_action  # PyGithub is slow to load, and `--help` lists this command.

    sys.exit(run_action(os.environ))
