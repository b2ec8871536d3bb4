"""One criterion's metrics and checks, from its results on each side of the holdout."""

from collections.abc import Sequence
from dataclasses import replace

from gate.calibration.checks import criterion_checks
from gate.calibration.metrics import development_metrics, measure_criterion, without_held_out_names
from gate.calibration.remedies import remedies_for, suggestion_for
from gate.calibration.report import Check, Metrics
from gate.config.criterion import Criterion
from gate.runs.call_plan import Plan
from gate.runs.plan_results import Results


def criterion_report(
    plan: Plan, criterion: Criterion, checked: Results, learn_from: Results | None, models: Sequence[str]
) -> tuple[Metrics, list[Check]]:
    """`learn_from` is None where no advice can be given: after an early stop, or with only held-out cases."""
    setup, name = plan.setup, criterion.name
    by_weighting = [
        measure_criterion(setup, criterion, checked.cases, weighting, checked.probes)
        for weighting in setup.requirements.weightings_of(criterion)
    ]
    if setup.dataset.holdout:
        known = setup.dataset.development[name].cases if setup.dataset.development else ()
        by_weighting = [without_held_out_names(each, known) for each in by_weighting]
    checks = criterion_checks(setup, criterion, by_weighting, models, plan.why_not_compared(name))
    metrics = shown = by_weighting[0]
    if learn_from is None:
        return metrics, checks
    if setup.dataset.holdout:
        shown = measure_criterion(
            replace(setup, dataset=setup.dataset.only_development()), criterion, learn_from.cases, metrics.gated_on, {}
        )
        metrics = metrics.model_copy(update={"development": development_metrics(shown, metrics)})
    suggestion = suggestion_for(setup.judge, criterion, learn_from.cases, quadratic=metrics.quadratic)
    metrics = metrics.model_copy(update={"suggestion": suggestion})
    return metrics.model_copy(update={"remedies": remedies_for(setup.judge, criterion, checks, metrics, shown)}), checks
