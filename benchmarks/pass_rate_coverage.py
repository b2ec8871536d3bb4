"""How often the corrected pass rate's 95% interval holds the true rate, and which releases it holds.

python benchmarks/pass_rate_coverage.py [--trials N] [--nq301 FOLDER]

FOLDER holds NQ301 as `cases.csv` (id, annotator1 to annotator3) and `replies/gpt-4.jsonl` (id, reply).
"""

import argparse
import csv
import json
import re
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from tabulate import tabulate

from gate.stats.rates import corrected_pass_rate, wilson_interval

TRUE_RATES = (0.1, 0.3, 0.5, 0.7, 0.9, 0.97)
# Sensitivity and specificity.
JUDGES = ((0.99, 0.99), (0.9, 0.9), (0.98, 0.7), (0.7, 0.98), (0.8, 0.8))
# Labelled passes, labelled fails, and the candidate's outputs.
SIZES = ((50, 50, 200), (90, 10, 200), (150, 150, 2000))
LENIENT, THRESHOLD = (0.99, 0.65), 0.85
NQ301_LABELLED = 300
FAIL, PASS, UNREADABLE = range(3)

_corrected = cache(corrected_pass_rate)


@dataclass(frozen=True)
class Trials:
    """A row of (low, high) for each trial. `corrected` is NaN where the judge was too weak to correct for."""

    raw: np.ndarray
    corrected: np.ndarray
    raw_rates: np.ndarray

    @classmethod
    def of(cls, counts):
        rates = [_corrected(*map(int, row)) for row in counts]
        return cls(
            np.array([wilson_interval(passed, scored) for passed, scored, *_ in counts]),
            np.array([(rate.low, rate.high) if rate else (np.nan, np.nan) for rate in rates]),
            np.array([passed / scored for passed, scored, *_ in counts]),
        )

    def released(self, threshold):
        return np.mean(self.corrected[:, 0] >= threshold)


def coverage(intervals, truth):
    """Among the trials that gave an interval."""
    low, high = intervals.T
    return np.mean(((low <= truth) & (truth <= high))[~np.isnan(low)])


def simulate(true_rate, judge, size, trials):
    (sensitivity, specificity), (passes, fails, scored) = judge, size
    random = np.random.default_rng(1)
    passed = random.binomial(scored, true_rate * sensitivity + (1 - true_rate) * (1 - specificity), trials)
    right = zip(random.binomial(passes, sensitivity, trials), random.binomial(fails, specificity, trials), strict=True)
    return Trials.of(
        [(count, scored, good, passes, bad, fails) for count, (good, bad) in zip(passed, right, strict=True)]
    )


def read_nq301(folder):
    """Whether most annotators passed each answer, and GPT-4's verdict on it."""
    lines = (folder / "replies" / "gpt-4.jsonl").read_text(encoding="utf-8").splitlines()
    replies = {record["id"]: record["reply"] for record in map(json.loads, lines)}
    human, judge = [], []
    with (folder / "cases.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            votes = [row[f"annotator{number}"].lower() for number in (1, 2, 3)]
            if votes.count("yes") != votes.count("no"):
                human.append(votes.count("yes") > votes.count("no"))
                word = re.match(r"\W*(yes|no)\b", replies[row["id"]].lower())
                judge.append({"no": FAIL, "yes": PASS}[word[1]] if word else UNREADABLE)
    return np.array(human), np.array(judge)


def split(human, judge, trials, passes=None):
    """The trials of random splits, and the share of each candidate that people passed.

    With `passes`, the labelled set has just that many cases that people passed.
    """
    random = np.random.default_rng(1)
    counts, truths = [], []
    for _ in range(trials):
        order = random.permutation(len(human))
        labelled = order[:NQ301_LABELLED]
        if passes:
            labelled = np.r_[order[human[order]][:passes], order[~human[order]][: NQ301_LABELLED - passes]]
        candidate = np.setdiff1d(order, labelled)
        good, bad = judge[labelled][human[labelled]], judge[labelled][~human[labelled]]
        # An unreadable verdict is a fail on the candidate and a pass in the calibration.
        passed = np.sum(judge[candidate] == PASS)
        counts.append((passed, len(candidate), np.sum(good != FAIL), len(good), np.sum(bad == FAIL), len(bad)))
        truths.append(human[candidate].mean())
    return Trials.of(counts), np.array(truths)


def _coverage_table(trials):
    rows = []
    for size, judge in product(SIZES, JUDGES):
        runs = {rate: simulate(rate, judge, size, trials) for rate in TRUE_RATES}
        covered = [f"{coverage(run.corrected, rate):.1%}" for rate, run in runs.items()]
        too_high = max(np.mean(run.corrected[:, 0] > rate) for rate, run in runs.items())
        weak = np.mean([np.isnan(run.corrected) for run in runs.values()])
        names = "{} + {}, {}".format(*size), "{:.2f}, {:.2f}".format(*judge)
        rows.append([*names, *covered, f"{too_high:.1%}", f"{weak:.1%}"])
    rates = [f"{rate:.0%}" for rate in TRUE_RATES]
    return rows, ["Labels, outputs", "Judge", *rates, "Lower end too high", "Too weak"]


def _lenient_table(trials):
    rows = []
    for rate in (0.8, 0.84, 0.9, 0.95, 0.99):
        run = simulate(rate, LENIENT, (100, 100, 1000), trials)
        shares = [
            run.raw_rates.mean(),
            np.mean(run.raw_rates >= THRESHOLD),
            np.mean(run.raw[:, 0] >= THRESHOLD),
            run.released(THRESHOLD),
        ]
        rows.append([f"{rate:.0%}", *(f"{share:.1%}" for share in shares)])
    return rows, ["True rate", "Mean raw rate", "Raw rate passes", "Raw lower end passes", "Released"]


def _nq301_table(folder, trials):
    human, judge = read_nq301(folder)
    readable = judge != UNREADABLE
    rows = []
    for name, (run, truths) in {
        "Release rule": split(human, judge, trials),
        "Unreadable dropped": split(human[readable], judge[readable], trials),
        "Release rule, labelled set 80% fails": split(human, judge, trials, passes=60),
    }.items():
        for kind, intervals in (("corrected", run.corrected), ("raw", run.raw)):
            covered, too_high = coverage(intervals, truths), np.mean(intervals[:, 0] > truths)
            rows.append([name, kind, f"{covered:.1%}", f"{too_high:.1%}", f"{np.nanmean(np.diff(intervals)):.3f}"])
    return rows, ["Splits", "Interval", "Covered", "Lower end too high", "Mean width"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=4000, help="simulated releases or splits for each figure")
    parser.add_argument("--nq301", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    tables = [_coverage_table(options.trials), _lenient_table(options.trials)]
    if options.nq301:
        tables.append(_nq301_table(options.nq301, options.trials))
    for rows, headers in tables:
        print(tabulate(rows, headers, "github", disable_numparse=True), end="\n\n")


if __name__ == "__main__":
    main()
