"""From the bytes of a file to its text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from gate.errors import InputError


@contextmanager
def open_text(data: bytes, path: str) -> Iterator[TextIO]:
    """The file as UTF-8 text with plain line feeds. Read by line, a large file is not held twice."""
    if b"\0" in data[:8]:  # UTF-16 without a byte order mark decodes as UTF-8, with a NUL after each letter.
        raise _not_utf8(path, 1)
    try:
        yield io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig")
    except UnicodeDecodeError:
        lines = enumerate(io.BytesIO(data), 1)
        raise _not_utf8(path, next(n for n, line in lines if line.decode(errors="ignore").encode() != line)) from None


def decode(data: bytes, path: str) -> str:
    """The whole text of a file in which a NUL character has no place."""
    with open_text(data, path) as stream:
        text = stream.read()
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: this holds a NUL character. Remove it, and save the file as UTF-8.")
    return text


def _not_utf8(path: str, line: int) -> InputError:
    return InputError(
        f'{path}, line {line}: this file is not UTF-8 text. Save it again as UTF-8 (in Excel: "CSV UTF-8").',
        code="not_utf8",
    )
