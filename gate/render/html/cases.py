"""A judge's cases as the JSON that the page's script lists and filters."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from gate.calibration.case_result import UNREADABLE, CaseResult, Detail, level_name
from gate.cases.case import Case
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.scale import TIE, A, Scale
from gate.judges.quotes import spans
from gate.judges.verdict import Evidence, ParsedReply, Verdict
from gate.render.unreadable_causes import QUOTE_FAULTS
from gate.text import normalise_text, shorten

# Beyond this, a page would be too large for a browser to open.
MOST_VERDICTS = 50_000

_Json = dict[str, Any]


def case_data(detail: Detail) -> _Json:
    """Each case's text once, and a row for each of its criteria. Rows that need attention come first."""
    judge = detail.judge
    ranked = sorted(
        ((name, result) for name, results in detail.results.items() for result in results),
        key=lambda row: _urgency(row[1]),
    )
    kept = ranked[:MOST_VERDICTS]
    cases = {_identity(result.case): result.case for _, result in kept}
    places = {identity: place for place, identity in enumerate(cases)}
    return {
        "columns": judge.shown,
        "answer": judge.shown.index(judge.answer) if judge.answer else None,
        "pair": [judge.shown.index(column) for column in judge.compare or ()],
        "cases": [_case(case, detail) for case in cases.values()],
        "rows": [
            {"case": places[_identity(result.case)], **_row(result, judge, judge.criteria[name])}
            for name, result in kept
        ],
        "omitted": len(ranked) - len(kept),
    }


def slice_key(value: str) -> str:
    """Values that differ only in letter case or spacing are one slice."""
    return normalise_text(shorten(value.strip(), 200))


def _identity(case: Case) -> tuple[str, str]:
    return case.id, case.key


def _urgency(result: CaseResult) -> tuple[bool, ...]:
    return not result.broken, result.agrees, not result.verdict.flipped, not result.fixed


def _case(case: Case, detail: Detail) -> _Json:
    values = {column: case.row.get(column, "") for column in detail.slices}
    return {
        "id": case.id,
        "texts": [case.row[column] for column in detail.judge.shown],
        "slices": [[column, slice_key(value), shorten(value.strip(), 200)] for column, value in values.items()],
    }


def _row(result: CaseResult, judge: Judge, criterion: Criterion) -> _Json:
    verdict, case, scale = result.verdict, result.case, criterion.scale
    tags = {
        "disagrees": not result.agrees,
        "broken": result.broken,
        "fixed": result.fixed,
        "flipped": verdict.flipped,
        "unreadable": verdict.mark is None,
        "misquoted": any(point.found is False for point in verdict.evidence),
    }
    return {
        "criterion": criterion.name,
        "tags": [tag for tag, applies in tags.items() if applies],
        "cell": [scale.levels[result.label.level], scale.levels[verdict.mark.level] if verdict.mark else UNREADABLE],
        "label": level_name(result.label, scale),
        "now": _verdict(verdict, case, judge, scale, criterion.reading.quote_from),
        # The base judge may have been allowed to quote from other columns.
        "before": result.before and _verdict(result.before, case, judge, scale, judge.shown),
    }


def _verdict(verdict: Verdict, case: Case, judge: Judge, scale: Scale, quote_from: Sequence[str]) -> _Json:
    replies = []
    for swapped, reply in enumerate(verdict.replies):
        exchange = dict(zip(judge.compare, reversed(judge.compare), strict=True)) if swapped and judge.compare else {}
        sources = {exchange.get(column, column) for column in quote_from}
        texts = [case.row[column] if column in sources else "" for column in judge.shown]
        replies.append(
            {
                "choice": _choice(reply, judge, swapped=bool(swapped)),
                "reasoning": reply.reasoning,
                "note": reply.note,
                "evidence": [_evidence(point, texts) for point in reply.evidence],
            }
        )
    return {"name": level_name(verdict.mark, scale), "replies": replies}


def _choice(reply: ParsedReply, judge: Judge, *, swapped: bool) -> str:
    """What the verdict's name leaves unsaid: why a reply is unreadable, or which answer one order chose."""
    order = "" if not judge.pairwise else "With b shown first: " if swapped else "With a shown first: "
    if reply.mark is None:
        return f"{order}{UNREADABLE} ({str(reply.cause).replace('_', ' ')})"
    if not judge.pairwise:
        return ""
    if reply.mark.level == TIE:
        return order + "a tie"
    first = reply.mark.level == A
    return f"{order}chose the {'first' if first else 'second'}, {'a' if first != swapped else 'b'}"


def _evidence(point: Evidence, texts: Sequence[str]) -> _Json:
    return {
        "claim": point.claim,
        "quote": point.quote,
        "stance": point.stance,
        "found": point.found,
        "fault": point.fault and QUOTE_FAULTS[point.fault].capitalize(),
        "spans": list(_highlights(point.quote, texts)) if point.found else [],
    }


def _highlights(quote: str, texts: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """The text's place, start and end. JavaScript counts UTF-16 units, where an emoji takes two."""
    for place, text in enumerate(texts):
        for start, end in spans(quote, text) if text else ():
            yield place, _utf16_offset(text, start), _utf16_offset(text, end)


def _utf16_offset(text: str, offset: int) -> int:
    return offset + bisect_left(_wide_characters(text), offset)


@lru_cache(maxsize=16)
def _wide_characters(text: str) -> list[int]:
    """Where the characters that take two units are. It is cached, so that many quotes scan a text once."""
    return [] if text.isascii() else [match.start() for match in re.finditer("[\U00010000-\U0010ffff]", text)]
