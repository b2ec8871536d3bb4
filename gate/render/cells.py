"""A case's cell as blocks that people can read, and cut down to the judge's quotes and the text around them."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal

from gate.judges.quotes import spans
from gate.text import counted

Kind = Literal["turn", "item", "field", "string", "paragraph", "code", "table"]
Direction = Literal["ltr", "rtl"]
Span = tuple[int, int]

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

# Lengths are in characters. A line counts for some, however short, since it takes as much height as a long one.
_LINE = 20
_SHORTEST_PART = 100
_SHORTEST_MARGIN = 40
_LONGEST_QUOTE = 300
_MOST_QUOTES = 3
_MOST_LINES = 8
# The rest of a word or an API key, which is redacted only if whole. Thai and CJK put no spaces between words.
_REST_OF_WORD = re.compile(r"(?:(?![\u0e00-\u0eff\u2e80-\U0010ffff])[\w+/=-]|\.(?=\w)){0,200}")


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


@dataclass(frozen=True)
class Part:
    """A `Block` with the places of the quotes in its text. One without a `kind` stands for parts left out."""

    kind: Kind | None
    name: str = ""
    text: str = ""
    direction: Direction = "ltr"
    marks: tuple[Span, ...] = ()
    children: tuple["Part", ...] = ()

    @property
    def size(self) -> int:
        return len(self.text) + _LINE * (1 + self.text.strip().count("\n")) + sum(each.size for each in self.children)

    @property
    def is_quoted(self) -> bool:
        return bool(self.marks) or any(each.is_quoted for each in self.children)

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """Yields the text in order, and whether each piece is quoted."""
        at = 0
        for start, end in self.marks:
            yield from [(self.text[at:start], False), (self.text[start:end], True)]
            at = end
        yield self.text[at:], False


class _Number(str):
    """A JSON number as it was written."""

    __slots__ = ()


def cell_blocks(cell: str) -> tuple[Block, ...]:
    """Returns the blocks of a cell. Anything but a JSON list or object is one `string` block."""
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
    """Tells whether the cell is one left-to-right line of prose, so that it needs no blocks."""
    return "\n" not in cell and not cell.lstrip().startswith(("[", "{")) and text_direction(cell) == "ltr"


def strings(blocks: Iterable[Block]) -> Iterator[str]:
    """Yields the whole text of each `string` block, in the order in which they are drawn. Look for quotes in these."""
    for block in blocks:
        if block.kind == "string":
            yield "".join(part.text for part in block.children)
        else:
            yield from strings(block.children)


def as_data(blocks: Iterable[Block]) -> list[dict[str, Any]]:
    """Returns the blocks as `drawContent` in html/content.js takes them, without their empty attributes."""
    attributes = (vars(block) | {"children": as_data(block.children)} for block in blocks)
    return [{key: value for key, value in each.items() if value not in ("", "ltr", [])} for each in attributes]


def text_direction(text: str) -> Direction:
    """Returns the direction of most words. Browsers go by the first letter alone."""
    if text.isascii() or not _RIGHT_TO_LEFT.search(text):
        return "ltr"
    words = [strong for word in text.split() if (strong := _first_strong_class(word))]
    return "rtl" if words and 1 - words.count("L") / len(words) >= _RIGHT_TO_LEFT_SHARE else "ltr"


def excerpt(cell: str, quotes: Sequence[str], length: int) -> tuple[Part, ...]:
    """Returns about `length` characters of a cell, around its quotes. With none, it is the start, or a chat's end."""
    return _fitted(_parts(cell_blocks(cell), list(dict.fromkeys(quotes))), length)


def one_line(text: str, length: int) -> str:
    """Returns the start of a text, cut between words. A long first word, such as an id, stays whole."""
    line = " ".join(text.split(maxsplit=length))
    if len(line) <= length:
        return line
    start = line[: _word_start(line, length) or _word_end(line, length)].rstrip()
    return start if start == line else start + "…"


def _first_strong_class(word: str) -> str | None:
    return next((each for each in map(unicodedata.bidirectional, word) if each in ("L", "R", "AL")), None)


# Reading a cell into blocks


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
    if not isinstance(value, dict):
        return None
    for role, content in _TURN_KEYS:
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
    """Returns the lines of the text, grouped by kind. Blank lines go with what precedes them."""
    sections: list[tuple[Kind, list[str]]] = []
    for kind, line in _classified(re.findall(r"[^\n]*\n|[^\n]+", text)):
        after_blank = kind == "paragraph" and sections and not sections[-1][1][-1].strip()
        if not sections or (line.strip() and (kind != sections[-1][0] or after_blank)):
            sections.append((kind, []))
        sections[-1][1].append(line)
    return sections


def _classified(lines: list[str]) -> Iterator[tuple[Kind, str]]:
    in_code = False
    for fenced, run in groupby(_with_fences(lines), key=lambda pair: pair[0]):
        for blank, group in groupby((line for _, line in run), key=str.isspace):
            chunk = list(group)
            if not blank:
                in_code = not fenced and _is_unfenced_code(chunk, in_code)
            ruled = any(map(_TABLE_RULE.match, chunk))
            for line in chunk:
                if fenced or in_code:
                    yield "code", line
                elif _TABLE_ROW.match(line) or (ruled and "|" in line):
                    yield "table", line
                else:
                    yield "paragraph", line


def _with_fences(lines: list[str]) -> Iterator[tuple[bool, str]]:
    """Yields each line, and whether it belongs to a fenced block of code."""
    fence = ""
    for line in lines:
        if fence:
            yield True, line
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        else:
            if opening := _FENCE.match(line):
                fence = opening[1]
            yield bool(fence), line


def _is_unfenced_code(lines: list[str], after_code: bool) -> bool:
    """Tells whether the lines are indented as code is. Prose indents only its first line, or those of a list."""
    indented = any(map(_INDENTED.match, lines if after_code else lines[1:]))
    return indented and not any(map(_LIST_ITEM.match, lines)) and text_direction("".join(lines)) == "ltr"


# Cutting blocks down to an excerpt


def _parts(blocks: Sequence[Block], quotes: Sequence[str]) -> tuple[Part, ...]:
    parts: list[Part] = []
    for block in blocks:
        if block.kind == "string":
            parts += _paragraphs(block, quotes)
        else:
            parts.append(Part(block.kind, one_line(block.name, 40), children=_parts(block.children, quotes)))
    return tuple(parts)


def _paragraphs(string: Block, quotes: Sequence[str]) -> Iterator[Part]:
    whole = "".join(block.text for block in string.children)
    found = [
        (_word_start(whole, start), _word_end(whole, end)) for quote in quotes for start, end in spans(quote, whole)
    ]
    marks = _merged(found)
    offset = 0
    for block in string.children:
        text = block.text.rstrip()
        start = len(text) - len(text.lstrip() if block.kind == "paragraph" else text.lstrip("\r\n"))
        if text:
            own = _within(marks, offset + start, offset + len(text))
            yield Part(block.kind, text=text[start:], direction=block.direction, marks=own)
        offset += len(block.text)


def _fitted(parts: Sequence[Part], length: int) -> tuple[Part, ...]:
    """Returns the parts nearest to the quotes. Each may take two thirds of what is left of `length`."""
    sizes = [part.size for part in parts]
    if sum(sizes) <= length or not parts:
        return tuple(parts)
    quoted = [place for place, part in enumerate(parts) if part.is_quoted][:_MOST_QUOTES]
    centres = quoted or [len(parts) - 1 if parts[-1].kind == "turn" else 0]
    nearest = sorted(range(len(parts)), key=lambda place: min(abs(place - centre) for centre in centres))
    kept: dict[int, Part] = {}
    for done, place in enumerate(nearest):
        if done >= len(centres) and length < min(sizes[place], _SHORTEST_PART):
            break
        share = length if done == len(parts) - 1 else 2 * length // 3 // max(len(centres) - done, 1)
        share = max(share, _SHORTEST_PART)
        part = parts[place]
        kept[place] = replace(part, children=_fitted(part.children, share)) if part.children else _cut(part, share)
        length -= min(share, sizes[place])
    fitted: list[Part] = []
    for is_kept, run in groupby(range(len(parts)), kept.__contains__):
        places = list(run)
        if is_kept:
            fitted += [kept[place] for place in places]
        else:
            noun = parts[places[0]].kind if parts[places[0]].name else "paragraph"
            fitted.append(Part(None, text=counted(len(places), str(noun))))
    return tuple(fitted)


def _cut(part: Part, length: int) -> Part:
    if part.size <= length:
        return part
    text = part.text
    gap = " … " if part.kind == "paragraph" else "\n…\n"
    quotes = [(start, min(end, start + _LONGEST_QUOTE)) for start, end in part.marks[:_MOST_QUOTES]]
    margin = max((length - sum(end - start for start, end in quotes)) // (2 * len(quotes) or 1), _SHORTEST_MARGIN)
    windows = _merged([_window(part, quote, margin) for quote in quotes or [(0, 0)]])
    kept = ""
    marks: list[Span] = []
    for start, end in windows:
        if start:
            kept += gap if kept else gap[1:]
        marks += [(len(kept) + low, len(kept) + high) for low, high in _within(part.marks, start, end)]
        kept += text[start:end]
    return replace(part, text=kept + (gap[:-1] if windows[-1][1] < len(text) else ""), marks=tuple(marks))


def _window(part: Part, quote: Span, margin: int) -> Span:
    """Returns a quote and its margins, in whole words, and in whole lines of code where those fit."""
    text = part.text
    start, end = quote
    lines = _MOST_LINES // 2 if end else _MOST_LINES
    before = text[max(start - margin, 0) : start].split("\n")
    after = text[end : end + margin].split("\n")
    if part.kind != "paragraph":
        before = before[1:] if start > margin and before[1:] else before
        after = after[:-1] if end + margin < len(text) and after[1:] else after
    low = start - len("\n".join(before[-lines:]))
    high = end + len("\n".join(after[:lines]))
    return _word_start(text, low), _word_end(text, high)


def _word_start(text: str, at: int) -> int:
    return at - _word_end(text[max(at - 200, 0) : at][::-1], 0)


def _word_end(text: str, at: int) -> int:
    rest = _REST_OF_WORD.match(text, at)
    return rest.end() if rest else at


def _merged(ranges: Sequence[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _within(marks: Sequence[Span], start: int, end: int) -> tuple[Span, ...]:
    """Returns what lies of the marks between two offsets, counted from the first."""
    return tuple((max(low, start) - start, min(high, end) - start) for low, high in marks if low < end and high > start)
