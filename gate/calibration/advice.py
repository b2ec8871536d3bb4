"""What would help a failing judge, in words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gate.calibration.numbers import format_kappa_limit, format_number
from gate.calibration.report import JudgeReport, Metrics
from gate.text import counted, quoted

_Details = Mapping[str, Any]


class WordedRemedy(NamedTuple):
    """One step to take. `config` has the lines to paste, or is empty."""

    text: str
    config: str = ""


def remedies(name: str, judge: JudgeReport) -> list[WordedRemedy]:
    """The best first, criterion by criterion. A judge that passes has none."""
    found: list[WordedRemedy] = []
    last: list[WordedRemedy] = []
    for criterion, metrics in judge.criteria.items() if judge.verdict == "fail" else ():
        prefix = f"{quoted(criterion)}: " if len(judge.criteria) > 1 else ""
        for remedy in metrics.remedies:
            if remedy.code == "search":
                last = [_search(remedy.details, judge, metrics)]
            elif worded := _worded(remedy.code, remedy.details, name, metrics):
                found.append(worded._replace(text=prefix + worded.text))
    return found + last


def _worded(code: str, details: _Details, judge: str, metrics: Metrics) -> WordedRemedy | None:
    """None for a code of a later release."""
    errors = "errors on the development cases" if metrics.development else "errors"
    match code:
        case "reversed":
            return _reversed(details, judge, metrics)
        case "annotators":
            return WordedRemedy(
                "Settle the labels first: the annotators agree with each other less than the judge must agree with "
                "them. Sharpen the levels' definitions on the cases that they dispute, and label those again."
            )
        case "suggestion":
            return _suggestion(judge, metrics)
        case "confusion":
            label, verdict = quoted(details["label"]), quoted(details["verdict"])
            advice = "Read them, and tell the judge what sets the two apart."
            if details.get("has_threshold"):
                advice = (
                    "Errors on one side point to the threshold, which `adjust` moves, but cross-validation finds no "
                    "sure gain in that. Read them, to see what the score misses."
                )
            return WordedRemedy(
                f"Fix one confusion: {_part(details['cases'], details['errors'])} {errors} are labelled {label} "
                f"and judged {verdict}. With those right, κ would be {_in_words(details['kappa'], metrics)}. {advice}"
            )
        case "slice":
            value = quoted(details["slice"]) if details["slice"] else "blank"
            rest = "" if details["kappa"] is None else f" On the rest, κ is {_in_words(details['kappa'], metrics)}."
            return WordedRemedy(
                f"Fix one slice: {_part(details['own_errors'], details['errors'])} {errors} are in the "
                f"{counted(details['cases'], 'case')} where {quoted(details['column'])} is {value}.{rest} "
                "Read those, and tell the judge how to treat them."
            )
        case "more_labels":
            return WordedRemedy(
                f"Label about {counted(details['labels'], 'more case')} with `kappa-gate label`. "
                "If kappa stays where it is, its whole interval will then be above the limit."
            )
    return None


def _in_words(value: float | None, metrics: Metrics) -> str:
    return format_number(value, metrics.min_kappa, places=2)


def _part(count: int, total: int) -> str:
    return f"all {total:,}" if count == total else f"{count:,} of the {total:,}"


def _paste(judge: str) -> str:
    return f"this under the judge {quoted(judge)}, in place of any `adjust` that it has"


def _reversed(details: _Details, judge: str, metrics: Metrics) -> WordedRemedy:
    text = (
        "The labels and the verdicts look reversed: with one side turned round, "
        f"κ is {_in_words(details['kappa'], metrics)}. Read a few cases to see which side is wrong. "
        "If it is the labels, correct them or `label_values`. "
    )
    if not details["config"]:
        return WordedRemedy(
            text + "If it is the judge, check the order of the two answers, and `values` under `reply`."
        )
    if details["config"].strip() == "adjust:":
        return WordedRemedy(text + "If it is the judge, remove its `adjust`.")
    return WordedRemedy(f"{text}If it is the judge, put {_paste(judge)}:", details["config"])


def _suggestion(judge: str, metrics: Metrics) -> WordedRemedy | None:
    if (found := metrics.suggestion) is None:
        return None
    step = "Move the judge's threshold" if len(metrics.levels) == 2 else "Map the judge's levels onto the labels'"
    before = metrics.development.kappa if metrics.development else metrics.gated_kappa
    text = f"{step}, which needs no new call: κ goes from {_in_words(before, metrics)} to about "
    text += f"{_in_words(found.kappa, metrics)} in cross-validation"
    text += " on the development cases" if metrics.development else ""
    if metrics.min_kappa is not None and found.kappa < metrics.min_kappa:
        text += f", still under {format_kappa_limit(metrics.min_kappa)}"
    if not metrics.development:
        text += (
            f". The gate will show {_in_words(found.fitted_kappa, metrics)}, but a setting tuned on the cases that it "
            "checks is optimistic: `holdout` tests it on others"
        )
    return WordedRemedy(f"{text}. Put {_paste(judge)}:", found.config)


def _search(details: _Details, judge: JudgeReport, metrics: Metrics) -> WordedRemedy:
    steps = (
        ["`kappa-gate label --review` asks again about labels that may be wrong"] if details.get("can_review") else []
    )
    if judge.recorded:
        steps.append("`kappa-gate compare` ranks it against other judges that you put in this config")
    else:
        steps.append("`kappa-gate compare` tries other models or prompts")
        steps.append(
            "`kappa-gate improve` rewrites the prompt" + ("" if metrics.development else ", given a `holdout`")
        )
    return WordedRemedy(". ".join(steps) + ".")
