"""The config keys that say which files hold a judge's cases and labels."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from gate.config.document import Section, as_written
from gate.config.fields import FilePath, Name, as_names
from gate.files import limits

# Longer than a name, since a path that picks from a list soon passes 100 characters.
ColumnPath = Annotated[str, Field(min_length=1, max_length=limits.PATH_CHARACTERS), BeforeValidator(as_written)]


class CasesConfig(Section):
    """A file of cases."""

    file: FilePath = Field(description="The file.")
    rows: Name | None = Field(None, description="The dotted path to the array of cases, in a file of one JSON object.")


class LabelConfig(Section):
    """One annotator's labels for a criterion."""

    file: FilePath | None = Field(None, description="A file of labels, joined to the cases by id. Default: the cases.")
    column: ColumnPath | None = Field(None, description="The column of labels. Default: the criterion's name.")
    id: Name = Field("id", description="The column of `file` that holds each case's id.")
    rows: Name | None = Field(None, description="The dotted path to the array, where `file` is one JSON object.")


def _as_cases(value: object) -> object:
    if isinstance(value, dict):
        return value
    if not value or not isinstance(value, str):
        raise ValueError("name one file, or write `{file: export.json, rows: data}`.")
    return {"file": value}


def _as_label(value: object) -> object:
    if not isinstance(value, dict):
        if not isinstance(as_written(value), str | int | float) or value == "":
            raise ValueError("name a column, or write `{file: labels.csv, column: NAME}`.")
        return {"column": value}
    if not value.get("file") and value.keys() != {"column"}:
        raise ValueError("add `file`, as in `{file: labels.csv, column: NAME}`.")
    return value


def _as_labels(value: object) -> object:
    return [value] if isinstance(value, dict) else as_names(value)


_Label = str | float | bool | LabelConfig
CasesSetting = Annotated[CasesConfig, BeforeValidator(_as_cases, json_schema_input_type=str | CasesConfig)]
LabelsSetting = Annotated[
    tuple[Annotated[LabelConfig, BeforeValidator(_as_label)], ...],
    Field(min_length=1, max_length=limits.COLUMNS),
    BeforeValidator(_as_labels, json_schema_input_type=_Label | list[_Label]),
]
