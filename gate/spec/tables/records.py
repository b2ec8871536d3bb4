"""JSON files: one object a line, or one array of objects."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from gate.errors import InputError
from gate.spec import limits
from gate.spec.tables.delimited import read_lines
from gate.spec.tables.table import Row, Table, check_extent, field_too_long
from gate.spec.text import decode, loose

_ARRAY_START = re.compile(rb"(\xef\xbb\xbf)?\s*\[")
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()

_column = lru_cache(limits.COLUMNS)(loose)


def is_array(data: bytes) -> bool:
    return bool(_ARRAY_START.match(data))


def read_records(data: bytes, path: str) -> Table:
    unit, records = ("record", _array_items(data, path)) if is_array(data) else ("line", _line_items(data, path))
    columns: dict[str, None] = {}
    rows = []
    for number, record in records:
        cells = record_cells(record, f"{path}, {unit} {number}")
        rows.append(Row(number, cells))
        columns |= dict.fromkeys(cells)
        check_extent(path, len(rows), len(columns))
    return Table(path, unit, tuple(columns), rows)


def record_cells(record: object, place: str) -> dict[str, str]:
    """A record's values as text. Lists and objects become JSON, and null is blank."""
    if not isinstance(record, dict):
        raise InputError(f'{place}: each case must be an object, such as {{"id": "1", "answer": "..."}}.')
    cells = {_column(str(key)): _text(value, place) for key, value in record.items()}
    if len(cells) < len(record):
        raise InputError(f"{place}: two keys differ only in letter case or spaces. Rename one.")
    return cells


def _text(value: Any, place: str) -> str:
    if value is None or value != value:  # pandas writes NaN for a blank.
        return ""
    if isinstance(value, list | dict) and _too_deep(value):
        raise _nested(place)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    if len(text) > limits.FIELD_CHARACTERS:
        raise field_too_long(place)
    # Half an emoji, left by a cut in UTF-16, cannot be sent or printed.
    return text if text.isascii() else text.encode(errors="replace").decode()


def _too_deep(value: Any) -> bool:
    layer = [value]
    for _ in range(limits.NESTING):
        inner = (item for outer in layer for item in (outer.values() if isinstance(outer, dict) else outer))
        layer = [item for item in inner if isinstance(item, list | dict)]
        if not layer:
            return False
    return True


def _nested(place: str) -> InputError:
    return InputError(f"{place}: this is nested deeper than the limit of {limits.NESTING} levels.")


def _invalid(place: str, reason: object) -> InputError:
    return InputError(
        f"{place}: this is not valid JSON ({getattr(reason, 'msg', reason)}). Write one object on each line, "
        "or one array of objects, with no comments, code fences or trailing commas."
    )


def _line_items(data: bytes, path: str) -> Iterator[tuple[int, object]]:
    check_extent(path, data.count(b"}\n") + data.count(b"}\r"), 0)
    for number, line in enumerate(read_lines(data, path), 1):
        try:
            if not line.isspace():
                yield number, json.loads(line)
        except ValueError as error:
            raise _invalid(f"{path}, line {number}", error) from None
        except RecursionError:
            raise _nested(f"{path}, line {number}") from None


def _array_items(data: bytes, path: str) -> Iterator[tuple[int, object]]:
    """Decodes an item at a time, so that the limits apply before the memory is spent."""
    text = decode(data, path)
    position, number = _skip_space(text, text.index("[") + 1), 0
    while not text.startswith("]", position):
        if number:
            if not text.startswith(",", position):
                raise _invalid(f"{path}, record {number}", "a comma or the closing bracket should follow")
            position = _skip_space(text, position + 1)
        number += 1
        item, length = _item(text, position, f"{path}, record {number}")
        yield number, item
        position = _skip_space(text, position + length)
    if text[position + 1 :].strip():
        raise _invalid(path, "there is more text after the array")


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _item(text: str, position: int, place: str) -> tuple[object, int]:
    window = 1 << 12
    while True:
        try:
            return _DECODER.raw_decode(text[position : position + window])
        except RecursionError:
            raise _nested(place) from None
        except ValueError as error:
            if position + window >= len(text):
                raise _invalid(place, error) from None
            if window >= limits.RECORD_CHARACTERS:
                raise _invalid(place, f"it is malformed, or over the limit of {window:,} characters") from None
        window = min(window * 8, limits.RECORD_CHARACTERS)
