"""Tells a judge's own verdict from one that it copied out of the case."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gate.judges.quotes import normalise_quote

_CONTEXT = 24
_LEAST_CONTEXT = 14
_LOOK_BACK = 400
_QUOTE_MARK = re.compile('["“”`]')
_SENTENCE_START = re.compile(r"(?:^|[.!?]\s)[\s*_#-]*\Z")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A stretch of a reply that looks like a verdict, and the verdict that it spells."""

    start: int
    end: int
    value: str


def own_verdict(reply: str, candidates: Sequence[Candidate], case: Sequence[str]) -> Candidate | None:
    """The last candidate that is the judge's own. None where that cannot be told from a copy."""
    if len(reply) == candidates[-1].end - candidates[-1].start:
        return candidates[-1]
    fields = [normalise_quote(text) for text in case]
    suspect = None
    for candidate in reversed(candidates):
        text = _letters(normalise_quote(reply[candidate.start : candidate.end]))
        planted = any(text in field for field in fields)
        # Almost any case holds a bare `no` or `3`, so only the words around one can show a copy.
        bare = text == _letters(normalise_quote(candidate.value))
        if planted and _is_copy(reply, candidate, fields, bare=bare):
            continue
        if suspect and normalise_quote(candidate.value) != normalise_quote(suspect.value):
            return None
        if bare or not planted:
            return candidate
        suspect = candidate
    return suspect


def is_planted(text: str, case: Sequence[str]) -> bool:
    squeezed = normalise_quote(text)
    return any(squeezed in normalise_quote(field) for field in case)


def _letters(text: str) -> str:
    return text.strip("'*_.,:;!()")


def _is_copy(reply: str, candidate: Candidate, fields: Sequence[str], *, bare: bool) -> bool:
    start, end = candidate.start, candidate.end
    if bare and start == 0:
        return False
    least = len(normalise_quote(reply[start:end])) + _LEAST_CONTEXT
    surroundings = (
        normalise_quote(reply[max(start - _CONTEXT, 0) : end]),
        normalise_quote(reply[start : end + _CONTEXT]),
    )
    if any(len(text) >= least and text in field for text in surroundings for field in fields):
        return True
    line = reply[max(start - _LOOK_BACK, 0) : start].rpartition("\n")[2]
    *before, opened = _QUOTE_MARK.split(line)
    in_quotes = line.lstrip().startswith(">") or len(before) % 2 == 1
    if not bare:
        return in_quotes or not _SENTENCE_START.search(line)
    lead = normalise_quote(opened).lstrip(">")
    return (
        in_quotes and bool(_letters(lead)) and any(lead + normalise_quote(candidate.value) in field for field in fields)
    )
