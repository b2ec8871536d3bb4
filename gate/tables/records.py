"""JSON files: one object a line, or one array of objects."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from gate.errors import InputError
from gate.files import limits
from gate.files.decoding import not_utf8, undecodable_place
from gate.tables.cells import JsonCell
from gate.tables.delimited import read_lines
from gate.tables.table import (
    Row,
    Table,
    check_extent,
    field_too_long,
    has_long_stretch,
    over_limit,
    record_too_long,
)
from gate.text import normalise_column, quoted, whole_characters

_ARRAY_START = re.compile(rb"(\xef\xbb\xbf)?\s*\[")
_NOT_SPACE = re.compile(r"\S")
_CHUNK = 1 << 18


class _RepeatedKeyError(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return record


_CHECKING = json.JSONDecoder(object_pairs_hook=_object)
_COUNTING = json.JSONDecoder()


def is_array(data: bytes) -> bool:
    return bool(_ARRAY_START.match(data))


def read_records(data: bytes, path: str) -> Table:
    if b"\0" in data[:8]:
        raise not_utf8(f"{path}, line 1")
    unit, items = ("record", _array_items) if is_array(data) else ("line", _line_items)
    if unit == "line":
        check_extent(path, data.count(b"}\n") + data.count(b"}\r"), 0)
    if has_long_stretch(data, b'"') or data.count(b"{") > limits.ROWS or data.count(b":") > limits.CELLS:
        _count(items(data, path, _COUNTING), path, unit)
    columns: dict[str, str] = {}
    rows = []
    for number, record in items(data, path, _CHECKING):
        cells = record_cells(record, f"{path}, {unit} {number}")
        rows.append(Row(number, cells))
        columns |= cells
        check_extent(path, len(rows), len(columns))
    return Table(path, unit, tuple(columns), rows, rows[0].number if rows else 1)


def line_rows(data: bytes, path: str) -> Iterator[Row]:
    """One at a time, so there may be any number."""
    for number, record in _line_items(data, path, _CHECKING, limited=False):
        yield Row(number, record_cells(record, f"{path}, line {number}"))


def _count(items: Iterator[tuple[int, object]], path: str, unit: str) -> None:
    """A file that may be over the limits is counted first, so that refusing it costs no memory."""
    for count, (number, record) in enumerate(items, 1):
        if not isinstance(record, dict):
            return
        check_extent(path, count, len(record))
        for value in record.values():
            if type(value) is str and len(value) > limits.FIELD_CHARACTERS:
                raise field_too_long(f"{path}, {unit} {number}")


def record_cells(record: object, place: str) -> dict[str, str]:
    """A record's values as text. Lists and objects become JSON, and null is blank."""
    values = _record(record, place)
    cells = {_column(key): _text(value, place) for key, value in values.items()}
    if len(cells) < len(values):
        name = Counter(map(_column, values)).most_common(1)[0][0]
        raise InputError(f"{place}: two keys are named {quoted(name)}, but for letter case or spaces. Rename one.")
    return cells


def _record(record: object, place: str) -> dict[Any, Any]:
    if not isinstance(record, dict):
        raise InputError(f'{place}: each case must be an object, such as {{"id": "1", "answer": "..."}}.')
    return record


@lru_cache(limits.COLUMNS, typed=True)
def _column(key: object) -> str:
    return normalise_column(whole_characters(str(key)))


def _text(value: Any, place: str) -> str:
    if isinstance(value, str):
        text = value
    elif value is None or value != value:  # pandas writes NaN for a blank.
        return JsonCell()
    elif type(value) is int:
        text = str(value)
    elif isinstance(value, list | dict) and _too_deep(value):
        raise _nested(place)
    else:
        text = json.dumps(value, ensure_ascii=False, default=str)
    if len(text) > limits.FIELD_CHARACTERS:
        raise field_too_long(place)
    text = whole_characters(text)
    return text if isinstance(value, str) else JsonCell(text)


def _too_deep(value: Any) -> bool:
    layer = [value]
    for _ in range(limits.NESTING):
        inner = (item for outer in layer for item in (outer.values() if isinstance(outer, dict) else outer))
        layer = [item for item in inner if item and isinstance(item, (list, dict))]
        if not layer:
            return False
    return True


def _nested(place: str) -> InputError:
    return InputError(f"{place}: this is nested deeper than the limit of {limits.NESTING} levels. Flatten it.")


def _unreadable(place: str, error: Exception | str) -> InputError:
    if isinstance(error, RecursionError):
        return _nested(place)
    if isinstance(error, _RepeatedKeyError):
        return InputError(f"{place}: the key {quoted(whole_characters(str(error)))} appears twice. Remove one.")
    return InputError(
        f"{place}: this is not valid JSON for cases ({getattr(error, 'msg', error)}). Write one object on each "
        "line, or one array of objects with nothing around it, and no comments, code fences or trailing commas."
    )


def _line_items(
    data: bytes, path: str, decoder: json.JSONDecoder, *, limited: bool = True
) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(read_lines(data, path), 1):
        if limited and number > limits.ROWS_WITH_BLANKS:
            raise over_limit(path, limits.ROWS_WITH_BLANKS, "rows, counting empty ones")
        try:
            if not line.isspace():
                yield number, decoder.decode(line)
        except (ValueError, RecursionError, _RepeatedKeyError) as error:
            raise _unreadable(f"{path}, line {number}", error) from None


def _array_items(data: bytes, path: str, decoder: json.JSONDecoder) -> Iterator[tuple[int, object]]:
    text, number = _Window(data, path), 0
    text.take("[")
    while not text.take("]"):
        if number and not text.take(","):
            raise _unreadable(f"{path}, record {number}", "a comma or the closing bracket should follow")
        number += 1
        yield number, text.item(decoder, number)
    if text.peek():
        raise _unreadable(f"{path}, record {number}", "there is more text after the array")


class _Window:
    """A moving window on a JSON text, so that a large file is not held twice."""

    def __init__(self, data: bytes, path: str) -> None:
        self._data, self._path = data, path
        self._stream = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig")
        self._text, self._position = "", 0

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._advance():
                return ""
        self._position = found.start()
        return found[0]

    def take(self, character: str) -> bool:
        taken = self.peek() == character
        self._position += taken
        return taken

    def item(self, decoder: json.JSONDecoder, number: int) -> object:
        self.peek()
        while True:
            try:
                item, end = decoder.raw_decode(self._text, self._position)
            except (RecursionError, _RepeatedKeyError) as error:
                raise _unreadable(f"{self._path}, record {number}", error) from None
            except ValueError as error:
                if len(self._text) - self._position > limits.RECORD_CHARACTERS:
                    reason = f"it is malformed, or over the limit of {limits.RECORD_CHARACTERS:,} characters"
                    raise _unreadable(f"{self._path}, record {number}", reason) from None
                if not self._advance():
                    raise _unreadable(f"{self._path}, record {number}", error) from None
            else:
                if end - self._position > limits.RECORD_CHARACTERS:
                    raise record_too_long(f"{self._path}, record {number}")
                self._position = end
                return item

    def _advance(self) -> bool:
        try:
            more = self._stream.read(limits.RECORD_CHARACTERS if len(self._text) - self._position >= _CHUNK else _CHUNK)
        except UnicodeDecodeError:
            raise not_utf8(undecodable_place(self._data, self._path)) from None
        self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)
