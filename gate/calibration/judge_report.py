"""Builds one judge's report from its verdicts: each criterion's results, then its metrics, checks and remedies."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gate.calibration.checks import checks_after_early_stop, criterion_checks
from gate.calibration.findings import findings
from gate.calibration.metrics import development_metrics, measure_criterion, without_held_out_names
from gate.calibration.probes import probe_results
from gate.calibration.remedies import remedies_for, suggestion_for, with_best_remedy
from gate.calibration.report import Calls, Check, JudgeReport, Metrics, worst
from gate.calibration.results import CaseResult, Detail, NoBase, case_results, labellers_of, with_base
from gate.calibration.scope import labels_digest, scope_of
from gate.cases.case import content_columns, generator_names
from gate.cases.dataset import CalibrationSetup
from gate.cases.labels import Labels
from gate.config.criterion import Criterion
from gate.config.yaml import Weighting, as_yaml
from gate.judges.ask import Results


def judge_report(
    setup: CalibrationSetup,
    head: Results,
    probed: Results,
    base: Sequence[Results],
    not_compared: Mapping[str, NoBase],
    stopped_by: Check | None,
) -> JudgeReport:
    """Returns the report on a judge's results. `stopped_by` is the failing check that ended the run early, if any."""
    judge, dataset = setup.judge, setup.dataset
    models = head.reported_models()
    checks: list[Check] = []
    criteria, shown, checked_levels, probe_failures = {}, {}, {}, {}
    for name, criterion in judge.criteria.items():
        checked = shown[name] = _results(dataset.checked[name], criterion, head, base)
        if dataset.development is not dataset.checked:
            shown[name] = _results(dataset.development.get(name), criterion, head, base)
        checked_levels[name] = {each.case.key: each.verdict.mark.level if each.verdict.mark else -1 for each in checked}

        by_weighting = [
            checked_metrics(setup, criterion, checked, each) for each in setup.requirements.weightings_of(criterion)
        ]
        if not stopped_by:
            probes, _ = probe_results(setup, criterion, checked, probed)
            _, probe_failures[name] = probe_results(setup, criterion, shown[name], probed)
            by_weighting = [metrics.model_copy(update={"probes": probes}) for metrics in by_weighting]
        own_checks = criterion_checks(setup, criterion, by_weighting, models, not_compared.get(name))

        scope = scope_of(checked, judge, dataset.generator, criterion.scale, quadratic=by_weighting[0].quadratic)
        criteria[name] = by_weighting[0].model_copy(update={"scope": scope})
        if dataset.development and not stopped_by:
            to_learn_from = shown[name] if dataset.holdout else checked
            criteria[name] = _with_remedies(setup, criterion, criteria[name], own_checks, to_learn_from)
            own_checks = [with_best_remedy(check, criteria[name].remedies) for check in own_checks]
        checks += own_checks

    unproven: tuple[str, ...] = ()
    found: tuple[str, ...] = ()
    if stopped_by:
        checks = checks_after_early_stop(setup, checks, stopped_by)
    else:
        unproven = _unproven_models(setup, head, models)
        found = findings(criteria, unproven, dataset.label_command) + _unstated_split(setup)
    checked_cases = [each.case for own in dataset.checked.values() for each in own.cases]
    held_out = None
    if dataset.development is not dataset.checked:
        held_out = len({case.key for case in checked_cases if case.held_out})
    detail = Detail(
        judge,
        dataset.slices,
        shown,
        held_out,
        probe_failures,
        checked_levels,
        label_command=dataset.label_command if judge.shown else "",
        labellers=labellers_of(dataset.checked.values()),
        generator=dataset.generator,
        authors=generator_names(dataset.generator, checked_cases),
    )
    return unmeasured_report(setup).model_copy(
        update={
            "verdict": worst(check.result for check in checks),
            "checks": tuple(checks),
            "criteria": criteria,
            "findings": found,
            "partial": stopped_by is not None,
            "reported_models": models,
            "unproven_models": unproven,
            "detail": detail,
        }
    )


def unmeasured_report(setup: CalibrationSetup, error: str | None = None) -> JudgeReport:
    """Returns the report on a judge that has not been measured, with all that is known before any call."""
    return JudgeReport(
        verdict="error",
        fingerprint=setup.judge.fingerprint,
        calls=Calls(),
        error=error,
        model=setup.judge.model,
        provenance=setup.dataset.provenance,
        recorded=bool(setup.judge.verdict_columns),
        labels_digest=labels_digest(setup),
        disputes_digest=labels_digest(setup, disputed=True),
    )


def _results(labels: Labels | None, criterion: Criterion, head: Results, base: Sequence[Results]) -> list[CaseResult]:
    """Returns these cases with the judge's verdict, and the base's where it gave one."""
    results = case_results(labels.cases if labels else (), head.verdicts(criterion.name))
    for each in base:
        if each.of(criterion.name):
            base_scale = each.judge.criteria[criterion.name].scale
            results = with_base(results, criterion.scale, each.verdicts(criterion.name), base_scale)
    return results


def checked_metrics(
    setup: CalibrationSetup, criterion: Criterion, results: Sequence[CaseResult], weighting: Weighting
) -> Metrics:
    """Measures the checked cases, and leaves out the names of slices that only held-out cases have."""
    dataset = setup.dataset
    metrics = measure_criterion(
        setup.judge,
        criterion,
        results,
        dataset.checked[criterion.name],
        weighting=weighting,
        slices=dataset.slices,
        min_kappa=setup.requirements.policy.min_kappa,
    )
    if dataset.development is dataset.checked:
        return metrics
    development = dataset.development.get(criterion.name)
    return without_held_out_names(metrics, development.cases if development else ())


def _with_remedies(
    setup: CalibrationSetup,
    criterion: Criterion,
    metrics: Metrics,
    checks: Sequence[Check],
    development: Sequence[CaseResult],
) -> Metrics:
    """Adds what may be learnt from the development cases: their own kappa, a better threshold, and remedies."""
    on_development = metrics
    if setup.dataset.holdout:
        part = replace(setup, dataset=setup.dataset.only_development())
        on_development = checked_metrics(part, criterion, development, metrics.gated_on)
        metrics = metrics.model_copy(update={"development": development_metrics(on_development, metrics)})
    suggestion = suggestion_for(setup.judge, criterion, development, quadratic=metrics.quadratic)
    metrics = metrics.model_copy(update={"suggestion": suggestion})
    remedies = remedies_for(setup.judge, criterion, checks, metrics, on_development, development)
    return metrics.model_copy(update={"remedies": remedies})


def _unstated_split(setup: CalibrationSetup) -> tuple[str, ...]:
    """Warns that the first release drew this holdout in another way, so the judge may have been tuned on its cases."""
    holdout, columns = setup.dataset.holdout, content_columns(setup.judge)
    if not (holdout and columns) or holdout.has_group:
        return ()
    return (
        "With no `group`, the holdout divides the cases by id. Kappa Gate 1.0 divided them by their text: if you tuned "
        f"the judge with it, keep that split with `group: {as_yaml(columns)}`. Otherwise, set `group: id`.",
    )


def _unproven_models(setup: CalibrationSetup, head: Results, models: Sequence[str]) -> tuple[str, ...]:
    """Returns the snapshots that answered too few of the checked cases, as when a warm store gains one new case."""
    if len(models) < 2:
        return ()
    unproven = set()
    for name, labels in setup.dataset.checked.items():
        checked = {each.case.id for each in labels.cases}
        answered = Counter(each.replies[0].model for each in head.of(name) if each.query.case.id in checked)
        fewest = min(setup.requirements.policy.min_cases, len(checked) / (2 * len(models)))
        unproven |= {model for model in models if answered[model] < fewest}
    return tuple(sorted(unproven))
