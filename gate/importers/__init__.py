"""Human labels from other tools, brought into a cases file. An export's shape tells which tool wrote it."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gate.errors import InputError
from gate.files import limits
from gate.files.tree import FolderTree, decode, require
from gate.importers.imported import Imported
from gate.importers.label_studio import LABEL_TYPES, read_label_studio
from gate.importers.promptfoo import read_promptfoo
from gate.text import listed, quoted

_HOW_TO_EXPORT = (
    "From Label Studio, export as JSON. From promptfoo, rate outputs in `promptfoo view` and then run "
    "`promptfoo export eval latest -o results.json`."
)


def read_export(file: Path) -> Imported:
    """Reads the cases and labels in a Label Studio or promptfoo export."""
    path = file.as_posix()
    document = _parse(decode(require(FolderTree(), path, limits.DATA_FILE_BYTES), path), path)
    items = document if isinstance(document, list) else _promptfoo_results(document, path)
    keys = {key for item in items if isinstance(item, dict) for key in item}
    try:
        if keys & {"gradingResult", "testIdx", "promptIdx"} or {"success", "vars"} <= keys:
            return read_promptfoo(items, path)
        if "data" in keys and keys & {"annotations", "completions", "predictions"}:
            return read_label_studio(items, path)
    except ValidationError as error:
        first = error.errors()[0]
        number, *steps = first["loc"]
        part = quoted(".".join(map(str, steps))) if steps else "it"
        raise InputError(
            f"{path}, item {int(number) + 1}: {part} is not as the tool writes it ({first['msg']}). {_HOW_TO_EXPORT}"
        ) from None
    if "annotation_id" in keys:
        raise InputError(f"{path}: this is Label Studio's JSON-MIN, which mixes labels with data. Export as JSON.")
    raise InputError(f"{path}: this holds no Label Studio tasks and no promptfoo results. {_HOW_TO_EXPORT}")


def no_labels_error(file: Path, imported: Imported) -> InputError:
    """Returns the error for an export that gives no case."""
    if types := sorted(imported.skips.unsupported_types):
        return InputError(
            f"{file}: this export has labels of type {listed(types)}, which cannot be imported, and no other usable "
            f"label. A label must be one value for the whole task, of one of these types: {listed(LABEL_TYPES)}.",
            code="unsupported_label_type",
        )
    return InputError(f"{file}: this file has no human label that can be imported. {_HOW_TO_EXPORT}", code="no_labels")


def _parse(text: str, path: str) -> Any:
    """Parses JSON or JSON Lines."""
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            return [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid JSON ({error}). {_HOW_TO_EXPORT}") from None


def _promptfoo_results(document: Any, path: str) -> list[Any]:
    """Returns the list under `results`, however it is wrapped. Anything else is taken for a single task or result."""
    inner = document
    while isinstance(inner, dict) and "results" in inner:
        if "table" in inner:
            raise InputError(
                f"{path}: this is promptfoo's older format, whose results do not carry the ratings. "
                "Run and rate the eval again with a current promptfoo."
            )
        inner = inner["results"]
    return inner if isinstance(inner, list) else [document]
