"""A judge's cases as the JSON that the page's script lists and filters."""

from collections.abc import Iterator, Sequence
from typing import Any

from gate.calibration.case_result import UNREADABLE, CaseResult, Detail, level_name
from gate.cases.case import Case
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.scale import TIE, A, Scale
from gate.judges.quotes import spans
from gate.judges.verdict import Evidence, ParsedReply, Verdict
from gate.text import normalise_text, shorten

# Beyond this, a page would be too large for a browser to open.
MOST_VERDICTS = 50_000

_Json = dict[str, Any]


def case_data(detail: Detail) -> _Json:
    """Each case's text once, and a row for each of its criteria. Rows that need attention come first."""
    judge = detail.judge
    ranked = sorted(
        ((name, outcome) for name, outcomes in detail.outcomes.items() for outcome in outcomes),
        key=lambda row: _urgency(row[1]),
    )
    kept = ranked[:MOST_VERDICTS]
    cases = {_identity(outcome.case): outcome.case for _, outcome in kept}
    places = {identity: place for place, identity in enumerate(cases)}
    return {
        "columns": judge.shown,
        "answer": judge.shown.index(judge.answer) if judge.answer else None,
        "pair": [judge.shown.index(column) for column in judge.compare or ()],
        "cases": [_case(case, detail) for case in cases.values()],
        "rows": [
            {"case": places[_identity(outcome.case)], **_row(outcome, judge, judge.criteria[name])}
            for name, outcome in kept
        ],
        "omitted": len(ranked) - len(kept),
    }


def slice_key(value: str) -> str:
    """Values that differ only in letter case or spacing are one slice."""
    return normalise_text(shorten(value.strip(), 200))


def _identity(case: Case) -> tuple[str, str]:
    return case.id, case.key


def _urgency(outcome: CaseResult) -> tuple[bool, ...]:
    return not outcome.broken, outcome.agrees, not outcome.verdict.flipped, not outcome.fixed


def _case(case: Case, detail: Detail) -> _Json:
    values = {column: case.row.get(column, "") for column in detail.slices}
    return {
        "id": case.id,
        "texts": [case.row[column] for column in detail.judge.shown],
        "slices": [[column, slice_key(value), shorten(value.strip(), 200)] for column, value in values.items()],
    }


def _row(outcome: CaseResult, judge: Judge, criterion: Criterion) -> _Json:
    verdict, case, scale = outcome.verdict, outcome.case, criterion.scale
    tags = {
        "disagrees": not outcome.agrees,
        "broken": outcome.broken,
        "fixed": outcome.fixed,
        "flipped": verdict.flipped,
        "unreadable": verdict.mark is None,
        "misquoted": any(point.found is False for point in verdict.evidence),
    }
    return {
        "criterion": criterion.name,
        "tags": [tag for tag, applies in tags.items() if applies],
        "cell": [scale.levels[outcome.label.level], scale.levels[verdict.mark.level] if verdict.mark else UNREADABLE],
        "label": level_name(outcome.label, scale),
        "now": _verdict(verdict, case, judge, scale, criterion.reading.quote_from),
        # The base judge may have been allowed to quote from other columns.
        "before": outcome.before and _verdict(outcome.before, case, judge, scale, judge.shown),
    }


def _verdict(verdict: Verdict, case: Case, judge: Judge, scale: Scale, quote_from: Sequence[str]) -> _Json:
    opinions = []
    for swapped, opinion in enumerate(verdict.replies):
        exchange = dict(zip(judge.compare, reversed(judge.compare), strict=True)) if swapped and judge.compare else {}
        sources = {exchange.get(column, column) for column in quote_from}
        texts = [case.row[column] if column in sources else "" for column in judge.shown]
        opinions.append(
            {
                "choice": _choice(opinion, judge, swapped=bool(swapped)),
                "reasoning": opinion.reasoning,
                "note": opinion.note,
                "evidence": [_evidence(point, texts) for point in opinion.evidence],
            }
        )
    return {"name": level_name(verdict.mark, scale), "opinions": opinions}


def _choice(opinion: ParsedReply, judge: Judge, *, swapped: bool) -> str:
    """What the verdict's name leaves unsaid: why a reply is unreadable, or which answer one order chose."""
    order = "" if not judge.pairwise else "With b shown first: " if swapped else "With a shown first: "
    if opinion.mark is None:
        return f"{order}{UNREADABLE} ({str(opinion.cause).replace('_', ' ')})"
    if not judge.pairwise:
        return ""
    if opinion.mark.level == TIE:
        return order + "a tie"
    first = opinion.mark.level == A
    return f"{order}chose the {'first' if first else 'second'}, {'a' if first != swapped else 'b'}"


def _evidence(point: Evidence, texts: Sequence[str]) -> _Json:
    return {
        "claim": point.claim,
        "quote": point.quote,
        "stance": point.stance,
        "found": point.found,
        "spans": list(_highlights(point.quote, texts)) if point.found else [],
    }


def _highlights(quote: str, texts: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """The text's place, start and end. JavaScript counts UTF-16 units, where an emoji takes two."""
    for place, text in enumerate(texts):
        for start, end in spans(quote, text) if text else ():
            yield place, _utf16_length(text[:start]), _utf16_length(text[:end])


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
