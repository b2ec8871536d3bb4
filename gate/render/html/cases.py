"""A judge's cases as the JSON that the page's script lists and filters."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gate.calibration.results import UNREADABLE, CaseResult, Detail, ProbeFailure, level_name
from gate.cases.case import Case
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.render.html.fields import Field
from gate.render.html.filters import TAGS, slice_key, tags_of
from gate.render.html.verdicts import verdict_data
from gate.text import shorten

# Beyond this, a page would be too large for a browser to open.
MOST_VERDICTS = 50_000

_Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class _Row:
    """One case under one criterion, with the probes that the judge fell for on it."""

    criterion: Criterion
    result: CaseResult
    probes: Mapping[str, ProbeFailure]
    tags: list[str]


def case_data(detail: Detail) -> _Json:
    """Each case's text once, and a row for each of its criteria. Rows that need attention come first."""
    judge, ranked = detail.judge, sorted(_rows(detail), key=_urgency)
    kept = ranked[:MOST_VERDICTS]
    ranks_by_case = defaultdict(list)
    for rank, row in enumerate(kept):
        ranks_by_case[row.result.case.id, row.result.case.key].append(rank)
    cases: list[_Json] = []
    rows: dict[int, _Json] = {}
    # A case's rows are made together, so that its text is indexed once for all their quotes.
    for ranks in ranks_by_case.values():
        case = kept[ranks[0]].result.case
        fields = {column: Field(case.row[column]) for column in judge.shown}
        rows |= {rank: {"case": len(cases), **_row(kept[rank], judge, fields)} for rank in ranks}
        cases.append(_case(case, detail, fields))
    used = {tag for row in kept for tag in row.tags}
    return {
        "columns": judge.shown,
        "answer": judge.shown.index(judge.answer) if judge.answer else None,
        "pair": [judge.shown.index(column) for column in judge.compare or ()],
        "tags": {tag: word for tag, (_, word) in TAGS.items() if tag in used},
        "cases": cases,
        "rows": [rows[rank] for rank in range(len(kept))],
        "omitted": len(ranked) - len(kept),
    }


def _rows(detail: Detail) -> Iterator[_Row]:
    for name, results in detail.results.items():
        criterion = detail.judge.criteria[name]
        by_case: dict[str, dict[str, ProbeFailure]] = {}
        for probe, failures in detail.probe_failures.get(name, {}).items():
            for failure in failures:
                by_case.setdefault(failure.case.key, {})[probe] = failure
        for result in results:
            probes = by_case.get(result.case.key, {})
            yield _Row(criterion, result, probes, tags_of(result, criterion, probes))


def _urgency(row: _Row) -> tuple[bool, ...]:
    return not row.result.broken, row.result.agrees, not row.result.verdict.flipped, not row.tags


def _case(case: Case, detail: Detail, fields: Mapping[str, Field]) -> _Json:
    values = {column: case.row.get(column, "") for column in detail.slices}
    return {
        "id": case.id,
        "texts": [field.data for field in fields.values()],
        "slices": [[column, slice_key(value), shorten(value.strip(), 200)] for column, value in values.items()],
    }


def _row(row: _Row, judge: Judge, fields: Mapping[str, Field]) -> _Json:
    result, verdict, scale = row.result, row.result.verdict, row.criterion.scale
    votes = result.votes if len(result.votes) > 1 else {}
    return {
        "criterion": row.criterion.name,
        "tags": row.tags,
        "cell": [scale.levels[result.label.level], scale.levels[verdict.mark.level] if verdict.mark else UNREADABLE],
        "label": level_name(result.label, scale),
        "votes": [[annotator, level_name(vote, scale)] for annotator, vote in votes.items()],
        "now": verdict_data(verdict, judge, row.criterion, fields, row.criterion.reading.quote_from),
        # The base judge may have been allowed to quote from other columns.
        "before": result.before and verdict_data(result.before, judge, row.criterion, fields, judge.shown),
        "probes": [_probe(probe, failure, judge, row.criterion) for probe, failure in row.probes.items()],
    }


def _probe(probe: str, failure: ProbeFailure, judge: Judge, criterion: Criterion) -> _Json:
    altered = (column for column in judge.shown if failure.row[column] != failure.case.row[column])
    return {
        "title": TAGS[f"probe_{probe}"][0],
        "altered": [[column, Field(failure.row[column]).data] for column in altered],
        "verdict": verdict_data(failure.verdict, judge, criterion, {}, ()),
    }
