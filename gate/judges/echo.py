"""Notices a verdict that the judge may have copied from the case.

A reply's last verdict that also occurs in the case counts only if it is a sentence of its own and no other
verdict in the reply differs from it. An earlier verdict is never taken in its place.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from gate.config.scale import Mark
from gate.judges.cell_text import cell_texts
from gate.judges.values import Value
from gate.text import normalise_text

_LOOK_BACK = 200
_LEAD_WORDS = 3
_CLOSING = " \t\r\n*_`\"'”’»」)]}.,;:!?。"
_TOKEN = re.compile(r"[a-z0-9]+(?:[.,][0-9]+)*|[^\s*_`\"'“”‘’]")
_QUOTE_MARK = re.compile('["“”`]')
# A sentence may open with a one-word label, as `Rating: [[4]]` does.
_SENTENCE_START = re.compile(r"(?:\A|[.!?。]\s|[^:\s] *\r?\n)[\s*_#-]*(?:final )?(?:\w+[*_]*:[*_ ]*)?\Z", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Candidate:
    """A stretch of a reply that has the form of a verdict. It is `bare` if it is the value with no marker."""

    start: int
    end: int
    value: Value
    bare: bool = False


def last_verdict(reply: str, candidates: Sequence[Candidate], case: Sequence[str]) -> Value:
    """The value of the last candidate, or `echo` if it may be a copy."""
    last = candidates[-1]
    if not isinstance(last.value, Mark):
        return last.value
    before = reply[max(last.start - _LOOK_BACK, 0) : last.start]
    verdict = reply[last.start : last.end].rstrip(_CLOSING)  # The judge may add these to a copy.
    disputed = any(each.value not in (last.value, "no_verdict") for each in candidates)
    if not before.strip() and not disputed:
        return last.value
    *outside, quotation = _QUOTE_MARK.split(before.rpartition("\n")[2])
    is_quoted = len(outside) % 2 == 1
    # The words that lead up to it are the case's too.
    if len(words := before.split()[-_LEAD_WORDS:]) == _LEAD_WORDS and occurs_in(" ".join([*words, verdict]), case):
        return "echo"
    if last.bare:
        # Almost any case holds a `no` or a `4`, so a bare one is in doubt only inside quotation marks.
        suspect = is_quoted and (disputed or bool(quotation.strip())) and occurs_in(quotation + verdict, case)
    else:
        suspect = (disputed or is_quoted or not _SENTENCE_START.search(before)) and occurs_in(verdict, case)
    return "echo" if suspect else last.value


def occurs_in(text: str, case: Sequence[str]) -> bool:
    """Whether the text is in the case as whole words, whatever its spacing, emphasis and letter case."""
    wanted = _tokens(text)
    return any(wanted in _cell_tokens(cell) for cell in case)


def _tokens(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(normalise_text(text)))} "


@lru_cache(64, typed=True)
def _cell_tokens(cell: str) -> str:
    return "".join(map(_tokens, dict.fromkeys([cell, *cell_texts(cell)])))
