"""All of one criterion's figures and checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gate.calibration.case_result import CaseResult, NoBase
from gate.calibration.checks import kappa_check, order_bias_check, quotes_check, unreadable_check
from gate.calibration.coding import Coded
from gate.calibration.drop_check import UNDO, drop_check, not_compared
from gate.calibration.findings import people_disagree
from gate.calibration.metrics import measure
from gate.calibration.probes import probe_check
from gate.calibration.report import Check, Metrics, ProbeMetrics
from gate.calibration.setup_checks import setup_checks
from gate.cases.setup import CalibrationSetup
from gate.config.criterion import Criterion
from gate.config.schema import Probe

_SEVERITY = ("skip", "pass", "warn", "fail")


@dataclass(frozen=True)
class Observed:
    """What a run saw of one criterion."""

    outcomes: Sequence[CaseResult]
    reported_models: Sequence[str] = ()
    probes: Mapping[Probe, ProbeMetrics] = field(default_factory=dict)
    no_base: NoBase | None = None


def assess(setup: CalibrationSetup, criterion: Criterion, observed: Observed) -> tuple[Metrics, list[Check]]:
    policy, name, outcomes = setup.requirements.policy, criterion.name, observed.outcomes
    figures = measure(setup, criterion, outcomes).model_copy(update={"probes": dict(observed.probes)})
    coded = Coded.of(outcomes, criterion.scale)
    # A change of weighting must pass under the old one too. The criterion's own comes first, and wins a tie.
    others = setup.requirements.weightings[name] - {criterion.kappa} if criterion.scale.ordered else frozenset()
    weightings = [criterion.kappa, *others]
    agreement = _worst([kappa_check(criterion, coded, figures, policy, each) for each in weightings])
    unreadable, drops = unreadable_check(criterion, figures, policy), []
    if coded.before is not None:
        drops = [_worst([drop_check(name, coded, policy, each) for each in weightings])]
    elif observed.no_base:
        drops = [not_compared(name, observed.no_base, policy)]
    if agreement.result == "fail" and agreement.value != "undefined":
        agreement = agreement.model_copy(update=_cause_of_low_kappa(agreement, figures, unreadable))
        if agreement.advice == UNDO:
            drops = [check.model_copy(update={"advice": ""}) for check in drops]
    cases, self_judging, rubric = setup_checks(setup, criterion, observed.reported_models)
    checks = [
        cases,
        agreement,
        order_bias_check(criterion, figures, policy),
        self_judging,
        rubric,
        quotes_check(criterion, outcomes, figures, policy),
        unreadable,
        *drops,
    ]
    for probe, tally in observed.probes.items():
        checks.append(probe_check(probe, criterion, tally, setup.requirements.probes[probe, name]))
    return figures, checks


def _cause_of_low_kappa(agreement: Check, figures: Metrics, unreadable: Check) -> dict[str, str]:
    """Better words for the failed check, where the other figures show why it failed."""
    if unreadable.result == "fail":
        return {"advice": "Fix the unreadable replies first: each counts as a disagreement."}
    if figures.base and figures.base.change_interval and figures.base.change_interval[1] < 0:
        return {"message": f"This change made the judge worse. {agreement.message}", "advice": UNDO}
    if people_disagree(figures):
        return {"advice": "The annotators disagree with each other too: fix the rubric and relabel first."}
    return {}


def cut_short(checks: Sequence[Check], lost: Check | None) -> list[Check]:
    """The checks of a run that stopped early: only what the missing replies cannot change still stands."""

    def settled(check: Check) -> Check:
        if lost and (lost.name, lost.criterion) == (check.name, check.criterion):
            return lost
        if check.name in ("cases", "self_judging", "rubric") or check.result == "skip":
            return check
        message = "Not measured: the run stopped once the judge had to fail."
        return Check(name=check.name, criterion=check.criterion, result="skip", message=message, limit=check.limit)

    return [settled(check) for check in checks]


def _worst(checks: Sequence[Check]) -> Check:
    return max(checks, key=lambda check: _SEVERITY.index(check.result))
