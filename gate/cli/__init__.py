"""The `kappa-gate` command. Each subcommand is a module here, loaded only when it is used."""

import atexit
import gc
import importlib
import io
import signal
import sys
import warnings
from typing import Any

import click

from gate.cli.options import verbose_option
from gate.errors import GateError
from gate.llm.sdk_import import defer_sdk_types
from gate.render.escape import for_terminal

_COMMANDS = ("init", "label", "import", "lint", "check", "compare", "improve", "score", "release", "action")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"gate.cli.{'import_' if cmd_name == 'import' else cmd_name}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # Nearly all that a run allocates lives to its end, so looking for garbage often, or at exit, finds none.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
        warnings.filterwarnings("ignore", module="openpyxl")  # It warns of styles and extensions that are never read.
        defer_sdk_types()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace")
        try:
            return super().invoke(ctx)
        except GateError as error:
            click.echo(for_terminal(f"Error: {error}"), err=True)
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
