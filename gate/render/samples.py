"""What a quoted case shows, in any medium: label against verdict, the judge's evidence, and the case's text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gate.calibration.case_result import CaseResult, Detail, level_name
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.scale import TIE, A, Mark, Scale
from gate.judges.verdict import Evidence, ParsedReply, Verdict
from gate.render.excerpt import Part, excerpt, one_line
from gate.render.reasoning import reasoning_of
from gate.render.unreadable_causes import QUOTE_FAULTS
from gate.text import counted, shorten

_CONTEXT = 500
_ANSWER = 700
_REASONING = 300
_QUOTE = 200
_TRACEBACK = 1200
_MOST_FIELDS = 5
_MOST_EVIDENCE = 3


@dataclass(frozen=True)
class Point:
    """One piece of evidence. `status` holds nobody else's text, and `found` is None where no quote is needed."""

    found: bool | None
    status: str
    quote: str
    claim: str


@dataclass(frozen=True)
class Reading:
    """One reply. It has a `title` and a `choice` where it is one of several, or is unreadable."""

    title: str
    choice: str
    points: list[Point]
    reasoning: str
    note: str
    traceback: str


@dataclass(frozen=True)
class Sample:
    """A quoted case. `place` has its id, criterion and slices, and `context` its text, as a `field` for each column."""

    label: str
    verdict: str
    place: list[tuple[str, str]]
    readings: list[Reading]
    context: list[Part]


def sample(detail: Detail, criterion: str, result: CaseResult) -> Sample:
    judge, row = detail.judge, result.case.row
    asked = judge.criteria[criterion]
    place = [("case", result.case.id), *[("criterion", criterion)] * (len(judge.criteria) > 1)]
    place += [(column, row[column]) for column in detail.slices[:2] if row.get(column, "").strip()]
    readings, replies = list(_readings(result.verdict, asked)), result.verdict.replies
    if result.before and (result.broken or result.fixed):
        readings += _readings(result.before, asked, before=True)
        replies += result.before.replies
    quotes = [point.quote for reply in replies for point in _shown_evidence(reply) if point.found]
    return Sample(
        _level(result.label, asked.scale),
        _level(result.verdict.mark, asked.scale),
        [(one_line(name, 40), one_line(value, 80)) for name, value in place],
        readings,
        list(_context(judge, row, quotes)),
    )


def _readings(verdict: Verdict, criterion: Criterion, *, before: bool = False) -> Iterator[Reading]:
    for swapped, reply in enumerate(verdict.replies):
        order = f"with {'ab'[swapped]} first" if len(verdict.replies) > 1 else ""
        title = ", ".join(filter(None, ["before this change" * before, order])).capitalize()
        title = title or ("Reply" if reply.mark is None else "")
        choice = _choice(reply, criterion.scale, swapped=bool(swapped)) if title else ""
        raised = reply.cause == "raised"
        points = list(map(_point, _shown_evidence(reply)))
        if more := len(reply.evidence) - len(points):
            points.append(Point(None, f"And {counted(more, 'more point')}", "", ""))
        yield Reading(
            title,
            choice,
            points,
            "" if raised else one_line(reasoning_of(reply, criterion), _REASONING),
            one_line(reply.note, _REASONING),
            shorten(reply.reasoning.strip(), _TRACEBACK) if raised else "",
        )


def _shown_evidence(reply: ParsedReply) -> list[Evidence]:
    return sorted(reply.evidence, key=lambda point: point.found is not False)[:_MOST_EVIDENCE]


def _point(point: Evidence) -> Point:
    claim = one_line(": ".join(filter(None, [point.stance, point.claim])), 160)
    if point.found is None:
        return Point(None, "Needs no quote", "", claim)
    status = "Found" if point.found else QUOTE_FAULTS[point.fault or "not_in_case"].capitalize()
    return Point(point.found, status, one_line(point.quote, _QUOTE), claim)


def _choice(reply: ParsedReply, scale: Scale, *, swapped: bool) -> str:
    if reply.mark is None:
        return f"unreadable ({(reply.cause or '').replace('_', ' ')})"
    if not scale.pairwise:
        return f"judged {_level(reply.mark, scale)}"
    return "a tie" if reply.mark.level == TIE else f"chose {'a' if (reply.mark.level == A) != swapped else 'b'}"


def _context(judge: Judge, row: Mapping[str, str], quotes: Sequence[str]) -> Iterator[Part]:
    """The columns that the judge saw, with the answer last."""
    slots = dict(zip(judge.compare or (), "ab", strict=False))
    fields = [
        Part(
            "field",
            one_line(column, 40) + (f" ({slots[column]})" if slots.get(column, column) != column else ""),
            children=excerpt(row[column], quotes, _ANSWER if column in judge.judged_columns else _CONTEXT),
        )
        for column in sorted(judge.shown, key=lambda column: column in judge.judged_columns)
    ]
    # Of too many columns, the answer and those that are quoted stay.
    others = fields[: len(fields) - len(judge.judged_columns)]
    left_out = sorted(others, key=lambda field: field.is_quoted)[: max(len(fields) - _MOST_FIELDS, 0)]
    if left_out:
        yield Part(None, text=counted(len(left_out), "column"))
    yield from (field for field in fields if field not in left_out)


def _level(mark: Mark | None, scale: Scale) -> str:
    return one_line(level_name(mark, scale), 60)
