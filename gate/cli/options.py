"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from gate.cli.verbose import verbose_option
from gate.config.project import DEFAULT_CONFIG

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
