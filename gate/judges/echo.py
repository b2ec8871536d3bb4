"""Notices a last verdict that may not be the judge's own: a copy from the case, or a passing mention.

A reply's last verdict that also occurs in the case counts only if it is a sentence of its own and no other
verdict in the reply differs from it. An earlier verdict is never taken in its place.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from gate.config.scale import Mark
from gate.judges.cell_text import cell_texts
from gate.judges.values import Value, conflicts
from gate.text import normalise_text

_LOOK_BACK = 200
_LEAD_WORDS = 3
_CLOSING = " \t\r\n*_`\"'”’»」)]}.,;:!?。"
_TOKEN = re.compile(r"[a-z0-9]+(?:[.,][0-9]+)*|[^\s*_`\"'“”‘’]")
_QUOTE_MARK = re.compile('["“”`]')
# A sentence may open with a one-word label, as `Rating: [[4]]` does.
_SENTENCE_START = re.compile(
    r"(?:\A|[.!?。]\s|[^:\s] *\r?\n)[\s*_#-]*(?:(?:final|revised|corrected|updated) )?(?:\w+[*_]*:[*_ ]*)?\Z",
    re.IGNORECASE,
)
_MID_CLAUSE = re.compile(r"[^\W_][ *_`\"'“(]*\Z")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A stretch of a reply that has the form of a verdict. It is `bare` if it is the value with no marker."""

    start: int
    end: int
    value: Value
    bare: bool = False


def last_verdict(reply: str, candidates: Sequence[Candidate], case: Sequence[str]) -> Value:
    """The value of the last candidate; or `echo` if it may be a copy, or `ambiguous` if it may be only a mention."""
    last = candidates[-1]
    if not isinstance(last.value, Mark):
        return last.value
    before = _before(reply, last)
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
    if suspect:
        return "echo"
    # `Score: 2. A full answer would earn Score: 5.`
    rivals = (each for each in candidates if isinstance(each.value, Mark) and conflicts(last.value, each.value))
    is_mention = not last.bare and _MID_CLAUSE.search(before) and not _SENTENCE_START.search(before)
    is_overruled = is_mention and any(_SENTENCE_START.search(_before(reply, each)) for each in rivals)
    return "ambiguous" if is_overruled else last.value


def _before(reply: str, candidate: Candidate) -> str:
    return reply[max(candidate.start - _LOOK_BACK, 0) : candidate.start]


def occurs_in(text: str, case: Sequence[str]) -> bool:
    """Whether the text is in the case as whole words, whatever its spacing, emphasis and letter case."""
    wanted = _tokens(text)
    return any(wanted in _cell_tokens(cell) for cell in case)


def _tokens(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(normalise_text(text)))} "


@lru_cache(64, typed=True)
def _cell_tokens(cell: str) -> str:
    return "".join(map(_tokens, dict.fromkeys([cell, *cell_texts(cell)])))
