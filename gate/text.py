"""Small operations on the text in users' files."""

import difflib
import json
import unicodedata
from collections.abc import Iterable, Sequence

_ZERO_WIDTH = "\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"


def whole_characters(text: str) -> str:
    """Puts a question mark for half an emoji, which a cut in UTF-16 leaves and which cannot be sent or printed."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def json_text(value: object) -> str:
    """Returns a string as it is and any other value as JSON, in whole characters."""
    return whole_characters(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def visible(text: str) -> str:
    """Returns the text without zero-width characters."""
    if not text.isascii():
        for character in _ZERO_WIDTH:
            text = text.replace(character, "")
    return text


def normalise_text(text: str) -> str:
    """Returns a form in which letter case, Unicode form and runs of white space make no difference."""
    return " ".join(unicodedata.normalize("NFKC", visible(text)).casefold().split())


def normalise_column(name: str) -> str:
    """Returns the form in which column names are compared, and in which they key a row."""
    return normalise_text(name)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(value: object) -> str:
    """Returns a user's value as messages show it."""
    return f"`{shorten(str(value), 80)}`"


def listed(values: Iterable[object], most: int = 25) -> str:
    return first_few([quoted(value) for value in values], most)


def first_few(texts: Sequence[str], most: int) -> str:
    """Joins up to `most` texts with commas, and counts the rest."""
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """Returns a sentence that names a valid choice that is near, or else all of them."""
    choices = list(valid)
    by_lower = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(wrong[:100].lower(), by_lower, n=1, cutoff=0.65):
        return f"Did you mean {quoted(by_lower[nearest[0]])}?"
    return f"The choices are {listed(choices)}." if choices else "Add it."
