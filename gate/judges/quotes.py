"""Whether a judge's quote really occurs in the case."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from gate.text import visible

_SHORTEST_QUOTE = 5
_SHORTEST_PIECE = 3
_PLAIN_MARKS = str.maketrans(dict.fromkeys('"`´‘’‚‛“”„‟«»‹›′″「」『』', "'") | dict.fromkeys("‐‑‒–—−", "-"))  # noqa: RUF001
_ELLIPSIS = re.compile(r"\[\.{3,}\]|\.{3,}")
_EDGES = "'.,;:"


def normalise_quote(text: str) -> str:
    """The text without letter case, white space, Unicode form or quote style."""
    if text.isascii():
        return "".join(text.lower().split()).replace('"', "'").replace("`", "'")
    plain = unicodedata.normalize("NFKD", visible(text).translate(_PLAIN_MARKS)).casefold()
    return "".join(plain.split())


_squeezed_source = lru_cache(64)(normalise_quote)


def is_found(quote: str, sources: Iterable[str]) -> bool:
    return any(_locate(quote, _squeezed_source(source)) for source in sources)


def spans(quote: str, source: str) -> list[tuple[int, int]]:
    """Where the quote's pieces stand in the source, as start and end offsets. Empty if it is not found."""
    pieces = _locate(quote, _squeezed_source(source))
    if not pieces:
        return []
    origins = [index for index, character in enumerate(source) for _ in _squeezed_character(character)]
    return [(origins[start], origins[end - 1] + 1) for start, end in pieces]


_squeezed_character = lru_cache(4096)(normalise_quote)


def _locate(quote: str, source: str) -> list[tuple[int, int]]:
    whole = normalise_quote(quote).strip(_EDGES)
    if not any(character.isalnum() for character in whole):
        return []
    # A short quote is evidence only when it is all that the field says.
    if (_weight(whole) >= _SHORTEST_QUOTE and whole in source) or whole == source.strip(_EDGES):
        return _in_order([whole], source)
    pieces = [piece for part in _ELLIPSIS.split(normalise_quote(quote)) if (piece := part.strip(_EDGES))]
    weights = list(map(_weight, pieces))
    if min(weights) < _SHORTEST_PIECE or max(weights) < _SHORTEST_QUOTE:
        return []
    return _in_order(pieces, source)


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
