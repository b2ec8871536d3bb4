"""A better threshold or mapping of levels for the judge's verdicts, as lines of config."""

from collections.abc import Sequence
from dataclasses import replace
from math import floor, log10

from gate.calibration.case_result import CaseResult
from gate.calibration.level_codes import LevelCodes
from gate.calibration.metrics import Suggestion
from gate.config.adjust import adjust_lines
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.stats.cut_points import Cuts, better_cuts


def suggestion_for(
    judge: Judge, criterion: Criterion, results: Sequence[CaseResult], *, quadratic: bool
) -> Suggestion | None:
    """`results` are of cases that may be learnt from."""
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


def reversing_lines(judge: Judge, criterion: Criterion) -> str:
    """The config that turns the judge's verdicts upside down. A pair has none."""
    if criterion.scale.pairwise:
        return ""
    if criterion.scale.range:
        cut = criterion.own_cut or criterion.scale
        return _lines(judge, replace(criterion, own_cut=replace(cut, pass_at=cut.pass_below, pass_below=cut.pass_at)))
    return _lines(judge, _mapped(criterion, range(len(criterion.scale.levels))[::-1]))


def _lines(judge: Judge, changed: Criterion) -> str:
    return adjust_lines(list({**judge.criteria, changed.name: changed}.values()))


def _mapped(criterion: Criterion, levels: Sequence[int]) -> Criterion:
    """The verdicts at hand have already been moved by the present mapping, so the two are joined."""
    return replace(criterion, counts_as=tuple(levels[each] for each in criterion.counts_as or range(len(levels))))


def _new_mapping(criterion: Criterion, codes: LevelCodes, quadratic: bool) -> tuple[Cuts, Criterion] | None:
    ranks = [level if level < codes.levels else -1 for level in codes.judge]
    now = list(range(codes.levels))
    cuts = better_cuts(list(codes.human), ranks, list(codes.judge), now, codes.levels, quadratic=quadratic)
    return (cuts, _mapped(criterion, cuts.levels)) if cuts else None


def _new_threshold(criterion: Criterion, results: Sequence[CaseResult]) -> tuple[Cuts, Criterion] | None:
    cut, marks = criterion.own_cut or criterion.scale, [result.verdict.mark for result in results]
    level_of = {mark.number: mark.level for mark in marks if mark and mark.number is not None}
    scores = sorted(level_of, reverse=cut.pass_below is not None)
    rank_of: dict[float | None, int] = {score: rank for rank, score in enumerate(scores)}
    cuts = better_cuts(
        [result.label.level for result in results],
        [rank_of.get(mark.number, -1) if mark else -1 for mark in marks],
        [mark.level if mark else len(cut.levels) for mark in marks],
        [level_of[score] for score in scores],
        len(cut.levels),
        quadratic=False,
    )
    if cuts is None or len(set(cuts.levels)) < 2:
        return None
    first_pass = cuts.levels.index(1)
    score = _round_number(*sorted(scores[first_pass - 1 : first_pass + 1]))
    moved = replace(cut, pass_at=score) if cut.pass_below is None else replace(cut, pass_below=score)
    return cuts, replace(criterion, own_cut=moved)


def _round_number(above: float, at_most: float) -> float:
    """A number with few digits between two neighbouring scores, near their middle."""
    coarsest = -floor(log10(at_most - above)) - 1
    candidates = (round((above + at_most) / 2, places) for places in range(coarsest, coarsest + 3))
    return next((each for each in candidates if above < each <= at_most), at_most)
