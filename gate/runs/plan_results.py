"""Reads a plan's replies as results: each case's verdict, and the cases on which each probe worked."""

from dataclasses import dataclass

from gate.calibration.probes import can_be_probed, fell_for
from gate.calibration.report import ProbeMetrics
from gate.calibration.results import CaseResult, ProbeFailure
from gate.config.criterion import Criterion
from gate.runs.call_plan import Plan


@dataclass(frozen=True)
class Results:
    """One criterion's results on one side of the holdout."""

    cases: list[CaseResult]
    probes: dict[str, ProbeMetrics]
    probe_failures: dict[str, list[ProbeFailure]]


def results_of(plan: Plan, criterion: Criterion, *, stopped_early: bool) -> Results:
    """A run that stopped early has only the cases that were answered, and no probes."""
    name, main = criterion.name, plan.main
    cases = [
        CaseResult(each.case, each.label, main.verdict(request), None, None, each.votes)
        for each, request in zip(plan.setup.dataset.checked[name].cases, plan.requests[name], strict=True)
        if not stopped_early or main.is_answered(request)
    ]
    results = Results(plan.before.with_base_verdicts(name, cases) if plan.before else cases, {}, {})
    planned = {
        probe: tried
        for (probe, probed), tried in plan.probes.items()
        if probed == name and not stopped_early and can_be_probed(probe, main.judge, criterion.scale)
    }
    usual = {result.case.key: result.verdict for result in cases} if planned else {}
    for probe, tried in planned.items():
        could_show, failures = 0, []
        for attempt, request in tried:
            case, verdict = attempt.source.case, plan.probing.verdict(request)
            fell = fell_for(probe, attempt.source, criterion, usual[case.key], verdict)
            could_show += fell is not None
            if fell:
                failures.append(ProbeFailure(case, attempt.query.row, verdict))
        results.probes[probe] = ProbeMetrics(cases=could_show, flawed=len(failures))
        results.probe_failures[probe] = failures
    return results
