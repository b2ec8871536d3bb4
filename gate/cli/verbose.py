"""`--verbose`: shows the `gate` logger on standard error for as long as the command runs."""

import logging

import click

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
