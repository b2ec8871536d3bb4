"""A re-run adds evidence: where one judge is measured again on the same labels, the mean is held to the limit."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from gate.calibration.checks import as_check
from gate.calibration.history import Measurement, counted_in, short_digest
from gate.calibration.numbers import as_float, exact
from gate.calibration.report import Check, JudgeReport, worst
from gate.calibration.rules import RuleResult, apply_rules
from gate.cases.dataset import CalibrationSetup
from gate.changes.base import Base
from gate.judges.ask import Batch
from gate.llm.store import Store

_SAMPLED_CASES = 50
# Kept values have 12 decimals. Rounding their mean lets a limit that is met exactly still pass.
_MEAN_DECIMALS = 10

RuleResults = dict[tuple[str, str], RuleResult]


def needs_new_replies(setup: CalibrationSetup, store: Store) -> bool:
    """Whether the judge's first cases have no stored reply. It must be asked before the run."""
    batch = Batch(setup.judge, store)
    for name, labels in setup.dataset.checked.items():
        batch.add_cases(name, (each.case for each in labels.cases[:_SAMPLED_CASES]))
    return bool(batch.missing) and not batch.reused


def rule_results(setup: CalibrationSetup, judge: JudgeReport) -> RuleResults:
    """Each rule's result, by check and criterion. Where two kinds of kappa must pass, it is the worse one."""
    results: RuleResults = {}
    for name, metrics in judge.criteria.items():
        for weighting in setup.requirements.weightings_of(setup.judge.criteria[name]):
            for found in apply_rules(metrics.model_copy(update={"gated_on": weighting}), setup.requirements, name):
                other = results.get((found.rule.check, name))
                if other is None or not found.is_no_worse_than(other):
                    results[found.rule.check, name] = found
    return results


def measurements_of(
    setup: CalibrationSetup, base: Base | None, judge: JudgeReport, commit: str, *, is_fresh: bool
) -> Iterator[Measurement]:
    """This run's measurements. An outage says nothing about kappa, and nor does an early stop for another check."""
    results, required = rule_results(setup, judge), setup.requirements
    stopped_by = {(check.name, check.criterion) for check in judge.checks if check.result == "fail"}
    # No fingerprint covers whatever wrote recorded verdicts, so any push may have changed it.
    version = judge.fingerprint + (commit if judge.recorded else "")
    for name, levels in judge.detail.checked.items() if judge.detail else ():
        value, kappa = results["kappa", name].value, judge.criteria[name].gated_kappa
        if value is None or kappa is None or results["unreadable", name].result == "fail":
            continue
        if judge.partial and ("kappa", name) not in stopped_by:
            continue
        held_to = required.policy.kappa_bound, sorted(required.weightings[name])
        yield Measurement(
            run=secrets.token_hex(3),
            commit=commit[:7],
            name=short_digest(setup.judge.name, name),
            series=short_digest(version, judge.labels_digest, name, held_to),
            verdicts=short_digest(sorted(levels.items())),
            is_fresh=is_fresh,
            kappa=kappa,
            value=float(value),
            base=short_digest(base.judge.fingerprint if base and base.judge else None),
            drop=as_float(results["kappa_drop", name].value),
        )


def with_means(
    setup: CalibrationSetup, judge: JudgeReport, own: Sequence[Measurement], kept: Sequence[Measurement]
) -> tuple[JudgeReport, RuleResults]:
    """The report and its rules' results, on the means. `own` are this run's measurements, which `kept` includes."""
    results = rule_results(setup, judge)
    checks = {(check.name, check.criterion): check for check in judge.checks}
    by_name = {each.name: each for each in own}
    for name in () if judge.partial else judge.criteria:
        if (this := by_name.get(short_digest(setup.judge.name, name))) is None:
            continue
        counted = counted_in(this.series, kept)
        drops = [each.drop for each in counted if each.base == this.base and each.drop is not None]
        for check, values in (("kappa", [each.value for each in counted]), ("kappa_drop", drops)):
            single = results[check, name]
            if len(set(values)) > 1 and single.value is not None:
                mean = results[check, name] = _on_mean(single, values)
                if mean.limit is not None:
                    checks[check, name] = _mean_check(mean, single, name, len(values), setup)
    verdict = worst([judge.verdict if judge.error or judge.partial else "pass", *(c.result for c in checks.values())])
    return judge.model_copy(update={"verdict": verdict, "checks": tuple(checks.values())}), results


def _on_mean(single: RuleResult, values: Sequence[float]) -> RuleResult:
    mean = round(sum(map(Fraction, values), Fraction()) / len(values), _MEAN_DECIMALS)
    is_met = single.limit is None or single.rule.meets(mean, exact(single.limit))
    return replace(single, value=mean, result="pass" if is_met else "fail")


def _mean_check(mean: RuleResult, single: RuleResult, criterion: str, runs: int, setup: CalibrationSetup) -> Check:
    details = {"runs": runs, "this_run": as_float(single.value), "is_met": mean.result == "pass"}
    return as_check(mean, criterion, "mean_of_runs", details | {"bound": setup.requirements.policy.kappa_bound})
