"""A verdict, with its replies and their quotes, as the JSON that the page's script draws."""

from collections.abc import Mapping, Sequence
from typing import Any

from gate.calibration.results import UNREADABLE, level_name
from gate.calibration.unreadable import QUOTE_FAULTS
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.scale import TIE, A
from gate.judges.verdict import Evidence, ParsedReply, Verdict
from gate.render.html.fields import Field
from gate.render.samples import reasoning_of


def verdict_data(
    verdict: Verdict, judge: Judge, criterion: Criterion, fields: Mapping[str, Field], quote_from: Sequence[str]
) -> dict[str, Any]:
    """Quotes are marked in those of the `fields` that `quote_from` names."""
    replies = []
    for swapped, reply in enumerate(verdict.replies):
        exchange = dict(zip(judge.compare, reversed(judge.compare), strict=True)) if swapped and judge.compare else {}
        columns = {exchange.get(column, column) for column in quote_from}
        sources = {place: fields[column] for place, column in enumerate(judge.shown) if column in columns}
        replies.append(
            {
                "choice": _choice(reply, judge, swapped=bool(swapped)),
                "reasoning": Field(reasoning_of(reply, criterion)).data,
                "note": Field(reply.note).data,
                "evidence": [_evidence(point, sources) for point in reply.evidence],
            }
        )
    return {"name": level_name(verdict.mark, criterion.scale), "replies": replies}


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


def _evidence(point: Evidence, sources: Mapping[int, Field]) -> dict[str, Any]:
    searched = sources.items() if point.found else ()
    return {
        "claim": Field(point.claim).data,
        "quote": Field(point.quote).data,
        "stance": point.stance,
        "found": point.found,
        "fault": point.fault and QUOTE_FAULTS[point.fault].capitalize(),
        "spans": [(place, *span) for place, field in searched for span in field.spans(point.quote)],
    }
