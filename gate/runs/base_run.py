"""The base's judge on the base's own labels. The usual comparison asks it about the head's."""

from dataclasses import replace

from gate.calibration.report import JudgeReport, Notice
from gate.cases.dataset import CalibrationSetup
from gate.changes.base import Base
from gate.changes.notices import warning
from gate.llm.calls import CallOptions
from gate.runs.calibration_run import CalibrationRun
from gate.runs.call_plan import Plan


async def calibrate_base(setup: CalibrationSetup, options: CallOptions, *, most_calls: int) -> JudgeReport | None:
    """None where it cannot be measured with that many new calls. The comparison has stored most of its replies."""
    options = replace(options, offline=options.offline or not most_calls)
    plan = Plan(replace(setup, dataset=setup.dataset.only_checked()), None, options)
    if plan.missing() > most_calls:
        return None
    report = await CalibrationRun(plan).run(options, fail_fast=False)
    return None if report.verdict == "error" else report


async def own_labels_notices(judge: str, base: Base | None, options: CallOptions) -> list[Notice]:
    """The base's kappa before labels were edited or dropped, which may be what makes both judges look good."""
    if not (base and base.setup and base.edits):
        return []
    without_probes = replace(base.setup, requirements=replace(base.setup.requirements, probes={}))
    report, edited = await calibrate_base(without_probes, options, most_calls=0), {e.criterion for e in base.edits}
    return [
        warning("base_on_own_labels", judge=judge, criterion=name, cases=metrics.cases, kappa=metrics.gated_kappa)
        for name, metrics in (report.criteria.items() if report else ())
        if name in edited
    ]
