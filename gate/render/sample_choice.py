"""Which cases to quote: the worst misses first, spread over criteria, kinds of error and slices."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from gate.calibration.case_result import CaseResult, Detail
from gate.config.scale import Scale

# A criterion's name, and one case's result on it.
Candidate = tuple[str, CaseResult]


@dataclass(frozen=True)
class Section:
    """A group of cases to quote. `title` holds nobody else's text."""

    title: str
    cases: list[Candidate]

    @property
    def has_faults(self) -> bool:
        return any(not result.agrees or _misquotes(result) for _, result in self.cases)


def sections(detail: Detail, most: int) -> Iterator[Section]:
    """The groups of cases, most urgent first. Each is found only when asked for, and repeats no earlier sample."""
    others = any(each.broken or each.verdict.mark is None for group in detail.results.values() for each in group)
    disagreements = "Other disagreements with the labels" if others else "Disagreements with the labels"
    kinds: list[tuple[str, Callable[[CaseResult], bool]]] = [
        ("Broken by this change", lambda each: each.broken),
        ("Unreadable verdicts", lambda each: each.verdict.mark is None),
        (disagreements, lambda each: not each.agrees and not each.broken and each.verdict.mark is not None),
        ("Fixed by this change", lambda each: each.fixed),
        ("Pairs that flipped with the order", lambda each: each.verdict.flipped),
        ("Quotes not found", _misquotes),
        ("Passes with a note", lambda each: each.agrees and _is_noted_pass(each, detail)),
        ("Agreements", lambda each: each.agrees and not each.fixed and bool(detail.judge.shown)),
    ]
    shown: set[tuple[str, str]] = set()
    among = "" if detail.held_out is None else " development cases"
    for title, belongs in kinds if most else ():
        members = [(name, each) for name, group in detail.results.items() for each in group if belongs(each)]
        if chosen := _varied([each for each in members if (each[0], each[1].case.key) not in shown], detail, most):
            shown |= {(name, result.case.key) for name, result in chosen}
            yield Section(f"{title} ({len(chosen):,} of {len(members):,}{among})", chosen)


def _varied(candidates: Sequence[Candidate], detail: Detail, most: int) -> list[Candidate]:
    """Each pick has the least in common with those before it. Among equals it is the worst, then the commonest."""

    def badness(candidate: Candidate) -> tuple[float, ...]:
        return _badness(candidate[1], detail.judge.criteria[candidate[0]].scale)

    alike: defaultdict[tuple[Hashable, ...], list[Candidate]] = defaultdict(list)
    for name, result in candidates:
        mark = result.verdict.mark
        kind = name, result.label.level, mark.level if mark else result.verdict.cause
        alike[name, kind, *((column, result.case.row.get(column)) for column in detail.slices)].append((name, result))
    queues = {traits: sorted(group, key=badness, reverse=True)[:most] for traits, group in alike.items()}
    chosen: list[Candidate] = []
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
    """How far the verdict is from the label, as a share of the scale. Then a false quote, then a verdict too high."""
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


def _is_noted_pass(result: CaseResult, detail: Detail) -> bool:
    return not detail.judge.pairwise and result.label.level > 0 and bool(result.verdict.replies[0].note.strip())
