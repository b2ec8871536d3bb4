"""Why each rule passed or failed, as a code and numbers, and when a rule that did not fail still warns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gate.calibration.metrics import Metrics
from gate.calibration.numbers import exact
from gate.calibration.rules import RuleResult, level_recalls, unmeasured_slices, weakest_slice
from gate.config.criterion import Criterion
from gate.config.requirements import Requirements
from gate.config.scale import TIE

FEWEST_LABELS_OF_A_LEVEL = 10


@dataclass(frozen=True)
class Context:
    """What a rule was applied to. `holdout` is the share of the cases that is held out."""

    metrics: Metrics
    requirements: Requirements
    criterion: Criterion
    holdout: float | None


@dataclass(frozen=True)
class Diagnosis:
    """A check's `code` and `details`. It can make a check warn, but never changes a failure."""

    code: str
    details: Mapping[str, Any] = field(default_factory=dict)
    warns: bool = False


def diagnose(found: RuleResult, context: Context) -> Diagnosis | None:
    """None where the report needs no check, because the limit is unset and there is nothing to warn of."""
    return _BY_SETTING.get(found.rule.setting, _any_rule)(found, context)


def _code(found: RuleResult) -> str:
    if found.result == "fail":
        return "undefined" if found.value is None else "too_low" if found.rule.direction == "at_least" else "too_high"
    return "ok" if found.result == "pass" else "not_applicable"


def _any_rule(found: RuleResult, _: Context) -> Diagnosis | None:
    return None if found.limit is None else Diagnosis(_code(found))


def _cases(found: RuleResult, context: Context) -> Diagnosis:
    left_out = context.metrics.left_out
    in_prompt = found.result == "pass" and "in_prompt" in left_out
    details = {"left_out": left_out, **({"holdout": context.holdout} if context.holdout else {})}
    return Diagnosis("in_prompt" if in_prompt else _code(found), details, warns=in_prompt)


def _kappa(found: RuleResult, context: Context) -> Diagnosis:
    metrics, policy = context.metrics, context.requirements.policy
    details: dict[str, Any] = {"bound": policy.kappa_bound, "weighting": metrics.gated_on}
    if found.value is None or metrics.gated_kappa is None or metrics.gated_interval is None:
        used = [metrics.levels[level] for level in level_recalls(metrics)]
        return Diagnosis("one_class", details | {"level": used[0]}) if used else Diagnosis("no_cases", details)
    details |= {"kappa": metrics.gated_kappa, "interval": list(metrics.gated_interval)}
    if found.result == "pass":
        return Diagnosis("ok", details)
    only_the_interval = policy.kappa_bound == "lower" and exact(metrics.gated_kappa) >= exact(policy.min_kappa)
    return Diagnosis("interval_too_low" if only_the_interval else "too_low", details)


def _recall(found: RuleResult, context: Context) -> Diagnosis | None:
    metrics, recalls = context.metrics, level_recalls(context.metrics)
    if not recalls:
        return _any_rule(found, context)
    labels = dict(enumerate(map(sum, metrics.confusion)))
    if context.criterion.scale.pairwise and not labels[TIE]:
        del labels[TIE]  # Many teams do not allow a tie as a label.
    rare = {metrics.levels[level]: count for level, count in labels.items() if count < FEWEST_LABELS_OF_A_LEVEL}
    lowest = min(recalls, key=recalls.__getitem__)
    details = {"level": metrics.levels[lowest], "labels": labels[lowest], "rare_levels": rare}
    # With too few cases or one class, another check already asks for more labels.
    if rare and found.result == "pass" and len(recalls) > 1 and metrics.cases >= context.requirements.policy.min_cases:
        return Diagnosis("rare_level", details, warns=True)
    return None if found.limit is None else Diagnosis(_code(found), details)


def _slice_kappa(found: RuleResult, context: Context) -> Diagnosis | None:
    if found.limit is None:
        return None
    if columns := unmeasured_slices(context.metrics, context.requirements):
        return Diagnosis("slices_removed", {"columns": columns})
    weakest = weakest_slice(context.metrics)
    if weakest is None:
        return Diagnosis("no_slices", warns=True)
    one_class = sum(map(any, weakest.confusion)) == 1
    details = {"column": weakest.column, "slice": weakest.value, "cases": weakest.cases, "one_class": one_class}
    return Diagnosis(_code(found), details)


def _order_bias(found: RuleResult, context: Context) -> Diagnosis:
    metrics = context.metrics
    return Diagnosis(_code(found), {"flips": metrics.flips, "pairs": metrics.readable, "slot": metrics.favoured_slot})


def _quotes(found: RuleResult, context: Context) -> Diagnosis:
    metrics = context.metrics
    if not context.criterion.reading.evidence:
        return Diagnosis("none_asked", warns=True)
    quoted = metrics.quoted or 0
    details = {"verdicts": metrics.readable, "quoted": quoted, "absent_only": (metrics.evidenced or 0) - quoted}
    none_given = found.result == "pass" and not quoted
    return Diagnosis("none_given" if none_given else _code(found), details, warns=none_given)


def _unreadable(found: RuleResult, context: Context) -> Diagnosis:
    metrics = context.metrics
    details = {"unreadable": metrics.unreadable, "cases": metrics.cases, "causes": metrics.unreadable_causes}
    return Diagnosis(_code(found), details)


def _kappa_drop(found: RuleResult, context: Context) -> Diagnosis | None:
    metrics, base = context.metrics, context.metrics.base
    if base is None:
        return None
    if base.change_interval is None:
        return Diagnosis(_code(found))
    low, high = base.change_interval
    details = {"before": base.kappa, "after": metrics.gated_kappa, "interval": [low, high]}
    details |= {"broken": base.broken, "fixed": base.fixed, "min_kappa": metrics.min_kappa}
    if found.result == "fail":
        return Diagnosis("too_high" if high < 0 else "too_high_within_noise", details)
    return Diagnosis("worse" if high < 0 else "better" if low > 0 else "no_clear_change", details, warns=high < 0)


def _probe(found: RuleResult, context: Context) -> Diagnosis:
    probe = found.rule.check.removeprefix("probe_")
    counts = context.metrics.probes.get(probe)
    if counts is None:
        return Diagnosis("cannot_probe", {"probe": probe})
    if probe == "reversed_levels" and context.criterion.rubric is None:
        return Diagnosis("not_applicable", {"probe": probe})
    details = {"probe": probe, "flawed": counts.flawed, "cases": counts.cases}
    return Diagnosis(_code(found), details) if counts.cases else Diagnosis("no_cases", details, warns=True)


_BY_SETTING: Mapping[str, Callable[[RuleResult, Context], Diagnosis | None]] = {
    "min_cases": _cases,
    "min_kappa": _kappa,
    "min_recall": _recall,
    "min_slice_kappa": _slice_kappa,
    "max_order_bias": _order_bias,
    "min_quotes_found": _quotes,
    "max_unreadable": _unreadable,
    "max_kappa_drop": _kappa_drop,
    "probes": _probe,
}
