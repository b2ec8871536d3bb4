"""Shows the `gate` logger's messages, for `--verbose` and for an Action that runs with debug logging."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def logging_to(write: Callable[[logging.LogRecord], object]) -> Iterator[None]:
    """Passes every record of the `gate` logger to `write`, until the context ends."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            write(record)

    logger, handler = logging.getLogger("gate"), Handler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
