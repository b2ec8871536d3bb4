"""The options that several commands share, and the log that `--verbose` shows."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from gate.config.project import DEFAULT_CONFIG
from gate.render.escape import for_terminal


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(for_terminal(f"[{record.relativeCreated / 1000:7.2f} s] {record.getMessage()}"), err=True)


_HANDLER = _Handler()


def _show_log(context: click.Context, _: click.Parameter, verbose: bool) -> None:
    logger = logging.getLogger("gate")
    level = logger.level

    def restore() -> None:
        logger.removeHandler(_HANDLER)
        logger.setLevel(level)

    if verbose:
        logger.addHandler(_HANDLER)
        logger.setLevel(logging.DEBUG)
        context.find_root().call_on_close(restore)


verbose_option = click.option(
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_show_log,
    help="Log retries, pacing and stored replies to standard error.",
)


_Command = TypeVar("_Command", bound=Callable[..., Any])

DEFAULT_CACHE = Path(".kappa-gate/cache")
FILE = click.Path(dir_okay=False, path_type=Path)


def _together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


config_option = _together(
    click.option("--config", type=FILE, default=DEFAULT_CONFIG, show_default=True, help="The config file."),
    verbose_option,
)

call_options = _together(
    click.option(
        "--cache",
        type=click.Path(file_okay=False, path_type=Path),
        default=DEFAULT_CACHE.as_posix(),
        show_default=True,
        help="Where replies are stored.",
    ),
    click.option("--offline", is_flag=True, help="Use only stored replies."),
    click.option("--fresh", is_flag=True, help="Ask again, whatever is stored."),
    click.option("--concurrency", type=click.IntRange(1, 1024), help="Most calls at once.  [default: adapts]"),
)

details_option = click.option("--details", is_flag=True, help="Also print confusion matrices, slices and sample cases.")

report_options = _together(
    click.option("--json", "json_file", type=FILE, help="Write the report, for `score --calibration` to read."),
    click.option("--markdown", "markdown_file", type=FILE, help="Write the pull request comment."),
    click.option("--html", "html_file", type=FILE, help="Write one page with every case."),
)
