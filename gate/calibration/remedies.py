"""What would help a failing judge: the likely causes, what to do about each, and the lines of config to paste."""

from collections.abc import Sequence
from dataclasses import replace
from math import floor, log10, sqrt
from typing import Any

import numpy as np

from gate.calibration.metrics import LevelCodes, rows_of
from gate.calibration.numbers import as_float, format_kappa_limit, format_number
from gate.calibration.report import MOST_LABELS_TO_ASK_FOR, Check, Metrics, Remedy, Slice, Suggestion
from gate.calibration.results import CaseResult
from gate.config.chat_judge import ChatMethod
from gate.config.criterion import Criterion, adjust_lines
from gate.config.judge import Judge
from gate.stats.cut_points import Cuts, better_cuts
from gate.stats.kappa import kappa
from gate.text import counted, quoted

_FEWEST_ERRORS = 6
_FEWEST_IN_SLICE = 10
# Up to 50 slices a column are searched, so the usual two standard errors would often find one by chance.
_SLICE_STANDARD_ERRORS = 3
_SETTLE_THE_LABELS = (
    "Settle the labels first: the annotators agree with each other less than the judge must agree with them. "
    "Sharpen the levels' definitions on the cases that they dispute, "
    "then settle those with `kappa-gate label --disputed`."
)


def remedies_for(
    judge: Judge,
    criterion: Criterion,
    checks: Sequence[Check],
    checked: Metrics,
    shown: Metrics,
    results: Sequence[CaseResult],
) -> tuple[Remedy, ...]:
    """Returns a failing criterion's remedies, the best first.

    `checked` is what the checks apply to. Causes are sought in `shown` and its `results`: with a holdout, the
    development cases.
    """
    failed = {check.name: check.code for check in checks if check.result == "fail"}
    # One class or unreadable replies explain a low kappa already, and their checks say what to do.
    if not failed.keys() & {"kappa", "recall", "slice_kappa"} or "unreadable" in failed:
        return ()
    if failed.get("kappa") in ("one_class", "no_cases"):
        return ()
    if reversal := _reversal(judge, criterion, shown, results):
        return (reversal,)

    errors = "errors on the development cases" if checked.development else "errors"
    found: list[Remedy | None] = []
    if shown.annotators_disagree:
        found.append(Remedy(code="annotators", text=_SETTLE_THE_LABELS))
    if checked.suggestion:
        found.append(_adjustment(judge, checked, checked.suggestion))
    # A weak slice is beyond chance, so it comes before more labels. A common confusion may not be.
    found.append(_main_slice(shown, errors))
    if "kappa" in failed and "cases" not in failed:
        found.append(_more_labels(checked, failed["kappa"]))
    if not checked.suggestion:  # A misplaced threshold shows as one confusion, so that would be the same cause again.
        found.append(_main_confusion(criterion, shown, errors))
    found.append(_search(judge, criterion, has_holdout=bool(checked.development)))
    return tuple(remedy for remedy in found if remedy)


def with_best_remedy(check: Check, remedies: Sequence[Remedy]) -> Check:
    """Makes the best remedy the advice of a failing kappa check that has no other known cause."""
    if check.name != "kappa" or check.result != "fail" or "cause" in check.details:
        return check
    if not remedies or remedies[0].code == "search":
        return check
    best = remedies[0]
    return check.model_copy(update={"advice": f"{best.text}\n{best.config}".strip(), "remedy": best})


# One function for each remedy


def _reversal(judge: Judge, criterion: Criterion, metrics: Metrics, results: Sequence[CaseResult]) -> Remedy | None:
    """Finds verdicts that run against the labels, where reversing them clearly beats both chance and the present."""
    if criterion.scale.categorical and len(metrics.levels) > 2:
        return None
    if (kappa(metrics.confusion, quadratic=True) or 0) >= 0:
        return None
    matrix = np.array(metrics.confusion)
    matrix = np.hstack([matrix[:, -2::-1], matrix[:, -1:]])
    codes = LevelCodes.of(results, criterion.scale)
    turned_round = [codes.levels - 1 - level if level < codes.levels else level for level in codes.judge]
    ends = replace(codes, judge=turned_round).interval(quadratic=metrics.quadratic)
    if not ends or ends[0] <= max(metrics.gated_kappa or 0, 0):
        return None

    turned = float(kappa(matrix, quadratic=metrics.quadratic) or 0)
    lines = _reversing_lines(judge, criterion)
    text = (
        f"The labels and the verdicts look reversed: with one side turned round, κ is {_in_words(turned, metrics)}. "
        "Read a few cases to see which side is wrong. If it is the labels, correct them or `label_values`. "
        "If it is the judge, "
    )
    to_paste = ""
    if not lines:
        text += "check the order of the two answers, and `values` under `reply`."
    elif lines.strip() == "adjust:":
        text += "remove its `adjust`."
    else:
        text += f"put {_where_to_paste(judge)}:"
        to_paste = lines
    return Remedy(code="reversed", details={"kappa": turned, "config": lines}, text=text, config=to_paste)


def _adjustment(judge: Judge, metrics: Metrics, found: Suggestion) -> Remedy:
    step = "Move the judge's threshold" if len(metrics.levels) == 2 else "Map the judge's levels onto the labels'"
    before = metrics.development.kappa if metrics.development else metrics.gated_kappa
    text = f"{step}, which needs no new call: κ goes from {_in_words(before, metrics)} to about "
    text += f"{_in_words(found.kappa, metrics)} in cross-validation"
    if metrics.development:
        text += " on the development cases"
    if metrics.min_kappa is not None and found.kappa < metrics.min_kappa:
        text += f", still under {format_kappa_limit(metrics.min_kappa)}"
    if not metrics.development:
        text += (
            f". The gate will show {_in_words(found.fitted_kappa, metrics)}, but a setting tuned on the cases that it "
            "checks is optimistic: `holdout` tests it on others"
        )
    return Remedy(code="suggestion", text=f"{text}. Put {_where_to_paste(judge)}:", config=found.config)


def _more_labels(metrics: Metrics, code: str) -> Remedy | None:
    """Asks for labels where the failure may be chance. A clear fall from the base is not."""
    if not metrics.straddles_limit or metrics.got_worse:
        return None
    more = metrics.labels_worth_adding
    why = "If kappa stays where it is, its whole interval will then be above the limit."
    if code == "too_low":
        labelled = metrics.cases + (metrics.development.cases if metrics.development else 0)
        if labelled > MOST_LABELS_TO_ASK_FOR:  # A few hundred more would most likely confirm the failure.
            return None
        # Close to the limit, no number of labels is sure to settle it, but twice as many may well lift kappa over it.
        more = more or round(labelled, -1)
        why = "On so few cases, a good judge can score this low by chance."
    if not more:
        return None
    text = f"Label about {counted(more, 'more case')} with `kappa-gate label`. {why}"
    return Remedy(code="more_labels", details={"labels": more}, text=text)


def _main_confusion(criterion: Criterion, metrics: Metrics, errors_name: str) -> Remedy | None:
    """Finds one confusion that holds most errors. On two levels one always holds half, so there it takes two thirds."""
    matrix, errors = np.array(metrics.confusion), _errors(metrics.confusion)
    wrong = matrix[:, :-1] * (1 - np.eye(len(matrix), dtype=int))
    row, column = divmod(int(wrong.argmax()), len(matrix))
    cases = round(wrong[row, column])
    if cases < _FEWEST_ERRORS or cases <= errors * (2 / 3 if len(matrix) == 2 else 1 / 2):
        return None
    label, verdict = metrics.levels[row], metrics.levels[column]
    advice = "Read them, and tell the judge what sets the two apart."
    if criterion.scale.range:
        advice = (
            "Errors on one side point to the threshold, which `adjust` moves, but cross-validation finds no "
            "sure gain in that. Read them, to see what the score misses."
        )
    text = (
        f"Fix one confusion: {_part(cases, errors)} {errors_name} are labelled {quoted(label)} and judged "
        f"{quoted(verdict)}. {advice}"
    )
    details: dict[str, Any] = {"label": label, "verdict": verdict, "cases": cases, "errors": errors}
    details["has_threshold"] = bool(criterion.scale.range)
    return Remedy(code="confusion", details=details, text=text)


def _main_slice(metrics: Metrics, errors_name: str) -> Remedy | None:
    """Finds the slice whose share of the errors stands out most, where that is beyond chance."""
    errors, total = _errors(metrics.confusion), metrics.cases
    if not 0 < errors < total:
        return None

    def excess(each: Slice) -> float:
        rate = errors / total
        weight = sum(map(sum, each.confusion))
        spread = sqrt(metrics.design_effect * rate * (1 - rate) * weight * (1 - each.cases / total))
        return (_errors(each.confusion) - rate * weight) / spread

    worst = max((each for each in metrics.slices if _FEWEST_IN_SLICE <= each.cases < total), key=excess, default=None)
    if worst is None or excess(worst) <= _SLICE_STANDARD_ERRORS:
        return None
    own = _errors(worst.confusion)
    rest = as_float(kappa(np.array(metrics.confusion) - np.array(worst.confusion), quadratic=metrics.quadratic))
    text = (
        f"Fix one slice: {_part(own, errors)} {errors_name} are in the {counted(worst.cases, 'case')} "
        f"where {quoted(worst.column)} is {quoted(worst.value) if worst.value else 'blank'}."
    )
    if rest is not None:
        text += f" On the rest, κ is {_in_words(rest, metrics)}."
    text += " Read those, and tell the judge how to treat them."
    details: dict[str, Any] = {"column": worst.column, "slice": worst.value, "cases": worst.cases}
    details |= {"own_errors": own, "errors": errors, "kappa": rest}
    return Remedy(code="slice", details=details, text=text)


def _search(judge: Judge, criterion: Criterion, *, has_holdout: bool) -> Remedy:
    """Names the commands that look for a better judge or a wrong label."""
    can_review = bool(judge.compare if criterion.scale.pairwise else judge.shown)
    steps = []
    if can_review:
        steps.append("`kappa-gate label --review` asks again about labels that may be wrong")
    if isinstance(judge.method, ChatMethod):
        steps.append("`kappa-gate compare` tries other models or prompts")
        steps.append("`kappa-gate improve` rewrites the prompt" + ("" if has_holdout else ", given a `holdout`"))
    else:
        steps.append("`kappa-gate compare` ranks it against other judges that you put in this config")
    return Remedy(code="search", details={"can_review": can_review}, text=". ".join(steps) + ".")


def _errors(confusion: Sequence[Sequence[float]]) -> int:
    return round(sum(sum(row) - row[level] for level, row in enumerate(confusion)))


def _in_words(value: float | None, metrics: Metrics) -> str:
    return format_number(value, metrics.min_kappa, places=2)


def _part(count: int, total: int) -> str:
    return f"all {total:,}" if count == total else f"{count:,} of the {total:,}"


def _where_to_paste(judge: Judge) -> str:
    return f"this under the judge {quoted(judge.name)}, in place of any `adjust` that it has"


# The `adjust` lines that move a judge's verdicts


def suggestion_for(
    judge: Judge, criterion: Criterion, results: Sequence[CaseResult], *, quadratic: bool
) -> Suggestion | None:
    """Returns a better threshold or mapping of levels, if there is one. `results` must not be held out."""
    if criterion.scale.range:
        found = _new_threshold(criterion, results)
    elif criterion.scale.ordered:
        found = _new_mapping(criterion, LevelCodes.of(results, criterion.scale), quadratic)
    else:
        return None
    if found is None:
        return None
    cuts, better = found
    return Suggestion(kappa=cuts.kappa, fitted_kappa=cuts.fitted_kappa, config=_lines(judge, better))


def _reversing_lines(judge: Judge, criterion: Criterion) -> str:
    """Returns the config that turns the judge's verdicts upside down. A pair has none."""
    if criterion.scale.pairwise:
        return ""
    if criterion.scale.range:
        cut = criterion.own_cut or criterion.scale
        return _lines(judge, replace(criterion, own_cut=replace(cut, pass_at=cut.pass_below, pass_below=cut.pass_at)))
    return _lines(judge, _mapped(criterion, range(len(criterion.scale.levels))[::-1]))


def _lines(judge: Judge, changed: Criterion) -> str:
    return adjust_lines(list({**judge.criteria, changed.name: changed}.values()))


def _mapped(criterion: Criterion, levels: Sequence[int]) -> Criterion:
    """Returns the criterion with this mapping joined to its present one, which has already moved the verdicts."""
    present = criterion.counts_as or range(len(levels))
    return replace(criterion, counts_as=tuple(levels[each] for each in present))


def _new_mapping(criterion: Criterion, codes: LevelCodes, quadratic: bool) -> tuple[Cuts, Criterion] | None:
    ranks = [level if level < codes.levels else -1 for level in codes.judge]
    now = list(range(codes.levels))
    cuts = better_cuts(
        list(codes.human),
        ranks,
        list(codes.judge),
        now,
        codes.levels,
        quadratic=quadratic,
        weights=codes.sampling.weights,
    )
    return (cuts, _mapped(criterion, cuts.levels)) if cuts else None


def _new_threshold(criterion: Criterion, results: Sequence[CaseResult]) -> tuple[Cuts, Criterion] | None:
    cut, codes = criterion.own_cut or criterion.scale, LevelCodes.of(results, criterion.scale)
    marks = [result.verdict.mark for result, _ in rows_of(results)]
    level_of = {mark.number: mark.level for mark in marks if mark and mark.number is not None}
    scores = sorted(level_of, reverse=cut.pass_below is not None)
    rank_of: dict[float | None, int] = {score: rank for rank, score in enumerate(scores)}
    cuts = better_cuts(
        list(codes.human),
        [rank_of.get(mark.number, -1) if mark else -1 for mark in marks],
        list(codes.judge),
        [level_of[score] for score in scores],
        len(cut.levels),
        quadratic=False,
        weights=codes.sampling.weights,
    )
    if cuts is None or len(set(cuts.levels)) < 2:
        return None
    first_pass = cuts.levels.index(1)
    score = _round_number(*sorted(scores[first_pass - 1 : first_pass + 1]))
    moved = replace(cut, pass_at=score) if cut.pass_below is None else replace(cut, pass_below=score)
    return cuts, replace(criterion, own_cut=moved)


def _round_number(above: float, at_most: float) -> float:
    """Returns a number with few digits between two neighbouring scores, near their middle."""
    coarsest = -floor(log10(at_most - above)) - 1
    candidates = (round((above + at_most) / 2, places) for places in range(coarsest, coarsest + 3))
    return next((each for each in candidates if above < each <= at_most), at_most)
