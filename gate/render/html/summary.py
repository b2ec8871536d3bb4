"""The top of the page, in words for someone who did not run it: how often a judge is wrong, and on what."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import permutations

from gate.calibration.limit_checks import left_out_in_words
from gate.calibration.numbers import format_share
from gate.calibration.report import JudgeReport, Metrics
from gate.calibration.results import Labellers
from gate.config.judge import canonical
from gate.config.scale import TIE, A, B, Scale
from gate.text import counted, first_few, listed, quoted

_MOST_NAMES = 8


def mistakes(judge: JudgeReport, criterion: str) -> tuple[str, str]:
    """Returns how often the judge is wrong on a criterion, and sentences on the ways in which it is."""
    metrics = judge.criteria[criterion]
    table = metrics.confusion
    total = sum(map(sum, table))
    if not total:
        return "Not measured.", ""
    unreadable = sum(row[-1] for row in table)
    wrong = unreadable + sum(table[label][verdict] for label, verdict in permutations(range(len(table)), 2))
    sentences = []
    if wrong > unreadable:
        scale = judge.detail.judge.criteria[criterion].scale if judge.detail else None
        sentences.append(_each_way(metrics, scale))
    if unreadable:
        sentences.append(
            f"It gives no readable verdict on {_portion(unreadable, total, metrics)}, which counts as wrong."
        )
    if untested := [level for level, row in zip(metrics.levels, table, strict=True) if not any(row)]:
        sentences.append(f"No case is labelled {listed(untested, _MOST_NAMES)}.")
    return f"The judge is wrong on {_portion(wrong, total, metrics)}.", " ".join(sentences)


def facts(judge: JudgeReport) -> dict[str, str]:
    """Returns what the judge was tested on, and who gave the labels, by title. What does not apply is left out."""
    found = {}
    if any(metrics.cases for metrics in judge.criteria.values()):
        found["Tested on"] = _tested_on(judge)
        found["Annotators"] = _annotators(judge.detail.labellers if judge.detail else Labellers())
    found["Left out"] = _left_out(judge.criteria)
    return {title: text for title, text in found.items() if text}


def _share(part: float, whole: float) -> str:
    # With 0 as the limit, a rare mistake is not rounded to none.
    return format_share(part / whole, 0)


def _portion(part: float, whole: float, metrics: Metrics, which: str = "") -> str:
    """Returns so many of so many cases, or only their share where weights do not add up to a number of cases."""
    if metrics.weighted or metrics.disputed:
        return f"{_share(part, whole)} of cases{which}"
    cases = counted(round(whole), "case") + which
    return f"{part:,} of {cases} ({_share(part, whole)})" if part else f"none of {cases}"


def _each_way(metrics: Metrics, scale: Scale | None) -> str:
    table = metrics.confusion
    total = sum(map(sum, table))
    if len(table) == 2:
        ways = [_mistaken(metrics, label, 1 - label) for label in (0, 1) if any(table[label])]
        return f"It says {', and '.join(ways)}."
    if scale and scale.pairwise:
        return (
            f"It picks the worse answer on {_share(table[A][B] + table[B][A], total)} of cases, "
            f"ties or flips where the label has a winner on {_share(table[A][TIE] + table[B][TIE], total)}"
            + (f", and breaks a tie on {_share(table[TIE][A] + table[TIE][B], total)}." if any(table[TIE]) else ".")
        )
    pairs = list(permutations(range(len(table)), 2))
    if scale and scale.ordered:
        higher = sum(table[label][verdict] for label, verdict in pairs if verdict > label)
        lower = sum(table[label][verdict] for label, verdict in pairs if verdict < label)
        return f"It scores {_share(higher, total)} of cases above their label, and {_share(lower, total)} below."
    label, verdict = max(pairs, key=lambda pair: table[pair[0]][pair[1]])
    return f"No mistake is commoner than saying {_mistaken(metrics, label, verdict)}."


def _mistaken(metrics: Metrics, label: int, verdict: int) -> str:
    row = metrics.confusion[label]
    cases = _portion(row[verdict], sum(row), metrics, f" labelled {quoted(metrics.levels[label])}")
    return f"{quoted(metrics.levels[verdict])} to {cases}"


def _tested_on(judge: JudgeReport) -> str:
    criteria = list(judge.criteria.values())
    kind = "held-out" if any(metrics.development for metrics in criteria) else "labelled"
    cases = _span([metrics.cases for metrics in criteria])
    text = f"{cases} {kind} {'case' if cases == '1' else 'cases'}"
    if len(criteria) > 1:
        text += " for each criterion"
    if judge.partial:
        text += ", before the run stopped"
    sentences = [f"{text}.", _authors(judge.detail.authors if judge.detail else ())]
    # The shortest and the longest answer are each one case's, which a holdout may hide.
    if judge.detail and judge.detail.held_out is None:
        sentences.append(_lengths(criteria))
    if any(metrics.weighted for metrics in criteria):
        sentences.append("Cases that were drawn by verdict are weighted, to stand for the outputs that they came from.")
    if any(metrics.disputed for metrics in criteria):
        disputed = _span([metrics.disputed for metrics in criteria])
        sentences.append(f"Annotators dispute {disputed}, where a verdict is wrong by the share of votes against it.")
    return " ".join(filter(None, sentences))


def _authors(names: Collection[str]) -> str:
    known = sorted(name for name in names if canonical(name) != "unknown")
    authors = [listed(known, _MOST_NAMES)] if known else []
    if not known or len(known) < len(names):
        authors.append("unknown authors")
    return f"The answers are by {' and '.join(authors)}."


def _lengths(criteria: Sequence[Metrics]) -> str:
    ends: list[int] = []
    for metrics in criteria:
        if metrics.scope and metrics.scope.lengths:
            ends += [metrics.scope.lengths.shortest, metrics.scope.lengths.longest]
    return f"They have {_span(ends)} characters." if ends else ""


def _span(numbers: Sequence[int]) -> str:
    low, high = min(numbers), max(numbers)
    return f"{low:,} to {high:,}" if low < high else f"{low:,}"


def _annotators(labellers: Labellers) -> str:
    sentences = []
    if labellers.people:
        sentences.append(f"Votes by {_with_cases(labellers.people)}.")
    if labellers.columns:
        noun, pronoun = ("column", "it") if len(labellers.columns) == 1 else ("columns", "them")
        columns = listed(labellers.columns, _MOST_NAMES)
        sentences.append(f"Labels from the {noun} {columns}. Kappa Gate cannot tell who filled {pronoun} in.")
    if labellers.rulers:
        sentences.append(f"Rulings by {_with_cases(labellers.rulers)}.")
    return " ".join(sentences) or "Not known."


def _with_cases(people: Mapping[str, int]) -> str:
    names = [f"{quoted(name)} ({counted(cases, 'case')})" for name, cases in people.items()]
    return first_few(names, _MOST_NAMES)


def _left_out(criteria: Mapping[str, Metrics]) -> str:
    """Returns how many cases the checks do not count, and why. Criteria with the same counts share a sentence."""
    names_by_text = defaultdict(list)
    for name, metrics in criteria.items():
        names_by_text[left_out_in_words(metrics.left_out)].append(name)
    sentences = []
    for text, names in names_by_text.items():
        if text:
            sentences.append(f"For {listed(names)}: {text}." if len(names_by_text) > 1 else f"{text}.")
    if sentences and any(metrics.development for metrics in criteria.values()):
        sentences.append("Development cases are not counted here.")
    return " ".join(sentences)
