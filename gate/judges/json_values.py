"""Finds the JSON objects and lists in a reply."""

import json
import re
from dataclasses import dataclass
from typing import Any

# The value of a key that an object gives twice, with different values.
REPEATED = "(repeated key)"

_MOST_VALUES = 1_000
# Also the start of what a model means as JSON but misspells, as in `{'score': 4}` and `{score: 4}`.
_START = re.compile(r"""(?:\[\s{0,99})?\{\s*(?:["'“]|\w+\s*:)""")
_INLINE_CODE = re.compile(r"[^`\n]*`")
_BRACKET = re.compile(r"[\[\]{}]")


def _as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if data.setdefault(key, value) is not value and data[key] != value:
            data[key] = REPEATED
    return data


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_as_object)


@dataclass(frozen=True, slots=True)
class JsonValue:
    """An outermost object or list, and where it is in the reply. `data` is None if it is malformed."""

    start: int
    end: int
    data: dict[str, Any] | list[Any] | None


def json_values(text: str) -> list[JsonValue]:
    if whole := _whole(text):
        return [whole]
    found: list[JsonValue] = []
    while opening := _START.search(text, found[-1].end if found else 0):
        if len(found) == _MOST_VALUES:
            return [*found, JsonValue(opening.start(), len(text), None)]
        found.append(_decode(text, opening.start()))
    return found


def is_json_structure(text: str) -> bool:
    """Whether the whole text is one JSON object or list."""
    return _whole(text) is not None


def _whole(text: str) -> JsonValue | None:
    value = _decode(text, 0) if text.startswith(("{", "[")) else None
    return value if value and value.data is not None and value.end == len(text) else None


def _decode(text: str, start: int) -> JsonValue:
    try:
        data, end = _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return JsonValue(start, _end_of_brackets(text, start), None)
    return JsonValue(start, end, data)


def _end_of_brackets(text: str, start: int) -> int:
    """Where a malformed value ends, so that a part of it is not read as a value of its own."""
    depth, pair = 0, "{}" if text[start] == "{" else "[]"
    for bracket in _BRACKET.finditer(text, start):
        depth += (bracket[0] == pair[0]) - (bracket[0] == pair[1])
        if depth == 0:
            return bracket.end()
    # A fragment in inline code, such as a cut-off answer that the judge quotes, ends with that code.
    code = _INLINE_CODE.match(text, start)
    return code.end() if code and text[max(start - 200, 0) : start].rpartition("\n")[2].count("`") % 2 else len(text)
