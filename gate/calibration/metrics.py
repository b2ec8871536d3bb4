"""One criterion's figures, from its outcomes."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from gate.calibration import breakdown
from gate.calibration.case_result import CaseResult
from gate.calibration.coding import Coded, as_float
from gate.calibration.report import Comparison, Metrics
from gate.cases.setup import CalibrationSetup
from gate.config.criterion import Criterion
from gate.config.scale import A, B, Scale
from gate.stats.bootstrap import change_interval, kappa_interval
from gate.stats.confusion import agreement, majority_baseline
from gate.stats.kappa import kappa
from gate.stats.sample_size import labels_to_settle


def measure(setup: CalibrationSetup, criterion: Criterion, outcomes: Sequence[CaseResult]) -> Metrics:
    scale, labels, limit = criterion.scale, setup.labels[criterion.name], setup.requirements.policy.min_kappa
    coded = Coded.of(outcomes, scale)
    matrix, quadratic = coded.matrix(), criterion.kappa == "quadratic"
    readable = [outcome for outcome in outcomes if outcome.verdict.cause is None]
    causes = Counter(outcome.verdict.cause for outcome in outcomes)
    figures = Metrics(
        cases=len(outcomes),
        kappa=as_float(kappa(matrix)),
        kappa_interval=kappa_interval(matrix),
        agreement=float(agreement(matrix)) if outcomes else None,
        baseline_agreement=float(majority_baseline(matrix)) if outcomes else None,
        kappa_quadratic=as_float(kappa(matrix, quadratic=True)) if scale.ordered else None,
        kappa_quadratic_interval=kappa_interval(matrix, quadratic=True) if scale.ordered else None,
        mae=_mean_absolute_error(readable, scale),
        unreadable=len(outcomes) - len(readable),
        unreadable_causes={cause: count for cause, count in causes.most_common() if cause},
        base=compare(coded, quadratic=quadratic),
        gated_on=criterion.kappa,
        min_kappa=limit,
        levels=scale.levels,
        confusion=matrix.tolist(),
        left_out=dict(labels.left_out),
        annotators=breakdown.annotator_agreement(labels, scale, quadratic=quadratic),
        slices=breakdown.slices(outcomes, setup.slices, scale, quadratic=quadratic),
        leniency=None if scale.pairwise else breakdown.leniency(coded),
        length_bias=breakdown.length_bias(readable, setup.judge, scale),
        **_order_figures(readable, scale),
        **_quote_figures(readable, criterion),
    )
    if figures.gated_kappa is None or figures.gated_interval is None:
        return figures
    more = labels_to_settle(figures.gated_kappa, figures.gated_interval, limit, len(outcomes))
    return figures.model_copy(update={"labels_to_settle": more})


def compare(coded: Coded, *, quadratic: bool) -> Comparison | None:
    if coded.before is None:
        return None
    before, after = kappa(coded.base_matrix(), quadratic=quadratic), kappa(coded.matrix(), quadratic=quadratic)
    return Comparison(
        kappa=as_float(before),
        broken=coded.broken(),
        fixed=coded.fixed(),
        change=None if before is None or after is None else float(after - before),
        change_interval=change_interval(coded.human, coded.before, coded.judge, coded.levels, quadratic=quadratic),
    )


def _mean_absolute_error(readable: Sequence[CaseResult], scale: Scale) -> float | None:
    marks = [(outcome.label, mark) for outcome in readable if (mark := outcome.verdict.mark)]
    if scale.ordered:
        errors = [scale.positions[label.level] - scale.positions[mark.level] for label, mark in marks]
    else:
        errors = [
            label.number - mark.number for label, mark in marks if label.number is not None and mark.number is not None
        ]
    return fmean(map(abs, errors)) if errors else None


def _order_figures(readable: Sequence[CaseResult], scale: Scale) -> dict[str, Any]:
    if not scale.pairwise:
        return {"order_bias": None, "flips": None}
    flipped = [outcome.verdict for outcome in readable if outcome.verdict.flipped]
    slots = Counter(opinion.mark.level for verdict in flipped for opinion in verdict.replies if opinion.mark)
    return {
        "order_bias": 100 * len(flipped) / len(readable) if readable else None,
        "flips": len(flipped),
        "favoured_slot": "first" if slots[A] > slots[B] else "second" if slots[B] > slots[A] else None,
    }


def _quote_figures(readable: Sequence[CaseResult], criterion: Criterion) -> dict[str, Any]:
    if not (criterion.reading.evidence and readable):
        return {}
    evidenced = sum(outcome.verdict.evidenced for outcome in readable)
    return {"evidenced": evidenced, "quotes_found": 100 * evidenced / len(readable)}
