"""How often the 95% intervals of kappa, and of a change in kappa, hold the true value.

python benchmarks/kappa_coverage.py [--trials N]
"""

import argparse
from functools import cache

import numpy as np
from tabulate import tabulate

from gate.stats.bootstrap import change_interval, kappa_interval

CASES = 100
BALANCED, SKEWED, FIVE_LEVELS = (0.5, 0.5), (0.9, 0.1), (0.1, 0.15, 0.25, 0.3, 0.2)
LABELS = {"50/50": BALANCED, "90/10": SKEWED}
KAPPAS = (0.2, 0.4, 0.6, 0.8, 0.9)
# Kappa before, kappa after, and the share of cases on which the two judges use the same luck.
CHANGES = ((0.7, 0.7, 0.0), (0.7, 0.7, 0.9), (0.8, 0.6, 0.0), (0.8, 0.6, 0.9), (0.8, 0.75, 1.0), (0.8, 0.4, 0.9))


def simulated_verdicts(labels, guesses, luck, true_kappa):
    """A judge that knows the label with probability `true_kappa`, and otherwise guesses at the labels' own rates.

    Its kappa is exactly that probability, under any weighting.
    """
    return np.where(luck < true_kappa, labels, guesses)


@cache
def _interval(cells, levels, quadratic):
    return interval_of(np.reshape(cells, (levels, levels + 1)), quadratic=quadratic)


def interval_of(matrix, *, quadratic=False):
    """Kappa's interval on the cases that a confusion matrix counts."""
    labels, verdicts = np.divmod(np.repeat(np.arange(matrix.size), matrix.ravel()), len(matrix) + 1)
    return kappa_interval(labels.tolist(), verdicts.tolist(), len(matrix), quadratic=quadratic)


def guessing_judge(shares, true_kappa):
    """The chance of each label and verdict for the judge of `simulated_verdicts`."""
    return true_kappa * np.diag(shares) + (1 - true_kappa) * np.outer(shares, shares)


def near_missing_judge(shares, right):
    """The same for a judge that is never more than one level out."""
    neighbours = np.eye(len(shares), k=1) + np.eye(len(shares), k=-1)
    return np.diag(shares) @ (right * np.eye(len(shares)) + (1 - right) * neighbours / neighbours.sum(1, keepdims=True))


def exact_kappa(cells, quadratic):
    distance = np.subtract.outer(*[np.arange(len(cells))] * 2)
    weights = distance**2 if quadratic else distance != 0
    return 1 - (weights * cells).sum() / (cells.sum(1) @ weights @ cells.sum(0))


def kappa_intervals(cells, trials, *, quadratic=False):
    """One row of (low, high) for each simulated calibration in which kappa is defined."""
    random, levels = np.random.default_rng(1), len(cells)
    tables = random.multinomial(CASES, np.pad(cells, [(0, 0), (0, 1)]).ravel(), trials)
    return np.array([found for table in tables if (found := _interval(tuple(table), levels, quadratic))])


def change_intervals(shares, before, after, shared, trials):
    random, levels = np.random.default_rng(2), len(shares)
    intervals = []
    for _ in range(trials):
        labels, *guesses = random.choice(levels, (3, CASES), p=shares)
        luck = random.random((2, CASES))
        alike = random.random(CASES) < shared
        old = simulated_verdicts(labels, guesses[0], luck[0], before)
        new = simulated_verdicts(labels, np.where(alike, *guesses), np.where(alike, *luck), after)
        intervals.append(change_interval(labels, old, new, levels))
    return np.array([interval for interval in intervals if interval])


def coverage(intervals, truth):
    low, high = intervals.T
    return np.mean((low <= truth) & (truth <= high))


def _kappa_rows(trials):
    judges = [(name, guessing_judge(shares, truth)) for name, shares in LABELS.items() for truth in KAPPAS]
    judges += [("5 levels, wild misses", guessing_judge(FIVE_LEVELS, truth)) for truth in (0.6, 0.9)]
    judges += [("5 levels, near misses", near_missing_judge(FIVE_LEVELS, right)) for right in (0.4, 0.7)]
    for name, cells in judges:
        quadratic = len(cells) > 2
        truth = exact_kappa(cells, quadratic)
        # Two-level tables repeat, so more trials cost little.
        found = kappa_intervals(cells, trials if quadratic else 5 * trials, quadratic=quadratic)
        too_high, width = np.mean(found[:, 0] > truth), np.diff(found).mean()
        yield name, f"{truth:.2f}", f"{coverage(found, truth):.1%}", f"{too_high:.1%}", f"{width:.2f}"


def _change_rows(trials):
    for name, shares in LABELS.items():
        for before, after, shared in CHANGES:
            found = change_intervals(shares, before, after, shared, trials)
            covered, warned = coverage(found, after - before), np.mean(found[:, 1] < 0)
            yield name, f"{before:.2f} to {after:.2f}", f"{shared:.0%}", f"{covered:.1%}", f"{warned:.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="simulated calibrations for each row")
    trials = parser.parse_args().trials
    for rows, headers in (
        (_kappa_rows, ["Labels", "True κ", "Covered", "Lower end too high", "Mean width"]),
        (_change_rows, ["Labels", "True κ", "Shared errors", "Covered", "Drop reported"]),
    ):
        print(tabulate(rows(trials), headers, "github", disable_numparse=True), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
