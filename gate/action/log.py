"""The job's log, which holds no secret and no workflow command."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from gate.redaction import Redactor
from gate.render.escape import for_terminal


class Log(Redactor):
    """Prints to the job's log, and redacts the other outputs: the runner masks no comment, status or file."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        super().__init__(environ, mask="REDACTED")  # Without brackets, which Markdown could take for a link.

    def say(self, text: str) -> None:
        print(for_terminal(self.redact(text)).rstrip("\n"), flush=True)


@contextmanager
def debug_logging(log: Log, environ: Mapping[str, str]) -> Iterator[None]:
    """Sends the `gate` logger to the job's log, where the run has debug logging on."""
    logger = logging.getLogger("gate")
    handler = _Handler(log)
    level = logger.level
    if environ.get("RUNNER_DEBUG") == "1":
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class _Handler(logging.Handler):
    def __init__(self, log: Log) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._log.say(f"{record.name}: {record.getMessage()}")
