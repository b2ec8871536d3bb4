"""Notices when no remaining reply could lift a criterion to a pass. The bounds are exact."""

from fractions import Fraction

from gate.calibration.coding import code
from gate.calibration.numbers import exact, figure, kappa_limit, percent
from gate.calibration.report import Check
from gate.cases.setup import CalibrationSetup
from gate.config.criterion import Criterion
from gate.config.scale import Mark
from gate.judges.verdict import Verdict
from gate.stats.best_case import best_possible_kappa
from gate.stats.confusion import confusion


class Outlook:
    """The best that one criterion can still reach, given the verdicts so far."""

    def __init__(self, setup: CalibrationSetup, criterion: Criterion) -> None:
        self._criterion, self._requirements = criterion, setup.requirements
        levels, cases = len(criterion.scale.levels), setup.labels[criterion.name].cases
        self._cases = len(cases)
        self._matrix = confusion([], [], levels)
        self._pending = [sum(each.label.level == level for each in cases) for level in range(levels)]
        self._unreadable = self._flips = self._unevidenced = 0

    def add(self, label: Mark, verdict: Verdict) -> bool:
        """Whether this verdict was a setback. The outlook need not be asked again after any other."""
        level = code(verdict, self._criterion.scale)
        unevidenced = bool(self._criterion.reading.evidence and not verdict.cause and not verdict.evidenced)
        self._matrix[label.level, level] += 1
        self._pending[label.level] -= 1
        self._unreadable += verdict.cause is not None
        self._flips += verdict.flipped
        self._unevidenced += unevidenced
        return level != label.level or verdict.flipped or unevidenced

    def lost_check(self) -> Check | None:
        """A check that must fail however the other cases turn out."""
        policy = self._requirements.policy
        if not self._cases:
            return None
        unreadable = Fraction(100 * self._unreadable, self._cases)
        if unreadable > exact(limit := policy.max_unreadable):
            return self._lost("unreadable", "unreadable verdicts", f"≥ {percent(unreadable, limit)}", f"≤ {limit:g}%")
        readable = max(self._cases - self._unreadable, 1)
        flips = Fraction(100 * self._flips, readable)
        if flips > exact(limit := policy.max_order_bias):
            return self._lost("order_bias", "order bias", f"≥ {percent(flips, limit)}", f"≤ {limit:g}%")
        quoted = Fraction(100 * (readable - self._unevidenced), readable)
        if quoted < exact(limit := policy.min_quotes_found):
            return self._lost("quotes", "quotes found", f"≤ {percent(quoted, limit)}", f"≥ {limit:g}%")
        for weighting in sorted(self._requirements.weightings[self._criterion.name]):
            best = best_possible_kappa(self._matrix, self._pending, quadratic=weighting == "quadratic")
            if best is not None and best < exact(limit := policy.min_kappa):
                return self._lost("kappa", "κ", f"≤ {figure(best, limit)}", f"≥ {kappa_limit(limit)}")
        return None

    def _lost(self, name: str, what: str, value: str, limit: str) -> Check:
        return Check(
            name=name,
            criterion=self._criterion.name,
            result="fail",
            value=value,
            limit=limit,
            message=f"No remaining reply could make it pass: {what} {value}, and the limit is {limit}.",
            advice="Fix the judge from the cases so far, or run without `--fail-fast` for the full figures.",
        )
