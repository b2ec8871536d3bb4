"""Reads `.jsonl` and `.json`: an object on each line, or an array of objects.

`null` and `NaN` are blank. An array is parsed whole, so prefer JSON Lines for a large file.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from gate.errors import InputError
from gate.files import limits
from gate.files.tree import decode, open_text
from gate.tables.table import (
    JsonCell,
    Row,
    Table,
    check_extent,
    field_too_long,
    over_limit,
)
from gate.text import listed, normalise_column, quoted, suggest, whole_characters

Keys = tuple[str, ...]

_ARRAY_START = re.compile(rb"(\xef\xbb\xbf)?\s*\[")


@dataclass(frozen=True)
class _RepeatedKey:
    """Takes the place of an object that has a key twice, so that the refusal can name its record."""

    key: str


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any] | _RepeatedKey:
    record = dict(pairs)
    if len(record) < len(pairs):
        return _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def read_json(data: bytes, path: str, wanted: Collection[str], array_path: str | None) -> Table:
    """Reads one object a line, or an array of objects. `array_path` leads to an array inside an object."""
    if array_path is None and not is_array(data):
        refuse_wrapped_cases(data, path, wanted)
        unit = "line"
        found = line_rows(data, path, limited=True)
    else:
        records = _find_array(_parse(decode(data, path), path), path, array_path)
        check_extent(path, len(records), 0)
        unit = "record"
        found = (Row(n, record_cells(record, f"{path}, record {n}")) for n, record in enumerate(records, 1))
    columns: dict[str, str] = {}
    rows = []
    for row in found:
        rows.append(row)
        columns |= row.cells
        check_extent(path, len(rows), len(columns))
    return Table(path, unit, tuple(columns), rows, rows[0].number if rows else 1)


def line_rows(data: bytes, path: str, *, limited: bool = False) -> Iterator[Row]:
    """Reads the rows of a file with one object a line, one at a time."""
    with open_text(data, path) as lines:
        for number, line in enumerate(lines, 1):
            if limited and number > limits.ROWS_WITH_BLANKS:
                raise over_limit(path, limits.ROWS_WITH_BLANKS, "rows, counting empty ones")
            if not line.isspace():
                yield Row(number, record_cells(_parse(line, path, number), f"{path}, line {number}"))


def is_array(data: bytes) -> bool:
    return bool(_ARRAY_START.match(data))


def refuse_wrapped_cases(data: bytes, path: str, wanted: Collection[str]) -> None:
    """Refuses a .json file that is one object with arrays of objects in it, unless that object is itself a case."""
    if not path.lower().endswith(".json"):
        return
    try:
        document = _parse(decode(data, path), path)
    except InputError:
        return  # It is JSON Lines, or reading it as such names the fault.
    if not isinstance(document, dict):
        return
    columns = set(map(_column, document))
    is_case = wanted and all({name, name.partition(".")[0]} & columns for name in wanted)
    names = [".".join(keys) for keys, array in _arrays(document) if array and isinstance(array[0], dict)]
    if names and not is_case:
        others = f" Its other arrays are {listed(names[1:])}." if names[1:] else ""
        setting = "{" + f"file: {path.rpartition('/')[2]}, rows: {names[0]}" + "}"
        raise InputError(
            whole_characters(
                f"{path}: this file is one object, not a list of cases. "
                f"Name the array that holds them with `rows`, as in `cases: {setting}`.{others}"
            ),
            code="rows_needed",
        )


def record_cells(record: object, place: str) -> dict[str, str]:
    """Returns a record's values as text. Lists and objects become JSON, and null is blank."""
    values = _record(record, place)
    cells = {_column(key): _text(value, place) for key, value in values.items()}
    if len(cells) < len(values):
        name = Counter(map(_column, values)).most_common(1)[0][0]
        raise InputError(
            f"{place}: two keys are named {quoted(name)}, but for letter case or spaces. Rename one.",
            code="repeated_name",
        )
    return cells


def _parse(text: str, path: str, line: int | None = None) -> object:
    """Parses JSON. `line` is given where the text is one line of the file."""
    place = f"{path}, line {line}" if line else path
    if len(text) > limits.JSON_BRACKETS and text.count("[") + text.count("{") > limits.JSON_BRACKETS:
        raise over_limit(place, limits.JSON_BRACKETS, "opening brackets")
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise _too_deep(place) from None
    except json.JSONDecodeError as error:
        place = f"{path}, line {line or error.lineno}"
        reason = f"{error.msg}: column {error.colno}"
    except ValueError:
        reason = "a number has too many digits"
    raise InputError(
        f"{place}: this is not valid JSON for cases ({reason}). Write one object on each line, or one array of "
        "objects, with no comments, code fences or trailing commas.",
        code="bad_json",
    )


def _find_array(document: object, path: str, array_path: str | None) -> list[Any]:
    """Returns the array of cases."""
    if isinstance(document, list):
        if array_path is not None:
            raise InputError(
                f"{path}: this file is itself an array, so `rows` has nothing to name. Remove `rows`.", code="bad_rows"
            )
        return document
    arrays = list(_arrays(_record(document, path)))
    matches = [array for keys, array in arrays if ".".join(keys) == array_path]
    if len(matches) > 1:
        raise InputError(
            f"{path}: two arrays have the path {quoted(array_path)}. Rename the key that holds a dot.", code="bad_rows"
        )
    if not matches:
        names = [whole_characters(".".join(keys)) for keys, _ in arrays]
        advice = suggest(array_path or "", names) if names else "This file holds no array."
        raise InputError(
            f"{path}: there is no array at {quoted(array_path)}, which `rows` names. {advice}", code="bad_rows"
        )
    return matches[0]


def _arrays(value: object, keys: Keys = ()) -> Iterator[tuple[Keys, list[Any]]]:
    """Yields each array that keys alone lead to, with those keys."""
    if isinstance(value, list):
        yield keys, value
    elif isinstance(value, dict) and len(keys) < limits.NESTING:
        for key, inner in value.items():
            yield from _arrays(inner, (*keys, key))


def _record(record: object, place: str) -> dict[Any, Any]:
    if not isinstance(record, dict):
        _check_value(record, place)
        raise InputError(
            f'{place}: each case must be an object, such as {{"id": "1", "answer": "..."}}.', code="bad_json"
        )
    return record


@lru_cache(limits.COLUMNS, typed=True)
def _column(key: object) -> str:
    return normalise_column(whole_characters(str(key)))


def _text(value: Any, place: str) -> str:
    """Returns a value as a cell. Any but a string becomes a `JsonCell`."""
    if not isinstance(value, str):
        return JsonCell(_text(_as_json(value, place), place))
    if len(value) > limits.FIELD_CHARACTERS:
        raise field_too_long(place)
    return whole_characters(value)


def _as_json(value: Any, place: str) -> str:
    if value is None or value != value:  # pandas writes NaN for a blank.
        return ""
    if type(value) is int:
        return str(value)
    _check_value(value, place)
    return json.dumps(value, ensure_ascii=False, default=str)


def _check_value(value: object, place: str, depth: int = 0) -> None:
    """Refuses a value that repeats a key or is nested too deeply."""
    if isinstance(value, _RepeatedKey):
        raise InputError(
            f"{place}: the key {quoted(whole_characters(value.key))} appears twice. Remove one.", code="repeated_name"
        )
    if isinstance(value, list | dict) and value:
        if depth == limits.NESTING:
            raise _too_deep(place)
        items = value.values() if isinstance(value, dict) else value
        for item in items:
            _check_value(item, place, depth + 1)


def _too_deep(place: str) -> InputError:
    return InputError(
        f"{place}: this is nested deeper than the limit of {limits.NESTING} levels. Flatten it.", code="too_deep"
    )
