"""A cell as plain blocks that people can read: chat turns, list items, fields, paragraphs, code and tables."""

import itertools
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["turn", "item", "field", "string", "paragraph", "code", "table"]
Direction = Literal["ltr", "rtl"]

_DEEPEST = 8
_TURN_KEYS = (("role", "content"), ("from", "value"))
# Technical Arabic and Hebrew hold many Latin words, so less than half is enough.
_RIGHT_TO_LEFT_SHARE = 0.4
# The Unicode blocks of the scripts that are written from right to left, and the right-to-left mark.
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefe\U00010800-\U00010fff\U0001e800-\U0001efff]")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_INDENTED = re.compile(r"(  |\t)")
_LIST_ITEM = re.compile(r"\s*([-*+•]|\d+[.)])\s")
_TABLE_ROW = re.compile(r"\s*(\|.*\||\+[-=+]+\+)\s*$")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*--)[-:|\s]+$")


@dataclass(frozen=True)
class Block:
    """One part of a cell.

    A `turn`, `item` or `field` has a `name` (its role, number or key) and any `children`. A `string` is one value of
    the cell, and its children are `paragraph`, `code` and `table` blocks whose `text`, joined, is that value exactly.
    """

    kind: Kind
    name: str = ""
    text: str = ""
    direction: Direction = "ltr"
    children: tuple["Block", ...] = ()


class _Number(str):
    """A JSON number as it was written."""

    __slots__ = ()


def cell_blocks(cell: str) -> tuple[Block, ...]:
    """The blocks of a cell. Anything but a JSON list or object is one `string` block."""
    if cell.lstrip().startswith(("[", "{")):
        try:
            value = json.loads(cell, parse_float=_Number, parse_int=_Number, object_pairs_hook=_without_repeats)
            # `[1]` is more likely a citation than a list, and a list of numbers reads best on one line.
            if isinstance(value, dict) or not all(isinstance(item, _Number) for item in value):
                return _value_blocks(value, 0)
        except (ValueError, RecursionError):
            pass
    return (_string(cell),)


def is_plain_line(cell: str) -> bool:
    """Whether the cell is one left-to-right line of prose, so that it needs no blocks."""
    return "\n" not in cell and not cell.lstrip().startswith(("[", "{")) and text_direction(cell) == "ltr"


def strings(blocks: Iterable[Block]) -> Iterator[str]:
    """The whole text of each `string` block, in the order in which they are drawn. Look for quotes in these."""
    for block in blocks:
        if block.kind == "string":
            yield "".join(part.text for part in block.children)
        else:
            yield from strings(block.children)


def as_data(blocks: Iterable[Block]) -> list[dict[str, Any]]:
    """The blocks as `drawContent` in html/content.js takes them, without their empty attributes."""
    attributes = (vars(block) | {"children": as_data(block.children)} for block in blocks)
    return [{key: value for key, value in each.items() if value not in ("", "ltr", [])} for each in attributes]


def text_direction(text: str) -> Direction:
    """The direction of most words. Browsers go by the first letter alone."""
    if text.isascii() or not _RIGHT_TO_LEFT.search(text):
        return "ltr"
    words = [strong for word in text.split() if (strong := _first_strong_class(word))]
    return "rtl" if words and 1 - words.count("L") / len(words) >= _RIGHT_TO_LEFT_SHARE else "ltr"


def _first_strong_class(word: str) -> str | None:
    return next((each for each in map(unicodedata.bidirectional, word) if each in ("L", "R", "AL")), None)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a repeated key would hide one of its values")
    return fields


def _value_blocks(value: Any, depth: int) -> tuple[Block, ...]:
    if depth > _DEEPEST:
        raise ValueError("so many levels would leave no room for the text")
    if isinstance(value, str):
        return (_string(value),)
    if not value or not isinstance(value, list | dict):
        return (_string(json.dumps(value)),)
    if isinstance(value, list):
        return tuple(
            _turn(item, depth) or Block("item", str(number), children=_value_blocks(item, depth + 1))
            for number, item in enumerate(value, 1)
        )
    if turn := _turn(value, depth):
        return (turn,)
    if value.keys() == {"type", "text"} and value["type"] == "text":
        return _value_blocks(value["text"], depth + 1)
    return _fields(value, depth)


def _fields(fields: dict[str, Any], depth: int) -> tuple[Block, ...]:
    return tuple(Block("field", key, children=_value_blocks(item, depth + 1)) for key, item in fields.items())


def _turn(value: Any, depth: int) -> Block | None:
    for role, content in _TURN_KEYS if isinstance(value, dict) else ():
        if isinstance(value.get(role), str) and content in value:
            said = () if value[content] is None else _value_blocks(value[content], depth + 1)
            rest = {key: item for key, item in value.items() if key not in (role, content)}
            return Block("turn", value[role], children=said + _fields(rest, depth))
    return None


def _string(text: str) -> Block:
    parts = []
    for kind, lines in _sections(text):
        runs: list[tuple[Direction, list[str]]] = []
        for line in lines:
            direction = text_direction(line) if kind == "paragraph" else "ltr"
            if not runs or (direction != runs[-1][0] and any(map(str.isalpha, line))):
                runs.append((direction, []))
            runs[-1][1].append(line)
        parts += [Block(kind, text="".join(run), direction=direction) for direction, run in runs]
    return Block("string", children=tuple(parts))


def _sections(text: str) -> list[tuple[Kind, list[str]]]:
    """The lines of the text, grouped by kind. Blank lines go with what precedes them."""
    sections: list[tuple[Kind, list[str]]] = []
    for kind, line in _classified(re.findall(r"[^\n]*\n|[^\n]+", text)):
        after_blank = kind == "paragraph" and sections and not sections[-1][1][-1].strip()
        if not sections or (line.strip() and (kind != sections[-1][0] or after_blank)):
            sections.append((kind, []))
        sections[-1][1].append(line)
    return sections


def _classified(lines: list[str]) -> Iterator[tuple[Kind, str]]:
    in_code = False
    for fenced, run in itertools.groupby(_with_fences(lines), key=lambda pair: pair[0]):
        for blank, group in itertools.groupby((line for _, line in run), key=str.isspace):
            chunk = list(group)
            if not blank:
                in_code = not fenced and _is_unfenced_code(chunk, in_code)
            ruled = any(map(_TABLE_RULE.match, chunk))
            for line in chunk:
                is_row = _TABLE_ROW.match(line) or (ruled and "|" in line)
                yield "code" if fenced or in_code else "table" if is_row else "paragraph", line


def _with_fences(lines: list[str]) -> Iterator[tuple[bool, str]]:
    """Each line, and whether it belongs to a fenced block of code."""
    fence = ""
    for line in lines:
        if fence:
            yield True, line
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        else:
            fence = opening[1] if (opening := _FENCE.match(line)) else ""
            yield bool(fence), line


def _is_unfenced_code(lines: list[str], after_code: bool) -> bool:
    """Prose indents only its first line, or the lines of a list."""
    indented = any(map(_INDENTED.match, lines if after_code else lines[1:]))
    return indented and not any(map(_LIST_ITEM.match, lines)) and text_direction("".join(lines)) == "ltr"
