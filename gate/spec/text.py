"""Small operations on the text in users' files."""

import difflib
import io
import unicodedata
from collections.abc import Iterable

from gate.errors import InputError

_ZERO_WIDTH = "\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"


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


def whole_characters(text: str) -> str:
    """Half an emoji, left by a cut in UTF-16, cannot be sent or printed. It becomes a question mark."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def visible(text: str) -> str:
    """The text without zero-width characters."""
    for character in "" if text.isascii() else _ZERO_WIDTH:
        if character in text:
            text = text.replace(character, "")
    return text


def loose(text: str) -> str:
    """A form in which letter case, Unicode form and runs of white space make no difference."""
    return " ".join(unicodedata.normalize("NFKC", visible(text)).casefold().split())


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(value: object) -> str:
    """A user's value as messages show it."""
    return f"`{shorten(str(value), 80)}`"


def listed(values: Iterable[object], most: int = 25) -> str:
    names = [quoted(value) for value in values]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that names a valid choice that is near, or else all of them."""
    choices = list(valid)
    by_lower = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(wrong[:100].lower(), by_lower, n=1, cutoff=0.65):
        return f"Did you mean {quoted(by_lower[nearest[0]])}?"
    return f"The choices are {listed(choices)}." if choices else "Add it."
