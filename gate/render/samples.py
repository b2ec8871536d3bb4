"""Which cases are quoted, and what a quoted case shows in any medium."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, takewhile
from operator import eq
from typing import NamedTuple

from gate.calibration.report import ThresholdResult
from gate.calibration.results import CaseResult, Detail, Scored, ScoredPair, label_name, level_name
from gate.calibration.unreadable import QUOTE_FAULTS
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.scale import TIE, A, Mark, Scale
from gate.judges.text_forms import is_only_a_verdict
from gate.judges.verdict import Evidence, ParsedReply
from gate.render.cells import Part, excerpt, one_line
from gate.text import counted, quoted, shorten

# A pattern may match a whole reply, reasons and all.
_LONGEST_VERDICT = 40
_ONE_FIELD = re.compile(r'\{\s*"[^"]*"\s*:[^,{\[]*\}')
# The most characters that a sample shows of each kind of text.
_CONTEXT = 500
_ANSWER = 700
_REASONING = 300
_QUOTE = 200
_PARTING = 20
_TRACEBACK = 1200
_LONGEST_ID = 200
_MOST_FIELDS = 5
_MOST_EVIDENCE = 3
_AGREEMENT_CHECKS = ("kappa", "recall", "slice_kappa")

# A criterion's name, and one case's result on it.
CriterionCase = tuple[str, CaseResult]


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
    """A quoted case. `place` has its id, criterion and slices, and `context` its text, as a `field` for each column.

    Its heading is `label` and `verdict`, each after one of the `words`.
    `ruling` is the command that corrects or settles its label, where the judge or an annotator disagrees with it.
    """

    label: str
    verdict: str
    place: list[tuple[str, str]]
    readings: list[Reading]
    context: list[Part]
    ruling: str = ""
    words: tuple[str, str] = ("Labelled", "judged")


@dataclass(frozen=True)
class Section:
    """A group of quoted cases. `title` holds nobody else's text. A fault is a disagreement or a false quote.

    It `is_telling` if its cases show why the judge or the release failed.
    """

    title: str
    samples: list[Sample]
    has_faults: bool
    is_telling: bool


class _Kind(NamedTuple):
    """A kind of case: its section's title, a test of a criterion's result, and the checks that such cases fail."""

    title: str
    has: Callable[[str, CaseResult], bool]
    checks: tuple[str, ...] = ()

    def explains(self, failing: Collection[str]) -> bool:
        return any(name in failing for name in self.checks)


def sections(detail: Detail | None, most: int, failing: Collection[str]) -> Iterator[Section]:
    """Yields groups of up to `most` cases. No case is in two, and each group is found only when it is asked for.

    Those that explain one of the `failing` checks come first.
    """
    if detail is None or not most:
        return
    others = any(each.broken or each.verdict.mark is None for group in detail.results.values() for each in group)
    disagreements = "Other disagreements with the labels" if others else "Disagreements with the labels"
    kinds = [
        _Kind("Broken by this change", lambda _, each: each.broken, (*_AGREEMENT_CHECKS, "kappa_drop")),
        _Kind("Relabelled to agree with the judge", partial(_is_relabelled, detail), ("base_labels",)),
        _Kind("Unreadable verdicts", lambda _, each: each.verdict.mark is None, ("unreadable",)),
        _Kind(disagreements, lambda _, each: _is_old_miss(each), _AGREEMENT_CHECKS),
        _Kind("Disputed by the annotators", lambda _, each: bool(each.tally.split)),
        _Kind("Fixed by this change", lambda _, each: each.fixed),
        _Kind("Pairs that flipped with the order", lambda _, each: each.verdict.flipped, ("order_bias",)),
        _Kind("Quotes not found", lambda _, each: _misquotes(each), ("quotes",)),
        _Kind("Passes with a note", lambda _, each: each.agrees and _is_noted_pass(each, detail)),
    ]
    kinds.sort(key=lambda kind: not kind.explains(failing))
    results = [(name, each) for name, group in detail.results.items() for each in group]
    shown: set[tuple[str, str]] = set()
    among = "" if detail.held_out is None else " development cases"
    for kind in kinds:
        members = [(name, each) for name, each in results if kind.has(name, each)]
        chosen = _varied([(name, each) for name, each in members if (name, each.case.key) not in shown], detail, most)
        if chosen:
            shown |= {(name, result.case.key) for name, result in chosen}
            yield Section(
                title=f"{kind.title} ({len(chosen):,} of {len(members):,}{among})",
                samples=[_sample(detail, name, result) for name, result in chosen],
                has_faults=any(not result.agrees or _misquotes(result) for _, result in chosen),
                is_telling=kind.explains(failing),
            )


def release_sections(entry: ThresholdResult, most: int) -> Iterator[Section]:
    """Yields up to `most` of the outputs that got worse, and of those on which people and the judge disagree."""
    detail = entry.detail
    if detail is None or not most:
        return
    judge, criterion = detail.judge, detail.judge.criteria[entry.criterion]
    if detail.worse:
        who = "people's labels" if entry.change and entry.change.by == "people" else "the judge"
        # An output that is there tells more than one that is missing.
        chosen = sorted(detail.worse, key=lambda pair: pair.after is None)[:most]
        title = f"Outputs that got worse, by {who} ({len(chosen):,} of {len(detail.worse):,})"
        samples = [_before_and_after(pair, judge, criterion) for pair in chosen]
        yield Section(title, samples, has_faults=True, is_telling=entry.result == "fail")
    if detail.disagreements:
        samples = [_audited(each, judge, criterion) for each in detail.disagreements[:most]]
        title = f"Outputs on which people and the judge disagree ({len(samples):,} of {len(detail.disagreements):,})"
        yield Section(title, samples, has_faults=True, is_telling=entry.result == "fail")


def cases_without_verdict(detail: Detail | None, most: int) -> list[str]:
    """Returns a sentence for each of the first cases on which the judge's code raised, or that the endpoint refused."""
    if detail is None:
        return []
    said = {}
    for group in detail.results.values():
        for result in group:
            for reply in result.verdict.replies:
                if reply.cause in ("raised", "rejected"):
                    said[result.case.id] = reply.reasoning.strip().partition("\n")[0]
    return [f"Case {quoted(case)} has no verdict: {one_line(said[case], 200)}" for case in islice(said, most)]


def reasoning_of(reply: ParsedReply, criterion: Criterion) -> str:
    """Returns a reply's reasoning, or nothing where that is only its verdict, such as `0.8` or `{"score": 0.8}`."""
    text = reply.reasoning.strip()
    if reply.mark is None or len(text) > _LONGEST_VERDICT:
        return reply.reasoning
    is_bare = _ONE_FIELD.fullmatch(text) if criterion.reading.field else is_only_a_verdict(text, criterion)
    return "" if is_bare else reply.reasoning


# Which cases are quoted


def _varied(candidates: Sequence[CriterionCase], detail: Detail, most: int) -> list[CriterionCase]:
    """Picks cases that each have the least in common with those before. Among equals, the worst, then the commonest."""

    def badness(candidate: CriterionCase) -> tuple[float, ...]:
        return _badness(candidate[1], detail.judge.criteria[candidate[0]].scale)

    alike: defaultdict[tuple[Hashable, ...], list[CriterionCase]] = defaultdict(list)
    for name, result in candidates:
        mark = result.verdict.mark
        kind = name, result.label.level, mark.level if mark else result.verdict.cause
        alike[name, kind, *((column, result.case.row.get(column)) for column in detail.slices)].append((name, result))
    queues = {traits: sorted(group, key=badness, reverse=True)[:most] for traits, group in alike.items()}
    chosen: list[CriterionCase] = []
    seen = Counter[Hashable]()

    def merit(traits: tuple[Hashable, ...]) -> tuple[float, ...]:
        first = queues[traits][0]
        return -sum(seen[trait] for trait in (*traits, first[1].case.key)), *badness(first), len(alike[traits])

    while queues and len(chosen) < most:
        best = max(queues, key=merit)
        chosen.append(queues[best].pop(0))
        seen.update([*best, chosen[-1][1].case.key])
        if not queues[best]:
            del queues[best]
    return chosen


def _badness(result: CaseResult, scale: Scale) -> tuple[float, ...]:
    """Ranks a case by the share of the scale between verdict and label, then a false quote, then a verdict too high."""
    mark = result.verdict.mark
    if mark is None:
        # Only a sample shows the words with which an endpoint refused a case.
        return 0.5, result.verdict.cause == "rejected", False, 0
    steps = mark.level - result.label.level
    distance = bool(steps) if scale.categorical else abs(steps) / (len(scale.levels) - 1)
    threshold = scale.pass_below if scale.pass_at is None else scale.pass_at
    past_threshold = 0 if mark.number is None or threshold is None else abs(mark.number - threshold)
    return distance, _misquotes(result), scale.ranked and steps > 0, past_threshold


def _misquotes(result: CaseResult) -> bool:
    return any(point.found is False for point in result.verdict.evidence)


def _is_old_miss(result: CaseResult) -> bool:
    return not result.agrees and not result.broken and result.verdict.mark is not None


def _is_relabelled(detail: Detail, criterion: str, result: CaseResult) -> bool:
    return result.agrees and (criterion, result.case.key) in detail.old_labels and not result.tally.split


def _is_noted_pass(result: CaseResult, detail: Detail) -> bool:
    return not detail.judge.pairwise and result.label.level > 0 and bool(result.verdict.replies[0].note.strip())


# What a quoted case shows


def _sample(detail: Detail, criterion: str, result: CaseResult) -> Sample:
    judge = detail.judge
    row = result.case.row
    asked = judge.criteria[criterion]
    place = [("case", result.case.id)]
    if len(judge.criteria) > 1:
        place.append(("criterion", criterion))
    if old_label := detail.old_labels.get((criterion, result.case.key)):
        place.append(("label before", old_label))
    if result.tally.ruled_by:
        place.append(("ruling by", result.tally.ruled_by))
    place += [(column, row[column]) for column in detail.slices[:2] if row.get(column, "").strip()]
    replies = result.verdict.replies
    readings = list(_readings(replies, asked))
    if result.before and (result.broken or result.fixed):
        readings += _readings(_without_repeats(result.before.replies, replies), asked, occasion="before this change")
        replies += result.before.replies
    quotes = [point.quote for reply in replies for point in _shown_evidence(reply) if point.found]
    return Sample(
        one_line(label_name(result, asked.scale), 60),
        _level(result.verdict.mark, asked.scale),
        [(one_line(name, 40), one_line(value, 80)) for name, value in place],
        readings,
        list(_context(judge, row, quotes)),
        _ruling_command(detail, result),
    )


def _without_repeats(before: Sequence[ParsedReply], now: Sequence[ParsedReply]) -> list[ParsedReply]:
    """Returns the base's replies without the quotes and the reasoning that the sample has already shown."""
    shown = {(point.quote or point.claim, point.found) for reply in now for point in _shown_evidence(reply)}
    replies = []
    for reply in before:
        evidence = tuple(point for point in reply.evidence if (point.quote or point.claim, point.found) not in shown)
        is_repeat = any(reply.reasoning == each.reasoning for each in now)
        replies.append(replace(reply, evidence=evidence, reasoning="" if is_repeat else reply.reasoning))
    return replies


def _before_and_after(pair: ScoredPair, judge: Judge, criterion: Criterion) -> Sample:
    """Shows the new output with its input, and before each column that has changed, the old one."""
    before, after = pair
    readings: list[Reading] = []
    if after and after.verdict:
        # The heading gives people's labels where there are any, and the judge's verdict must then be named.
        readings += _readings(after.verdict.replies, criterion, occasion="the judge, now" if before.label else "")
    quotes = _found_quotes(after) + _found_quotes(before)
    if after:
        quotes += _late_differences(before.case.row, after.case.row, judge)
    old = list(_context(judge, before.case.row, quotes))
    context = []
    if after is None:
        context = old
    else:
        old_parts = {part.name: part for part in old}
        for part in _context(judge, after.case.row, quotes):
            if old_parts.get(part.name, part) != part:
                context.append(replace(old_parts[part.name], name=f"{part.name}, before"))
                part = replace(part, name=f"{part.name}, after")
            context.append(part)
    words = ("People's label was", "now") if before.label else ("Was", "now")
    place = [("input", one_line(before.case.id, 80))]
    return Sample(
        _outcome(before, criterion.scale), _outcome(after, criterion.scale), place, readings, context, words=words
    )


def _late_differences(old: Mapping[str, str], new: Mapping[str, str], judge: Judge) -> list[str]:
    """Returns the words at which two long answers part, since an excerpt of their start would show no difference."""
    found = []
    for column in judge.judged_columns:
        alike = len(list(takewhile(bool, map(eq, old[column], new[column]))))
        if alike > _ANSWER // 4 and old[column] != new[column]:
            found += [row[column][alike - _PARTING : alike + _PARTING] for row in (old, new)]
    return found


def _audited(output: Scored, judge: Judge, criterion: Criterion) -> Sample:
    assert output.verdict, "a blank answer is never audited"
    return Sample(
        _outcome(output, criterion.scale),
        _level(output.verdict.mark, criterion.scale),
        [("input", one_line(output.case.id, 80))],
        list(_readings(output.verdict.replies, criterion)),
        list(_context(judge, output.case.row, _found_quotes(output))),
    )


def _outcome(output: Scored | None, scale: Scale) -> str:
    """Returns an output's label if it has one, and else its verdict."""
    if output is None:
        return "missing"
    if output.label:
        return one_line(label_name(output.label, scale), 60)
    return _level(output.verdict.mark, scale) if output.verdict else "blank"


def _found_quotes(output: Scored | None) -> list[str]:
    replies = output.verdict.replies if output and output.verdict else ()
    return [point.quote for reply in replies for point in _shown_evidence(reply) if point.found]


def _ruling_command(detail: Detail, result: CaseResult) -> str:
    is_in_doubt = result.tally.split or (result.verdict.mark and not result.agrees)
    name = result.case.id
    if not (is_in_doubt and detail.label_command and name.isprintable() and len(name) <= _LONGEST_ID):
        return ""
    return f"{detail.label_command} --case {shlex.quote(name)}"


def _readings(replies: Sequence[ParsedReply], criterion: Criterion, *, occasion: str = "") -> Iterator[Reading]:
    for swapped, reply in enumerate(replies):
        words = [occasion] if occasion else []
        if len(replies) > 1:
            words.append("with b first" if swapped else "with a first")
        title = ", ".join(words).capitalize()
        if not title and reply.mark is None:
            title = "Reply"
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
    status = "Quote found" if point.found else QUOTE_FAULTS[point.fault or "not_in_case"].capitalize()
    return Point(point.found, status, one_line(point.quote, _QUOTE), claim)


def _choice(reply: ParsedReply, scale: Scale, *, swapped: bool) -> str:
    if reply.mark is None:
        return f"unreadable ({(reply.cause or '').replace('_', ' ')})"
    if not scale.pairwise:
        return f"judged {_level(reply.mark, scale)}"
    if reply.mark.level == TIE:
        return "a tie"
    return "chose a" if (reply.mark.level == A) != swapped else "chose b"


def _context(judge: Judge, row: Mapping[str, str], quotes: Sequence[str]) -> Iterator[Part]:
    """Yields the columns that the judge saw, with the answer last."""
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
