"""What the development cases add to a held-out result: a kappa to compare it with, and names that may be shown."""

from collections.abc import Sequence
from functools import cache
from math import hypot
from statistics import NormalDist

from gate.calibration.metrics import Development, Metrics, Slice
from gate.cases.labels import Labelled
from gate.stats.proportion import Z_95
from gate.text import normalise_text, shorten

UNNAMED_SLICE = "(held out)"
_SMALLEST_GAP = 0.1
_ONE_SIDED = NormalDist().inv_cdf(0.95) / Z_95


def development_metrics(development: Metrics, held_out: Metrics) -> Development:
    value, ends = development.gated_kappa, development.gated_interval
    unseen, unseen_ends = held_out.gated_kappa, held_out.gated_interval
    overfitted = False
    if value is not None and ends and unseen is not None and unseen_ends:
        # The two samples are independent, so the margins that face each other add in squares.
        by_chance = _ONE_SIDED * hypot(value - ends[0], unseen_ends[1] - unseen)
        overfitted = value - unseen > max(by_chance, _SMALLEST_GAP)
    return Development(cases=development.cases, kappa=value, kappa_interval=ends, overfitted=overfitted)


def without_held_out_names(held_out: Metrics, development: Sequence[Labelled]) -> Metrics:
    """A slice's name is a cell of its cases. It is shown only where a development case has it too."""

    @cache
    def names_in(column: str) -> set[str]:
        cells = {shorten(each.case.row.get(column, "").strip(), 200) for each in development}
        return set(map(normalise_text, cells))

    def is_known(each: Slice) -> bool:
        return normalise_text(each.value) in names_in(each.column)

    weakest = {
        column: each.model_copy(update={"value": UNNAMED_SLICE}) if each and not is_known(each) else each
        for column, each in held_out.weakest_slices.items()
    }
    return held_out.model_copy(update={"slices": tuple(filter(is_known, held_out.slices)), "weakest_slices": weakest})
