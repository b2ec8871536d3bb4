"""The judge's kappa on the development cases, and whether its lead over the held-out kappa suggests overfitting."""

from math import hypot
from statistics import NormalDist

from gate.calibration.level_codes import LevelCodes
from gate.calibration.metrics import Development, Metrics
from gate.calibration.numbers import as_float
from gate.stats.bootstrap import kappa_interval
from gate.stats.kappa import kappa
from gate.stats.proportion import Z_95

_ONE_SIDED = NormalDist().inv_cdf(0.95) / Z_95


def development_metrics(codes: LevelCodes, held_out: Metrics) -> Development:
    value = as_float(kappa(codes.matrix, quadratic=held_out.quadratic))
    ends = kappa_interval(codes.matrix, quadratic=held_out.quadratic)
    unseen, unseen_ends = held_out.gated_kappa, held_out.gated_interval
    overfitted = False
    if value is not None and ends and unseen is not None and unseen_ends:
        # The two samples are independent, so the margins that face each other add in squares.
        overfitted = value - unseen > _ONE_SIDED * hypot(value - ends[0], unseen_ends[1] - unseen)
    return Development(cases=len(codes.human), kappa=value, kappa_interval=ends, overfitted=overfitted)
