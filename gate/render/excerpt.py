"""A cell cut down to a few lines: the judge's quotes, and the text around them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from gate.judges.quotes import spans
from gate.render.content import Block, Direction, Kind, cell_blocks
from gate.text import counted

Span = tuple[int, int]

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
        """The text in order, and whether each piece is quoted."""
        at = 0
        for start, end in self.marks:
            yield from [(self.text[at:start], False), (self.text[start:end], True)]
            at = end
        yield self.text[at:], False


def excerpt(cell: str, quotes: Sequence[str], length: int) -> tuple[Part, ...]:
    """About `length` characters of a cell. Without a quote in it, that is its start, or the end of a chat."""
    return _fitted(_parts(cell_blocks(cell), list(dict.fromkeys(quotes))), length)


def one_line(text: str, length: int) -> str:
    """The start of a text, cut between words. A long first word, such as an id, stays whole."""
    line = " ".join(text.split(maxsplit=length))
    if len(line) <= length:
        return line
    start = line[: _word_start(line, length) or _word_end(line, length)].rstrip()
    return start if start == line else start + "…"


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
    marks, offset = _merged(found), 0
    for block in string.children:
        text = block.text.rstrip()
        start = len(text) - len(text.lstrip() if block.kind == "paragraph" else text.lstrip("\r\n"))
        if text:
            own = _within(marks, offset + start, offset + len(text))
            yield Part(block.kind, text=text[start:], direction=block.direction, marks=own)
        offset += len(block.text)


def _fitted(parts: Sequence[Part], length: int) -> tuple[Part, ...]:
    """The parts nearest to the quotes. Each may take two thirds of what is left of `length`."""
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
        part, share = parts[place], max(share, _SHORTEST_PART)
        kept[place] = replace(part, children=_fitted(part.children, share)) if part.children else _cut(part, share)
        length -= min(share, sizes[place])
    fitted: list[Part] = []
    for is_kept, run in groupby(range(len(parts)), kept.__contains__):
        places = list(run)
        noun = parts[places[0]].kind if parts[places[0]].name else "paragraph"
        fitted += map(kept.__getitem__, places) if is_kept else [Part(None, text=counted(len(places), str(noun)))]
    return tuple(fitted)


def _cut(part: Part, length: int) -> Part:
    if part.size <= length:
        return part
    text, gap = part.text, " … " if part.kind == "paragraph" else "\n…\n"
    quotes = [(start, min(end, start + _LONGEST_QUOTE)) for start, end in part.marks[:_MOST_QUOTES]]
    margin = max((length - sum(end - start for start, end in quotes)) // (2 * len(quotes) or 1), _SHORTEST_MARGIN)
    windows = _merged([_window(part, quote, margin) for quote in quotes or [(0, 0)]])
    kept, marks = "", list[Span]()
    for start, end in windows:
        kept += (gap if kept else gap[1:]) if start else ""
        marks += [(len(kept) + low, len(kept) + high) for low, high in _within(part.marks, start, end)]
        kept += text[start:end]
    return replace(part, text=kept + (gap[:-1] if windows[-1][1] < len(text) else ""), marks=tuple(marks))


def _window(part: Part, quote: Span, margin: int) -> Span:
    """A quote and its margins, in whole words, and in whole lines of code where those fit."""
    text, (start, end) = part.text, quote
    lines = _MOST_LINES // 2 if end else _MOST_LINES
    before, after = text[max(start - margin, 0) : start].split("\n"), text[end : end + margin].split("\n")
    if part.kind != "paragraph":
        before = before[1:] if start > margin and before[1:] else before
        after = after[:-1] if end + margin < len(text) and after[1:] else after
    low, high = start - len("\n".join(before[-lines:])), end + len("\n".join(after[:lines]))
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
    """What lies of the marks between two offsets, counted from the first."""
    return tuple((max(low, start) - start, min(high, end) - start) for low, high in marks if low < end and high > start)
