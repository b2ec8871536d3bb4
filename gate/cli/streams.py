"""Lets a command finish its work when standard output is full or closed, and then says so."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from gate.errors import InputError


class _Stream:
    """A text stream that never fails. After a `failure`, it drops what is written."""

    def __init__(self, stream: TextIO | None) -> None:
        self.failure = ""
        self._is_closed = stream is None
        self._stream = stream or open(os.devnull, "w")  # noqa: PTH123, SIM115
        if isinstance(self._stream, io.TextIOWrapper):
            self._stream.reconfigure(encoding="utf-8", errors="replace")

    def write(self, text: str) -> int:
        if self._is_closed and text:
            self.failure = "it is closed"
        with self._noting_failure():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._noting_failure():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = error.strerror or str(error)
            # Python flushes the stream again as it exits, and would print that failure.
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


@contextmanager
def forgiving_streams() -> Iterator[None]:
    """Guards both output streams until the command exits. Where standard output failed, its status is never 0."""
    before = sys.stdout, sys.stderr
    out = sys.stdout = _Stream(sys.stdout)
    sys.stderr = _Stream(sys.stderr)
    try:
        yield
    except SystemExit as end:
        out.flush()
        if not out.failure:
            raise
        print(f"Error: standard output cannot be written ({out.failure}), so it is incomplete.", file=sys.stderr)
        sys.exit(end.code or InputError.exit_status)
    finally:
        sys.stdout, sys.stderr = before
