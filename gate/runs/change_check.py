"""The check of a proposed change: the calibration, the earlier runs of its pull request, and the ratchet."""

from collections.abc import Callable, Sequence

from gate.calibration.history import Measurement
from gate.calibration.report import Report, worst
from gate.changes.notices import warning
from gate.changes.review import Change
from gate.errors import GateError
from gate.interrupt import run_interruptibly
from gate.llm.calls import CallOptions
from gate.runs.jobs import run_check
from gate.runs.ratchet import ratchet_notice
from gate.runs.reruns import measurements_of, needs_new_replies, with_means

# Keeps this run's measurements, and gives them back after the earlier ones.
KeepMeasurements = Callable[[Sequence[Measurement]], Sequence[Measurement]]


def check_change(
    change: Change, options: CallOptions, commit: str, keep: KeepMeasurements, *, fail_fast: bool
) -> tuple[Report, Sequence[Measurement]]:
    """The report, and all the measurements so far."""
    setups = {setup.judge.name: setup for setup in change.setups}
    is_fresh = {name: needs_new_replies(setup, options.store) for name, setup in setups.items()}
    # The ratchet needs every metric of a failing judge.
    has_ratchet = any(setup.requirements.policy.ratchet for setup in change.setups)
    report = run_check(change, options, fail_fast=fail_fast and not has_ratchet)
    if report.error:
        return report, ()
    own = {
        name: list(measurements_of(setups[name], change.bases.get(name), judge, commit, is_fresh=is_fresh[name]))
        for name, judge in report.judges.items()
    }
    try:
        kept = keep([each for group in own.values() for each in group]) if any(own.values()) else ()
    except GateError as error:
        return _without_earlier_runs(report, str(error)), ()
    judges, results = {}, {}
    for name, judge in report.judges.items():
        judges[name], results[name] = with_means(setups[name], judge, own[name], kept)
    verdict = worst([*(judge.verdict for judge in judges.values()), *(notice.result for notice in report.notices)])
    report = report.model_copy(update={"judges": judges, "verdict": verdict})
    notice = run_interruptibly(ratchet_notice(change, report, results, options)) if verdict == "fail" else None
    return report.with_notices([notice] if notice else []), kept


def _without_earlier_runs(report: Report, error: str) -> Report:
    """A pass is no pass until the earlier runs are known."""
    if report.verdict == "pass":
        return report.model_copy(update={"verdict": "error", "error": error})
    return report.with_notices([warning("measurements_unknown", error=error)])
