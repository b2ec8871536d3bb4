"""Computes one criterion's metrics from its labels and verdicts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from gate.calibration import breakdown
from gate.calibration.case_result import CaseResult
from gate.calibration.level_codes import LevelCodes
from gate.calibration.metrics import Comparison, Metrics, ProbeMetrics, Recall
from gate.calibration.numbers import as_float
from gate.cases.setup import CalibrationSetup
from gate.config.criterion import Criterion
from gate.config.fields import Weighting
from gate.config.scale import TIE, A, B, Scale
from gate.stats.bootstrap import change_interval, kappa_interval
from gate.stats.confusion import agreement, majority_baseline
from gate.stats.kappa import kappa
from gate.stats.proportion import wilson_interval
from gate.stats.sample_size import labels_to_settle


def agreement_metrics(codes: LevelCodes, scale: Scale, weighting: Weighting = "unweighted") -> Metrics:
    """The metrics that need only each case's label and verdict."""
    matrix, counts, cases = codes.matrix, codes.matrix.tolist(), len(codes.human)
    return Metrics.from_counts(
        scale.levels,
        counts,
        gated_on=weighting,
        kappa=as_float(kappa(matrix)),
        kappa_interval=kappa_interval(matrix),
        kappa_quadratic=as_float(kappa(matrix, quadratic=True)) if scale.ordered else None,
        kappa_quadratic_interval=kappa_interval(matrix, quadratic=True) if scale.ordered else None,
        agreement=float(agreement(matrix)) if cases else None,
        baseline_agreement=float(majority_baseline(matrix)) if cases else None,
        recall={name: _recall(counts[level][level], sum(counts[level])) for level, name in enumerate(scale.levels)},
        mae=_mean_level_error(counts, scale) if scale.ordered else None,
        leniency=breakdown.leniency(matrix) if scale.ranked else None,
        base=_compare_with_base(codes, quadratic=weighting == "quadratic"),
    )


def measure_criterion(
    setup: CalibrationSetup,
    criterion: Criterion,
    results: Sequence[CaseResult],
    weighting: Weighting,
    probes: Mapping[str, ProbeMetrics],
) -> Metrics:
    """All the metrics that a report has for one criterion."""
    scale, labels, limit = criterion.scale, setup.labels[criterion.name], setup.requirements.policy.min_kappa
    codes, quadratic = LevelCodes.of(results, scale), weighting == "quadratic"
    metrics = agreement_metrics(codes, scale, weighting)
    readable = [result for result in results if result.verdict.mark] if metrics.unreadable else results
    causes = Counter(result.verdict.cause for result in results if metrics.unreadable and result.verdict.cause)
    slices = {column: breakdown.slices(results, codes, column, quadratic=quadratic) for column in setup.slices}
    more: dict[str, Any] = {
        "min_kappa": limit,
        "unreadable_causes": dict(causes.most_common()),
        "left_out": dict(labels.left_out),
        "annotators": breakdown.annotator_agreement(labels, scale, quadratic=quadratic),
        "slices": tuple(each for listed, _ in slices.values() for each in listed),
        "weakest_slices": {column: weakest for column, (_, weakest) in slices.items()},
        "length_bias": breakdown.length_bias(readable, setup.judge, scale),
        "probes": dict(probes),
    }
    if scale.range:
        more["mae"] = _mean_number_error(readable)
    if scale.pairwise:
        more |= _order_metrics(readable)
        more["kappa_without_flips"] = _kappa_without_flips(readable, codes)
    if criterion.reading.evidence and readable:
        more |= _quote_metrics(readable)
    if metrics.gated_kappa is not None and metrics.gated_interval:
        more["labels_to_settle"] = labels_to_settle(metrics.gated_kappa, metrics.gated_interval, limit, len(results))
    return metrics.model_copy(update=more)


def _recall(right: int, labels: int) -> Recall:
    return Recall(value=right / labels, interval=wilson_interval(right, labels)) if labels else Recall()


def _compare_with_base(codes: LevelCodes, *, quadratic: bool) -> Comparison | None:
    if codes.before is None:
        return None
    before, after = kappa(codes.base_matrix, quadratic=quadratic), kappa(codes.matrix, quadratic=quadratic)
    return Comparison(
        kappa=as_float(before),
        broken=codes.broken(),
        fixed=codes.fixed(),
        change=None if before is None or after is None else float(after - before),
        change_interval=change_interval(
            codes.human, codes.before, codes.judge, codes.levels, quadratic=quadratic, human_before=codes.human_before
        ),
        confusion=codes.base_matrix.tolist(),
    )


def _mean_level_error(counts: Sequence[Sequence[int]], scale: Scale) -> float | None:
    errors = [abs(label - verdict) for label in scale.positions for verdict in scale.positions]
    readable = [count for row in counts for count in row[:-1]]
    return fmean(errors, readable) if any(readable) else None


def _mean_number_error(readable: Sequence[CaseResult]) -> float | None:
    numbers = [(result.label.number, mark.number) for result in readable if (mark := result.verdict.mark)]
    errors = [abs(label - verdict) for label, verdict in numbers if label is not None and verdict is not None]
    return fmean(errors) if errors else None


def _order_metrics(readable: Sequence[CaseResult]) -> dict[str, Any]:
    flipped = [result.verdict for result in readable if result.verdict.flipped]
    slots = Counter(reply.mark.level for verdict in flipped for reply in verdict.replies if reply.mark)
    return {
        "order_bias": 100 * len(flipped) / len(readable) if readable else None,
        "flips": len(flipped),
        "favoured_slot": "first" if slots[A] > slots[B] else "second" if slots[B] > slots[A] else None,
    }


def _kappa_without_flips(readable: Sequence[CaseResult], codes: LevelCodes) -> float | None:
    """A flip counts as a tie, so on a label of tie the judge is right by contradicting itself."""
    credited = sum(result.verdict.flipped and result.agrees for result in readable)
    matrix = codes.matrix.copy()
    matrix[TIE, TIE] -= credited
    matrix[TIE, -1] += credited
    return as_float(kappa(matrix)) if credited else None


def _quote_metrics(readable: Sequence[CaseResult]) -> dict[str, Any]:
    evidenced = [result.verdict for result in readable if result.verdict.evidenced]
    return {
        "evidenced": len(evidenced),
        "quoted": sum(any(point.found for point in verdict.evidence) for verdict in evidenced),
        "quotes_found": 100 * len(evidenced) / len(readable),
    }
