"""Edits JSON and JSON Lines value by value, so that the user's spacing, numbers and key order stay."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gate.tables.cells import cell_value
from gate.tables.edit import Edit, is_plain_number
from gate.tables.json_files.read import is_array
from gate.tables.table import Table
from gate.text import normalise_column

_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,:]*")


def edit_json(data: bytes, table: Table, edit: Edit) -> bytes:
    text = data.decode()
    opening = _array_start(text, table.array_keys) if table.array_keys or is_array(data) else None
    starts = list(_line_starts(text) if opening is None else _item_starts(text, opening))
    # A JSON file has no header, so a column exists only once some record has its key.
    blank = {column: "" for column in edit.columns if column not in table.columns}
    labels = {number: blank | dict(cells) for number, cells in edit.labels.items()}
    spellings = {
        normalise_column(member.key): member.key
        for row in table.rows[:1]
        for member in _members(text, text.index("{", starts[row.number - 1]))
    }
    if edit.rows:
        records = [_record(cells, edit, spellings) for cells in edit.rows]
        text = _append_lines(text, records) if opening is None else _append_items(text, opening, starts, records)
    for number in sorted(labels, reverse=True):
        for column, label in labels[number].items():
            text = _put(text, text.index("{", starts[number - 1]), spellings.get(column, column), label)
    return text.encode()


@dataclass(frozen=True)
class _Member:
    key: str
    start: int
    key_end: int
    value_start: int
    end: int


def _next(text: str, position: int) -> int:
    match = _BETWEEN.match(text, position)
    return match.end() if match else position


def _line_starts(text: str) -> Iterator[int]:
    position = 0
    for line in io.StringIO(text, newline=""):
        yield position
        position += len(line)


def _array_start(text: str, keys: tuple[str, ...]) -> int:
    position = text.index("{" if keys else "[")
    for key in keys:
        position = next(member.value_start for member in _members(text, position) if member.key == key)
    return position


def _item_starts(text: str, opening: int) -> Iterator[int]:
    position = _next(text, opening + 1)
    while text[position] != "]":
        yield position
        position = _next(text, _DECODER.raw_decode(text, position)[1])


def _members(text: str, opening: int) -> Iterator[_Member]:
    position = _next(text, opening + 1)
    while text[position] != "}":
        key, key_end = _DECODER.raw_decode(text, position)
        value_start = _next(text, key_end)
        end = _DECODER.raw_decode(text, value_start)[1]
        yield _Member(key, position, key_end, value_start, end)
        position = _next(text, end)


def _put(text: str, opening: int, key: str, label: str) -> str:
    value = label if label in ("true", "false") or is_plain_number(label) else _dump(label or None)
    members = list(_members(text, opening))
    for member in reversed(members):
        if normalise_column(member.key) == normalise_column(key):
            return text[: member.value_start] + value + text[member.end :]
    last = members[-1]
    colon = text[last.key_end : last.value_start]
    comma = text[members[-2].end : last.start] if len(members) > 1 else ", "
    return f"{text[: last.end]}{comma}{_dump(key)}{colon}{value}{text[last.end :]}"


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _record(cells: Mapping[str, str], edit: Edit, spellings: Mapping[str, str]) -> str:
    values = {column: cell_value(cells[column]) if column in cells else None for column in edit.columns}
    return _dump({spellings.get(column, column): value for column, value in values.items()})


def _line_end(text: str) -> str:
    match = re.search(r"\r\n?|\n", text)
    return match[0] if match else "\n"


def _append_lines(text: str, records: list[str]) -> str:
    end = _line_end(text)
    opening = "" if not text or text.endswith(("\n", "\r")) else end
    return text + opening + "".join(record + end for record in records)


def _append_items(text: str, opening: int, starts: list[int], records: list[str]) -> str:
    closing = _DECODER.raw_decode(text, opening)[1] - 1
    end = len(text[:closing].rstrip())
    indent = text[opening + 1 : starts[0]] if starts else _line_end(text) + "  "
    return text[:end] + ("," if starts else "") + ",".join(indent + record for record in records) + text[end:]
