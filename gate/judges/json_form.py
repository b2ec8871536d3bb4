"""Finds the JSON in a reply, and the verdict and evidence in that JSON."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gate.config.criterion import Criterion
from gate.judges.quotes import as_text
from gate.judges.values import PossibleVerdict, Value, last_verdict, read_value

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


_MISSING = object()


def read_json(text: str, criterion: Criterion, case: Sequence[str]) -> tuple[Value, Any]:
    """The value at `field` in the reply's last JSON object or list, and that object or list."""
    path, found = criterion.reading.field or "", json_values(text)
    if not found:
        return "no_verdict", None
    if _is_part_of_malformed_json(text, found, path):
        return "bad_json", None
    if at_path((kept := _without_remarks(text, found, path))[-1].data, path) is not None:
        found = kept
    values = [_read_field(each.data, path, criterion) for each in found]
    # Earlier JSON without the field is no verdict, so it does not dispute the last.
    candidates = [
        PossibleVerdict(each.start, each.end, value)
        for each, (value, _) in zip(found, values, strict=True)
        if each is found[-1] or value != "missing_field"
    ]
    value = last_verdict(text, candidates, case)
    return value, None if value == "echo" else values[-1][1]


def at_path(data: Any, path: str | None, missing: Any = None) -> Any:
    """What is at a dotted path, in which a number is a place in a list, and `*` is every place."""
    if path is None:
        return missing
    if isinstance(data, dict) and path in data:
        return data[path]
    keys = path.split(".")
    for number, key in enumerate(keys, 1):
        if isinstance(data, list) and key == "*":
            return [at_path(item, ".".join(keys[number:])) for item in data] if keys[number:] else data
        if isinstance(data, list) and key.isdecimal() and int(key) < len(data):
            data = data[int(key)]
        elif isinstance(data, dict) and key in data:
            data = data[key]
        elif data is not REPEATED:
            return missing
    return data


def _is_part_of_malformed_json(text: str, found: Sequence[JsonValue], path: str) -> bool:
    rest = text[found[-1].end :]
    if "}" in rest and any(each.data is None for each in found):
        return True
    return bool(re.search(rf"""["']{_key(path)}["']\s*:""", rest, re.IGNORECASE))


def _without_remarks(text: str, found: list[JsonValue], path: str) -> list[JsonValue]:
    """A verdict that starts a line may be followed by prose that quotes JSON, if that does not name the field."""
    for index, each in reversed(list(enumerate(found))):
        if each.start == 0 or text[each.start - 1] == "\n":
            return found[: index + 1]
        if re.search(_key(path), text[each.start : each.end], re.IGNORECASE):
            break
    return found


def _key(path: str) -> str:
    return re.escape(path.rpartition(".")[2])


def _read_field(data: Any, path: str, criterion: Criterion) -> tuple[Value, Any]:
    if data is None:
        return "bad_json", None
    if isinstance(data, list) and at_path(data, path, _MISSING) is _MISSING:
        holders = [item for item in data if isinstance(item, dict) and at_path(item, path, _MISSING) is not _MISSING]
        if len(holders) != 1:
            return "ambiguous" if holders else "missing_field", None
        data = holders[0]
    given = at_path(data, path, _MISSING)
    if given is _MISSING:
        return "missing_field", None
    if given is None or given is REPEATED:
        return "no_verdict" if given is None else "ambiguous", None
    value = "off_scale" if isinstance(given, list | dict) else read_value(as_text(given), criterion)
    return "off_scale" if value == "no_verdict" else value, data
