import random

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import gate


def test_the_metrics_are_those_of_scikit_learn():
    chance = random.Random(0)
    labels = chance.choices(range(1, 6), k=200)
    verdicts = np.array([min(5, max(1, label + chance.choice([-1, 0, 0, 1]))) for label in labels], dtype=float)
    metrics = gate.measure(labels, verdicts, levels=range(1, 6))
    assert metrics.kappa == pytest.approx(cohen_kappa_score(labels, verdicts))
    assert metrics.kappa_quadratic == pytest.approx(cohen_kappa_score(labels, verdicts, weights="quadratic"))
    assert metrics.kappa_interval[0] < metrics.kappa < metrics.kappa_interval[1]
    assert metrics.mae == pytest.approx(np.abs(verdicts - labels).mean())
    assert gate.measure(labels, verdicts, levels=range(1, 6), ordered=False).kappa_quadratic is None


def test_a_missing_label_is_left_out_and_a_missing_verdict_is_unreadable():
    metrics = gate.measure(["yes", "No", None, "yes", "no"], [True, False, True, np.nan, ""], levels=["no", "yes"])
    assert (metrics.cases, metrics.unreadable, metrics.left_out) == (4, 2, {"unlabelled": 1})
    assert metrics.confusion == ((1, 0, 1), (0, 1, 1))


def test_a_level_may_be_called_none():
    assert gate.measure(["none", "high"], [None, "high"], levels=["none", "high"]).confusion == ((0, 0, 1), (0, 1, 0))


@pytest.mark.parametrize("levels", [[0, 1], [False, True], ["no", "yes"]])
def test_true_and_one_and_yes_are_one_level(levels):
    assert gate.measure([1, 0, 1], np.array([0.9, 0.1, 0.2]) > 0.5, levels=levels).confusion == ((1, 0, 0), (1, 1, 0))


@pytest.mark.parametrize(
    ("verdicts", "levels", "named"),
    [
        (["no", "maybe"], ["no", "yes"], r"verdicts\[1\]"),
        ([1, 2], ["no", "yes"], r"verdicts\[0\]"),
        ([0.9, 0.1], ["no", "yes"], "threshold"),
        (["no"], ["no", "yes"], r"\b2\b.*\b1\b"),
        ({"no": "yes", "yes": "no"}, ["no", "yes"], "`verdicts`"),
        (["no", "yes"], {"no", "yes"}, "`levels`"),
        (["no", "yes"], "no, yes", "`levels`"),
        ([["no"], ["yes"]], ["no", "yes"], r"verdicts\[0\]"),
        (["no"] * 2, ["no"], "levels"),
    ],
)
def test_bad_input_is_named(verdicts, levels, named):
    with pytest.raises(gate.GateError, match=named):
        gate.measure(["no", "yes"], verdicts, levels=levels)
