"""How often a fall in kappa blocks a change, with no `max_kappa_drop`.

python benchmarks/falls.py [--trials N]
"""

import argparse
from itertools import product

import numpy as np
from tabulate import tabulate

from gate.calibration.metrics import LevelCodes, agreement_metrics, compare_with_base
from gate.calibration.rules import apply_rules
from gate.config.policy import Policy
from gate.config.project import Requirements
from gate.config.scale import Scale

CASES = (100, 200, 400)
SHARE_OF_YES = {"50/50": 0.5, "80/20": 0.8}
NOISE = 0.1
FURTHER_FLIPS = (0, 0.1, 0.25, 0.45)
RUNS = 3

SCALE = Scale(("no", "yes"))
DEFAULTS = Requirements(Policy(), {}, {})
ON_A_PULL_REQUEST = DEFAULTS.at_least(DEFAULTS)


def flipped(random, verdicts, share):
    return verdicts ^ (random.random(len(verdicts)) < share)


def fall(labels, before, after):
    """Returns the result of the `kappa_drop` rule for one run."""
    codes = LevelCodes(2, labels.tolist(), after.tolist(), before.tolist())
    metrics = agreement_metrics(codes, SCALE).model_copy(update={"base": compare_with_base((), codes, quadratic=False)})
    return next(found for found in apply_rules(metrics, ON_A_PULL_REQUEST, "") if found.rule.check == "kappa_drop")


def pull_request(random, cases, share_of_yes, further):
    """Returns whether each run in turn is blocked, on the mean so far.

    The base's replies are stored, so its luck never averages out. The change flips the same cases in every run.
    """
    labels = (np.arange(cases) < cases * share_of_yes).astype(int)
    before = flipped(random, labels, NOISE)
    changed = flipped(random, labels, further)
    falls, blocked = [], []
    for _ in range(RUNS):
        found = fall(labels, before, flipped(random, changed, NOISE))
        falls.append(float(found.value))
        blocked.append(found.on_mean(falls).result == "fail")
    return blocked


def rows(trials):
    for (name, share_of_yes), cases in product(SHARE_OF_YES.items(), CASES):
        row = [name, cases]
        for further in FURTHER_FLIPS:
            random = np.random.default_rng([cases, round(100 * share_of_yes), round(100 * further)])
            blocked = np.mean([pull_request(random, cases, share_of_yes, further) for _ in range(trials)], axis=0)
            row.append(f"{blocked[0]:.1%}, {blocked[-1]:.1%}")
        yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="simulated pull requests for each cell")
    headers = ["Labels", "Cases", "Unchanged", *(f"Flips {further:.0%} more" for further in FURTHER_FLIPS[1:])]
    print(f"Blocked on one run, and on the mean of {RUNS}:\n")
    print(tabulate(rows(parser.parse_args().trials), headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
