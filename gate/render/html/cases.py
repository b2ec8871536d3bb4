"""The page's list of cases: the JSON that its script draws, and the filters that lead from a figure to its cases."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gate.calibration.report import Check, Metrics
from gate.calibration.results import UNREADABLE, CaseResult, Detail, ProbeFailure, label_name, level_name, matrix_of
from gate.calibration.unreadable import QUOTE_FAULTS
from gate.cases.case import Case, authors_of
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.scale import TIE, A
from gate.judges.quotes import spans
from gate.judges.verdict import Evidence, ParsedReply, Verdict
from gate.render.cells import as_data, cell_blocks, is_plain_line, strings
from gate.render.samples import reasoning_of
from gate.render.tables import TITLES
from gate.text import normalise_text, shorten

# Beyond this, a page would be too large for a browser to open.
MOST_VERDICTS = 50_000

# For each tag, the name of its filter and the word on a row that has it.
TAGS = {
    "disagrees": ("Disagreements", "disagrees"),
    "broken": ("Broken", "broken"),
    "fixed": ("Fixed", "fixed"),
    "flipped": ("Flips", "flip"),
    "unreadable": ("Unreadable", "unreadable"),
    "misquoted": ("Quote not found", "quote not found"),
    "no_evidence": ("No evidence", "no evidence"),
    "disputed": ("Annotators disagree", "annotators disagree"),
    "self_judging": ("Judge's own answers", "own answer"),
} | {name: (title, title.lower()) for name, title in TITLES.items() if name.startswith("probe_")}

_TAGS_BY_CHECK = {
    "kappa": ["disagrees"],
    "recall": ["disagrees"],
    "slice_kappa": ["disagrees"],
    "kappa_drop": ["broken"],
    "order_bias": ["flipped"],
    "quotes": ["misquoted", "no_evidence"],
}
# No quote holds this, so none runs from one string of a list into the next. case.js counts it too.
_GAP = "\0"
_WIDE_CHARACTER = re.compile("[\U00010000-\U0010ffff]")

_Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class _Row:
    """One case under one criterion, with the probes that the judge fell for on it."""

    criterion: Criterion
    result: CaseResult
    probes: Mapping[str, ProbeFailure]
    tags: list[str]


class _Field:
    """One text as the script draws it. It is scanned once, however many quotes are looked for in it."""

    def __init__(self, text: str) -> None:
        blocks = () if is_plain_line(text) else cell_blocks(text)
        self.data: str | list[_Json] = as_data(blocks) or text
        self._joined = _GAP.join(strings(blocks)) if blocks else text

    def spans(self, quote: str) -> list[tuple[int, int]]:
        """Returns the start and end of each piece of the quote, counted through all the strings that are drawn."""
        return [(self._utf16(start), self._utf16(end)) for start, end in spans(quote, self._joined)]

    def _utf16(self, offset: int) -> int:
        """Returns an offset in the UTF-16 units that JavaScript counts, where an emoji takes two."""
        return offset + bisect_left(self._wide_characters, offset)

    @cached_property
    def _wide_characters(self) -> list[int]:
        is_narrow = len(self._joined.encode("utf-16-le", "surrogatepass")) == 2 * len(self._joined)
        return [] if is_narrow else [match.start() for match in _WIDE_CHARACTER.finditer(self._joined)]


def case_data(detail: Detail, checks: Iterable[Check]) -> _Json:
    """Returns each case's text once, and a row for each of its criteria. Rows that need attention come first."""
    judge = detail.judge
    ranked = sorted(_rows(detail, _own_authors(checks)), key=_urgency)
    kept = ranked[:MOST_VERDICTS]
    ranks_by_case = defaultdict(list)
    for rank, row in enumerate(kept):
        ranks_by_case[row.result.case.id, row.result.case.key].append(rank)
    cases: list[_Json] = []
    rows: dict[int, _Json] = {}
    # A case's rows are made together, so that its text is indexed once for all their quotes.
    for ranks in ranks_by_case.values():
        case = kept[ranks[0]].result.case
        fields = {column: _Field(case.row[column]) for column in judge.shown}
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


def check_filters(check: Check) -> list[dict[str, str]]:
    """Returns a set of filters for each way in which a case counts against the check."""
    if check.result not in ("fail", "warn"):
        return []
    if check.name == "self_judging" and check.result == "warn":  # Only the judge's own answers are tagged.
        return []
    filters = {"criterion": f"={check.criterion}"}
    if check.name == "recall" and "level" in check.details:
        filters["label"] = f"={check.details['level']}"
    if check.name == "slice_kappa":
        if "slice" not in check.details:
            return []
        filters |= slice_filter(str(check.details["column"]), str(check.details["slice"]))
    return [filters | {"show": tag} for tag in _TAGS_BY_CHECK.get(check.name, [check.name]) if tag in TAGS]


def own_answers_note(detail: Detail, check: Check) -> str:
    """Returns why a failing `self_judging` check leads to no case, or nothing if it leads to some."""
    if not detail.generator.column:
        return "`generator` names it for all cases."
    if any(_are_by(_own_authors([check]), detail, check.criterion)):
        return ""
    return "Only in rows that are " + ("left out." if detail.held_out is None else "held out or left out.")


def slice_filter(column: str, value: str) -> dict[str, str]:
    return {f"slice-{column}": f"={_slice_key(value)}"}


def cases_outside_slices(metrics: Metrics) -> dict[str, tuple[int, int]]:
    """Returns, for each column with values that the report lacks, the number of slices and of cases in none."""
    slices = Counter[str]()
    # A holdout may withhold every value of a column.
    cases = dict.fromkeys(metrics.weakest_slices, 0)
    for each in metrics.slices:
        slices[each.column] += 1
        cases[each.column] += each.cases
    return {column: (slices[column], metrics.cases - held) for column, held in cases.items() if held < metrics.cases}


def listed_confusion(detail: Detail, criterion: str) -> list[list[float]]:
    """Returns the confusion matrix of the listed cases. With a holdout, the report's is of the other cases."""
    return matrix_of(detail.results[criterion], detail.judge.criteria[criterion].scale)


def _slice_key(value: str) -> str:
    """Returns a form that is the same for values that differ only in letter case or spacing."""
    return normalise_text(shorten(value.strip(), 200))


def _own_authors(checks: Iterable[Check]) -> set[str]:
    """Returns the generators that these checks found to be the judge's own model."""
    found = (check.details["generators"] for check in checks if check.code == "same_model")
    return {str(name) for names in found if isinstance(names, list) for name in names}


def _are_by(authors: set[str], detail: Detail, criterion: str) -> list[bool]:
    """Tells, for each listed case, whether its `generator` column names one of these authors."""
    cases = [result.case for result in detail.results[criterion]]
    if not (authors and detail.generator.column):
        return [False] * len(cases)
    return [not authors.isdisjoint(names) for names in authors_of(cases, detail.generator)]


def _rows(detail: Detail, own_authors: set[str]) -> Iterator[_Row]:
    for name, results in detail.results.items():
        criterion = detail.judge.criteria[name]
        by_case: dict[str, dict[str, ProbeFailure]] = {}
        for probe, failures in detail.probe_failures.get(name, {}).items():
            for failure in failures:
                by_case.setdefault(failure.case.key, {})[probe] = failure
        for result, is_own in zip(results, _are_by(own_authors, detail, name), strict=True):
            probes = by_case.get(result.case.key, {})
            yield _Row(criterion, result, probes, _tags(result, criterion, probes, is_own=is_own))


def _tags(result: CaseResult, criterion: Criterion, probes: Iterable[str], *, is_own: bool) -> list[str]:
    """Returns a row's tags. `probes` are those that the judge fell for. `is_own` says its model wrote the answer."""
    verdict = result.verdict
    # As in the `quotes` check, only a readable verdict needs evidence.
    needs_evidence = criterion.reading.evidence and verdict.mark is not None
    applies = {
        "disagrees": not result.agrees,
        "broken": result.broken,
        "fixed": result.fixed,
        "flipped": verdict.flipped,
        "unreadable": verdict.mark is None,
        "misquoted": needs_evidence and any(point.found is False for point in verdict.evidence),
        "no_evidence": needs_evidence and not all(reply.evidence for reply in verdict.replies),
        "disputed": len({vote.level for _, vote in result.tally.votes}) > 1 and not result.tally.ruled_by,
        "self_judging": is_own,
    }
    return [*(tag for tag in applies if applies[tag]), *(f"probe_{probe}" for probe in probes)]


def _urgency(row: _Row) -> tuple[bool, ...]:
    return not row.result.broken, row.result.agrees, not row.result.verdict.flipped, not row.tags


def _case(case: Case, detail: Detail, fields: Mapping[str, _Field]) -> _Json:
    values = {column: case.row.get(column, "") for column in detail.slices}
    return {
        "id": case.id,
        "texts": [field.data for field in fields.values()],
        "slices": [[column, _slice_key(value), shorten(value.strip(), 200)] for column, value in values.items()],
    }


def _row(row: _Row, judge: Judge, fields: Mapping[str, _Field]) -> _Json:
    result = row.result
    verdict = result.verdict
    scale = row.criterion.scale
    votes = result.tally.with_ruling(result.label)
    return {
        "criterion": row.criterion.name,
        "tags": row.tags,
        "cell": [
            [scale.levels[mark.level] for mark in result.marks],
            scale.levels[verdict.mark.level] if verdict.mark else UNREADABLE,
        ],
        "label": label_name(result, scale),
        "votes": [[annotator, level_name(vote, scale)] for annotator, vote in votes if len(votes) > 1],
        "now": _verdict(verdict, judge, row.criterion, fields, row.criterion.reading.quote_from),
        # The base judge may have been allowed to quote from other columns.
        "before": result.before and _verdict(result.before, judge, row.criterion, fields, judge.shown),
        "probes": [_probe(probe, failure, judge, row.criterion) for probe, failure in row.probes.items()],
    }


def _probe(probe: str, failure: ProbeFailure, judge: Judge, criterion: Criterion) -> _Json:
    altered = (column for column in judge.shown if failure.row[column] != failure.case.row[column])
    return {
        "title": TAGS[f"probe_{probe}"][0],
        "altered": [[column, _Field(failure.row[column]).data] for column in altered],
        "verdict": _verdict(failure.verdict, judge, criterion, {}, ()),
    }


def _verdict(
    verdict: Verdict, judge: Judge, criterion: Criterion, fields: Mapping[str, _Field], quote_from: Sequence[str]
) -> _Json:
    """Returns a verdict with its replies. Quotes are marked in those of the `fields` that `quote_from` names."""
    replies = []
    for swapped, reply in enumerate(verdict.replies):
        exchange = dict(zip(judge.compare, reversed(judge.compare), strict=True)) if swapped and judge.compare else {}
        columns = {exchange.get(column, column) for column in quote_from}
        sources = {place: fields[column] for place, column in enumerate(judge.shown) if column in columns}
        replies.append(
            {
                "choice": _choice(reply, judge, swapped=bool(swapped)),
                "reasoning": _Field(reasoning_of(reply, criterion)).data,
                "note": _Field(reply.note).data,
                "evidence": [_evidence(point, sources) for point in reply.evidence],
            }
        )
    return {"name": level_name(verdict.mark, criterion.scale), "replies": replies}


def _choice(reply: ParsedReply, judge: Judge, *, swapped: bool) -> str:
    """Returns what the verdict's name leaves unsaid: why a reply is unreadable, or which answer one order chose."""
    order = ""
    if judge.pairwise:
        order = "With b shown first: " if swapped else "With a shown first: "
    if reply.mark is None:
        return f"{order}{UNREADABLE} ({str(reply.cause).replace('_', ' ')})"
    if not judge.pairwise:
        return ""
    if reply.mark.level == TIE:
        return order + "a tie"
    first = reply.mark.level == A
    return f"{order}chose the {'first' if first else 'second'}, {'a' if first != swapped else 'b'}"


def _evidence(point: Evidence, sources: Mapping[int, _Field]) -> _Json:
    searched = sources.items() if point.found else ()
    return {
        "claim": _Field(point.claim).data,
        "quote": _Field(point.quote).data,
        "stance": point.stance,
        "found": point.found,
        "fault": point.fault and QUOTE_FAULTS[point.fault].capitalize(),
        "spans": [(place, *span) for place, field in searched for span in field.spans(point.quote)],
    }
