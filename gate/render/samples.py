"""The cases worth quoting, as plain text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

from gate.calibration.case_result import CaseResult, Detail, level_name
from gate.config.scale import Mark, Scale
from gate.judges.verdict import ParsedReply, Verdict
from gate.render.unreadable_causes import QUOTE_FAULTS
from gate.text import shorten

_FIELD = 240
_QUOTE = 200
_MOST_FIELDS = 5
_MOST_EVIDENCE = 3


@dataclass(frozen=True)
class Section:
    """A group of quoted cases. `title` holds nobody else's text."""

    title: str
    samples: list[str]


def sections(detail: Detail, most: int) -> Iterator[Section]:
    """The groups of cases, most urgent first. Each is found only when asked for."""
    broken = any(each.broken for group in detail.results.values() for each in group)
    disagreements = "Other disagreements with the labels" if broken else "Disagreements with the labels"
    kinds: list[tuple[str, Callable[[CaseResult], bool]]] = [
        ("Broken by this change", lambda each: each.broken),
        (disagreements, lambda each: not each.agrees and not each.broken),
        ("Fixed by this change", lambda each: each.fixed),
        ("Pairs that flipped with the order", lambda each: each.verdict.flipped),
        ("Quotes not found", lambda each: any(point.found is False for point in each.verdict.evidence)),
        ("Passes with a note", lambda each: each.agrees and _is_noted_pass(each, detail)),
        ("Agreements", lambda each: each.agrees and not each.fixed),
    ]
    for title, belongs in kinds if most else ():
        groups = [[(name, each) for each in group if belongs(each)] for name, group in detail.results.items()]
        # Criteria take turns, so that each is seen.
        mixed = (item for turn in zip_longest(*groups) for item in turn if item)
        chosen = [_sample(detail, name, result) for name, result in islice(mixed, most)]
        if chosen:
            yield Section(f"{title} ({len(chosen):,} of {sum(map(len, groups)):,})", chosen)


def _is_noted_pass(result: CaseResult, detail: Detail) -> bool:
    return not detail.judge.pairwise and result.label.level > 0 and bool(result.verdict.replies[0].note.strip())


def _sample(detail: Detail, criterion: str, result: CaseResult) -> str:
    scale, judge = detail.judge.criteria[criterion].scale, detail.judge
    heading = f"Case {_clip(result.case.id, 80)}, {_clip(criterion, 80)}: labelled {_level(result.label, scale)}, "
    heading += f"judged {_level(result.verdict.mark, scale)}"
    changed = result.before if result.broken or result.fixed else None
    lines = [heading + (f" (before: {_level(changed.mark, scale)})" if changed else "")]
    columns = sorted(judge.shown, key=lambda column: column in judge.judged_columns)[-_MOST_FIELDS:]
    lines += [f"  {_clip(column, 40)}: {_clip(result.case.row[column], _FIELD)}" for column in columns]
    if changed:
        lines += _verdict_lines("Before", changed, scale)
    return "\n".join([*lines, *_verdict_lines("Now" if changed else "Judge", result.verdict, scale)])


def _verdict_lines(who: str, verdict: Verdict, scale: Scale) -> Iterator[str]:
    orders = ["", ""] if len(verdict.replies) == 1 else [", as given", ", swapped"]
    for order, reply in zip(orders, verdict.replies, strict=False):
        said = _clip(reply.reasoning, _FIELD)
        yield f"  {who}{order}: {_choice(reply, scale)}." + (f" {said}" if said else "")
        for point in sorted(reply.evidence, key=lambda point: point.found is not False)[:_MOST_EVIDENCE]:
            about = _clip(": ".join(filter(None, [point.stance, point.claim])), 120)
            if point.found is None:
                yield f"    {about}"
            else:
                status = "found" if point.found else QUOTE_FAULTS[point.fault or "not_in_case"].upper()
                yield f'    "{_clip(point.quote, _QUOTE)}" [{status}] {about}'.rstrip()
        if reply.note.strip():
            yield f"    Note: {_clip(reply.note, _FIELD)}"


def _choice(reply: ParsedReply, scale: Scale) -> str:
    if reply.mark is None:
        return f"unreadable ({(reply.cause or '').replace('_', ' ')})"
    if scale.pairwise:
        return ("chose the first shown", "tie", "chose the second shown")[reply.mark.level]
    return _level(reply.mark, scale)


def _level(mark: Mark | None, scale: Scale) -> str:
    return _clip(level_name(mark, scale), 60)


def _clip(text: str, length: int) -> str:
    return shorten(" ".join(text[: 4 * length].split()), length)
