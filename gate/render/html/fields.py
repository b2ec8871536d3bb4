"""Text as the page's script draws it, and where a quote is in that text."""

import re
from bisect import bisect_left
from functools import cached_property
from typing import Any

from gate.judges.quotes import spans
from gate.render.cells import as_data, cell_blocks, is_plain_line, strings

# No quote holds this, so none runs from one string of a list into the next. case.js counts it too.
_GAP = "\0"
_WIDE_CHARACTER = re.compile("[\U00010000-\U0010ffff]")


class Field:
    """One text. It is scanned once, however many quotes are looked for in it."""

    def __init__(self, text: str) -> None:
        blocks = () if is_plain_line(text) else cell_blocks(text)
        self.data: str | list[dict[str, Any]] = as_data(blocks) or text
        self._joined = _GAP.join(strings(blocks)) if blocks else text

    def spans(self, quote: str) -> list[tuple[int, int]]:
        """The start and end of each piece of the quote, counted through all the strings that are drawn."""
        return [(self._utf16(start), self._utf16(end)) for start, end in spans(quote, self._joined)]

    def _utf16(self, offset: int) -> int:
        """JavaScript counts UTF-16 units, where an emoji takes two."""
        return offset + bisect_left(self._wide_characters, offset)

    @cached_property
    def _wide_characters(self) -> list[int]:
        is_narrow = len(self._joined.encode("utf-16-le", "surrogatepass")) == 2 * len(self._joined)
        return [] if is_narrow else [match.start() for match in _WIDE_CHARACTER.finditer(self._joined)]
