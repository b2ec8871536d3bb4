"""The types of value that several config keys share."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from gate.config.document import as_written
from gate.files import limits
from gate.text import quoted


def as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def as_names(value: object) -> object:
    if isinstance(value, str) and "," in value:
        raise ValueError(f"put [ ] around a list, as in {quoted(f'[{value}]')}.")
    return as_list(value)


_Word = str | float | bool
Name = Annotated[
    str,
    Field(min_length=1, max_length=limits.NAME_CHARACTERS),
    BeforeValidator(as_written, json_schema_input_type=_Word),
]
Names = Annotated[
    tuple[Name, ...],
    Field(min_length=1, max_length=limits.COLUMNS),
    BeforeValidator(as_names, json_schema_input_type=_Word | list[_Word]),
]
FilePath = Annotated[str, Field(min_length=1, max_length=limits.PATH_CHARACTERS)]
ModelName = Annotated[str, Field(min_length=1, max_length=300), BeforeValidator(as_written)]
Weighting = Literal["unweighted", "quadratic"]
