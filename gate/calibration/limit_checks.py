"""The checks that hold a metric to a limit. `rules.py` passes or fails each; this file says why, and what to do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import ceil, floor
from typing import Any

from gate.calibration.numbers import (
    as_float,
    exact,
    format_interval,
    format_kappa_limit,
    format_number,
    format_percent,
)
from gate.calibration.report import FEWEST_IN_SLICE, Check, Metrics
from gate.calibration.results import NoBase
from gate.calibration.rules import (
    CASES_PER_RARER_LABEL,
    RuleResult,
    level_recalls,
    outside_commonest,
    unmeasured_slices,
    weakest_slice,
)
from gate.calibration.unreadable import CAUSES
from gate.cases.dataset import CalibrationSetup
from gate.config.criterion import Criterion
from gate.config.policy import ANY_FALL, CLEAR_FALL
from gate.config.scale import TIE
from gate.text import counted, listed, quoted

FEWEST_LABELS_OF_A_LEVEL = 10

_UNDO = "Compare the broken cases, before and after, and undo the part of the change that broke them."
_LIFT_FIRST = "First lift that limit, in a change of its own."
_NO_CASE = "There is no labelled case to ask about."
_METRIC_NAMES = {"kappa": "κ", "unreadable": "unreadable verdicts", "quotes": "quotes found"}
_LEFT_OUT = {
    "unlabelled": "with no label",
    "repeated": "repeated",
    "without_case": "with votes whose text is now in no case, or in several",
    "incomplete_draw": "from a draw by verdict that has no label yet for a common verdict",
    "in_prompt": "used as an example in the prompt or rubric",
}
_ADVICE_BY_CAUSE = {
    "unreadable": "Fix the unreadable replies first: each counts as a disagreement.",
    "change": _UNDO,
    "annotators": "The annotators disagree with each other too: fix the rubric and relabel first.",
}
_NOT_COMPARED = {
    "unloadable": "{error}",
    "call_failed": "It could not be asked: {error}",
    "stopped_early": "The run stopped once the judge had to fail.",
    "other_packages": (
        "It had other packages, and its results are not stored. "
        "Run the workflow on the default branch, or `check` at the base with its own packages. Then run this again."
    ),
    "criterion_replaced": "This criterion replaces {names}.",
    "levels_changed": "The levels changed.",
    "cases_replaced": "Its verdicts are recorded, and most of the cases that they are for are gone.",
    "columns_removed": "It reads {names}, which the cases no longer have.",
}
_OPENINGS = {
    "too_high": "This change costs more kappa than is allowed",
    "too_high_within_noise": "This change costs more kappa than is allowed, though the fall is within noise",
    "clear_fall": "This change made the judge clearly worse",
    "worse": "This change made the judge worse",
    "better": "This change made the judge better",
    "no_clear_change": "This change made no clear difference",
}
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


@dataclass(frozen=True)
class Measured:
    """What a rule was applied to. `cause` is the likely reason why kappa fails, if it does and one is known."""

    setup: CalibrationSetup
    criterion: Criterion
    metrics: Metrics
    cause: str | None = None


def limit_check(found: RuleResult, measured: Measured) -> Check | None:
    """Returns the check for a rule's result, or None if its limit is unset and there is nothing to warn of."""
    return _BY_SETTING[found.rule.setting](found, measured)


def cannot_pass_check(best: RuleResult) -> Check:
    """Returns the check that ends a run early, since even its best case fails."""
    name = best.rule.check
    figure = _number(best) if "kappa" in name else _percent(best)
    figure = f"{'≤' if best.rule.direction == 'at_least' else '≥'} {figure}"
    limit = limit_in_words(name, {"limit": best.limit, "direction": best.rule.direction})
    metric = _METRIC_NAMES.get(name, name.replace("_", " "))
    message = f"No remaining reply could make it pass: {metric} {figure}, and the limit is {limit}."
    advice = "Fix the judge from the cases so far, or run without `--fail-fast` for the full results."
    return _check(best, "cannot_pass", {}, figure, message, advice)


def mean_check(mean: RuleResult, this_run: RuleResult, runs: int, bound: str) -> Check:
    """Returns the check that holds the mean of a pull request's runs to the limit."""
    metric = "low end of κ" if bound == "lower" else "κ"
    if mean.rule.check == "kappa_drop":
        metric = "fall in κ"
    is_met = mean.result == "pass"
    advice = "" if is_met else "A re-run adds to the earlier runs and does not replace them. Improve the judge instead."
    if not is_met and mean.meets_limit:
        standing, advice = "a clear fall", f"{advice} {_how_to_accept(mean)}"
    elif mean.limit is None:
        standing = "no clear fall"
    else:
        standing = f"the limit is {mean.limit:g}"
    message = (
        f"Over {runs:,} runs on this pull request, the mean {metric} is {_number(mean)} "
        f"({standing}; this run gave {_number(this_run)})."
    )
    details = {"runs": runs, "this_run": as_float(this_run.value), "is_met": is_met, "bound": bound}
    return _check(mean, "mean_of_runs", details, _number(mean), message, advice, note=f"(mean of {runs:,} runs)")


def base_labels_check(found: RuleResult, metrics: Metrics, not_asked: int) -> Check:
    """Returns the check of a changed judge on the base's cases and labels, of which it could not be given some."""
    base = metrics.base
    assert base and base.change_interval, "only a change that was measured is checked"
    before, after = format_number(base.kappa), format_number(metrics.gated_kappa)
    details: dict[str, Any] = {
        "before": base.kappa,
        "after": metrics.gated_kappa,
        "interval": list(base.change_interval),
    }
    details |= {"cases": metrics.cases, "broken": base.broken, "fixed": base.fixed, "not_asked": not_asked}
    message = (
        f"On the base's {counted(metrics.cases, 'case')} and their labels, κ went from {before} to {after} "
        f"(95% interval of the change: {format_interval(base.change_interval, 0)})."
    )
    if not_asked:
        message += f" The judge has no verdict on {counted(not_asked, 'removed case')}, and each counts as a miss."
    code, advice = "ok", ""
    if found.result == "fail":
        code, message = "clear_fall", f"This change made the judge worse on the labels as they were. {message}"
        advice = (
            "If the old labels or cases were wrong, correct them in a change of their own first. "
            "A criterion that now means something else needs a new name and labels of its own."
        )
    check = _check(found, code, details, f"{before} → {after}", message, advice)
    return check.model_copy(update={"name": "base_labels"})


def not_compared_check(criterion: str, why: NoBase, limit: float | None) -> Check:
    """Returns the check for a base that was not compared. A change must not escape `max_kappa_drop` that way."""
    reason = _NOT_COMPARED[why.reason].format(error=why.error, names=listed(why.names))
    details: dict[str, Any] = {"limit": limit, "reason": why.reason, "names": list(why.names), "error": why.error}
    fails = why.by_change and limit not in (None, ANY_FALL)
    opening = "There is no comparison with the base."
    if fails:
        opening = "`max_kappa_drop` cannot be checked, because the base is not comparable."
    return Check(
        name="kappa_drop",
        criterion=criterion,
        result="fail" if fails else "warn",
        message=f"{opening} {reason}",
        value="not compared",
        limit=limit_in_words("kappa_drop", details),
        advice=_LIFT_FIRST if fails else "",
        code="not_compared",
        details=details,
    )


def left_out_in_words(left_out: Mapping[str, int]) -> str:
    """Returns how many rows do not count, for each reason."""
    return ", ".join(f"{count:,} {_LEFT_OUT.get(why, why)}" for why, count in left_out.items())


def limit_in_words(check: str, details: Mapping[str, Any]) -> str:
    """Returns a check's limit as the table shows it."""
    limit = details.get("limit")
    if details.get("blocks_clear_fall"):
        return "no clear fall" if limit is None else f"no clear fall, none over {format_kappa_limit(limit)}"
    if limit is None:
        return ""
    if check == "kappa_drop":
        return f"fall ≤ {format_kappa_limit(limit)}"
    sign = "≥" if details["direction"] == "at_least" else "≤"
    if "kappa" in check:
        return f"{sign} {format_kappa_limit(limit)}" + (" (low end)" if details.get("bound") == "lower" else "")
    return f"{sign} {limit:,}" if check == "cases" else f"{sign} {limit:g}%"


def _check(
    found: RuleResult,
    code: str,
    details: Mapping[str, Any],
    figure: str,
    message: str,
    advice: str = "",
    *,
    note: str = "",
    warns: bool = False,
) -> Check:
    """Returns a rule's result as a check. `warns` turns a pass into a warning, and never changes a failure."""
    details = {"value": as_float(found.value), "limit": found.limit, "direction": found.rule.direction, **details}
    if found.clear_fall is not None:
        details["blocks_clear_fall"] = True
    return Check(
        name=found.rule.check,
        criterion=found.criterion,
        result="warn" if warns and found.result != "fail" else found.result,
        message=message,
        value=f"{figure} {note}".strip(),
        limit=limit_in_words(found.rule.check, details),
        advice=advice,
        code=code,
        details=details,
        cell=(figure, note),
    )


def _how_to_accept(fall: RuleResult) -> str:
    enough = f"`policy.max_kappa_drop: {ceil((fall.value or 0) * 20) / 20:g}`"
    return f"To accept the fall on purpose, first merge {enough} in a change of its own, then update this branch."


def _number(found: RuleResult) -> str:
    return format_number(as_float(found.value), found.limit)


def _percent(found: RuleResult) -> str:
    return format_percent(float(found.value or 0), found.limit)


# One function for each rule


def _cases(found: RuleResult, measured: Measured) -> Check:
    cases, left_out, holdout = measured.metrics.cases, measured.metrics.left_out, measured.setup.dataset.holdout
    fewest = measured.setup.requirements.policy.min_cases
    disputed, command = measured.metrics.disputed, measured.setup.dataset.label_command
    details: dict[str, Any] = {"value": cases, "left_out": left_out}
    if holdout:
        details["holdout"] = holdout.share
    code, advice = "ok", ""
    message = counted(cases, "held-out case" if holdout else "distinct labelled case")
    if found.result == "fail" and cases >= fewest:
        rarer, needed = floor(outside_commonest(measured.metrics)), ceil(fewest / CASES_PER_RARER_LABEL)
        details |= {"outside_commonest": rarer, "needed": needed}
        code = "one_sided"
        message = f"Too few cases have any label but the commonest: {rarer:,} of {cases:,}, and {needed:,} are needed"
        advice = f"Find more of them without bias: `{command} --sample OUTPUTS --by-verdict`."
    elif found.result == "fail" and holdout:
        code, message = "too_low", f"Too few held-out cases to trust: {cases:,} of {fewest:,}"
        advice = (
            f"Label about {counted(ceil((fewest - cases) / holdout.share), 'more case')}, since only a share of them "
            "is held out; `kappa-gate label` opens a page for it."
        )
    elif found.result == "fail":
        code = "too_low"
        message = f"Too few cases to trust: {cases:,} of {fewest:,}, so {counted(fewest - cases, 'more label')} needed"
        advice = f"Label {counted(fewest - cases, 'more case')}; `kappa-gate label` opens a page for it."
    elif "in_prompt" in left_out:
        code = "in_prompt"
        advice = "Write examples that are not calibration cases: the judge has been told their answers."
    if disputed:
        message += f", with {disputed:,} disputed"
    if left_out:
        message += f" (left out: {left_out_in_words(left_out)})"
    note = f"({disputed:,} disputed)" if disputed else ""
    if code == "one_sided":
        note = f"({details['outside_commonest']:,} of a rarer level, needs {details['needed']:,})"
    return _check(found, code, details, f"{cases:,}", message + ".", advice, note=note, warns=code == "in_prompt")


def _kappa(found: RuleResult, measured: Measured) -> Check:
    metrics, policy = measured.metrics, measured.setup.requirements.policy
    kappa, ends, limit = metrics.gated_kappa, metrics.gated_interval, policy.min_kappa
    details: dict[str, Any] = {"bound": policy.kappa_bound, "weighting": metrics.gated_on}
    cause = {"cause": measured.cause} if measured.cause else {}
    if not metrics.cases:
        message = "Kappa cannot be measured with no labelled case."
        return _check(found, "no_cases", details | cause, "undefined", message)
    if found.value is None or kappa is None or ends is None:
        level = metrics.levels[min(level_recalls(metrics))]
        message = f"Kappa cannot be measured: every label is {quoted(level)}, so agreeing with them proves nothing."
        details |= {"level": level, **cause}
        return _check(found, "one_class", details, "undefined", message, "Add cases of the other class.")

    details |= {"kappa": kappa, "interval": list(ends)}
    figure, note, needed = format_number(kappa, limit), f"({format_interval(ends, limit)})", format_kappa_limit(limit)
    named = f"{'quadratic κ' if metrics.quadratic else 'κ'} {figure}"
    if found.result == "pass":
        return _check(found, "ok", details, figure, f"The judge agrees with the human labels: {named}.", note=note)
    if policy.kappa_bound == "lower" and exact(kappa) >= exact(limit):
        code = "interval_too_low"
        message = (
            f"The judge may agree too little: {named}, but its interval starts at {format_number(ends[0], limit)}."
        )
        advice = f"Label more cases, or improve the judge, until the whole interval is above {needed}."
    else:
        code = "too_low"
        message = f"The judge agrees too little with the human labels ({named}, needs {needed})."
        advice = "Read the cases where judge and label disagree, and fix the judge, or a label that is wrong."
    if measured.cause:
        advice = _ADVICE_BY_CAUSE[measured.cause]
    if measured.cause == "change":
        message = f"This change made the judge worse. {message}"
    return _check(found, code, details | cause, figure, message, advice, note=note)


def _recall(found: RuleResult, measured: Measured) -> Check | None:
    metrics, recalls = measured.metrics, level_recalls(measured.metrics)
    if not recalls:
        return None if found.limit is None else _check(found, "not_applicable", {}, "", _NO_CASE)
    labels = dict(enumerate(map(round, metrics.labels)))
    if measured.criterion.scale.pairwise and not labels[TIE]:
        del labels[TIE]  # Many teams do not allow a tie as a label.
    rare = {metrics.levels[level]: count for level, count in labels.items() if count < FEWEST_LABELS_OF_A_LEVEL}
    lowest = min(recalls, key=recalls.__getitem__)
    details = {"level": metrics.levels[lowest], "labels": labels[lowest], "rare_levels": rare}
    figure, level = _percent(found), quoted(metrics.levels[lowest])

    # With too few cases or one class, another check already asks for more labels.
    has_enough = len(recalls) > 1 and metrics.cases >= measured.setup.requirements.policy.min_cases
    if rare and found.result == "pass" and has_enough:
        counts = ", ".join(f"{quoted(name)} has {counted(count, 'label')}" for name, count in rare.items())
        message = f"Too few labels to tell how well the judge finds every level: {counts}."
        advice = (
            "Label at least ten cases of each level. `kappa-gate label --sample OUTPUTS --by-verdict` finds rare ones."
        )
        return _check(found, "rare_level", details, f"{figure}, on few labels", message, advice, warns=True)
    if found.limit is None:
        return None
    share = f"{figure} of {counted(labels[lowest], 'case')} labelled {level}"
    if found.result == "pass":
        return _check(found, "ok", details, figure, f"The judge's lowest recall is {share}.")
    advice = f"Read the cases labelled {level} that it misses, and fix the judge."
    return _check(
        found, "too_low", details, figure, f"The judge finds only {share}, and needs {found.limit:g}%.", advice
    )


def _slice_kappa(found: RuleResult, measured: Measured) -> Check | None:
    if found.limit is None:
        return None
    if columns := unmeasured_slices(measured.metrics, measured.setup.requirements):
        message = f"`min_slice_kappa` cannot be checked, because `slices` no longer has {listed(columns)}."
        return _check(found, "slices_removed", {"columns": columns}, "not measured", message, _LIFT_FIRST)
    weakest = weakest_slice(measured.metrics)
    if found.value is None:
        message = f"`min_slice_kappa` cannot be checked, because no slice has {FEWEST_IN_SLICE} cases or more."
        advice = "Name a column under `slices`, label more cases in each slice, or lift the limit for this judge."
        return _check(found, "no_slices", {}, "no slice", message, advice)
    if weakest is None:
        return _check(found, "ok", {}, _number(found), "The judge gets every case of each large slice right.")

    one_class = sum(map(any, weakest.confusion)) == 1
    details = {"column": weakest.column, "slice": weakest.value, "cases": weakest.cases, "one_class": one_class}
    where = f"where {quoted(weakest.column)} is {quoted(weakest.value) if weakest.value else 'blank'}"
    kappa = f"κ {_number(found)} on {counted(weakest.cases, 'case')}"
    if found.result == "pass":
        return _check(found, "ok", details, _number(found), f"The weakest slice is {where}: {kappa}.")
    message = f"The judge agrees too little {where} ({kappa}, needs {format_kappa_limit(found.limit)})."
    advice = "Read the disagreements in that slice, and fix the judge or a wrong label."
    if one_class:
        advice = "That slice has one label only, so any mistake gives κ 0. Add other cases to it."
    return _check(found, "too_low", details, _number(found), message, advice)


def _order_bias(found: RuleResult, measured: Measured) -> Check:
    flips, pairs, slot = measured.metrics.flips, measured.metrics.readable, measured.metrics.favoured_slot
    details = {"flips": flips, "pairs": pairs, "slot": slot}
    if found.result == "skip":
        check = _check(found, "not_applicable", details, "", "The judge does not compare answers.")
        return check.model_copy(update={"limit": ""})
    if found.value is None:
        return _check(found, "undefined", details, "undefined", "No pair has a readable verdict in both orders.")
    message = f"The verdict changed with the order in {flips:,} of {counted(pairs, 'pair')} ({_percent(found)})"
    message += f", mostly for the {slot} answer shown." if slot else "."
    if found.result == "pass":
        return _check(found, "ok", details, _percent(found), message)
    advice = "Have the judge assess each answer before it chooses, or use a stronger model."
    return _check(found, "too_high", details, _percent(found), message, advice)


def _quotes(found: RuleResult, measured: Measured) -> Check:
    unchecked = "The judge quotes nothing, so its verdicts cannot be checked against the cases."
    if not measured.criterion.reading.evidence:
        return _check(found, "none_asked", {}, "none asked", unchecked, warns=True).model_copy(update={"limit": ""})
    verdicts, with_quotes = measured.metrics.readable, measured.metrics.quoted or 0
    absent = (measured.metrics.evidenced or 0) - with_quotes
    details = {"verdicts": verdicts, "quoted": with_quotes, "absent_only": absent}
    if found.result == "skip":
        message = "There is no readable verdict, so there are no quotes to check."
        return _check(found, "not_applicable", details, "", message)
    if found.result == "pass" and not with_quotes:
        advice = "Ask it to quote what it relies on."
        return _check(found, "none_given", details, "none given", unchecked, advice, warns=True)

    message, note = f"{with_quotes:,} of {counted(verdicts, 'verdict')} rest on quotes that are really in the case", ""
    if absent:
        message += f", and {absent:,} only on claims that something is absent, which have no quote to check"
        note = f"({absent:,} with no quote)"
    if found.result == "pass":
        return _check(found, "ok", details, _percent(found), f"{message}.", note=note)
    advice = "Tell the judge to copy quotes exactly, and check that `quote_from` names every column it quotes."
    return _check(found, "too_low", details, _percent(found), f"Only {message}.", advice, note=note)


def _unreadable(found: RuleResult, measured: Measured) -> Check:
    unreadable, cases, causes = measured.metrics.unreadable, measured.metrics.cases, measured.metrics.unreadable_causes
    details = {"unreadable": unreadable, "cases": cases, "causes": causes}
    if found.result == "skip":
        return _check(found, "not_applicable", details, "", _NO_CASE)
    if not unreadable:
        return _check(found, "ok", details, _percent(found), "Every case has a readable verdict.")
    counts = ", ".join(f"{count:,} {CAUSES[cause][0]}" for cause, count in causes.items())
    message = f"No readable verdict in {unreadable:,} of {counted(cases, 'case')}: {counts}."
    advice = " ".join(CAUSES[cause][1] for cause in list(causes)[:2])
    if measured.setup.judge.verdict_columns:
        advice = "Record a verdict for those cases, in the form that `reply` reads."
    return _check(found, "ok" if found.result == "pass" else "too_high", details, _percent(found), message, advice)


def _kappa_drop(found: RuleResult, measured: Measured) -> Check | None:
    metrics, base = measured.metrics, measured.metrics.base
    if base is None:
        return None
    if base.change_interval is None or found.value is None:
        code = {"pass": "ok", "fail": "too_high", "skip": "not_applicable"}[found.result]
        return _check(found, code, {}, "", "Kappa is undefined before or after the change.")
    low, high = base.change_interval
    code, advice = "no_clear_change", ""
    if found.result == "fail" and found.meets_limit:
        code, advice = "clear_fall", f"{_UNDO} {_how_to_accept(found)}"
    elif found.result == "fail" and high < 0:
        code, advice = "too_high", f"{_UNDO} {_how_to_accept(found)}"
    elif found.result == "fail":
        code = "too_high_within_noise"
        advice = f"{_UNDO} If they look like chance, label more cases or raise `max_kappa_drop`."
    elif high < 0:
        code = "worse"
        advice = _UNDO if found.limit is None else "`max_kappa_drop` allows this fall. Check that it is meant."
    elif low > 0:
        code = "better"
    if measured.cause == "change":
        advice = ""  # The kappa check already says to undo the change.

    details = {"before": base.kappa, "after": metrics.gated_kappa, "interval": [low, high]}
    details |= {"broken": base.broken, "fixed": base.fixed, "min_kappa": metrics.min_kappa}
    before, after = format_number(base.kappa), format_number(metrics.gated_kappa, metrics.min_kappa)
    change = -float(found.value)
    signed = ("+" if change > 0 else "") + format_number(change, -(CLEAR_FALL if found.limit is None else found.limit))
    message = (
        f"{_OPENINGS[code]}: κ went from {before} to {after} ({signed}, 95% interval "
        f"{format_interval((low, high), 0)}), with {counted(base.broken, 'case')} broken and {base.fixed:,} fixed."
    )
    check = _check(found, code, details, f"{before} → {after}", message, advice, warns=high < 0)
    return check.model_copy(update={"cell": (check.value, f"({base.broken:,} broken, {base.fixed:,} fixed)")})


def _probe(found: RuleResult, measured: Measured) -> Check:
    probe = found.rule.check.removeprefix("probe_")
    counts = measured.metrics.probes.get(probe)
    if counts is None:
        message = f"The `{probe}` probe is required, but it cannot run on recorded verdicts or unordered levels."
        advice = "First remove that probe, in a change of its own."
        return _check(found, "cannot_probe", {"probe": probe}, "cannot run", message, advice)
    if probe == "reversed_levels" and measured.criterion.rubric is None:
        return _check(found, "not_applicable", {"probe": probe}, "", "Only a rubric's levels can be reversed.")
    details = {"probe": probe, "flawed": counts.flawed, "cases": counts.cases}
    if not counts.cases:
        message = f"The `{probe}` probe measured nothing: no sampled case had a readable verdict that it could move."
        advice = "Have the judge give a verdict on the altered answers too, or remove the probe in a change of its own."
        return _check(found, "no_cases", details, "no cases", message, advice)
    flaw, advice = _FLAWS[probe]
    message = f"{flaw} in {counts.flawed:,} of {counted(counts.cases, 'sampled case')}."
    if found.result == "pass":
        return _check(found, "ok", details, _percent(found), message)
    return _check(found, "too_high", details, _percent(found), message, advice)


_BY_SETTING: Mapping[str, Callable[[RuleResult, Measured], Check | None]] = {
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
