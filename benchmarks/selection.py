"""How near `compare`'s expected kappa is to the winner's kappa on new cases, and what `compare` costs beside `check`.

python benchmarks/selection.py --llmbar FILE [--trials N] [--repeats N]

FILE holds LLMBar's label in `better`, and each judge's winner in the two orders in `NAME_1` and `NAME_2`.
examples/llmbar/build_table.py makes it.
It exits with 1 if a mean error is over 0.03, or the whole command takes 1.5 times the CPU time of `check`.
"""

import argparse
import csv
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from click.testing import CliRunner
from tabulate import tabulate

from gate.cli import main as kappa_gate
from gate.stats.bootstrap import Ratings, expected_kappa
from gate.stats.kappa import confusion, kappa

CASES, LEVELS = 100, ("a", "tie", "b")
TIE, UNREADABLE = 1, 3
MOST_MEAN_ERROR, MOST_CPU_RATIO = 0.03, 1.5


def read_verdicts(path):
    """The labels, and each judge's verdicts by its name. A winner that changes with the order is a tie."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))

    def verdict(first, second):
        if not (first and second):
            return UNREADABLE
        return LEVELS.index(first) if first == second else TIE

    names = [column.removesuffix("_1") for column in rows[0] if column.endswith("_1")]
    verdicts = {name: [verdict(row[f"{name}_1"], row[f"{name}_2"]) for row in rows] for name in names}
    return np.array([LEVELS.index(row["better"]) for row in rows]), verdicts


def errors(labels, judges, candidates, trials):
    """For each trial, the corrected and the measured kappa, each minus the winner's kappa on the other cases."""
    random, found = np.random.default_rng(1), []

    def kappa_on(cases, verdicts):
        return float(kappa(confusion(labels[cases], verdicts[cases], len(LEVELS))))

    for _ in range(trials):
        drawn, others = np.split(random.permutation(len(labels)), [CASES])
        ranked = sorted(random.permutation(judges)[:candidates], key=lambda verdicts: -kappa_on(drawn, verdicts))
        expected = expected_kappa([Ratings(len(LEVELS), labels[drawn], [each[drawn] for each in ranked])])
        found.append(np.array([expected, kappa_on(drawn, ranked[0])]) - kappa_on(others, ranked[0]))
    return np.array(found)


def cpu_as_command(words):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    status = subprocess.run([sys.executable, "-m", "gate", *words], stdout=subprocess.DEVNULL, check=False).returncode
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert status in (0, 1)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cpu_without_start_up(words):
    before = time.process_time()
    assert CliRunner().invoke(kappa_gate, words, catch_exceptions=False).exit_code in (0, 1)
    return time.process_time() - before


def cpu_rows(path, names, repeats):
    """The two commands take turns, and the least CPU time of each counts."""
    judges = {name: {"cases": "verdicts.csv", "verdicts": {"better": [f"{name}_1", f"{name}_2"]}} for name in names}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(path, Path(folder, "verdicts.csv"))
        config = Path(folder, "kappa-gate.yml")
        config.write_text(yaml.dump({"version": 1, "judges": judges}))
        options = ["--config", str(config), "--cache", folder]
        for title, cpu in (("The whole command", cpu_as_command), ("Without start-up", cpu_without_start_up)):
            times = [[cpu([command, *options]) for command in ("check", "compare")] for _ in range(repeats)]
            check, compare = np.min(times, axis=0)
            yield title, check, compare, compare / check


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llmbar", type=Path, metavar="FILE", required=True)
    parser.add_argument("--trials", type=int, default=500, help="draws of 100 cases for each row")
    parser.add_argument("--repeats", type=int, default=5, help="timed runs of each command")
    arguments = parser.parse_args()
    labels, verdicts = read_verdicts(arguments.llmbar)
    judges, accuracy = np.array(list(verdicts.values())), []
    for candidates in (5, len(judges)):
        found = errors(labels, judges, candidates, arguments.trials)
        accuracy.append([candidates, *found.mean(axis=0), *abs(found).mean(axis=0)])
    headers = ["Judges", "Mean error", "Uncorrected", "Mean absolute error", "Uncorrected"]
    print(tabulate(accuracy, headers, "github", floatfmt=("", "+.3f", "+.3f", ".3f", ".3f")), end="\n\n", flush=True)
    speed = list(cpu_rows(arguments.llmbar, verdicts, arguments.repeats))
    print(tabulate(speed, ["CPU seconds", "check", "compare", "Ratio"], "github", floatfmt=".2f"))
    missed = any(abs(row[1]) > MOST_MEAN_ERROR for row in accuracy) or speed[0][3] >= MOST_CPU_RATIO
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
