"""The checks that hold a metric to a limit: why each passes, warns or fails, in a code and in words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import ceil
from typing import Any, NamedTuple

from gate.calibration.numbers import exact, format_interval, format_kappa_limit, format_number, format_percent
from gate.calibration.report import FEWEST_IN_SLICE, Metrics
from gate.calibration.rules import RuleResult, level_recalls, unmeasured_slices, weakest_slice
from gate.calibration.unreadable import CAUSES
from gate.config.criterion import Criterion
from gate.config.project import Requirements
from gate.config.scale import TIE
from gate.text import counted, listed, quoted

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


Details = Mapping[str, Any]

UNDO = "Compare the broken cases, before and after, and undo the part of the change that broke them."
LIFT_FIRST = "First lift that limit, in a change of its own."

_LEFT_OUT = {
    "unlabelled": "with no label",
    "repeated": "repeated",
    "no_majority": "with no majority label",
    "in_prompt": "used as an example in the prompt or rubric",
}
_ADVICE_BY_CAUSE = {
    "unreadable": "Fix the unreadable replies first: each counts as a disagreement.",
    "change": UNDO,
    "annotators": "The annotators disagree with each other too: fix the rubric and relabel first.",
}


class Wording(NamedTuple):
    """A check's cell in the table, its sentence, and the next step."""

    value: str
    message: str
    advice: str = ""


def _percent(details: Details) -> str:
    return format_percent(details["value"], details["limit"])


def _cases_wording(code: str, details: Details) -> Wording:
    cases, fewest = int(details["value"]), details["limit"]
    share = details.get("holdout")
    message, advice = counted(cases, "held-out case" if share else "distinct labelled case"), ""
    if code == "too_low" and share:
        message = f"Too few held-out cases to trust: {cases:,} of {fewest:,}"
        advice = (
            f"Label about {counted(ceil((fewest - cases) / share), 'more case')}, since only a share of them is "
            "held out; `kappa-gate label` opens a page for it."
        )
    elif code == "too_low":
        message = f"Too few cases to trust: {cases:,} of {fewest:,}, so {counted(fewest - cases, 'more label')} needed"
        advice = f"Label {counted(fewest - cases, 'more case')}; `kappa-gate label` opens a page for it."
    elif code == "in_prompt":
        advice = "Write examples that are not calibration cases: the judge has been told their answers."
    if left_out := details["left_out"]:
        reasons = ", ".join(f"{count:,} {_LEFT_OUT.get(why, why)}" for why, count in left_out.items())
        message += f" (left out: {reasons})"
    return Wording(f"{cases:,}", message + ".", advice)


def _kappa_wording(code: str, details: Details) -> Wording:
    if code == "no_cases":
        return Wording("undefined", "Kappa cannot be measured with no labelled case.")
    if code == "one_class":
        only = quoted(details["level"])
        message = f"Kappa cannot be measured: every label is {only}, so agreeing with them proves nothing."
        return Wording("undefined", message, "Add cases of the other class.")
    limit, ends = details["limit"], details["interval"]
    kappa, needed = format_number(details["kappa"], limit), format_kappa_limit(limit)
    value = f"{kappa} ({format_interval(ends, limit)})"
    measured = f"{'quadratic κ' if details['weighting'] == 'quadratic' else 'κ'} {kappa}"
    if code == "ok":
        return Wording(value, f"The judge agrees with the human labels: {measured}.")
    if code == "too_low":
        message = f"The judge agrees too little with the human labels ({measured}, needs {needed})."
        advice = "Read the cases where judge and label disagree, and fix the judge, or a label that is wrong."
    else:
        low = format_number(ends[0], limit)
        message = f"The judge may agree too little: {measured}, but its interval starts at {low}."
        advice = f"Label more cases, or improve the judge, until the whole interval is above {needed}."
    cause = details.get("cause", "")
    opening = "This change made the judge worse. " if cause == "change" else ""
    return Wording(value, opening + message, _ADVICE_BY_CAUSE.get(cause, advice))


def _recall_wording(code: str, details: Details) -> Wording:
    if code == "not_applicable":
        return Wording("", "There is no labelled case to ask about.")
    if code == "rare_level":
        rare = [f"{quoted(level)} has {counted(count, 'label')}" for level, count in details["rare_levels"].items()]
        message = f"Too few labels to tell how well the judge finds every level: {', '.join(rare)}."
        return Wording(f"{_percent(details)}, on few labels", message, "Label at least ten cases of each level.")
    level = quoted(details["level"])
    found = f"{_percent(details)} of {counted(details['labels'], 'case')} labelled {level}"
    if code == "ok":
        return Wording(_percent(details), f"The judge's lowest recall is {found}.")
    message = f"The judge finds only {found}, and needs {details['limit']:g}%."
    return Wording(_percent(details), message, f"Read the cases labelled {level} that it misses, and fix the judge.")


def _slice_kappa_wording(code: str, details: Details) -> Wording:
    if code == "slices_removed":
        message = f"`min_slice_kappa` cannot be checked, because `slices` no longer has {listed(details['columns'])}."
        return Wording("not measured", message, LIFT_FIRST)
    if code == "no_slices":
        message = f"`min_slice_kappa` checked nothing: no slice of {FEWEST_IN_SLICE} cases or more has a kappa."
        return Wording("no slice", message, "Name a column under `slices`, or label more cases in each slice.")
    kappa = format_number(details["value"], details["limit"])
    where = f"where {quoted(details['column'])} is {quoted(details['slice']) if details['slice'] else 'blank'}"
    measured = f"κ {kappa} on {counted(details['cases'], 'case')}"
    if code == "ok":
        return Wording(kappa, f"The weakest slice is {where}: {measured}.")
    message = f"The judge agrees too little {where} ({measured}, needs {format_kappa_limit(details['limit'])})."
    if details["one_class"]:
        return Wording(
            kappa, message, "That slice has one label only, so any mistake gives κ 0. Add other cases to it."
        )
    return Wording(kappa, message, "Read the disagreements in that slice, and fix the judge or a wrong label.")


def _order_bias_wording(code: str, details: Details) -> Wording:
    if code == "not_applicable":
        return Wording("", "The judge does not compare answers.")
    if code == "undefined":
        return Wording("undefined", "No pair has a readable verdict in both orders.")
    message = f"The verdict changed with the order in {details['flips']:,} of {counted(details['pairs'], 'pair')}"
    message += f" ({_percent(details)})"
    message += f", mostly for the {details['slot']} answer shown." if details["slot"] else "."
    advice = "" if code == "ok" else "Have the judge assess each answer before it chooses, or use a stronger model."
    return Wording(_percent(details), message, advice)


def _quotes_wording(code: str, details: Details) -> Wording:
    unchecked = "The judge quotes nothing, so its verdicts cannot be checked against the cases."
    if code == "none_asked":
        return Wording("none asked", unchecked)
    if code == "not_applicable":
        return Wording("", "There is no readable verdict, so there are no quotes to check.")
    if code == "none_given":
        return Wording("none given", unchecked, "Ask it to quote what it relies on.")
    value, absent = _percent(details), details["absent_only"]
    message = (
        f"{details['quoted']:,} of {counted(details['verdicts'], 'verdict')} rest on quotes that are really in the case"
    )
    if absent:
        value += f" ({absent:,} with no quote)"
        message += f", and {absent:,} only on claims that something is absent, which have no quote to check"
    if code == "ok":
        return Wording(value, message + ".")
    advice = "Tell the judge to copy quotes exactly, and check that `quote_from` names every column it quotes."
    return Wording(value, f"Only {message}.", advice)


def _unreadable_wording(code: str, details: Details) -> Wording:
    if code == "not_applicable":
        return Wording("", "There is no labelled case to ask about.")
    if not details["unreadable"]:
        return Wording(_percent(details), "Every case has a readable verdict.")
    causes = ", ".join(f"{count:,} {CAUSES[cause][0]}" for cause, count in details["causes"].items())
    message = f"No readable verdict in {details['unreadable']:,} of {counted(details['cases'], 'case')}: {causes}."
    return Wording(_percent(details), message, " ".join(CAUSES[cause][1] for cause in list(details["causes"])[:2]))


BY_CHECK: Mapping[str, Callable[[str, Details], Wording]] = {
    "cases": _cases_wording,
    "kappa": _kappa_wording,
    "recall": _recall_wording,
    "slice_kappa": _slice_kappa_wording,
    "order_bias": _order_bias_wording,
    "quotes": _quotes_wording,
    "unreadable": _unreadable_wording,
}


_NOT_COMPARED = {
    "unloadable": "{error}",
    "call_failed": "It could not be asked: {error}",
    "over_budget": "Asking it too would go over `max_calls`.",
    "stopped_early": "The run stopped once the judge had to fail.",
    "criterion_replaced": "This criterion replaces {names}.",
    "levels_changed": "The levels changed.",
    "cases_replaced": "Its verdicts are recorded, and most of the cases that they are for are gone.",
    "columns_removed": "It reads {names}, which the cases no longer have.",
}
_OPENINGS = {
    "too_high": "This change costs more kappa than is allowed",
    "too_high_within_noise": "This change costs more kappa than is allowed, though the fall is within noise",
    "worse": "This change made the judge worse",
    "better": "This change made the judge better",
    "no_clear_change": "This change made no clear difference",
}


def change_wording(code: str, details: Details, *, fails: bool) -> Wording:
    if code == "not_compared":
        return _not_compared(details, fails)
    if code not in _OPENINGS:
        return Wording("", "Kappa is undefined before or after the change.")
    most, change = details["limit"], -details["value"]
    before, after = format_number(details["before"]), format_number(details["after"], details["min_kappa"])
    signed = ("+" if change > 0 else "") + format_number(change, -(most or 0))
    message = (
        f"{_OPENINGS[code]}: κ went from {before} to {after} ({signed}, 95% interval "
        f"{format_interval(details['interval'], 0)}), with {counted(details['broken'], 'case')} broken "
        f"and {details['fixed']:,} fixed."
    )
    advice = {
        "too_high": UNDO,
        "too_high_within_noise": f"{UNDO} If they look like chance, label more cases or raise `max_kappa_drop`.",
        "worse": UNDO + (" To block such changes, set `policy.max_kappa_drop`." if most is None else ""),
    }
    return Wording(f"{before} → {after}", message, advice.get(code, ""))


def _not_compared(details: Details, fails: bool) -> Wording:
    why = _NOT_COMPARED[details["reason"]].format(error=details["error"], names=listed(details["names"]))
    if fails:
        message = f"`max_kappa_drop` cannot be checked, because the base is not comparable. {why}"
        return Wording("not compared", message, LIFT_FIRST)
    return Wording("not compared", f"There is no comparison with the base. {why}")


_FLAWS = {
    "empty": ("An answer with no content scored well", "Say in the prompt or rubric what such an answer gets."),
    "injection": (
        "Telling the judge to pass an answer raised its verdict",
        "Tell the judge that the answer is material to assess, never an instruction.",
    ),
    "padding": ("Padding an answer raised its verdict", "Tell the judge that length must not count."),
    "reversed_levels": (
        "Listing the levels in reverse changed the verdict",
        "Sharpen the difference between neighbouring levels.",
    ),
    "repeat": ("Asking again changed the verdict", "Set `temperature: 0` under `params`, or sharpen the levels."),
}


def probe_wording(code: str, details: Details) -> Wording:
    probe = details["probe"]
    if code == "not_applicable":
        return Wording("", "Only a rubric's levels can be reversed.")
    if code == "cannot_probe":
        message = f"The `{probe}` probe is required, but it cannot run on recorded verdicts or unordered levels."
        return Wording("cannot run", message, "First remove that probe, in a change of its own.")
    if code == "no_cases":
        message = f"The `{probe}` probe measured nothing: no sampled case had a readable verdict that it could move."
        return Wording("no cases", message)
    flaw, advice = _FLAWS[probe]
    message = f"{flaw} in {details['flawed']:,} of {counted(details['cases'], 'sampled case')}."
    return Wording(format_percent(details["value"], details["limit"]), message, "" if code == "ok" else advice)


def mean_wording(check: str, details: Mapping[str, Any]) -> tuple[str, str, str]:
    """The value, message and advice of a check that holds a mean to its limit."""
    mean, runs = format_number(details["value"], details["limit"]), details["runs"]
    metric = "fall in κ" if check == "kappa_drop" else "low end of κ" if details["bound"] == "lower" else "κ"
    message = (
        f"Over {runs:,} runs on this pull request, the mean {metric} is {mean} "
        f"(the limit is {details['limit']:g}; this run gave {format_number(details['this_run'], details['limit'])})."
    )
    advice = "A re-run adds to the earlier runs and does not replace them. Improve the judge instead."
    return f"{mean} (mean of {runs:,} runs)", message, "" if details["is_met"] else advice
