"""Whether a judge's quote really occurs in the case, and where."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

from gate.judges.cell_text import Block, cell_blocks, cell_texts
from gate.text import visible

_SHORTEST_QUOTE = 5
_SHORTEST_PIECE = 3
_QUOTE_MARKS = re.compile('["`´‘’‚‛“”„‟«»‹›′″「」『』]')  # noqa: RUF001
_DASHES = re.compile("[‐‑‒–—−]")  # noqa: RUF001
_ELLIPSIS = re.compile(r"\[\.{3,}\]|\.{3,}")
_EDGES = "'.,;:"
# Between the strings of a list. No normalised quote holds a space, so none runs from one string into the next.
_GAP = " "


def normalise_quote(text: str) -> str:
    """The text without letter case, white space, Unicode form or quote style."""
    if text.isascii():
        return "".join(text.lower().split()).replace('"', "'").replace("`", "'")
    plain = _DASHES.sub("-", _QUOTE_MARKS.sub("'", visible(text)))
    return "".join(unicodedata.normalize("NFKD", plain).casefold().split())


def is_found(quote: str, sources: Iterable[str]) -> bool:
    return any(_locate(quote, _searchable(source)) for source in sources)


def occurs_at_any_length(quote: str, sources: Iterable[str]) -> bool:
    """Whether the quote is in a source, even if it is too short to be evidence. An empty one is."""
    pieces = _pieces(quote)
    return not any(map(str.isalnum, quote)) or any(_in_order(pieces, _searchable(source)) for source in sources)


def spans(quote: str, source: str) -> list[tuple[int, int]]:
    """Where the quote's pieces are in the source, as start and end offsets. Empty if it is not found."""
    pieces = _locate(quote, _searchable(source))
    return [(_origin(source, start)[0], _origin(source, end - 1)[1]) for start, end in pieces]


@lru_cache(64, typed=True)
def _searchable(source: str) -> str:
    return _GAP.join(map(normalise_quote, cell_texts(source)))


@lru_cache(64, typed=True)
def _index(source: str) -> tuple[list[int], list[Block]]:
    """The source's blocks, and the offset at which each starts in its searchable text."""
    offsets, blocks, offset = [], [], 0
    for text in cell_blocks(source):
        for block in text:
            offsets.append(offset)
            blocks.append(block)
            offset += len(normalise_quote(block[2]))
        offset += len(_GAP)
    return offsets, blocks


def _origin(source: str, offset: int) -> tuple[int, int]:
    """The start and end in the source of the character at this offset of its searchable text."""
    offsets, blocks = _index(source)
    place = bisect_right(offsets, offset) - 1
    start, end, text = blocks[place]
    if len(text) != end - start:
        return start, end  # A JSON escape.
    start += bisect_right(list(accumulate(map(_normalised_length, text))), offset - offsets[place])
    return start, start + 1


@lru_cache(4096)
def _normalised_length(character: str) -> int:
    return len(normalise_quote(character))


def _locate(quote: str, source: str) -> list[tuple[int, int]]:
    whole = normalise_quote(quote).strip(_EDGES)
    if not any(character.isalnum() for character in whole):
        return []
    if _weight(whole) < _SHORTEST_QUOTE:
        return _as_whole_text(whole, source)
    if found := _in_order([whole], source):
        return found
    pieces = _pieces(quote)
    weights = list(map(_weight, pieces))
    return _in_order(pieces, source) if min(weights) >= _SHORTEST_PIECE and max(weights) >= _SHORTEST_QUOTE else []


def _as_whole_text(quote: str, source: str) -> list[tuple[int, int]]:
    """A short quote is evidence only when it is all that a field, or a string in it, says."""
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
    """The length, with a Chinese or Japanese character counted as two."""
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
