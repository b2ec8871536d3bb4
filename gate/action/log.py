"""Text on its way out: no secret in any of it, and no workflow command in the log."""

import html
import json
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from gate.llm.endpoint import header_secrets, is_placeholder
from gate.render.escape import for_terminal

_SECRET_NAME = re.compile(r"(API[-_]KEY|[-_]TOKEN)$", re.IGNORECASE)


class Log:
    """The job's log, and the secrets to keep out of every output."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        secrets = {value.strip() for name, value in environ.items() if _SECRET_NAME.search(name)}
        for headers in (value for name, value in environ.items() if name.upper().endswith("_HEADERS")):
            secrets |= header_secrets(headers)
        real = [value for value in secrets if not is_placeholder(value)]
        # Comments and reports are redacted after their text has been escaped.
        spellings = {
            each for value in real for each in (value, html.escape(value, quote=False), json.dumps(value)[1:-1])
        }
        self._secrets = sorted(spellings, key=len, reverse=True)

    def redact(self, text: str) -> str:
        """The runner masks secrets in the log, but not in comments, statuses or files."""
        for secret in self._secrets:
            text = text.replace(secret, "REDACTED")
        return text

    def say(self, text: str) -> None:
        print(for_terminal(self.redact(text)).rstrip("\n"), flush=True)


class _Handler(logging.Handler):
    def __init__(self, log: Log) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._log.say(f"{record.name}: {record.getMessage()}")


@contextmanager
def debug_logging(log: Log, environ: Mapping[str, str]) -> Iterator[None]:
    """Sends the `gate` logger to the job's log, where the run has debug logging on."""
    logger, handler = logging.getLogger("gate"), _Handler(log)
    level = logger.level
    if environ.get("RUNNER_DEBUG") == "1":
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
