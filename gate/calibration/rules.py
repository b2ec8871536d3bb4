"""The one table of pass/fail rules. A full run, an early stop and a stored report are all held to it.

Metrics are read from counts, so a limit that is met exactly passes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Literal

from gate.calibration.numbers import exact
from gate.calibration.report import FEWEST_IN_SLICE, Metrics, Slice
from gate.config.policy import CLEAR_FALL
from gate.config.project import Requirements
from gate.stats.kappa import exact_count, kappa, share

# Kept values have 12 decimals. Rounding their mean lets a limit that is met exactly still pass.
MEAN_DECIMALS = 10
CASES_PER_RARER_LABEL = 10


@dataclass(frozen=True)
class Rule:
    """A check that holds one metric to one limit.

    It is skipped unless it `applies`. Where it applies and the `metric` is None, it fails.
    `stops_early` is for a metric whose best case `early_stop.py` knows while replies are still missing.
    """

    check: str
    metric: Callable[[Metrics, Requirements], Fraction | None]
    direction: Literal["at_least", "at_most"]
    setting: str
    applies: Callable[[Metrics, Requirements], bool] = lambda _, __: True
    stops_early: bool = False

    def meets(self, value: Fraction | None, limit: Fraction) -> bool:
        return value is not None and (value >= limit if self.direction == "at_least" else value <= limit)


@dataclass(frozen=True)
class RuleResult:
    """One rule applied to one criterion. `limit` is None where the policy leaves it unset.

    `clear_fall` is a second limit, on a fall in kappa: the size beyond which it is clear. Both must be met.
    """

    rule: Rule
    criterion: str
    value: Fraction | None
    limit: float | None
    result: Literal["pass", "fail", "skip"]
    clear_fall: Fraction | None = None

    @property
    def meets_limit(self) -> bool:
        return self.limit is None or self.rule.meets(self.value, exact(self.limit))

    def decided(self) -> "RuleResult":
        """Returns this with the `result` that its value earns."""
        is_clear_fall = self.clear_fall is not None and not self.rule.meets(self.value, self.clear_fall)
        return replace(self, result="pass" if self.meets_limit and not is_clear_fall else "fail")

    def on_mean(self, values: Sequence[float]) -> "RuleResult":
        """Returns the result for the mean of several runs. A mean fall has an interval as wide as this run's."""
        return replace(self, value=round(sum(map(Fraction, values), Fraction()) / len(values), MEAN_DECIMALS)).decided()

    def is_no_worse_than(self, base: "RuleResult") -> bool:
        """Tells whether the metric is at least as good as the base's. One that was not measured never is."""
        return base.value is not None and self.rule.meets(self.value, base.value)


def _percent(count: float | None, total: float) -> Fraction | None:
    return 100 * share(count, total) if count is not None and total else None


def _percent_of_readable(metrics: Metrics, count: int | None, weighted_percent: float | None) -> Fraction | None:
    if metrics.weighted and weighted_percent is not None:
        return Fraction(exact_count(weighted_percent))
    return _percent(count, metrics.readable)


def outside_commonest(metrics: Metrics) -> Fraction:
    """Returns the number of cases whose label is not the commonest."""
    return Fraction(exact_count(sum(metrics.labels) - max(metrics.labels, default=0)))


def _cases(metrics: Metrics, _: Requirements) -> Fraction:
    """Returns the cases that count towards `min_cases`. Kappa rests on the rarer labels, so those set a ceiling."""
    return min(Fraction(metrics.cases), CASES_PER_RARER_LABEL * outside_commonest(metrics))


def _kappa(metrics: Metrics, requirements: Requirements) -> Fraction | None:
    value, ends = kappa(metrics.confusion, quadratic=metrics.quadratic), metrics.gated_interval
    # Agreeing with labels that are all the same proves nothing, whatever the limit.
    if value is None or ends is None or sum(map(any, metrics.confusion)) < 2:
        return None
    return min(value, exact(ends[0])) if requirements.policy.kappa_bound == "lower" else value


def _kappa_drop(metrics: Metrics, _: Requirements) -> Fraction | None:
    if metrics.base is None or metrics.base.change is None:
        return None
    before = kappa(metrics.base.confusion, quadratic=metrics.quadratic)
    after = kappa(metrics.confusion, quadratic=metrics.quadratic)
    # `score` holds stored reports to the rules, and the first of those have no counts for the base.
    return -exact(metrics.base.change) if before is None or after is None else before - after


def _clear_fall(metrics: Metrics, fall: Fraction | None) -> Fraction | None:
    """Returns the size beyond which a fall is both over `CLEAR_FALL` and has its whole interval below zero."""
    if fall is None or metrics.base is None or metrics.base.change_interval is None:
        return None
    noise = fall + exact(metrics.base.change_interval[1])
    return max(exact(CLEAR_FALL), noise)


def level_recalls(metrics: Metrics) -> dict[int, Fraction]:
    """Returns the recall, in percent, of each level that has a label."""
    return {level: 100 * share(row[level], sum(row)) for level, row in enumerate(metrics.confusion) if any(row)}


def weakest_slice(metrics: Metrics) -> Slice | None:
    return min(filter(None, metrics.weakest_slices.values()), key=lambda each: each.kappa or 0, default=None)


def unmeasured_slices(metrics: Metrics, requirements: Requirements) -> list[str]:
    return [column for column in requirements.slices if column not in metrics.weakest_slices]


def _slice_kappa(metrics: Metrics, requirements: Requirements) -> Fraction | None:
    if unmeasured_slices(metrics, requirements):
        return None
    if weakest := weakest_slice(metrics):
        return kappa(weakest.confusion, quadratic=metrics.quadratic)
    # A large slice lacks a kappa only where it has one label, and the judge gets every case right.
    return Fraction(1) if any(each.cases >= FEWEST_IN_SLICE for each in metrics.slices) else None


def _probe_flaws(probe: str, metrics: Metrics, _: Requirements) -> Fraction | None:
    counts = metrics.probes.get(probe)
    return _percent(counts.flawed, counts.cases) if counts else None


def _probe_applies(probe: str, metrics: Metrics, _: Requirements) -> bool:
    """Tells whether a probe counts. One that measured nothing fails, unless there is no rubric to reverse."""
    return probe != "reversed_levels" or probe not in metrics.probes or metrics.probes[probe].cases > 0


RULES = (
    Rule("cases", _cases, "at_least", "min_cases"),
    Rule("kappa", _kappa, "at_least", "min_kappa", stops_early=True),
    Rule(
        "recall",
        lambda metrics, _: min(level_recalls(metrics).values(), default=None),
        "at_least",
        "min_recall",
        applies=lambda metrics, _: metrics.cases > 0,
        stops_early=True,
    ),
    Rule("slice_kappa", _slice_kappa, "at_least", "min_slice_kappa"),
    Rule(
        "order_bias",
        lambda metrics, _: _percent_of_readable(metrics, metrics.flips, metrics.order_bias),
        "at_most",
        "max_order_bias",
        applies=lambda metrics, _: metrics.flips is not None,
        stops_early=True,
    ),
    Rule(
        "quotes",
        lambda metrics, _: _percent_of_readable(metrics, metrics.evidenced, metrics.quotes_found),
        "at_least",
        "min_quotes_found",
        applies=lambda metrics, _: metrics.evidenced is not None,
        stops_early=True,
    ),
    Rule(
        "unreadable",
        lambda metrics, _: _percent(sum(row[-1] for row in metrics.confusion), sum(map(sum, metrics.confusion))),
        "at_most",
        "max_unreadable",
        applies=lambda metrics, _: metrics.cases > 0,
        stops_early=True,
    ),
    Rule(
        "kappa_drop",
        _kappa_drop,
        "at_most",
        "max_kappa_drop",
        applies=lambda metrics, _: metrics.base is not None and metrics.base.change is not None,
    ),
)


def apply_rules(metrics: Metrics, requirements: Requirements, criterion: str) -> Iterator[RuleResult]:
    """Yields a result for each row of the table, and then for each of the criterion's probes."""
    limits: list[tuple[Rule, float | None]] = [(rule, getattr(requirements.policy, rule.setting)) for rule in RULES]
    for (probe, name), most in requirements.probes.items():
        if name == criterion:
            flaws, applies = partial(_probe_flaws, probe), partial(_probe_applies, probe)
            limits.append((Rule(f"probe_{probe}", flaws, "at_most", "probes", applies), most))
    for rule, limit in limits:
        found = RuleResult(rule, criterion, None, limit, "skip")
        if rule.applies(metrics, requirements):
            found = replace(found, value=rule.metric(metrics, requirements))
            if rule.check == "kappa_drop" and requirements.blocks_clear_fall:
                found = replace(found, clear_fall=_clear_fall(metrics, found.value))
            found = found.decided()
        yield found
