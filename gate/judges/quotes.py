"""Reads the quotes that a judge gives for its verdict, and looks for each in the case."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from typing import Any

from gate.judges.verdict import Evidence, QuoteFault
from gate.tables.table import JsonCell, strings_in
from gate.text import json_text, shorten, visible

_MOST_EVIDENCE = 200
_MOST_TEXT = 20_000
_BLOCK = 256
_STRING = re.compile(r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"(\s*:)?', re.DOTALL)
_ESCAPE_OR_RUN = re.compile(rf"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|[^\\]{{1,{_BLOCK}}}", re.DOTALL)

# A short stretch of a cell: where it starts and ends, and the text that it spells.
_Block = tuple[int, int, str]

_SHORTEST_QUOTE = 5
_SHORTEST_PIECE = 3
_LONG_ENOUGH = re.compile(f"(?:[^A-Za-z0-9]*+[A-Za-z0-9]){{{_SHORTEST_QUOTE}}}")
_QUOTE_MARKS = re.compile('["`´‘’‚‛“”„‟«»‹›′″「」『』]')  # noqa: RUF001
_DASHES = re.compile("[‐‑‒–—−]")  # noqa: RUF001
_ELLIPSIS = re.compile(r"\[\.{3,}\]|\.{3,}")
_EDGES = "'.,;:"
# Between the strings of a list. No normalised quote holds a space, so none runs from one string into the next.
_GAP = " "


def read_evidence(given: Any, shown: Mapping[str, str], quote_from: Sequence[str]) -> tuple[Evidence, ...]:
    """Reads and checks one quote, or a list of quotes or of objects with `quote`, `claim` and `stance`."""
    if given is None:
        return ()
    items = given if isinstance(given, list) else [given]
    return tuple(_point(item, shown, quote_from) for item in items[:_MOST_EVIDENCE])


def is_found(quote: str, sources: Iterable[str]) -> bool:
    return any(_is_verbatim(quote, source) or _locate(quote, _searchable(source)) for source in sources)


def spans(quote: str, source: str) -> list[tuple[int, int]]:
    """Returns the start and end of each piece of the quote in the source, or nothing if it is not found."""
    pieces = _locate(quote, _searchable(source))
    return [(_origin(source, start)[0], _origin(source, end - 1)[1]) for start, end in pieces]


def cell_texts(cell: str) -> list[str]:
    """Returns the texts that may be quoted from a cell: itself, the strings in its JSON, or both."""
    strings = _strings(cell)
    return [cell, *strings] if _is_text(cell, strings) else strings


def normalise_quote(text: str) -> str:
    """Returns the text without letter case, white space, Unicode form or quote style."""
    if text.isascii():
        return "".join(text.lower().split()).replace('"', "'").replace("`", "'")
    plain = _DASHES.sub("-", _QUOTE_MARKS.sub("'", visible(text)))
    return "".join(unicodedata.normalize("NFKD", plain).casefold().split())


def as_text(value: Any) -> str:
    """Returns a JSON value as text that is safe to print, and not too long to show."""
    if value is None:
        return ""
    try:
        return shorten(json_text(value), _MOST_TEXT)
    except RecursionError:
        return ""


def _point(item: Any, shown: Mapping[str, str], quote_from: Sequence[str]) -> Evidence:
    parts = item if isinstance(item, dict) else {"quote": item}
    claim = as_text(parts.get("claim"))
    quote = as_text(parts.get("quote"))
    stance = as_text(parts.get("stance")).strip().lower()
    fault = _fault(quote, shown, quote_from)
    if stance == "absent" and fault in ("too_short", "other_column"):
        # A claim that something is missing needs no quote, but it may not invent one.
        return Evidence(claim, quote, stance, None)
    if "quote" not in parts and parts.keys() - {"claim", "stance"}:
        return Evidence(claim, as_text(item), stance, False, "no_quote_key")
    return Evidence(claim, quote, stance, fault is None, fault)


def _fault(quote: str, shown: Mapping[str, str], quote_from: Sequence[str]) -> QuoteFault | None:
    if is_found(quote, (shown[column] for column in quote_from)):
        return None
    if is_found(quote, (cell for column, cell in shown.items() if column not in quote_from)):
        return "other_column"
    pieces = _pieces(quote)
    if not any(map(str.isalnum, quote)) or any(_in_order(pieces, _searchable(cell)) for cell in shown.values()):
        return "too_short"
    return "not_in_case"


def _is_verbatim(quote: str, source: str) -> bool:
    """Whether this is an exact quote from plain text. Most are, and so the source need not be normalised."""
    return quote.isascii() and bool(_LONG_ENOUGH.match(quote)) and quote in source and not _may_be_json(source)


def _locate(quote: str, source: str) -> list[tuple[int, int]]:
    """Returns where the quote is in a searchable text: whole, or else as the pieces between its ellipses."""
    whole = normalise_quote(quote).strip(_EDGES)
    if not any(map(str.isalnum, whole)):
        return []
    if _weight(whole) < _SHORTEST_QUOTE:
        return _as_whole_text(whole, source)
    if found := _in_order([whole], source):
        return found
    pieces = _pieces(quote)
    weights = list(map(_weight, pieces))
    return _in_order(pieces, source) if min(weights) >= _SHORTEST_PIECE and max(weights) >= _SHORTEST_QUOTE else []


def _as_whole_text(quote: str, source: str) -> list[tuple[int, int]]:
    """Finds a short quote, which is evidence only when it is all that a field, or a string in it, says."""
    offset = 0
    for text in source.split(_GAP):
        if text.strip(_EDGES) == quote:
            start = offset + text.index(quote)
            return [(start, start + len(quote))]
        offset += len(text) + len(_GAP)
    return []


def _pieces(quote: str) -> list[str]:
    return [piece for part in _ELLIPSIS.split(normalise_quote(quote)) if (piece := part.strip(_EDGES))]


def _weight(text: str) -> int:
    """Returns the length, with a Chinese or Japanese character counted as two."""
    return len(text) + sum(character >= "\u2e80" for character in text[:_SHORTEST_QUOTE])


def _in_order(pieces: list[str], source: str) -> list[tuple[int, int]]:
    found, end = [], 0
    for piece in pieces:
        start = source.find(piece, end)
        if start < 0:
            return []
        end = start + len(piece)
        found.append((start, end))
    return found


@lru_cache(64, typed=True)
def _searchable(source: str) -> str:
    return _GAP.join(map(normalise_quote, cell_texts(source)))


def _strings(cell: str) -> list[str]:
    """Returns the strings in a cell that holds JSON. A CSV file has no lists, so text that spells one counts too."""
    if _may_be_json(cell):
        with suppress(ValueError, RecursionError):
            return list(strings_in(json.loads(cell)))
    return []


def _may_be_json(cell: str) -> bool:
    return cell.lstrip().startswith(("[", "{"))


def _is_text(cell: str, strings: list[str]) -> bool:
    """Whether the cell may be quoted as it is written. Text that spells an object, such as an answer in JSON, may."""
    return not strings or not (isinstance(cell, JsonCell) or cell.lstrip().startswith("["))


def _origin(source: str, offset: int) -> tuple[int, int]:
    """Returns the start and end in the source of the character at this offset of its searchable text."""
    offsets, blocks = _index(source)
    place = bisect_right(offsets, offset) - 1
    start, end, text = blocks[place]
    if len(text) != end - start:
        return start, end  # A JSON escape.
    start += bisect_right(list(accumulate(map(_normalised_length, text))), offset - offsets[place])
    return start, start + 1


@lru_cache(64, typed=True)
def _index(source: str) -> tuple[list[int], list[_Block]]:
    """Returns the offset at which each block of the source starts in its searchable text, and the blocks."""
    offsets, blocks, offset = [], [], 0
    for text in _cell_blocks(source):
        for block in text:
            offsets.append(offset)
            blocks.append(block)
            offset += len(normalise_quote(block[2]))
        offset += len(_GAP)
    return offsets, blocks


def _cell_blocks(cell: str) -> Iterator[list[_Block]]:
    """Yields each of `cell_texts`, cut into blocks that say where in the cell they are."""
    strings = _strings(cell)
    if _is_text(cell, strings):
        yield [(at, min(at + _BLOCK, len(cell)), cell[at : at + _BLOCK]) for at in range(0, len(cell), _BLOCK)]
    if not strings:
        return
    for string in _STRING.finditer(cell):
        if not string[2]:  # A key is not text.
            runs = _ESCAPE_OR_RUN.finditer(cell, *string.span(1))
            yield [(*run.span(), json.loads(f'"{run[0]}"') if run[0][0] == "\\" else run[0]) for run in runs]


@lru_cache(4096)
def _normalised_length(character: str) -> int:
    return len(normalise_quote(character))
