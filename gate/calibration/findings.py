"""What a criterion's figures mean, in words."""

from statistics import fmean

from gate.calibration.numbers import figure, interval, kappa_limit, share
from gate.calibration.report import Metrics
from gate.text import counted, quoted

_FEWEST_SHARED = 20
_FEWEST_IN_SLICE = 10
_FEWEST_FOR_KAPPA = 50
_CLEAR_GAP = 0.1


def findings(figures: Metrics, min_cases: int) -> list[str]:
    """With too few cases, the `cases` check already says how many more labels are needed."""
    certainty = _certainty(figures) if figures.cases >= min_cases else None
    found = (_people(figures), certainty, _weak_slice(figures), _leniency(figures), _length(figures))
    return [text for text in found if text]


def people_disagree(figures: Metrics) -> bool:
    """Whether the annotators, on enough shared cases, agree with each other below the limit."""
    kappas = [kappa for _, cases, kappa in _main_pairs(figures) if cases >= _FEWEST_SHARED]
    return bool(kappas) and figures.min_kappa is not None and fmean(kappas) < figures.min_kappa


def _main_pairs(figures: Metrics) -> list[tuple[tuple[str, str], int, float]]:
    """A tie-breaker sees only the disputed cases, so pairs with few cases say little about the rest."""
    most = max((pair.cases for pair in figures.annotators), default=0)
    return [
        (pair.annotators, pair.cases, pair.kappa)
        for pair in figures.annotators
        if pair.kappa is not None and 2 * pair.cases > most
    ]


def _people(figures: Metrics) -> str | None:
    pairs = [
        f"{quoted(first)} and {quoted(second)} at κ {figure(kappa, figures.min_kappa)} on {counted(cases, 'case')}"
        for (first, second), cases, kappa in _main_pairs(figures)[:3]
    ]
    if not pairs:
        return None
    text = f"Annotators agree with each other: {'; '.join(pairs)}. "
    if people_disagree(figures):
        return text + "That is below the limit, so the rubric or the labels are the problem: settle them first."
    return text + f"The judge is at κ {figure(figures.gated_kappa, figures.min_kappa)}."


def _certainty(figures: Metrics) -> str | None:
    ends, limit = figures.gated_interval, figures.min_kappa
    if ends is None or limit is None or not ends[0] < limit <= ends[1]:
        return None
    text = f"The result is not certain: kappa's 95% interval, {interval(ends, limit)}, straddles {kappa_limit(limit)}. "
    if figures.labels_to_settle is None:
        return text + "Kappa is too near the limit for any practical number of labels to settle it."
    return text + f"About {counted(figures.labels_to_settle, 'more label')} would settle it."


def _weak_slice(figures: Metrics) -> str | None:
    losses = [(each, (each.broken or 0) - (each.fixed or 0)) for each in figures.slices]
    if figures.base and figures.base.change_interval and figures.base.change_interval[1] < 0 and losses:
        column = max(losses, key=lambda item: item[1] / item[0].cases)[0].column
        ranked = sorted((item for item in losses if item[0].column == column), key=lambda item: -item[1])
        places = [f"{quoted(each.value)} ({lost:,} of {each.cases:,})" for each, lost in ranked[:3] if lost > 0]
        return f"By {quoted(column)}, the most cases were lost in {', '.join(places)}." if places else None
    large = [each for each in figures.slices if each.cases >= _FEWEST_IN_SLICE]
    worst = min(large, key=lambda each: each.agreement, default=None)
    if worst is None or figures.agreement is None or worst.agreement > figures.agreement - _CLEAR_GAP:
        return _failing_slice(figures)
    return (
        f"The judge is weakest where {quoted(worst.column)} is {quoted(worst.value)}: it agrees on "
        f"{share(worst.agreement)} of {counted(worst.cases, 'case')}, against {share(figures.agreement)} overall."
    )


def _failing_slice(figures: Metrics) -> str | None:
    """With few cases or one label, a slice's kappa says little."""
    kappas = [(each.kappa, each) for each in figures.slices if each.kappa and each.cases >= _FEWEST_FOR_KAPPA]
    kappa, worst = min(kappas, key=lambda item: item[0], default=(1.0, None))
    limit, overall = figures.min_kappa, figures.gated_kappa
    if worst is None or limit is None or overall is None or not kappa < limit <= overall:
        return None
    return (
        f"The judge is under the limit where {quoted(worst.column)} is {quoted(worst.value)}: "
        f"κ {figure(kappa, limit)} on {counted(worst.cases, 'case')}."
    )


def _leniency(figures: Metrics) -> str | None:
    leniency = figures.leniency
    if leniency is None or leniency.lean is None:
        return None
    return (
        f"The judge is too {leniency.lean}: it scored {counted(leniency.higher, 'case')} above the label "
        f"and {leniency.lower:,} below."
    )


def _length(figures: Metrics) -> str | None:
    bias = figures.length_bias
    if bias is None or bias.favours is None:
        return None
    return (
        f"The judge favours {bias.favours} answers more than the labels do: rank correlation with length "
        f"{figure(bias.judge, places=2)}, against {figure(bias.human, places=2)}."
    )
