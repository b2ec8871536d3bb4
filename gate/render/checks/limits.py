"""The wording of the checks that hold a metric to a limit."""

from collections.abc import Callable, Mapping
from math import ceil
from typing import Any, NamedTuple

from gate.calibration.metrics import FEWEST_IN_SLICE
from gate.render.numbers import format_interval, format_kappa_limit, format_number, format_percent
from gate.render.unreadable_causes import CAUSES
from gate.text import counted, listed, quoted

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


def _cases(code: str, details: Details) -> Wording:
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


def _kappa(code: str, details: Details) -> Wording:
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


def _recall(code: str, details: Details) -> Wording:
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


def _slice_kappa(code: str, details: Details) -> Wording:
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


def _order_bias(code: str, details: Details) -> Wording:
    if code == "not_applicable":
        return Wording("", "The judge does not compare answers.")
    if code == "undefined":
        return Wording("undefined", "No pair has a readable verdict in both orders.")
    message = f"The verdict changed with the order in {details['flips']:,} of {counted(details['pairs'], 'pair')}"
    message += f" ({_percent(details)})"
    message += f", mostly for the {details['slot']} answer shown." if details["slot"] else "."
    advice = "" if code == "ok" else "Have the judge assess each answer before it chooses, or use a stronger model."
    return Wording(_percent(details), message, advice)


def _quotes(code: str, details: Details) -> Wording:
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


def _unreadable(code: str, details: Details) -> Wording:
    if code == "not_applicable":
        return Wording("", "There is no labelled case to ask about.")
    if not details["unreadable"]:
        return Wording(_percent(details), "Every case has a readable verdict.")
    causes = ", ".join(f"{count:,} {CAUSES[cause][0]}" for cause, count in details["causes"].items())
    message = f"No readable verdict in {details['unreadable']:,} of {counted(details['cases'], 'case')}: {causes}."
    return Wording(_percent(details), message, " ".join(CAUSES[cause][1] for cause in list(details["causes"])[:2]))


BY_CHECK: Mapping[str, Callable[[str, Details], Wording]] = {
    "cases": _cases,
    "kappa": _kappa,
    "recall": _recall,
    "slice_kappa": _slice_kappa,
    "order_bias": _order_bias,
    "quotes": _quotes,
    "unreadable": _unreadable,
}
