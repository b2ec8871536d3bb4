"""Where a kappa applies: to one set of labels, and to outputs like the labelled ones."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from math import sqrt
from statistics import median_low
from typing import NamedTuple

from gate.calibration.numbers import as_float, format_kappa_limit, format_number
from gate.calibration.report import AnswerLengths, GeneratorKappa, JudgeReport, Metrics, Scope
from gate.calibration.results import CaseResult, matrix_of
from gate.cases.case import Case, authors_of
from gate.cases.dataset import CalibrationSetup
from gate.config.judge import Judge, canonical
from gate.config.scale import Scale, normalise_level
from gate.config.schema import Generator
from gate.stats.kappa import kappa
from gate.stats.rates import Z_95, Estimate
from gate.text import counted, quoted

# The fewest labelled cases that a kappa can rest on, and the fewest outputs whose median length means something.
FEWEST = 30
# Where `min_cases` allows under 100 cases, 30 of one length would be more than a product's own outputs give.
_FEWEST_PERCENT = 30
_FINE_TUNED = re.compile(r"(?:^|[:/])ft:[^:]*:(.+)|\.ft-(.+)")


class Unmeasured(NamedTuple):
    """Why a score is unmeasured, for a program and for a person."""

    code: str
    reason: str


def scope_of(
    results: Sequence[CaseResult], judge: Judge, generator: Generator, scale: Scale, *, quadratic: bool
) -> Scope:
    """Returns the kappa on each generator's labelled cases, and the lengths of all their answers."""
    names: dict[str, str] = {}
    written = defaultdict(list)
    for each, authors in zip(results, authors_of((each.case for each in results), generator), strict=True):
        for name in {names.setdefault(_model(name), name) for name in sorted(authors)}:
            written[name].append(each)
    generators = {
        name: GeneratorKappa(cases=len(own), kappa=as_float(kappa(matrix_of(own, scale), quadratic=quadratic)))
        for name, own in written.items()
        if _model(name) != "unknown"
    }
    return Scope(generators=generators, lengths=_spread(answer_lengths((each.case for each in results), judge)))


def answer_lengths(cases: Iterable[Case], judge: Judge) -> list[int]:
    """Returns the characters in each answer that is not blank."""
    lengths = (len(case.row[column].strip()) for case in cases for column in judge.judged_columns)
    return [length for length in lengths if length]


def typical_length(lengths: Collection[int]) -> Estimate | None:
    """Returns the median of the outputs' lengths with its 95% interval, or None if they are too few to have one."""
    if len(lengths) < FEWEST:
        return None
    ordered = sorted(lengths)
    outside = int((len(ordered) - Z_95 * sqrt(len(ordered))) / 2)
    return Estimate(median_low(ordered), ordered[outside], ordered[-1 - outside])


def kappa_for(
    metrics: Metrics, generators: Collection[str], length: Estimate | None, min_kappa: float
) -> GeneratorKappa | Unmeasured:
    """Returns the kappa that applies to outputs by these generators and of this typical length, or why none does."""
    on_all = GeneratorKappa(cases=metrics.cases, kappa=metrics.gated_kappa)
    scope = metrics.scope
    if scope is None:  # The report is from a release that kept none.
        return on_all
    labelled = {_model(name): own for name, own in scope.generators.items()}
    found = []
    for name in sorted(generators):
        own = labelled.get(_model(name), GeneratorKappa(cases=0, kappa=None))
        if not labelled or _model(name) == "unknown" or own.cases == metrics.cases:
            own = on_all
        elif own.cases < FEWEST:
            reason = f"{quoted(name)} wrote {own.cases} of the labelled answers, and a kappa needs {FEWEST}"
            return Unmeasured("new_generator", reason)
        elif own.kappa is None or own.kappa < min_kappa:
            value, limit = format_number(own.kappa, min_kappa), format_kappa_limit(min_kappa)
            reason = f"on the {own.cases:,} labelled answers of {quoted(name)}, κ is {value} and needs {limit}"
            return Unmeasured("new_generator", reason)
        found.append(own)
    if length and scope.lengths and _is_unlike(length, scope.lengths):
        reason = (
            f"the answers have about {counted(int(length.value), 'character')}, and too few labelled ones are of "
            f"that length (their median is {scope.lengths.median:,})"
        )
        return Unmeasured("unlike_labelled", reason)
    return min(found, key=lambda each: each.kappa or 0, default=on_all)


def has_other_labels(report: JudgeReport, setup: CalibrationSetup) -> bool:
    """Tells whether the labels are not those of the report. The earliest reports do not say which theirs were."""
    if report.labels_digest not in (None, labels_digest(setup)):
        return True
    return report.disputes_digest not in (None, labels_digest(setup, disputed=True))


def labels_digest(setup: CalibrationSetup, *, disputed: bool = False) -> str:
    """Returns a digest of each criterion's cases and labels, whatever their order or the format of their file.

    It is of the cases that have a label or, with `disputed`, of the others. Stored reports hold both.
    """
    digest = hashlib.sha256()
    for name, labels in sorted(setup.dataset.checked.items()):
        levels = list(map(normalise_level, setup.judge.criteria[name].scale.levels))
        rows = []
        for each in labels.cases:
            if bool(each.tally.split) != disputed:
                continue
            # Without `show`, a case's key may be made from its row number, so only a written id identifies it.
            row = each.case.key if setup.judge.shown else each.case.row.get("id", "").strip()
            for mark in each.marks:
                row += f" {levels[mark.level]}" + ("" if mark.number is None else f" {float(mark.number)}")
            rows.append(row + ("" if each.weight == 1 else f" ×{each.weight:.6g}"))
        digest.update(json.dumps([name, sorted(rows)]).encode())
    return digest.hexdigest()


def _is_unlike(length: Estimate, labelled: AnswerLengths) -> bool:
    median, low, high = length
    # Where a product writes both short and long answers, the median of a few may fall between the two by chance.
    if not labelled.shortest <= median <= labelled.longest:
        low = high = median
    return not any(start <= high and low <= end for start, end in labelled.covered)


def _spread(lengths: Sequence[int]) -> AnswerLengths | None:
    if not lengths:
        return None
    lengths = sorted(lengths)
    needed = max(min(FEWEST, len(lengths) * _FEWEST_PERCENT // 100), 1)
    # Each run of `needed` lengths is within a factor of two of any from half its longest to twice its shortest.
    covered: list[tuple[int, int]] = []
    for shortest, longest in zip(lengths, lengths[needed - 1 :], strict=False):
        low, high = (longest + 1) // 2, 2 * shortest
        if low > high:
            continue
        if covered and low <= covered[-1][1] + 1:
            low = covered.pop()[0]
        covered.append((low, high))
    return AnswerLengths(shortest=lengths[0], median=median_low(lengths), longest=lengths[-1], covered=tuple(covered))


@lru_cache(1024)
def _model(name: str) -> str:
    """Returns what all spellings of one generator share. A fine-tuned model is not its base model here."""
    tuned = _FINE_TUNED.search(name.casefold())
    return f"{canonical(name)} {tuned[1] or tuned[2]}" if tuned else canonical(name)
