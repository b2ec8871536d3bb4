"""How often a threshold or a mapping of levels is suggested, and whether it then gives the kappa that it promised.

python benchmarks/suggestion.py [--trials N]

It fails if a well-placed setting gets a suggestion in over 10% of runs.
"""

import argparse
import sys
from itertools import product

import numpy as np
from tabulate import tabulate

from gate.stats.cut_points import better_cuts
from gate.stats.kappa import kappa

POPULATION, MOST_FALSE_SUGGESTIONS = 100_000, 0.10
STEPS = np.arange(-4, 4, 0.02)
FIVE_LEVELS = np.array([-1.3, -0.5, 0.3, 1.1])


def measured(labels, verdicts, levels, quadratic):
    counts = np.bincount(labels * (levels + 1) + verdicts, minlength=levels * (levels + 1))
    return float(kappa(counts.reshape(levels, -1), quadratic=quadratic))


def thresholds(random):
    """People cut a hidden quality, and the judge scores it with noise. The best cut is found on the population."""
    for (name, human_cut), noise in product({"50/50": 0, "90/10": -1.28}.items(), (0.5, 1.0)):
        quality = random.normal(size=POPULATION)
        labels, ranks = (
            (quality > human_cut).astype(int),
            np.digitize(quality + noise * random.normal(size=POPULATION), STEPS),
        )
        choices = [(np.arange(len(STEPS) + 1) > step).astype(int) for step in range(50, 350)]
        best = max(range(len(choices)), key=lambda index: measured(labels, choices[index][ranks], 2, False))
        yield f"Threshold, {name}, noise {noise}", labels, ranks, choices[best], 2, False, True
        yield f"Threshold, {name}, noise {noise}", labels, ranks, choices[best + 45], 2, False, False


def mappings(random):
    """The judge cuts the quality where people do, or is about one level too kind."""
    for quadratic, kindness in product((False, True), (0, 0.8)):
        quality = random.normal(size=POPULATION)
        ranks = np.digitize(quality + kindness + 0.4 * random.normal(size=POPULATION), FIVE_LEVELS)
        name = f"5 levels, {'quadratic' if quadratic else 'unweighted'}"
        yield name, np.digitize(quality, FIVE_LEVELS), ranks, np.arange(5), 5, quadratic, not kindness


def simulate(random, labels, ranks, now, levels, quadratic, cases, trials):
    """For each suggestion, the kappa that it promised and the one that it has on the population."""
    found = []
    for _ in range(trials):
        drawn = random.integers(POPULATION, size=cases)
        sample = [each.tolist() for each in (labels[drawn], ranks[drawn], now[ranks[drawn]], now)]
        if cuts := better_cuts(*sample, levels, quadratic=quadratic):
            found.append((cuts.kappa, measured(labels, np.array(cuts.levels)[ranks], levels, quadratic)))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials, random = parser.parse_args().trials, np.random.default_rng(0)
    rows, worst = [], 0.0
    for name, labels, ranks, now, levels, quadratic, is_well_placed in [*thresholds(random), *mappings(random)]:
        runs = {size: simulate(random, labels, ranks, now, levels, quadratic, size, trials) for size in (50, 100, 300)}
        rates = {size: len(found) / trials for size, found in runs.items()}
        worst = max(worst, *rates.values()) if is_well_placed else worst
        promised, reached = np.mean(runs[100], axis=0) if runs[100] else (None, None)
        rows.append(
            {
                "Judge": name,
                "Placed": "well" if is_well_placed else "badly",
                "True κ": measured(labels, now[ranks], levels, quadratic),
                **{f"{size} cases": f"{rate:.1%}" for size, rate in rates.items()},
                "Promised κ": promised,
                "True κ after": reached,
            }
        )
    print(tabulate(rows, headers="keys", tablefmt="github", floatfmt=".2f"))
    if worst > MOST_FALSE_SUGGESTIONS:
        sys.exit(f"A well-placed setting got a suggestion in {worst:.1%} of runs.")


if __name__ == "__main__":
    main()
