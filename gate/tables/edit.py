"""A change to a table, whatever its format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gate.errors import InputError

_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,11}|-?(0|[1-9][0-9]{0,5})\.[0-9]{0,7}[1-9]")


@dataclass(frozen=True)
class Edit:
    """Columns to add where absent, labels to set by row number, and rows to append. Column names are normalised."""

    columns: Sequence[str] = ()
    labels: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    rows: Sequence[Mapping[str, str]] = ()


class UnfitTextError(InputError):
    """The file's format has no way to hold a text both unchanged and harmless. JSON always has."""


def is_plain_number(text: str) -> bool:
    """Whether the text, stored as a number, reads back the same."""
    return bool(_NUMBER.fullmatch(text)) and "e" not in repr(float(text))
