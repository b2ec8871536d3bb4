"""What a criterion's metrics mean, in words."""

from collections.abc import Mapping, Sequence

from gate.calibration.numbers import format_number, format_share
from gate.calibration.report import Metrics, Slice
from gate.text import counted, listed, quoted

_FEWEST_IN_SLICE = 10
_FEWEST_FOR_KAPPA = 50
_CLEAR_GAP = 0.1


def findings(criteria: Mapping[str, Metrics], unproven_models: Sequence[str], label_command: str) -> tuple[str, ...]:
    """Returns a sentence or two on each thing in a judge's figures that a reader should know."""
    found = []
    if unproven_models:
        found.append(f"Too few replies are from {listed(unproven_models, 3)} to measure it. Run again with `--fresh`.")
    for name, metrics in criteria.items():
        prefix = f"{quoted(name)}: " if len(criteria) > 1 else ""
        texts = [_overfitting(metrics), _annotators(metrics), _disputes(metrics, label_command)]
        texts += [_credited_flips(metrics), _weak_slice(metrics), _leniency(metrics), _length(metrics)]
        found += [prefix + text for text in texts if text]
    return tuple(found)


def _cases(count: int, metrics: Metrics) -> str:
    """Counts cases in words. It says if they are held out, since remedies count the development cases."""
    return counted(count, "held-out case" if metrics.development else "case")


def _overfitting(metrics: Metrics) -> str | None:
    development, limit = metrics.development, metrics.min_kappa
    if development is None or not development.overfitted:
        return None
    return (
        f"The judge may be overfitted: κ {format_number(development.kappa, limit)} on the development cases, but "
        f"{format_number(metrics.gated_kappa, limit)} on the held-out ones. "
        "Replace what it was told about single cases with general rules."
    )


def _credited_flips(metrics: Metrics) -> str | None:
    if metrics.kappa_without_flips is None:
        return None
    return (
        "Some pairs count as right only because the judge flipped and the label is a tie. Without that credit κ is "
        f"{format_number(metrics.kappa_without_flips, metrics.min_kappa)}, "
        f"not {format_number(metrics.kappa, metrics.min_kappa)}."
    )


def _annotators(metrics: Metrics) -> str | None:
    pairs = [
        f"{' and '.join(map(quoted, pair.annotators))} at κ {format_number(pair.kappa, metrics.min_kappa)} "
        f"on {counted(pair.cases, 'case')}"
        for pair in metrics.main_annotators[:3]
    ]
    if not pairs:
        return None
    text = f"Annotators agree with each other: {'; '.join(pairs)}. "
    if metrics.annotators_disagree:
        return text + "That is below the limit that the judge is held to."
    return text + f"The judge is at κ {format_number(metrics.gated_kappa, metrics.min_kappa)}."


def _disputes(metrics: Metrics, label_command: str) -> str | None:
    if not metrics.disputed:
        return None
    return (
        f"The votes give no label on {_cases(metrics.disputed, metrics)}, so each is shared among its votes, and no "
        f"verdict on it is wholly right. `{label_command} --disputed` settles them."
    )


def _weak_slice(metrics: Metrics) -> str | None:
    if metrics.got_worse and metrics.slices:
        return _losing_slices(metrics)
    large = [each for each in metrics.slices if each.cases >= _FEWEST_IN_SLICE]
    worst = min(large, key=lambda each: each.agreement, default=None)
    if worst is None or metrics.agreement is None or worst.agreement > metrics.agreement - _CLEAR_GAP:
        return _failing_slice(metrics)
    return (
        f"The judge is weakest where {quoted(worst.column)} is {quoted(worst.value)}: it agrees on "
        f"{format_share(worst.agreement)} of {_cases(worst.cases, metrics)}, "
        f"against {format_share(metrics.agreement)} overall."
    )


def _losing_slices(metrics: Metrics) -> str | None:
    """Names the slices in which a change broke more cases than it fixed, in the column that it hit hardest."""

    def lost(each: Slice) -> int:
        return (each.broken or 0) - (each.fixed or 0)

    column = max(metrics.slices, key=lambda each: lost(each) / each.cases).column
    losing = [each for each in metrics.slices if each.column == column and lost(each) > 0]
    places = [
        f"{quoted(each.value)} ({each.broken:,} broken and {each.fixed:,} fixed, of {each.cases:,})"
        for each in sorted(losing, key=lost, reverse=True)[:3]
    ]
    cases = "held-out cases" if metrics.development else "cases"
    return f"By {quoted(column)}, the most {cases} were lost in {', '.join(places)}." if places else None


def _failing_slice(metrics: Metrics) -> str | None:
    """Names a slice whose kappa is under the limit, if it has enough cases for that to mean much."""
    kappas = [(each.kappa, each) for each in metrics.slices if each.kappa and each.cases >= _FEWEST_FOR_KAPPA]
    kappa, worst = min(kappas, key=lambda item: item[0], default=(1.0, None))
    limit, overall = metrics.min_kappa, metrics.gated_kappa
    if worst is None or limit is None or overall is None or not kappa < limit <= overall:
        return None
    return (
        f"The judge is under the limit where {quoted(worst.column)} is {quoted(worst.value)}: "
        f"κ {format_number(kappa, limit)} on {_cases(worst.cases, metrics)}."
    )


def _leniency(metrics: Metrics) -> str | None:
    leniency = metrics.leniency
    if leniency is None or leniency.lean is None:
        return None
    return (
        f"The judge is too {leniency.lean}: it scored {_cases(leniency.higher, metrics)} above the label "
        f"and {leniency.lower:,} below."
    )


def _length(metrics: Metrics) -> str | None:
    bias = metrics.length_bias
    if bias is None or bias.favours is None:
        return None
    return (
        f"The judge favours {bias.favours} answers more than the labels do: rank correlation with length "
        f"{format_number(bias.judge, places=2)}, against {format_number(bias.human, places=2)}."
    )
