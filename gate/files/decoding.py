"""From the bytes of a file to its text."""

import io

from gate.errors import InputError


def decode(data: bytes, path: str) -> str:
    """The file as Python's text mode would read it: UTF-8, with plain line feeds."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise not_utf8(undecodable_place(data, path)) from None
    if "\0" in text:  # UTF-16 without a byte order mark decodes as UTF-8, with a NUL after each letter.
        line = data.count(10, 0, data.index(0)) + 1
        raise InputError(f"{path}, line {line}: this holds a NUL character. Remove it, and save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def undecodable_place(data: bytes, path: str) -> str:
    for number, line in enumerate(io.BytesIO(data), 1):
        if line.decode(errors="ignore").encode() != line:
            return f"{path}, line {number}"
    return path


def not_utf8(place: str) -> InputError:
    return InputError(f'{place}: this file is not UTF-8 text. Save it again as UTF-8 (in Excel: "CSV UTF-8").')
